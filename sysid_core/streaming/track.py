"""One moving source or microphone, followed through the wave field by an extended Kalman filter."""

import numpy as np
from numpy.fft import irfft, rfft, rfftfreq
from scipy.fft import next_fast_len
from scipy.linalg import block_diag

from sysid_core.acoustics.room import Room
from sysid_core.arrays import Floats, Spectra, excerpt
from sysid_core.linalg.frames import power, smoothed
from sysid_core.models.field import WaveField

# Standard deviations at the start: of the speed (m/s), the gain's share, the delay (samples) and
# the clocks' drift (samples a sample).
_SPEED, _GAIN, _DELAY, _DRIFT = 0.5, 0.3, 0.5, 1e-4
# At each step the acceleration (m/s²) has one of these deviations, with these chances.
_ACCELERATIONS, _CHANCES = np.array([0.01, 0.3, 10]), np.array([0.9, 0.097, 0.003])
_WANDER = 1e-3, 1e-3, 1e-6  # of the gain, the delay and the drift, in a second
_CAUTION = 1.5  # on the noise's variance, since neighbouring bins of speech are not independent
_CARRIED = 0.2  # the share of that variance that is taken from the step before
_QUIETEST = 1e-7  # of the mean power
_CLEAR = 20  # times what is left; a wrong position seldom predicts that well
_NUDGE = 1e-5  # metres, for derivatives
_MARGIN = 32  # samples around a step, for a fractional delay


