"""What a command may replace: nothing that it reads or could have read, under any name."""

import itertools
import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import click

ARGUMENTS = "sysid.arguments"  # in click's `meta`: the command's words, in the order given
PICTURES = (".png", ".pdf", ".svg", ".html")


def spare_inputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Refuse, before any work is done, an output that would destroy an input or another output."""
    written, read = list(filter(None, outputs)), list(filter(None, inputs))
    for first, second in itertools.combinations(written, 2):
        if _is_same_file(first, second) or _folded(first) == _folded(second):
            raise ValueError(f"{second}: is the same file as the output {first}.")
    for name in written:
        if not Path(os.path.realpath(name)).parent.is_dir():
            raise ValueError(f"{name}: cannot be written: its folder does not exist.")
        if not os.path.exists(name):
            continue
        if any(_is_same_file(name, one) for one in read):
            raise ValueError(f"{name}: is also an input, and would be overwritten.")
        for folder in filter(os.path.isdir, read):
            if _is_data_in(folder, name):
                raise ValueError(f"{name}: is in the input {folder}, and would be overwritten.")
        if _heads_a_pattern(name, read):
            raise ValueError(
                f"{name}: looks like the first file of a pattern such as *{Path(name).suffix}, and "
                "would be overwritten. If it is the output, name it after the inputs."
            )


def spare_all_but_a_model(output: str) -> None:
    from sysid_core.files.model_file import is_model

    if os.path.isfile(output) and os.path.getsize(output) and not is_model(output):
        raise ValueError(
            f"{output}: is not a model, and would be overwritten. Delete it or use another name."
        )


def _is_same_file(first: str | Path, second: str | Path) -> bool:
    """The disk decides, so links and other spellings of a name count."""
    try:
        return os.path.samefile(first, second)
    except OSError:
        return False


def _folded(name: str) -> str:
    """A name as the disks of macOS and Windows compare it, for files that do not exist yet."""
    return unicodedata.normalize("NFC", os.path.realpath(name)).casefold()


def _is_data_in(folder: str, output: str) -> bool:
    """Whether `output` is a file of the folder, other than a plot or a model beside its data."""
    from sysid_core.files.audio import SUFFIXES
    from sysid_core.files.model_file import is_model

    files = list(Path(folder).rglob("*"))
    if all(one.suffix.lower() in PICTURES for one in files if _is_same_file(one, output)):
        return False
    kinds = {*SUFFIXES, ".sofa", ".mat", ".npy", ".npz"}
    has_data = any(one.suffix.lower() in kinds and not is_model(one) for one in files)
    return not (has_data and is_model(output))


def _heads_a_pattern(output: str, inputs: list[str]) -> bool:
    """Whether it reads like `-o d/*.wav`, whose first file the shell makes the output."""
    from sysid_core.files.response_file import is_response

    context = click.get_current_context(silent=True)
    words = context.meta.get(ARGUMENTS, []) if context else []
    after = next((second for first, second in itertools.pairwise(words) if first == output), None)
    if after is None or after not in inputs or Path(after).suffix != Path(output).suffix:
        return False
    # Shells sort by code point, or by letters and digits alone.
    letters = ["".join(filter(str.isalnum, name)).casefold() for name in (output, after)]
    is_sorted = output < after or letters[0] < letters[1]
    first, second = Path(output), Path(after)
    is_beside = first.parent == second.parent or first.name == second.name
    return is_sorted and is_beside and not is_response(output)
