"""Decibels in plain words."""

_ALIKE = 1.0  # dB


def fold(decibels: float) -> str:
    """A ratio of powers to two digits, such as "140-fold"."""
    return f"{float(f'{10 ** (abs(decibels) / 10):.2g}'):,.10g}-fold"


def effect(gain: float) -> str:
    """What a method does to a rival's error, if its own is `gain` dB lower."""
    if abs(gain) < _ALIKE:
        return "leaves the error about as it is"
    return f"{'cuts' if gain > 0 else 'raises'} the error {fold(gain)}"
