"""`sysid enhance`: one talker from several microphones, with less noise."""

import json
from typing import Any

import click

from sysid_core.cli.options import json_option
from sysid_core.cli.overwriting import spare_inputs
from sysid_core.cli.sound_output import check_sound_name, save_unclipped, scaling_note


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="[MODEL] RECORDING...")
@click.option("-o", "--output", required=True, metavar="OUT.wav", help="Or .flac.")
@click.option(
    "--noise",
    multiple=True,
    metavar="FILE",
    help="The noise alone; repeat it for one file a microphone.  [default: from the pauses]",
)
@click.option("--reference", default=0, help="The microphone whose sound is kept, from 0.")
@click.option(
    "--method", default="auto", show_default=True, help="Or whitening, nonstationarity, local-pca."
)
@click.option("--frame", type=int, help="Samples; short ones drop reverberation.  [default: found]")
@json_option
def enhance(
    files: tuple[str, ...], output: str, noise: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Steer 2 to 16 microphones at one talker.

    The recording is one file of several channels, or one file a microphone.
    """
    import sysid_core as sysid
    from sysid_core.files.array_recording import read_array_recording
    from sysid_core.files.model_file import is_model

    check_sound_name(output)
    spare_inputs([output], [*files, *noise])
    model = sysid.load_model(files[0]) if is_model(files[0]) else None
    names = files[1:] if model else files
    heard = read_array_recording(names)
    if (count := len(heard.signals)) < 2:
        raise ValueError(f"{names[0]}: has one channel. Give 2 to 16, in one file or in several.")
    quiet = read_array_recording(noise, heard.fs) if noise else None
    if quiet and len(quiet.signals) != count:
        raise ValueError(
            f"--noise has {len(quiet.signals)} channel(s), and the recording {count}. "
            "Repeat --noise for each of its files."
        )
    found = sysid.identify_relative(
        model, heard.signals, heard.fs, noise=quiet.signals if quiet else None, **options
    )
    gain = save_unclipped(found.enhance(heard.signals), heard.fs, output)
    notes = heard.notes + (quiet.notes if quiet else [])
    summary = {"output": output, "method": options["method"], "gain": gain, "notes": notes}
    lines = [f"{output}: {found}.{scaling_note(gain)}", *notes]
    click.echo(json.dumps(summary | found.to_dict(), indent=2) if as_json else "\n".join(lines))
