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
from sysid_core.cli.output import follow, report, spare_inputs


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
    from sysid_core import read_training
    from sysid_core.experiments.evaluation import evaluations

    spare_inputs([plot], inputs)
    found = follow(
        evaluations(read_training(inputs, **reading), methods, trials, seed=seed), "evaluate"
    )
    if plot:
        from sysid_dashboard import figures

        figures.left_out_errors(found).save(plot)
    report(found, as_json)
