"""The `sysid` command. Numerical modules are imported inside commands, to keep --help quick."""

import atexit
import errno
import gc
import os
import sys
from typing import Any

import click

from sysid_core.cli import cancel, enhance, evaluate, experiment, identify, signal, sweep, train
from sysid_core.cli.overwriting import ARGUMENTS
from sysid_core.console import spell_out_symbols
from sysid_core.files.access import cause_of

_COMMANDS = [
    cancel.cancel,
    enhance.enhance,
    evaluate.evaluate,
    experiment.experiment,
    identify.identify,
    signal.signal,
    sweep.sweep,
    train.train,
]


class _Commands(click.Group):
    """Turns bad input, and a lack of space or memory, into one line and a non-zero exit."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        spell_out_symbols()
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        words = ctx.meta[ARGUMENTS] = list(ctx.args)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click ends quietly, as `| head` expects
            raise
        except ValueError as error:
            raise click.ClickException(str(error)) from error
        except (OSError, MemoryError) as error:
            name = getattr(error, "filename", None) or _subject(ctx, words, error)
            raise click.ClickException(f"{name}: {cause_of(error)}") from error
        except RuntimeError as error:
            if "can't start new thread" not in str(error):
                raise
            raise click.ClickException(
                f"{_subject(ctx, words, error)}: not enough memory to start a thread"
            ) from error


def _subject(ctx: click.Context, words: list[str], error: Exception) -> str:
    """What to name for an error that names nothing: the command's first files, or the command."""
    # Every other write names its own file.
    if not _flush_output() or getattr(error, "errno", None) == errno.ENOSPC:
        return "standard output"
    files = list(dict.fromkeys(filter(os.path.exists, words)))
    return ", ".join(files[:3]) or f"sysid {ctx.invoked_subcommand}"


def _flush_output() -> bool:
    """Whether it could be written. If not, it is dropped, or Python would complain on exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return False
    return True


@click.group(cls=_Commands, commands=_COMMANDS)
@click.version_option(package_name="room-sysid")
def main() -> None:
    """Learn a room's impulse responses, then recover a new one from a noisy recording."""


def run() -> None:
    """The installed command. It spares the garbage collector the libraries' many objects."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    main()
