"""Options that several commands take."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sysid_core.cli.overwriting import PICTURES

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set, so that the others keep the library's defaults."""
    return {name: value for name, value in options.items() if value is not None}


def stacked(*options: Decorator) -> Decorator:
    """Several options as one decorator, in the order of --help."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _names(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[str, ...] | None:
    return None if text is None else tuple(name.strip() for name in text.split(",") if name.strip())


def _picture_format(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    if name and Path(name).suffix.lower() not in PICTURES:
        raise ValueError(f"{name}: a plot is written as {', '.join(PICTURES)}.")
    return name


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")
seed_option = click.option("--seed", default=0, show_default=True, help="Seed of every draw.")
methods_option = click.option("--methods", callback=_names, help="Comma-separated method names.")
picture_option = functools.partial(click.option, metavar="FILE", callback=_picture_format)
plot_option = picture_option("--plot", help="Also draw it: PNG, PDF, SVG or HTML.")


# The inputs and keywords of `read_training`.
reading_options = stacked(
    click.argument("inputs", nargs=-1, required=True, metavar="INPUT..."),
    click.option("--positions", metavar="FILE", help="A CSV or XLSX table of positions."),
    click.option("--channel", type=int, help="Which receiver, from 0."),
    click.option("--microphones", is_flag=True, help="Keep every receiver, as a microphone."),
    click.option("--loudspeakers", is_flag=True, help="The channels are loudspeakers."),
    click.option("--taps", type=int, help="Keep only this many taps."),
    click.option("--variable", help="Which array of a MAT or NPZ file."),
    click.option("--time-axis", type=int, help="Which of its axes is time, from 0."),
    click.option("--fs", type=float, help="The sample rate in Hz, if the file has none."),
)
