"""`sysid evaluate`: whether training helps in a measured room."""

from typing import Any

import click

from sysid_core.cli.options import (
    json_option,
    methods_option,
    picture_option,
    plot_option,
    reading_options,
    seed_option,
)
from sysid_core.cli.output import follow, report
from sysid_core.cli.overwriting import spare_inputs


@click.command()
@reading_options
@click.option("--model-taps", type=int, help="Estimate only this many taps, but judge against all.")
@click.option("--source", metavar="PLAYED.wav", help="Test with this signal, not white noise.")
@click.option("--source-channel", type=int, help="Which channel of the source file.")
@click.option("--raw", is_flag=True, help="The inputs are raw recordings of --source.")
@methods_option
@click.option("--trials", default=24, show_default=True, help="Positions to leave out.")
@seed_option
@plot_option
@picture_option("--plot-spacing", help="Also draw the prediction's error against frequency.")
@json_option
def evaluate(
    inputs: tuple[str, ...],
    model_taps: int | None,
    source: str | None,
    source_channel: int | None,
    raw: bool,
    methods: tuple[str, ...] | None,
    trials: int,
    seed: int,
    plot: str | None,
    plot_spacing: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Leave positions out of a measured set or a model, and report each method's MSE.

    With positions, also report how well they are predicted, and how densely to measure.
    """
    from sysid_core import read_measurements
    from sysid_core.experiments.evaluation import evaluations

    spare_inputs([plot, plot_spacing], [*inputs, reading["positions"], source])
    if source is None and (raw or source_channel is not None):
        option = "--raw" if raw else "--source-channel"
        raise ValueError(f"{option} needs --source, the file that was played.")
    if raw:
        reading |= {"source": source, "source_channel": source_channel}
    training, account = read_measurements(inputs, **reading)
    if plot_spacing and training.positions is None:
        raise ValueError("--plot-spacing needs positions. Give them with --positions.")
    own = _signal(source, source_channel, training.loudspeakers) if source else {}
    stream = evaluations(training, methods, trials, seed=seed, model_taps=model_taps, **own)
    # The readers word their advice for `sysid train`, where --source alone means raw recordings.
    said = str(account).replace("give --source", "give --raw and --source")
    click.echo(said, err=as_json)  # standard output stays valid JSON
    found = follow(stream, "evaluate")
    if plot or plot_spacing:
        from sysid_dashboard import figures

        if plot:
            figures.left_out_errors(found).save(plot)
        if plot_spacing:
            figures.left_out_bands(found).save(plot_spacing)
    report(found, as_json)


def _signal(path: str, channel: int | None, loudspeakers: int) -> dict[str, Any]:
    from sysid_core.files.access import File
    from sysid_core.files.audio import read_audio
    from sysid_core.files.contents import one_channel

    file = File.of(path)
    x, fs = read_audio(file)
    if loudspeakers == 1 or channel is not None:
        x = one_channel(file, x, channel, "--source-channel")
    return {"source": x, "source_fs": fs}