class Track:
    """The state is (u, speed, log gain, delay, drift): coordinates in one site, and their change
    in a step. The echo is gain · x(n − delay) ∗ h(u + speed · (n − middle) / hop).

    Of the last step, `misfit` is the mean log power of what was left at each frequency, and
    `clear_band` the Hz over which that lay far below the echo. `is_outside` says that the track
    has left the trained region.
    """

    def __init__(self, field: WaveField, hop: int, anchor: int, gain: float, lag: int) -> None:
        self._field, self._hop, self._seconds = field, hop, hop / field.fs
        self._anchor, self._site, self._sign = anchor, field.site(anchor), np.sign(gain)
        rank = len(self._site.centre)
        self._state = np.r_[self._site.centre, np.zeros(rank), np.log(abs(gain)), lag, 0]
        place = [self._site.reach, np.full(rank, _SPEED * self._seconds)]
        self._covariance = np.diag(np.r_[*place, _GAIN, _DELAY, _DRIFT * hop] ** 2)
        self._length = next_fast_len(field.tiles.taps + hop + 2 * _MARGIN, real=True)
        self._times = (np.arange(hop) + 0.5) / hop - 0.5
        self._wavenumbers = 2 * np.pi * rfftfreq(hop) * field.fs / Room.c
        self._noise: Floats | float = 0.0
        self.misfit, self.clear_band, self.is_outside = 0.0, 0.0, False
        self._response = np.zeros(field.tiles.channels * field.tiles.taps)

    @property
    def _rank(self) -> int:
        return len(self._site.centre)

    @property
    def lag(self) -> int:
        return round(self._state[-2])

    def position(self, later: int) -> Floats:
        """So many samples after the end of the last step."""
        u, speed = self._state[: self._rank], self._state[self._rank : 2 * self._rank]
        return self._site.position(u + speed * (0.5 + later / self._hop))

    @property
    def stride(self) -> float:
        """The metres moved in a step."""
        return float(np.linalg.norm(self._state[self._rank : 2 * self._rank]))

    @property
    def uncertainty(self) -> float:
        """The position's standard deviation in metres."""
        return float(np.sqrt(self._covariance.diagonal()[: self._rank].sum()))

    @property
    def response(self) -> Floats:
        return self._sign * np.exp(self._state[-3]) * self._response

    def step(self, far: Floats, heard: Floats) -> Floats:
        """The echo (hop,) in `heard`, from the far end's history (loudspeakers, samples)."""
        self._advance()
        echo, slopes = self._linearised(far)
        spectra = rfft(np.vstack([heard - echo, echo, slopes])) / np.sqrt(self._hop)
        change = self._update(spectra[0], power(spectra[1]), spectra[2:])
        return echo + change @ slopes

    def _advance(self) -> None:
        rank, size = self._rank, len(self._state)
        motion = np.eye(size)
        motion[:rank, rank : 2 * rank], motion[-2, -1] = np.eye(rank), 1
        self._state, self._covariance = motion @ self._state, motion @ self._covariance @ motion.T
        self._covariance[-3:, -3:] += (
            np.diag(np.multiply(_WANDER, (1, 1, self._hop)) ** 2) * self._seconds
        )
        u, site = self._state[:rank], self._site
        point = site.position(u)
        if (nearest := int(self._field.nearest_anchors(point[None])[0])) != self._anchor:
            self._anchor, self._site = nearest, self._field.site(nearest)
            tangents = (site.frame.points(u + _NUDGE * np.eye(rank)) - point) / _NUDGE
            turn = self._site.frame.axes[: self._rank] @ tangents.T
            turn = block_diag(turn, turn, np.eye(3))
            self._state, self._covariance = turn @ self._state, turn @ self._covariance @ turn.T
            self._state[: self._rank] = self._site.frame.coordinates(point)
        rank, site = self._rank, self._site
        beyond = np.abs(self._state[:rank] - site.centre) > site.reach
        self.is_outside = bool(
            (np.abs(self._state[:rank]) > site.frame.extents + site.reach / 4).any()
        )
        if beyond.any():
            self._state[:rank] = np.clip(
                self._state[:rank], site.centre - site.reach, site.centre + site.reach
            )
            self._state[rank : 2 * rank][beyond] = 0

    def _linearised(self, far: Floats) -> tuple[Floats, Floats]:
        """The predicted echo (hop,), and its derivative by each entry of the state."""
        rank, hop, taps, times = self._rank, self._hop, self._field.tiles.taps, self._times
        u, speed = self._state[:rank], self._state[rank : 2 * rank]
        points = np.vstack([u, u - speed / 2, u + speed / 2, u + _NUDGE * np.eye(rank)])
        responses = self._site.responses(points)
        self._response = responses[2]
        before = taps + _MARGIN
        played = excerpt(far, far.shape[1] - hop - self.lag - before, self._length)
        turns = -2j * np.pi * rfftfreq(self._length)
        source = rfft(played) * (
            self._sign * np.exp(self._state[-3] + turns * (self._state[-2] - self.lag))
        )
        spectra = (rfft(responses.reshape(len(points), -1, taps), self._length) * source).sum(
            axis=1
        )
        outputs = irfft(np.vstack([spectra, spectra[0] * turns]), self._length)[
            :, before : before + hop
        ]
        middle, first, last, later = *outputs[:3], outputs[-1]
        along = (outputs[3:-1] - middle) / _NUDGE
        echo = (
            middle
            + (last - first + self._state[-1] * later) * times
            + 2 * (first + last - 2 * middle) * times**2
        )
        return echo, np.vstack([along, along * times, echo, later, later * times])

    def _update(self, error: Spectra, echo: Floats, slopes: Spectra) -> Floats:
        """Weigh each frequency by what is left there, and each acceleration by its likelihood."""
        rank = self._rank
        pushes = np.zeros((len(self._state), rank))
        pushes[: 2 * rank] = np.vstack([np.eye(rank) / 2, np.eye(rank)]) * self._seconds**2
        priors = self._covariance + _ACCELERATIONS[:, None, None] ** 2 * (pushes @ pushes.T)
        # What a linear model misses, while the position is known to less than a wavelength.
        echo = smoothed(echo, 2)
        bend = echo * np.minimum((self._wavenumbers * self.uncertainty) ** 4 / 2, 1e3)
        left = error
        for _ in range(2):
            noise = smoothed(power(left), 2)
            noise = (
                (1 - _CARRIED) * noise
                + _CARRIED * self._noise
                + _QUIETEST * (noise.mean() + echo.mean())
                + 1e-300
            )
            weighted = slopes.conj() * (2 / (_CAUTION * noise + bend))
            information, pull = (weighted @ slopes.T).real, (weighted @ error).real
            growth = np.eye(len(pull)) + priors @ information
            posteriors = np.linalg.solve(growth, priors)
            changes = posteriors @ pull
            evidence = (changes @ pull - np.linalg.slogdet(growth)[1]) / 2
            shares = _CHANCES * np.exp(evidence - evidence.max())
            shares /= shares.sum()
            change = shares @ changes
            left = error - change @ slopes
        apart = changes - change
        covariance = np.tensordot(shares, posteriors, 1) + apart.T * shares @ apart
        self._state, self._covariance = self._state + change, (covariance + covariance.T) / 2
        self._noise, self.misfit = noise, float(np.log(noise).mean())
        self.clear_band = int(np.sum(echo > _CLEAR * noise)) / self._seconds
        return change
