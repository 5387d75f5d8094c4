"""What cuts a long signal into pieces must give what one pass over the whole would."""

import numpy as np
import pytest
from scipy import signal

from sysid_core.linalg import pieces
from sysid_core.linalg.bands import Bands
from sysid_core.linalg.excitation import Excitation
from sysid_core.linalg.frames import signals_of, single_precision, spectra_of
from sysid_core.recording.pilot import Pilot
from sysid_core.recording.rows import Rows


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "_PIECE", 500)


@pytest.mark.parametrize("samples", [1, 7, 1000, 30_011])
def test_a_table_of_bands_holds_the_dft(rng, samples):
    x, bands = rng.normal(size=(2, samples)), Bands.holding(samples + 5)
    late = np.pad(x, ((0, 0), (5, bands.length - samples - 5)))
    bins = np.arange(bands.width + 1)[:, None] + 2 * bands.width * np.arange(bands.columns)
    table = bands.forward(x, delay=5)
    np.testing.assert_allclose(table, np.fft.fft(late)[:, bins], atol=1e-5 * samples**0.5)
    np.testing.assert_allclose(bands.inverse(table), late, atol=1e-5)


def test_frames_are_windowed_ffts_and_give_the_signal_back(rng):
    x, window = rng.normal(size=3001), np.sin(np.pi * (np.arange(32) + 0.5) / 32)
    spectra = spectra_of(x, 16)
    frames = [np.pad(x, (16, 32))[16 * t : 16 * t + 32] for t in range(len(spectra))]
    np.testing.assert_allclose(spectra, np.fft.rfft(frames * window) / 4, atol=1e-12)
    np.testing.assert_allclose(signals_of(spectra, len(x)), x, atol=1e-12)


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_single_precision_keeps_a_faint_signal_on_a_large_constant(rng, scale):
    x = rng.normal(size=3000)
    expected = (x - x.mean()) / x.std()
    np.testing.assert_allclose(single_precision(scale * (x + 1e6)), expected, atol=1e-6)


@pytest.mark.parametrize("rows", [(0, 150_039), (39, 150_000), (7, 150_020)])
def test_other_rows_of_a_long_source_match_direct_convolution(rng, rows):
    x, h, kept = rng.normal(size=(2, 150_000)), rng.normal(size=(2, 40)), np.zeros(150_039)
    kept[slice(*rows)] = 1
    earlier = Excitation(x, 40, 20, 150_010)
    _ = earlier.diagonal, earlier.sums
    source, clean = earlier.with_rows(*rows), signal.fftconvolve(x, h, axes=1).sum(axis=0)

    def correlated(heard, played=x):
        return np.ravel([np.correlate(heard * kept, channel) for channel in played])

    for actual, expected in [
        (source.convolve(h), clean[slice(*rows)]),
        (source.correlate(clean[slice(*rows)]), correlated(clean)),
        (source.apply(h.ravel()), correlated(clean)),
        (source.sums, correlated(1)),
        (source.diagonal.ravel(), correlated(1, x**2)),
    ]:
        np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.parametrize(("taps", "start"), [(9, 8), (9, 3), (9, 30), (10, 8)])
def test_an_earlier_excitation_is_used_only_if_it_fits(rng, taps, start):
    x, h = rng.normal(size=(1, 200)), rng.normal(size=taps)
    earlier = Rows(x, np.ones((1, 208)), 9, 0).source
    source = Rows(x, np.ones((1, 200 - start)), taps, start, earlier).source
    np.testing.assert_allclose(source.convolve(h), np.convolve(x[0], h)[start:200], atol=1e-12)


def test_a_pilots_gradient_is_the_correlation_of_its_residual(rng):
    x, y = 1 + rng.normal(size=500), 3 + rng.normal(size=500)
    source = Excitation(x[None], 20, 0, 500)
    pilot = Pilot.fitted(source, y, np.zeros(20), hop=16)
    left = y - np.convolve(x, pilot.response)[:500]
    np.testing.assert_allclose(pilot.residual, left - left.mean(), atol=1e-12)
    expected = np.correlate(np.pad(left - left.mean(), (0, 19)), x) / pilot.variances[0]
    np.testing.assert_allclose(pilot.gradient, expected, rtol=1e-6, atol=1e-9)
