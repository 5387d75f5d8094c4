"""`sysid identify`: from two audio files to a response."""

import json
from typing import Any

import click

from sysid_core.cli.options import json_option, plot_option
from sysid_core.cli.overwriting import spare_inputs


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="[MODEL] SOURCE MICROPHONE")
@click.option(
    "-o", "--output", required=True, metavar="RESPONSE.wav", help="Or .npy, .mat, .csv, .sofa."
)
@click.option("--method", default="auto", show_default=True)
@click.option("--taps", type=int, help="The response's length, without a model.  [default: found]")
@click.option("--channel", type=int, help="Which channel of the microphone file, from 0.")
@click.option("--microphones", is_flag=True, help="Keep every channel of the microphone file.")
@click.option("--source-channel", type=int, help="Which channel of the source file.")
@click.option("--loudspeakers", default=1, help="Without a model: the source's channels to use.")
@click.option(
    "--offset", type=int, help="Samples by which the microphone is late.  [default: found]"
)
@click.option("--edges", type=click.Choice(["full", "running"]), help="[default: found]")
@click.option("--drift", type=float, help="The ppm by which its clock is fast.  [default: found]")
@click.option("--repeats", type=int, help="The most playings of the source to use.  [default: all]")
@click.option("--dc", type=float, help="The microphone's DC offset.  [default: found]")
@click.option("--clip", type=float, help="Its clipping level, or inf.  [default: found]")
@click.option("--bandwidth", type=float, help="The highest frequency to use, in Hz.")
@click.option("--segments", type=int, help="Sub-intervals, for the local methods.")
@click.option("--k", type=int, help="Components of a local model.")
@click.option("--dimension", help="For global-pca: a number, eq17 or eq19.")
@plot_option
@json_option
def identify(
    files: tuple[str, ...],
    output: str,
    plot: str | None,
    as_json: bool,
    dimension: str | None,
    **options: Any,
) -> None:
    """Estimate the response between two audio files."""
    import sysid_core as sysid
    from sysid_core.files.response_file import response_format

    if len(files) not in (2, 3):
        raise ValueError(f"Give [MODEL] SOURCE MICROPHONE, not {len(files)} file(s).")
    response_format(output)
    spare_inputs([output, plot], files)
    model = sysid.load_model(files[0]) if len(files) == 3 else None
    rule = int(dimension) if dimension and dimension.isdecimal() else dimension
    estimate, signals = sysid.identify_files(model, *files[-2:], dimension=rule, **options)
    if not estimate.found:
        raise ValueError(f"{files[-1]}: {estimate.notes[0]} Nothing was written.")
    fs = model.training.fs if model else signals.fs
    sysid.save_response(estimate.response, fs, output)
    if plot:
        from sysid_dashboard import figures

        figures.estimated_response(estimate, options["method"], fs).save(plot)
    summary = {"output": output, "method": options["method"]} | estimate.to_dict()
    click.echo(json.dumps(summary, indent=2) if as_json else f"{output}: {estimate.summary()}")
