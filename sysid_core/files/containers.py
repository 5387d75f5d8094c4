"""SOFA, MAT, NPY and NPZ files, one or several, as one set of responses."""

from typing import Any

import numpy as np

from sysid_core.files.access import File
from sysid_core.files.contents import Contents, Hints
from sysid_core.files.numeric import read_numeric

CONTAINERS = {".sofa", ".mat", ".npy", ".npz"}


def read_containers(files: list[File], hints: Hints) -> Contents:
    from sysid_core.files.sofa import read_sofa  # h5py is slow to import

    parts: list[Contents] = []
    for file in files:
        if file.suffix not in CONTAINERS:
            raise file.error("cannot be joined with SOFA, MAT, NPY or NPZ files.")
        parts.append(part := (read_sofa if file.suffix == ".sofa" else read_numeric)(file, hints))
        first = parts[0]
        if (part.fs, part.responses[..., : hints.taps].shape[1:]) != (
            first.fs,
            first.responses[..., : hints.taps].shape[1:],
        ):
            raise file.error(f"differs from {files[0].name} in its sample rate, channels or taps.")
        file.check_size([sum(one.responses.size for one in parts)])
    if len(parts) == 1:
        return parts[0]

    def joined(arrays: list[Any]) -> Any:
        return None if any(array is None for array in arrays) else np.concatenate(arrays)

    # Each file's labels are its own: cluster 1 of two files is two clusters.
    labels = [
        None if p.clusters is None else [f"{i}:{c}" for c in p.clusters]
        for i, p in enumerate(parts)
    ]
    responses = joined([part.responses[..., : hints.taps] for part in parts])
    return Contents(
        responses, first.fs, joined([p.positions for p in parts]), joined(labels), first.origin
    )
