"""The `sysid` command. Numerical modules are imported inside commands, to keep --help quick."""

import atexit
import contextlib
import gc
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import click


class _Commands(click.Group):
    """Turns bad input into one line and a non-zero exit."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (ValueError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands)
@click.version_option(package_name="room-sysid")
def main() -> None:
    """Learn a room's impulse responses, then recover a new one from a noisy recording."""


def run() -> None:
    """The installed command. It spares the garbage collector the libraries' many objects."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    main()


def _follow(stream: Iterator[Any], description: str) -> Any:
    """Run a stream of results to its end, with a progress bar on standard error."""
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=1.0, desc=description, bar_format=layout, leave=False) as bar:
        for results in stream:
            bar.update(results.progress - bar.n)
    return results


def _report(results: Any, as_json: bool) -> None:
    click.echo(json.dumps(results.to_dict(), indent=2) if as_json else results)


def _names(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[str, ...] | None:
    return None if text is None else tuple(name.strip() for name in text.split(",") if name.strip())


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")
seed_option = click.option("--seed", default=0, show_default=True, help="Seed of every draw.")
methods_option = click.option("--methods", callback=_names, help="Comma-separated method names.")


@main.group()
def experiment() -> None:
    """Reproduce a paper's experiment at full size."""


def _koren_command(name: str, summary: str) -> None:
    @experiment.command(name, help=summary)
    @methods_option
    @seed_option
    @click.option("--trials", type=int, help="Random sources.  [default: 50]")
    @click.option("--k", type=int, help="Components of a local model.  [default: 25]")
    @json_option
    def command(seed: int, as_json: bool, **options: Any) -> None:
        from sysid_core.experiments import koren, settings

        scene = settings.Scene(seed=seed)
        wanted = settings.Experiment(scene, settings.GRIDS[name], **_given(**options))
        _report(_follow(koren.stream(wanted), name), as_json)


_koren_command("azimuth", "Koren's Fig. 1a: 45 clusters on an arc.")
_koren_command("azimuth-elevation", "Koren's Fig. 2a: 2025 clusters on a sphere.")


@experiment.command()
@seed_option
@json_option
def eigenvalues(seed: int, as_json: bool) -> None:
    """Fozunbal's Fig. 2: cumulative eigenvalues, with and without the high-pass."""
    from sysid_core.experiments import fozunbal

    _report(_follow(fozunbal.eigenvalues(seed), "eigenvalues"), as_json)


@experiment.command()
@seed_option
@click.option("--layout", type=click.Choice(["pairs", "table"]), default="pairs", show_default=True)
@json_option
def dimension(seed: int, layout: str, as_json: bool) -> None:
    """Fozunbal's Fig. 4: the bound and the measured error against dimension, for three χ."""
    from sysid_core.experiments import fozunbal

    _report(_follow(fozunbal.dimensions(seed, layout), "dimension"), as_json)


