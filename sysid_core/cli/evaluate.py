"""`sysid evaluate`: whether training helps in a measured room."""

from typing import Any

import click

from sysid_core.cli.options import (
    json_option,
    methods_option,
    plot_option,
    reading_options,
    seed_option,
)
from sysid_core.cli.output import follow, report
from sysid_core.cli.overwriting import spare_inputs


@click.command()
@reading_options
@methods_option
@click.option("--trials", default=24, show_default=True, help="Positions to leave out.")
@seed_option
@plot_option
@json_option
def evaluate(
    inputs: tuple[str, ...],
    methods: tuple[str, ...] | None,
    trials: int,
    seed: int,
    plot: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Leave positions out of a measured set or a model, and report each method's MSE."""
    from sysid_core import read_measurements
    from sysid_core.experiments.evaluation import evaluations

    spare_inputs([plot], [*inputs, reading["positions"]])
    training, account = read_measurements(inputs, **reading)
    stream = evaluations(training, methods, trials, seed=seed)
    click.echo(account, err=as_json)  # standard output stays valid JSON
    found = follow(stream, "evaluate")
    if plot:
        from sysid_dashboard import figures

        figures.left_out_errors(found).save(plot)
    report(found, as_json)
