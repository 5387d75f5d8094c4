"""Output that any encoding can carry. Windows redirects it in a code page, such as cp1252."""

import codecs
import io
import sys
import unicodedata

_PLAIN = {"−": "-", "–": "-", "×": "x", "∗": "*", "±": "+/-", "≤": "<=", "≥": ">=", "≈": "~"}
_PLAIN |= {"→": "->", "°": " deg", "‖": "||"}


def _spelled(character: str) -> str:
    name = unicodedata.name(character, "")
    if name.startswith("GREEK SMALL LETTER"):
        return name.split()[3].lower()
    plain = _PLAIN.get(character) or unicodedata.normalize("NFKC", character)
    return plain.encode("ascii", "backslashreplace").decode()


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return "".join(map(_spelled, error.object[error.start : error.end])), error.end


def spell_out_symbols() -> None:
    """Print − as - and ρ as rho where the encoding lacks them. For programs, not libraries."""
    codecs.register_error("sysid-spell-out", _spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="sysid-spell-out")
