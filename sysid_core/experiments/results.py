"""From the outcomes of trials to curves against SNR."""

import functools
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from sysid_core.arrays import Floats, decibels
from sysid_core.estimators.methods import METHODS
from sysid_core.experiments.settings import HINDSIGHT, Experiment
from sysid_core.tables import text_table

LABELS = {name: method.label for name, method in METHODS.items()} | {
    HINDSIGHT: "Global PCA, d in hindsight"
}


@dataclass(frozen=True, eq=False)
class Outcome:
    """One method in one trial, at each SNR. `mse` is (snrs, d) if d is to be tuned in hindsight.

    `luck` is a control variate: a part of `mse` that is due to this trial's noise, and whose
    expected value is exactly 0.
    """

    mse: Floats
    dimension: Floats | None = None
    wrong_cluster: Floats | None = None
    luck: Floats | None = None


@dataclass(frozen=True, eq=False)
class Curve:
    """One method over all trials: `mse` and `luck` are (trials, snrs), the rest means, (snrs,).

    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> curve = sysid.Curve(mse=np.array([[0.05], [0.15]]), dimension=np.array([25]))
    >>> mean_db, low_db, high_db = curve.level()
    >>> mean_db.round(1).tolist()
    [-10.0]
    """

    mse: Floats
    dimension: Floats
    wrong_cluster: Floats | None = None
    luck: Floats | None = None

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> Curve:
        mse = np.array([outcome.mse for outcome in outcomes])
        if mse.ndim == 3:
            best = mse.mean(axis=0).argmin(axis=1)
            return cls(mse[:, np.arange(len(best)), best], best.astype(float))
        wrong = [one.wrong_cluster for one in outcomes if one.wrong_cluster is not None]
        dimension = np.array([one.dimension for one in outcomes]).mean(axis=0)
        luck = np.array([one.luck for one in outcomes if one.luck is not None])
        return cls(
            mse, dimension, np.mean(wrong, axis=0) if wrong else None, luck if luck.size else None
        )

    def level(self, statistic: str = "mean") -> tuple[Floats, Floats, Floats]:
        """The MSE in dB at each SNR, with the low and high ends of its interval.

        "mean" is taken before the decibels, with a 95% interval; "median" comes with quartiles.
        The mean is that of `mse` − `luck`, which has the same expected value and scatters less.
        """
        if statistic == "median":
            middle, low, high = decibels(np.quantile(self.mse, [0.5, 0.25, 0.75], axis=0))
            return middle, low, high
        return self._mean_level

    @functools.cached_property
    def _mean_level(self) -> tuple[Floats, Floats, Floats]:
        mse = self.mse if self.luck is None else self.mse - self.luck
        mse = np.where(mse.mean(axis=0) > 0, mse, self.mse)  # a trial or two can overshoot
        mean = mse.mean(axis=0)
        relative_error = mse.std(axis=0) / np.sqrt(max(len(mse) - 1, 1)) / (mean + 1e-300)
        margin = 1.96 * 10 / np.log(10) * relative_error
        return decibels(mean), decibels(mean) - margin, decibels(mean) + margin

    def to_dict(self) -> dict[str, Any]:
        wrong = None if self.wrong_cluster is None else self.wrong_cluster.tolist()
        return {
            "mean_mse_db": self.level("mean")[0].tolist(),
            "median_mse_db": self.level("median")[0].tolist(),
            "dimension": self.dimension.tolist(),
            "wrong_cluster_rate": wrong,
        }


def curves_of(trials: Sequence[dict[str, Outcome]]) -> dict[str, Curve]:
    return {name: Curve.of([trial[name] for trial in trials]) for name in trials[0]}


@dataclass(frozen=True, eq=False)
class Results:
    experiment: Experiment
    outcomes: tuple[dict[str, Outcome], ...]  # one for each finished trial

    @property
    def progress(self) -> float:
        return len(self.outcomes) / self.experiment.trials

    @functools.cached_property
    def curves(self) -> dict[str, Curve]:
        return curves_of(self.outcomes)

    def theory_db(self, parameters: float) -> Floats:
        """MSE = p / (M · SNR) for an unbiased fit of p parameters to M samples, at each SNR."""
        n_rows = self.experiment.samples + self.experiment.scene.taps - 1
        return decibels(parameters / n_rows) - np.array(self.experiment.snrs)

    @property
    def bound_db(self) -> Floats:
        """The Cramér-Rao bound when only the grid's one or two angles are unknown."""
        return self.theory_db(self.experiment.grid.free.sum())

    def __str__(self) -> str:
        snrs = [f"{snr:g}" for snr in self.experiment.snrs]
        mse = {name: curve.level()[0] for name, curve in self.curves.items()}
        mse["least squares, theory"] = self.theory_db(self.experiment.scene.taps)
        mse["Cramér-Rao bound"] = self.bound_db
        wrong = {
            n: 100 * c.wrong_cluster for n, c in self.curves.items() if c.wrong_cluster is not None
        }
        parts = [
            f"{len(self.outcomes)} trials on the {self.experiment.grid}",
            text_table("mean MSE (dB) at SNR (dB)", snrs, mse),
        ]
        if wrong:
            parts.append(text_table("wrong cluster (%) at SNR (dB)", snrs, wrong, digits=0))
        return "\n\n".join(parts)

    def to_dict(self) -> dict[str, Any]:
        return {
            "settings": asdict(self.experiment),
            "snr_db": list(self.experiment.snrs),
            "methods": {
                name: one.to_dict() | {"tuned_in_hindsight": name == HINDSIGHT}
                for name, one in self.curves.items()
            },
            "ls_theory_db": self.theory_db(self.experiment.scene.taps).tolist(),
            "cramer_rao_bound_db": self.bound_db.tolist(),
        }
