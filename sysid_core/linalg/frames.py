"""Short-time spectra, scaled so that a cell of white noise has the noise's variance."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft, rfft

from sysid_core.arrays import Floats, Spectra
from sysid_core.parallel import batches, thread_map

_PIECE = 2**17  # samples that are transformed at once, to stay in the cache


def hop_for(seconds: float, fs: float, samples: int) -> int:
    """A power of two near `seconds`, or less if a signal would have under 16 of them."""
    return 2 ** max(2, min(round(np.log2(seconds * fs)), int(np.log2(max(samples / 16, 1)))))


def _window(hop: int, like: np.ndarray) -> Floats:
    return np.sin(np.pi * (np.arange(2 * hop) + 0.5) / (2 * hop)).astype(like.real.dtype)


def spectra_of(signals: Floats, hop: int) -> Spectra:
    """(..., samples) to (..., frames, hop + 1). Frame t is centred on sample t · hop."""
    samples = signals.shape[-1]
    padded = np.zeros((*signals.shape[:-1], (-(-samples // hop) + 2) * hop), signals.dtype)
    padded[..., hop : hop + samples] = signals
    frames = sliding_window_view(padded, 2 * hop, axis=-1)[..., ::hop, :]
    window = _window(hop, signals) / hop**0.5
    spectra = np.empty((*frames.shape[:-1], hop + 1), np.result_type(signals, np.complex64))

    def transform(some: slice) -> None:
        spectra[..., some, :] = rfft(frames[..., some, :] * window)

    _in_pieces(transform, frames.shape[-2], hop)
    return spectra


def _in_pieces(work: Callable[[slice], None], frames: int, hop: int) -> None:
    list(thread_map(work, batches(frames, max(_PIECE // hop, 1)), uses_blas=False))


def signals_of(spectra: Spectra, samples: int) -> Floats:
    """The inverse of `spectra_of`, and its transpose: the sine window makes a tight frame."""
    hop = spectra.shape[-1] - 1
    window = _window(hop, spectra) * hop**0.5
    blocks = np.empty((*spectra.shape[:-2], spectra.shape[-2] - 1, hop), window.dtype)

    def transform(some: slice) -> None:
        frames = irfft(spectra[..., some.start : some.stop + 1, :]) * window
        np.add(frames[..., :-1, hop:], frames[..., 1:, :hop], out=blocks[..., some, :])

    _in_pieces(transform, blocks.shape[-2], hop)
    return blocks.reshape(*spectra.shape[:-2], -1)[..., :samples]


def power(spectra: Spectra) -> Floats:
    return spectra.real**2 + spectra.imag**2


def smoothed(values: Floats, reach: int = 1, axis: int = -1) -> Floats:
    """The mean of each value and its `reach` neighbours on either side, mirrored at the ends."""
    values = values.swapaxes(axis, -1)
    count = values.shape[-1]
    reach = min(reach, count - 1)
    padded = np.concatenate(
        [values[..., reach:0:-1], values, values[..., -2 : -reach - 2 : -1]], axis=-1
    )
    total = padded[..., :count].copy()
    for shift in range(1, 2 * reach + 1):
        total += padded[..., shift : shift + count]
    return (total / (2 * reach + 1)).swapaxes(axis, -1)


def single_precision(signals: Floats) -> Floats:
    """Without their means, and at unit power so that no level is out of range."""
    centred = signals - signals.mean(axis=-1, keepdims=True)
    level = np.sqrt(np.vdot(centred, centred) / centred.size)
    return np.divide(centred, level or 1, dtype=np.float32, casting="same_kind")


def levelled(signals: Floats, hop: int, floor: float = 1e-8) -> Floats:
    """Every time and frequency at one level, down to `floor` of the mean power.

    Unrelated signals then correlate like white noise, whatever clicks, talkers and hum they hold.
    """
    spectra = spectra_of(single_precision(signals), hop)
    level = smoothed(power(spectra))
    level += 1e-2 * level.mean(axis=-2, keepdims=True) + floor
    spectra /= np.sqrt(level)
    return signals_of(spectra, signals.shape[-1])
