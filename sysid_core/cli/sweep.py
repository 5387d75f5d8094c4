"""`sysid sweep`: an experiment over a range of settings."""

import contextlib
from typing import Any

import click

from sysid_core.cli.options import given, json_option, methods_option, plot_option
from sysid_core.cli.output import follow, report
from sysid_core.cli.overwriting import spare_inputs


def _values(text: str) -> tuple[str, list[float]]:
    """NAME=A,B,C or NAME=FIRST:LAST:COUNT."""
    name, _, values = text.partition("=")
    try:
        if ":" not in values:
            return name, [float(value) for value in values.split(",")]
        first, last, count = values.split(":")
        step = (float(last) - float(first)) / (int(count) - 1)
        return name, [round(float(first) + i * step, 10) for i in range(min(int(count), 10**5))]
    except ValueError, ZeroDivisionError:
        raise ValueError(f"{text}: write NAME=A,B,C or NAME=FIRST:LAST:COUNT.") from None


@click.command()
@click.argument("settings", nargs=-1, required=True, metavar="NAME=VALUES...")
@click.option("--experiment", default="azimuth", show_default=True, help="Or azimuth-elevation.")
@methods_option
@click.option("-o", "--output", required=True, metavar="TABLE.csv", help="Resumed if it exists.")
@click.option("--dask", metavar="ADDRESS", help="Run on this Dask scheduler.")
@plot_option
@json_option
def sweep(
    settings: tuple[str, ...],
    experiment: str,
    methods: tuple[str, ...] | None,
    output: str,
    dask: str | None,
    plot: str | None,
    as_json: bool,
) -> None:
    """Run an experiment over one or two settings, such as t60=0.2,0.4 spread=0.1:1:4.

    A setting with one value is held at it. The settings are width, length, height, t60, spread,
    distance, snr, k, taps, samples, trials and seed. --plot maps the last method.
    """
    from sysid_core.arrays import one_of
    from sysid_core.experiments.sweep import SETTINGS, Cell, sweeps

    spare_inputs([output, plot], [])
    named = {one_of(name, "setting", SETTINGS): values for name, values in map(_values, settings)}
    over = {name: values for name, values in named.items() if len(values) != 1} or dict(
        [named.popitem()]
    )
    base = Cell(
        experiment, **{name: values[0] for name, values in named.items() if name not in over}
    )
    with contextlib.ExitStack() as stack:
        executor = stack.enter_context(_dask_client(dask)).get_executor() if dask else None
        found = follow(
            sweeps(over, base, path=output, executor=executor, **given(methods=methods)), "sweep"
        )
    if plot:
        from sysid_dashboard import figures

        figures.sweep_map(found, found.rows[-1]["method"]).save(plot)
    report(found, as_json)


def _dask_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--dask needs the extra: install room-sysid[dask].") from None
    return Client(address)
