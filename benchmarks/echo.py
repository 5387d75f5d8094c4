"""The echo canceller beside SpeexDSP's linear filter. Needs SYSID_DATA and libspeexdsp1."""

import ctypes
import ctypes.util
import os
import time
from pathlib import Path

import numpy as np
import studio
from calls import cancelled, double_talk, removed_db
from report import report
from studio import FS

import sysid_core as sysid
from sysid_core.arrays import Floats

CLIPS, BLOCK, TAPS = 12, 256, 2048
_SET_SAMPLING_RATE = 24


def speex(x: Floats, y: Floats) -> Floats:
    """y after speex_echo_cancellation, with no preprocessor."""
    if not (name := ctypes.util.find_library("speexdsp")):
        raise SystemExit("SpeexDSP is missing. On Debian: apt install libspeexdsp1")
    library = ctypes.CDLL(name)
    library.speex_echo_state_init.restype = ctypes.c_void_p
    state = ctypes.c_void_p(library.speex_echo_state_init(BLOCK, TAPS))
    library.speex_echo_ctl(state, _SET_SAMPLING_RATE, ctypes.byref(ctypes.c_int(FS)))
    scales = [16_000 / abs(one).max() for one in (x, y)]
    far, heard = (
        np.pad(np.round(one * scale), (0, -len(y) % BLOCK)).astype(np.int16).reshape(-1, BLOCK)
        for one, scale in zip((x, y), scales, strict=True)
    )
    output = np.zeros_like(heard)
    for blocks in zip(heard, far, output, strict=True):
        library.speex_echo_cancellation(state, *(block.ctypes for block in blocks))
    library.speex_echo_state_destroy(state)
    return output.ravel()[: len(y)] / scales[1]


def talking_at_once(data: Path, jumps: bool) -> None:
    clips = [double_talk(data, 100 + seed, jumps) for seed in range(CLIPS)]
    ours = np.mean([removed_db(e, cancelled(None, x, e + near) - near) for x, e, near in clips])
    # Speex high-passes its microphone, which is not to be counted as echo.
    theirs = np.mean([removed_db(e, speex(x, e + near) - _notched(near)) for x, e, near in clips])
    case = "double talk" + " with a jump" * jumps
    report(f"{case}: SpeexDSP", theirs, "dB")
    report(f"{case}: EchoCanceller", ours, "dB", least=round(theirs + 6, 1))


def _notched(y: Floats) -> Floats:
    """What Speex makes of y when the far end is all but silent."""
    return speex(np.eye(1, len(y), len(y) - 1)[0], y)


def real_call(data: Path) -> None:
    x, y = studio.pair(data, "real_calls/farend_singletalk_")
    x, y = x[: len(y)], y[: len(x)]
    ours, theirs = cancelled(None, x, y), speex(x, y)
    for part, first, target in (("whole", 0, 15), ("second half", len(y) // 2, 24)):
        report(f"real call, {part}: SpeexDSP", removed_db(y, theirs, first), "dB")
        report(f"real call, {part}: EchoCanceller", removed_db(y, ours, first), "dB", least=target)


def still_path() -> None:
    rng, line = np.random.default_rng(1), studio.line_model()
    x = studio.source("speech", 6 * FS, rng)
    echo = studio.through(x, studio.from_line(0.2))[: len(x)]
    y = studio.noisy(echo, 30, rng)
    unplaced = sysid.fit(sysid.TrainingSet(line.training.responses, FS))
    for name, model, target in (
        ("untrained", None, 37), ("trained", line, 47), ("trained without positions", unplaced, 47),
    ):  # fmt: skip
        left = cancelled(model, x, y, taps=1024) - (y - echo)
        report(f"still path after 1 s, {name}", removed_db(echo, left, FS), "dB", least=target)


def speed(data: Path) -> None:
    x, echo, near = double_talk(data, 100, jumps=True)
    canceller, times = sysid.EchoCanceller(None, FS), []
    for blocks in zip(x.reshape(-1, BLOCK), (echo + near).reshape(-1, BLOCK), strict=True):
        start = time.thread_time()
        canceller.process(*blocks)
        times.append(time.thread_time() - start)
    report("untrained, 16 kHz, 128 ms: real time", len(x) / FS / sum(times), "×", least=20)
    report("the slowest block of 16 ms", 1000 * max(times), "ms", most=16)


if __name__ == "__main__":
    folder = Path(os.environ["SYSID_DATA"])
    for jumping in (False, True):
        talking_at_once(folder, jumping)
    real_call(folder)
    still_path()
    speed(folder)
