"""A drop zone whose limits hold on the server; Panel's own are checked in the browser alone."""

from collections.abc import Callable
from typing import Any

import panel as pn

MOST_BYTES, MOST_FILES = 400_000_000, 5000


class Dropper(pn.widgets.FileDropper):
    """Calls `on_files({name: bytes})` as files come and go, or `on_refusal(message)`."""

    def __init__(
        self,
        on_files: Callable[[dict[str, bytes]], None],
        on_refusal: Callable[[str], None],
        **params: Any,
    ) -> None:
        super().__init__(previews=[], chunk_size=4_000_000, layout="compact", **params)
        self._on_files, self._on_refusal = on_files, on_refusal
        self._arriving: dict[str, bytearray] = {}
        self._files: dict[str, bytes] = {}

    def _process_event(self, event: Any) -> None:
        name = str(event.data["name"])
        if event.event_name == "delete_event":
            self._arriving.pop(name, None)
            self._files.pop(name, None)
        else:
            if event.data["chunk"] == 1:
                self._arriving[name] = bytearray()
            if name not in self._arriving:  # the rest of a refused file
                return
            held = sum(map(len, [*self._arriving.values(), *self._files.values()]))
            if (
                held + len(event.data["data"]) > MOST_BYTES
                or len(self._arriving) + len(self._files) > MOST_FILES
            ):
                del self._arriving[name]
                self._on_refusal(
                    f"{name}: is past the limit of {MOST_BYTES // 10**6} MB and {MOST_FILES} files."
                )
                return
            self._arriving[name] += event.data["data"]
            if event.data["chunk"] != event.data["total_chunks"]:
                return
            others = self._files if self.multiple else {}
            self._files = others | {name: bytes(self._arriving.pop(name))}
        self._on_files(dict(self._files))

    def forget(self) -> None:
        self._arriving, self._files = {}, {}
