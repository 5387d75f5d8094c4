"""Short-time spectra, scaled so that a cell of white noise has the noise's variance."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft, rfft

from sysid_core.arrays import Floats, Spectra, excerpt
from sysid_core.linalg.pieces import in_pieces


def hop_for(seconds: float, fs: float, samples: int) -> int:
    """A power of two near `seconds`, or less if a signal would have under 16 of them."""
    return 2 ** max(2, min(round(np.log2(seconds * fs)), int(np.log2(max(samples / 16, 1)))))


def _window(hop: int, like: np.ndarray) -> Floats:
    return np.sin(np.pi * (np.arange(2 * hop) + 0.5) / (2 * hop)).astype(like.real.dtype)


def spectra_of(signals: Floats, hop: int) -> Spectra:
    """(..., samples) to (..., frames, hop + 1). Frame t is centred on sample t · hop."""
    count, window = -(-signals.shape[-1] // hop) + 1, _window(hop, signals) / hop**0.5
    spectra = np.empty((*signals.shape[:-1], count, hop + 1), np.result_type(signals, np.complex64))

    def transform(some: slice) -> None:
        part = excerpt(signals, (some.start - 1) * hop, (some.stop - some.start + 1) * hop)
        frames = sliding_window_view(part, 2 * hop, axis=-1)[..., ::hop, :]
        spectra[..., some, :] = rfft(frames * window)

    in_pieces(transform, count, 2 * hop)
    return spectra


def signals_of(spectra: Spectra, samples: int) -> Floats:
    """The inverse of `spectra_of`, and its transpose: the sine window makes a tight frame."""
    hop = spectra.shape[-1] - 1
    window = _window(hop, spectra) * hop**0.5
    blocks = np.empty((*spectra.shape[:-2], spectra.shape[-2] - 1, hop), window.dtype)

    def transform(some: slice) -> None:
        frames = irfft(spectra[..., some.start : some.stop + 1, :]) * window
        np.add(frames[..., :-1, hop:], frames[..., 1:, :hop], out=blocks[..., some, :])

    in_pieces(transform, blocks.shape[-2], 2 * hop)
    return blocks.reshape(*spectra.shape[:-2], -1)[..., :samples]


def power(spectra: Spectra) -> Floats:
    if spectra.dtype == np.complex64:  # whose modulus is vectorised, and needs no second array
        return np.square(moduli := np.abs(spectra), out=moduli)
    return spectra.real**2 + spectra.imag**2


def smoothed(values: Floats, reach: int = 1, axis: int = -1) -> Floats:
    """The mean of each value and its `reach` neighbours on either side, mirrored at the ends."""
    values = values.swapaxes(axis, -1)
    count = values.shape[-1]
    reach = min(reach, count - 1)
    padded = np.concatenate(
        [values[..., reach:0:-1], values, values[..., -2 : -reach - 2 : -1]], axis=-1
    )
    total = padded[..., :count].copy(order="K")
    for shift in range(1, 2 * reach + 1):
        total += padded[..., shift : shift + count]
    total /= 2 * reach + 1
    return total.swapaxes(axis, -1)


def single_precision(signals: Floats) -> Floats:
    """Without their means, and at unit power so that no level is out of range."""
    mean, scaled = signals.mean(axis=-1, keepdims=True), np.empty(signals.shape, np.float32)

    def energy(some: slice) -> float:
        return float(np.vdot(centred := signals[..., some] - mean, centred))

    def fill(some: slice) -> None:
        np.multiply(signals[..., some] - mean, gain, out=scaled[..., some], casting="same_kind")

    shape = signals.shape[-1], mean.size
    gain = 1 / (np.sqrt(sum(in_pieces(energy, *shape)) / signals.size) or 1)
    in_pieces(fill, *shape)
    return scaled


def levelled(spectra: Spectra, samples: int, floor: float = 1e-8) -> Floats:
    """The signals of these short-time spectra, of unit power, with every time and frequency at
    one level, down to `floor`. It overwrites the spectra.

    Unrelated signals then correlate like white noise, whatever clicks, talkers and hum they hold.
    """
    level = np.empty(spectra.shape, np.float32)

    def measure(some: slice) -> None:
        level[..., some, :] = smoothed(power(spectra[..., some, :]))

    def divide(some: slice) -> None:
        spectra[..., some, :] *= 1 / np.sqrt(level[..., some, :] + least)

    in_pieces(measure, *spectra.shape[-2:])
    least = 1e-2 * level.mean(axis=-2, keepdims=True) + floor
    in_pieces(divide, *spectra.shape[-2:])
    return signals_of(spectra, samples)
