"""`sysid train`: from files to a model."""

from collections.abc import Iterable
from typing import Any

import click

from sysid_core.cli.options import reading_options
from sysid_core.cli.output import spare_inputs


@click.command()
@reading_options
@click.option("--source", metavar="PLAYED.wav", help="The inputs are raw recordings of this.")
@click.option("--source-channel", type=int, help="Which channel of the source file.")
@click.option("--k", default=25, show_default=True, help="The most components of a local model.")
@click.option("-o", "--output", required=True, metavar="MODEL.npz")
def train(inputs: tuple[str, ...], source: str | None, k: int, output: str, **reading: Any) -> None:
    """Make a model from SOFA, MAT, NPY, NPZ or audio files, or a folder or zip of them.

    They hold impulse responses or, with --source, a recording of that file for each position.
    """
    import sysid_core as sysid

    spare_inputs([output], [*inputs, reading["positions"], source])
    if source is None:
        training, survey = sysid.read_training(inputs, **reading), None
    else:
        training, survey = sysid.read_survey(inputs, source=source, progress=_counted, **reading)
    sysid.save_model(sysid.fit(training, k), output)
    click.echo(f"{output}: {training}")
    if survey:
        click.echo(survey)


def _counted(estimates: Iterable[Any], total: int) -> Iterable[Any]:
    from tqdm import tqdm

    return tqdm(estimates, "identify", total, leave=False, disable=None, unit="file")
