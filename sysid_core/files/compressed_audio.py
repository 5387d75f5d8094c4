"""What phones and browsers record, and streams that state no length, decoded by FFmpeg."""

import itertools
from typing import IO

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.files.access import File
from sysid_core.parallel import checkpoint

# FFmpeg's readers by name: left to itself, it also follows playlists to other files.
_FORMATS = "mov,aac,amr,asf,caf,flac,matroska,mp3,ogg,wav"
# libsndfile opens the last two as well, but cuts them short if they came through a pipe.
SUFFIXES = {".m4a", ".mp4", ".mov", ".3gp", ".aac", ".amr", ".wma", ".webm", ".caf", ".mp3"}


def decode(file: File, stream: IO[bytes]) -> tuple[Floats, float]:
    """The first audio track as (channels, frames), and its sample rate."""
    import av  # slow to import

    stream.seek(0)
    with av.open(stream, "r", options={"format_whitelist": _FORMATS}) as container:
        if not container.streams.audio:
            raise file.error("has no audio track.")
        to_floats = av.AudioResampler(format="dbl")
        blocks, values = [], 0
        for frame in itertools.chain(container.decode(audio=0), [None]):  # None flushes
            checkpoint()
            for block in to_floats.resample(frame):
                blocks.append(block.to_ndarray().reshape(block.samples, -1))
                file.check_size([values := values + blocks[-1].size])
                fs = block.sample_rate
    if not blocks:
        raise file.error("holds no samples.")
    return np.concatenate(blocks, dtype=float).T, float(fs)
