"""SOFA, MAT, NPY and NPZ files, one or several, as one set of responses."""

from dataclasses import replace

import numpy as np

from sysid_core.files.access import File
from sysid_core.files.contents import Contents, Hints
from sysid_core.files.numeric import read_numeric
from sysid_core.parallel import checkpoint

CONTAINERS = {".sofa", ".mat", ".npy", ".npz"}


def read_containers(files: list[File], hints: Hints) -> Contents:
    from sysid_core.files.sofa import placed, read_sofa  # h5py is slow to import

    found, sofas, size = {}, [], 0
    for file in files:
        checkpoint()
        if file.suffix not in CONTAINERS:
            raise file.error("cannot be joined with SOFA, MAT, NPY or NPZ files.")
        if file.suffix == ".sofa":
            sofas.append(read_sofa(file, hints))
            found[file] = sofas[-1].contents
            _check_alike(file, found[file], sofas[0].file, sofas[0].contents)
        else:
            found[file] = read_numeric(file, hints, alone=len(files) == 1)
        file.check_size([size := size + found[file].responses.size])
    if sofas:
        found.update(zip((one.file for one in sofas), placed(sofas, hints), strict=True))
    parts = [found[file] for file in files]
    return parts[0] if len(parts) == 1 else _joined(files, parts, hints.taps)


def _check_alike(file: File, part: Contents, first_file: File, first: Contents) -> None:
    own, other = (
        "{} microphone(s) and {} loudspeaker(s) at {:.10g} Hz".format(*p.responses.shape[1:3], p.fs)
        for p in (part, first)
    )
    if own != other:
        raise file.error(f"has {own}, but {first_file.name} has {other}.")


def _joined(files: list[File], parts: list[Contents], most_taps: int | None) -> Contents:
    first = parts[0]
    for file, part in zip(files, parts, strict=True):
        _check_alike(file, part, files[0], first)
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    cut = [part.responses[..., :most_taps] for part in parts]
    taps = max(one.shape[-1] for one in cut)
    files[-1].check_size((sum(map(len, cut)), *first.responses.shape[1:3], taps))
    if any(one.shape[-1] < taps for one in cut):
        notes.append(f"Shorter responses are padded with zeros to {taps} taps.")
        cut = [np.pad(one, [(0, 0)] * 3 + [(0, taps - one.shape[-1])]) for one in cut]

    def of_all(kind: str) -> list[np.ndarray]:
        arrays = [getattr(part, kind) for part in parts]
        lacking = [file for file, array in zip(files, arrays, strict=True) if array is None]
        if 0 < len(lacking) < len(files):
            notes.append(f"The files' own {kind} are not used, since {lacking[0].name} has none.")
        return [] if lacking else arrays

    positions, labels = of_all("positions"), of_all("clusters")
    # Each set's labels are its own: cluster 1 of two sets is two clusters.
    if any(len(one) > 1 for one in labels):
        labels = [np.array([f"{i}:{c}" for c in one]) for i, one in enumerate(labels)]
    return replace(
        first,
        responses=np.concatenate(cut),
        positions=np.concatenate(positions) if positions else None,
        clusters=np.concatenate(labels) if labels else None,
        notes=tuple(notes),
    )
