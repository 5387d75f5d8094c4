"""`sysid train`: from files to a model."""

from typing import Any

import click

from sysid_core.cli.options import reading_options
from sysid_core.cli.output import spare_inputs


@click.command()
@reading_options
@click.option("--k", default=25, show_default=True, help="The most components of a local model.")
@click.option("-o", "--output", required=True, metavar="MODEL.npz")
def train(inputs: tuple[str, ...], k: int, output: str, **reading: Any) -> None:
    """Make a model from SOFA, MAT, NPY, NPZ or audio files, or a folder or zip of them."""
    import sysid_core as sysid

    spare_inputs([output], [*inputs, reading["positions"]])
    training = sysid.read_training(inputs, **reading)
    sysid.save_model(sysid.fit(training, k), output)
    click.echo(f"{output}: {training}")
