"""`sysid signal`: a file to play while measuring."""

from collections.abc import Callable
from typing import Any

import click

from sysid_core.cli.options import given, stacked
from sysid_core.cli.overwriting import spare_inputs


@click.group()
def signal() -> None:
    """Write a signal to measure with."""


_signal_options = stacked(
    click.option("-o", "--output", required=True, metavar="PLAYED.wav", help="Or .flac."),
    click.option("--fs", default=48_000, show_default=True, help="The sample rate in Hz."),
    click.option("--seconds", type=float, help="The whole length.  [default: 12]"),
    click.option("--level", type=float, help="The peak in dB of full scale.  [default: -6]"),
    click.option(
        "--silence",
        type=float,
        help="Seconds of each silence.  [default: 2, and at most half of the whole]",
    ),
)


@signal.command()
@_signal_options
@click.option("--repeats", type=int, help="How many sweeps, at least 2.  [default: 2]")
def sweep(**options: Any) -> None:
    """Exponential sweeps, repeated so that they show clock drift."""
    from sysid_core.acoustics.measuring import repeated_sweep

    _write(repeated_sweep, "exponential sweeps", **given(**options))


@signal.command()
@_signal_options
@click.option("--seed", type=int, help="Seed of the noise.  [default: 0]")
def noise(**options: Any) -> None:
    """White noise that never repeats."""
    from sysid_core.acoustics.measuring import noise_burst

    _write(noise_burst, "white noise", **given(**options))


def _write(make: Callable[..., Any], what: str, output: str, fs: int, **options: Any) -> None:
    from sysid_core.arrays import decibels
    from sysid_core.files.audio import save_audio

    spare_inputs([output], [])
    samples = make(fs, **options)
    save_audio(samples, fs, output)
    click.echo(
        f"{output}: {what}, {len(samples) / fs:g} s with the silences, at {fs} Hz, "
        f"peak {decibels(abs(samples).max() ** 2):.1f} dB of full scale"
    )
