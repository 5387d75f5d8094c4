"""Simulated recordings. The signals of a trial depend on neither the room nor the SNR."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from sysid_core.arrays import Floats
from sysid_core.cache import stage
from sysid_core.estimators.estimate import Estimate
from sysid_core.experiments.results import Outcome
from sysid_core.experiments.settings import PERTURBATIONS
from sysid_core.linalg.equations import NormalEquations
from sysid_core.linalg.excitation import Excitation
from sysid_core.linalg.operator import Operator
from sysid_core.linalg.toeplitz import levinson
from sysid_core.parallel import batches


class SimulatedRecording:
    """One source through one true response, with noise to be added at any level.

    Only experiments hold one; an estimator gets its `equations` and never the truth.
    `clean` is x ∗ h over the source's rows, if h is longer than the source's taps.
    """

    def __init__(
        self, source: Operator, truth: Floats, noise: Floats, clean: Floats | None = None
    ) -> None:
        self.source, self.truth, self._noise = source, truth, noise
        self._is_whole = clean is None
        self.clean = source.convolve(truth) if clean is None else clean
        self.energy = float(self.clean @ self.clean)
        self._equations: dict[float, NormalEquations] = {}

    def noise_variance(self, snr: float) -> float:
        """SNR in dB is the mean power of x ∗ h over the noise variance."""
        return self.energy / len(self.clean) / 10 ** (snr / 10)

    def equations(self, snr: float) -> NormalEquations:
        if snr not in self._equations:
            y = self.clean + np.sqrt(self.noise_variance(snr)) * self._noise
            self._equations[snr] = NormalEquations(self.source, y)
        return self._equations[snr]

    def mse(self, response: Floats) -> float:
        """Koren's normalised leakage ‖x ∗ (h − ĥ)‖² / ‖x ∗ h‖²."""
        if self._is_whole:  # by R, whose FFTs are as short as the response
            return float(self.source.energy(response - self.truth)) / self.energy
        leakage = self.clean - self.source.convolve(response)
        return float(leakage @ leakage) / self.energy

    def luck(self, directions: Floats, snrs: tuple[float, ...]) -> Floats:
        """The MSE of a fit along p `directions` (p, taps) in this noise, less its expected value.

        That fit keeps the noise's projection on x ∗ directions, whose energy is σ² χ²(p). So
        the result, (χ² − p) / (M · SNR) at each SNR, has mean 0 whatever the directions are.
        """
        basis, _ = np.linalg.qr(np.transpose([self.source.convolve(one) for one in directions]))
        excess = np.sum((self._noise @ basis) ** 2) - len(directions)
        return excess * np.array([self.noise_variance(snr) for snr in snrs]) / self.energy

    def outcome(self, estimates: list[Estimate]) -> Outcome:
        """The scores of one method's estimates, one for each SNR."""
        mse = np.array([self.mse(one.response) for one in estimates])
        return Outcome(mse, np.array([one.dimension for one in estimates]))


def white_recording(truth: Floats, samples: int, rng: np.random.Generator) -> SimulatedRecording:
    """White noise through `truth` (taps,), as a full convolution."""
    source = Excitation(rng.standard_normal((1, samples)), len(truth))
    return SimulatedRecording(source, truth, rng.standard_normal(source.n_rows))


@stage
def neighbour_errors(seed: int, trial: int, samples: int, taps: int) -> Floats:
    """e = (XXᵀ)⁻¹ X u for 50 white sources and unit noises u, shape (50, taps).

    Least squares on a full convolution returns exactly h + σe, so these serve every room and SNR.
    They are noise, so single precision will do.
    """
    rng = np.random.default_rng([seed, 1, trial])
    n_rows = samples + taps - 1
    length = next_fast_len(n_rows, real=True)
    errors = []
    for batch in batches(PERTURBATIONS, 16):
        signals = np.zeros((2, batch.stop - batch.start, length), np.float32)
        for source, noise in zip(*signals, strict=True):
            source[:samples], noise[:n_rows] = map(rng.standard_normal, (samples, n_rows))
        spectra = rfft(signals)
        spectra *= spectra[0].conj()
        lags, rights = irfft(spectra, length)[..., :taps]
        errors += [levinson(*pair)[0] for pair in zip(lags, rights, strict=True)]
    return np.array(errors)
