"""Headers whose lengths were never filled in: the writer had a pipe, or was stopped."""

import io
import re
import struct
from collections.abc import Iterator
from typing import IO

from sysid_core.files.access import File

_Patch = tuple[int, bytes]  # a place in the file, and what belongs there
_LARGEST = 0xFFFFFFFF
_TAG_BYTES = 128  # an ID3v1 tag; no more than this after the samples is not worth calling sound


def finished(file: File, stream: IO[bytes]) -> IO[bytes]:
    """The stream, or a copy whose header counts the samples that a WAV, AIFF or AU left out."""
    length = stream.seek(0, io.SEEK_END)
    patches = list(_patches(stream, length))
    stream.seek(0)
    if not patches:
        return stream
    file.check_size([length // 8])
    copy = io.BytesIO(stream.read())
    for place, content in patches:
        copy.seek(place)
        copy.write(content)
    copy.seek(0)
    return copy


def _patches(stream: IO[bytes], length: int) -> Iterator[_Patch]:
    stream.seek(0)
    head = stream.read(36)
    kind = head[:4]
    if kind == b".snd" and not any(head[8:12]):
        yield 8, struct.pack(">I", _LARGEST)  # AU's own word for "up to the end"
    if kind not in (b"RIFF", b"RF64", b"FORM") or len(head) < 36:
        return
    field = struct.Struct(">I" if kind == b"FORM" else "<I")
    start = 12
    while True:
        stream.seek(start)
        if len(chunk := stream.read(8)) < 8:
            return
        start, (size,) = start + 8, field.unpack(chunk[4:])
        if chunk[:4] in (b"data", b"SSND"):
            break
        start += size + size % 2
    if kind == b"RF64":
        if not any(head[28:36]):
            yield 20, struct.pack("<QQ", length - 8, length - start)
    elif _samples_follow(stream, field, start, size, length):
        yield 4, field.pack(min(length - 8, _LARGEST))
        yield start - 4, field.pack(min(length - start, _LARGEST))


def _samples_follow(
    stream: IO[bytes], field: struct.Struct, start: int, size: int, length: int
) -> bool:
    """Whether what comes after the stated samples is more of them, and not a chunk or a tag."""
    end = start + size
    if length - end <= (_TAG_BYTES if size else 8):
        return False
    stream.seek(end)
    after = stream.read(9)
    for pad in range(size % 2 + 1):  # not every writer pads an odd chunk
        name, (stated,) = after[pad : pad + 4], field.unpack_from(after, pad + 4)
        if name.startswith(b"ID3") or (re.fullmatch(rb"[\w ]{4}", name) and stated < length - end):
            return False
    return True