def _reading_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.argument("inputs", nargs=-1, required=True, metavar="INPUT..."),
        click.option("--positions", metavar="FILE", help="A CSV table of positions."),
        click.option("--channel", type=int, help="Which receiver, from 0."),
        click.option("--microphones", is_flag=True, help="Keep every receiver, as a microphone."),
        click.option("--loudspeakers", is_flag=True, help="The channels are loudspeakers."),
        click.option("--taps", type=int, help="Keep only this many taps."),
        click.option("--variable", help="Which array of a MAT or NPZ file."),
        click.option("--time-axis", type=int, help="Which of its axes is time, from 0."),
        click.option("--fs", type=float, help="The sample rate in Hz, if the file has none."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _spare_inputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    read = {Path(name).resolve() for name in inputs if name}
    for name in filter(None, outputs):
        if Path(name).resolve() in read:
            raise ValueError(f"{name}: is also an input, and would be overwritten.")
        if not Path(name).resolve().parent.is_dir():
            raise ValueError(f"{name}: its folder does not exist.")


def _picture_format(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    formats = [".png", ".pdf", ".svg"] + [".html"] * (ctx.command.name == "sweep")
    if name and Path(name).suffix.lower() not in formats:
        raise ValueError(f"{name}: a plot is written as {', '.join(formats)}.")
    return name


plot_option = click.option(
    "--plot", metavar="FILE", callback=_picture_format, help="Also draw it, as PNG, PDF or SVG."
)


@main.command()
@_reading_options
@click.option("--k", default=25, show_default=True, help="The most components of a local model.")
@click.option("-o", "--output", required=True, metavar="MODEL.npz")
def train(inputs: tuple[str, ...], k: int, output: str, **reading: Any) -> None:
    """Make a model from SOFA, MAT, NPY, NPZ or audio files, or a folder or zip of them."""
    import sysid_core as sysid

    _spare_inputs([output], [*inputs, reading["positions"]])
    training = sysid.read_training(inputs, **reading)
    sysid.save_model(sysid.fit(training, k), output)
    click.echo(f"{output}: {training}")


@main.command()
@_reading_options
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

    _spare_inputs([plot], inputs)
    found = _follow(
        evaluations(read_training(inputs, **reading), methods, trials, seed=seed), "evaluate"
    )
    if plot:
        from sysid_dashboard import figures

        figures.left_out_errors(found).save(plot)
    _report(found, as_json)


@main.command()
@click.argument("files", nargs=-1, required=True, metavar="[MODEL] SOURCE MICROPHONE")
@click.option("-o", "--output", required=True, metavar="RESPONSE.wav", help="Or .npy, .mat, .csv.")
@click.option("--method", default="auto", show_default=True)
@click.option("--taps", type=int, help="The response's length, when there is no model.")
@click.option("--channel", type=int, help="Which channel of the microphone file, from 0.")
@click.option("--source-channel", type=int, help="Which channel of the source file.")
@click.option("--loudspeakers", default=1, help="Without a model: the source's channels to use.")
@click.option(
    "--offset", type=int, help="Samples by which the microphone is late.  [default: found]"
)
@click.option("--edges", type=click.Choice(["full", "running"]), help="[default: from the lengths]")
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
    _spare_inputs([output, plot], files)
    model = sysid.load_model(files[0]) if len(files) == 3 else None
    rule = int(dimension) if dimension and dimension.isdecimal() else dimension
    estimate, signals = sysid.identify_files(model, *files[-2:], dimension=rule, **options)
    fs = model.training.fs if model else signals.fs
    sysid.save_response(estimate.response, fs, output)
    if plot:
        from sysid_dashboard import figures

        figures.estimated_response(estimate, options["method"], fs).save(plot)
    summary = {"output": output, "method": options["method"], "fs": fs} | estimate.to_dict()
    click.echo(
        json.dumps(summary, indent=2)
        if as_json
        else "\n".join([f"{output}: {estimate}", *estimate.notes])
    )


def _values(text: str) -> tuple[str, list[float]]:
    """NAME=A,B,C or NAME=FIRST:LAST:COUNT."""
    name, _, values = text.partition("=")
    try:
        if ":" not in values:
            return name, [float(value) for value in values.split(",")]
        first, last, count = values.split(":")
        step = (float(last) - float(first)) / (int(count) - 1)
        return name, [round(float(first) + i * step, 10) for i in range(min(int(count), 10**5))]
    except (ValueError, ZeroDivisionError):
        raise ValueError(f"{text}: write NAME=A,B,C or NAME=FIRST:LAST:COUNT.") from None


@main.command()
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
    distance, snr, k, taps, samples, trials and seed. --plot maps the last method, also as .html.
    """
    from sysid_core.arrays import one_of
    from sysid_core.experiments.sweep import SETTINGS, Cell, sweeps

    _spare_inputs([output, plot], [])
    given = {one_of(name, "setting", SETTINGS): values for name, values in map(_values, settings)}
    over = {name: values for name, values in given.items() if len(values) != 1} or dict(
        [given.popitem()]
    )
    base = Cell(
        experiment, **{name: values[0] for name, values in given.items() if name not in over}
    )
    with contextlib.ExitStack() as stack:
        executor = stack.enter_context(_dask_client(dask)).get_executor() if dask else None
        found = _follow(
            sweeps(over, base, path=output, executor=executor, **_given(methods=methods)), "sweep"
        )
    if plot:
        from sysid_dashboard import figures

        figures.sweep_map(found, found.rows[-1]["method"]).save(plot)
    _report(found, as_json)


def _dask_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--dask needs the extra: install room-sysid[dask].") from None
    return Client(address)
