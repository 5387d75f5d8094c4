"""The `sysid` command. Numerical modules are imported inside commands, to keep --help quick."""

import atexit
import gc
from typing import Any

import click

from sysid_core.cli import evaluate, experiment, identify, signal, sweep, train

_COMMANDS = [
    evaluate.evaluate,
    experiment.experiment,
    identify.identify,
    signal.signal,
    sweep.sweep,
    train.train,
]


class _Commands(click.Group):
    """Turns bad input into one line and a non-zero exit."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (ValueError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, commands=_COMMANDS)
@click.version_option(package_name="room-sysid")
def main() -> None:
    """Learn a room's impulse responses, then recover a new one from a noisy recording."""


def run() -> None:
    """The installed command. It spares the garbage collector the libraries' many objects."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    main()
