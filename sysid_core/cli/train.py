"""`sysid train`: from files to a model."""

from collections.abc import Iterable
from typing import Any

import click

from sysid_core.cli.options import given, reading_options
from sysid_core.cli.overwriting import spare_all_but_a_model, spare_inputs


@click.command()
@reading_options
@click.option("--source", metavar="PLAYED.wav", help="The inputs are raw recordings of this.")
@click.option("--source-channel", type=int, help="Which channel of the source file.")
@click.option(
    "--k", type=int, help="The most components of a local model: 25, or an input model's."
)
@click.option("-o", "--output", required=True, metavar="MODEL.npz")
def train(
    inputs: tuple[str, ...], source: str | None, k: int | None, output: str, **reading: Any
) -> None:
    """Make a model from SOFA, MAT, NPY, NPZ or audio files, or a folder or zip of them.

    They hold impulse responses or, with --source, a recording of that file for each position.
    """
    import sysid_core as sysid

    spare_inputs([output], [*inputs, reading["positions"], source])
    spare_all_but_a_model(output)
    training, account = sysid.read_measurements(inputs, source=source, progress=_counted, **reading)
    size = given(k=account.k if k is None else k)
    sysid.save_model(sysid.fit(training, **size, centred=account.centred), output)
    click.echo(f"{output}: {training}\n{account}")


def _counted(estimates: Iterable[Any], total: int) -> Iterable[Any]:
    from tqdm import tqdm

    return tqdm(estimates, "identify", total, leave=False, disable=None, unit="file")
