"""`sysid cancel`: a call's microphone file without the far end's echo."""

import json
from collections import deque

import click

from sysid_core.cli.options import json_option
from sysid_core.cli.overwriting import spare_inputs
from sysid_core.cli.sound_output import check_sound_name, save_unclipped, scaling_note


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="[MODEL] FAR_END MICROPHONE")
@click.option("-o", "--output", required=True, metavar="OUT.wav", help="Or .flac.")
@click.option("--taps", type=int, help="The echo's length after any delay.  [default: 128 ms]")
@click.option("--channel", type=int, help="Which channel of the microphone file, from 0.")
@click.option("--source-channel", type=int, help="Which channel of the far end.  [default: all]")
@json_option
def cancel(
    files: tuple[str, ...],
    output: str,
    taps: int | None,
    channel: int | None,
    source_channel: int | None,
    as_json: bool,
) -> None:
    """Remove the far end's echo from a call's microphone file."""
    import sysid_core as sysid
    from sysid_core.files.access import File
    from sysid_core.files.audio import read_audio
    from sysid_core.files.contents import one_channel
    from sysid_core.streaming.calls import cancel_call

    if len(files) not in (2, 3):
        raise ValueError(f"Give [MODEL] FAR_END MICROPHONE, not {len(files)} file(s).")
    check_sound_name(output)
    spare_inputs([output], files)
    model = sysid.load_model(files[0]) if len(files) == 3 else None
    played, heard = File.of(files[-2]), File.of(files[-1])
    (x, fs), (y, rate) = read_audio(played), read_audio(heard)
    y = one_channel(heard, y, channel, "--channel")
    if source_channel is not None or (model and model.training.loudspeakers == 1):
        x = one_channel(played, x, source_channel, "--source-channel")
    played.check_size([round(x.size * rate / fs)])
    call = deque(cancel_call(model, x, y, fs, rate, taps=taps), maxlen=1)[0]
    gain = save_unclipped(call.output, rate, output)
    summary = {
        "output": output,
        "removed_db": call.overall_db,
        "delay_seconds": call.delay,
        "drift_ppm": call.drift,
        "position": None if call.position is None else call.position.tolist(),
        "gain": gain,
    }
    line = f"{output}: {call.overall_db:.1f} dB quieter than the microphone; " + (
        "no clear echo of the far end was found."
        if call.delay is None
        else f"the echo is {1000 * call.delay:.0f} ms late."
    )
    click.echo(json.dumps(summary, indent=2) if as_json else line + scaling_note(gain))
