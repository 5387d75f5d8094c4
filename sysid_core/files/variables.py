"""The named arrays of a MAT, NPY or NPZ file, and what their names say about them."""

import numpy as np

from sysid_core.files.access import File
from sysid_core.files.mat import Variable, read_mat
from sysid_core.files.npy import read_npy, read_npz

Variables = dict[str, Variable]

RATE_NAMES = {"fs", "sr", "rate", "samplerate", "samplingrate", "samplingfrequency"}
_MOST_LISTED = 12


def read_variables(file: File) -> Variables:
    with file.reading(file.suffix[1:].upper()) as stream:
        if file.suffix == ".mat":
            return read_mat(file, stream)
        arrays = read_npz(file, stream) if file.suffix == ".npz" else {"": read_npy(file, stream)}
    return {name: Variable(array) for name, array in arrays.items()}


def role(name: str) -> str:
    return name.rsplit(".", 1)[-1].lower().replace("_", "")


def beside(variables: Variables, name: str, roles: set[str]) -> list[str]:
    """The variables in one of these roles that are nearest to `name` among the file's structs."""

    def nearness(other: str) -> tuple[int, int]:
        structs = other.split(".")[:-1]
        own = name.split(".")[:-1]
        return sum(structs[: n + 1] == own[: n + 1] for n in range(len(own))), -len(structs)

    found = [other for other in variables if role(other) in roles and other != name]
    nearest = max(map(nearness, found), default=None)
    return [other for other in found if nearness(other) == nearest]


def stated_rates(variables: Variables, name: str) -> list[float]:
    """The sample rates that the file gives for the variable `name`."""
    arrays = [variables[other].values for other in beside(variables, name, RATE_NAMES)]
    return sorted({float(r) for a in arrays if a.dtype.kind in "iuf" for r in np.unique(a)[:3]})


def usable(file: File, variables: Variables, name: str) -> np.ndarray:
    if variables[name].fault:
        raise file.error(f"{name} {variables[name].fault}.")
    return variables[name].values


def signed(file: File, variables: Variables, name: str) -> np.ndarray:
    """Samples. Unsigned ones have an offset, which the file does not state."""
    if (values := usable(file, variables, name)).dtype.kind == "u":
        raise file.error(
            f"{name or 'the array'} is {values.dtype}, whose level of silence is not stated. "
            "Subtract it (128 for 8-bit audio) and save floating-point samples."
        )
    return values


def listing(variables: Variables) -> str:
    entries = [
        f"{name} ({one.fault})" if one.fault else f"{name} {one.values.dtype} {one.values.shape}"
        for name, one in variables.items()
    ]
    more = [f"and {len(entries) - _MOST_LISTED} more"] * (len(entries) > _MOST_LISTED)
    return ", ".join(entries[:_MOST_LISTED] + more).strip() or "nothing"
