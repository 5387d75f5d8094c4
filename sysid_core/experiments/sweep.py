"""One of Koren's experiments over a grid of one or two settings."""

import itertools
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass, replace
from typing import Any

from tabulate import tabulate

from sysid_core.acoustics.room import Room
from sysid_core.arrays import finite_floats, one_of
from sysid_core.estimators.methods import method_named
from sysid_core.experiments import koren
from sysid_core.experiments.settings import GRIDS, Experiment, Scene, keeping_place
from sysid_core.files.sweep_table import SCORES, Row, SweepTable
from sysid_core.parallel import last

MOST_CELLS = 10_000
SWEPT_METHODS = ("ls", "global-pca", "local-pca", "auto")


@dataclass(frozen=True)
class Cell:
    """The settings of one run. The microphone keeps its fractional place in the room.

    The room's sides and `distance` are in metres, `t60` in seconds, `spread` in degrees and `snr`
    in dB. `experiment` is "azimuth" or "azimuth-elevation".

    >>> import sysid_core as sysid
    >>> sysid.Cell(width=8).settings(("ls",)).scene.mic
    (4.2, 1.9, 1.6)
    """

    experiment: str = "azimuth"
    width: float = Scene.room.size[0]
    length: float = Scene.room.size[1]
    height: float = Scene.room.size[2]
    t60: float | None = Scene.room.t60
    spread: float = Scene.spread
    distance: float = Scene.distance
    snr: float = 10
    k: float = Experiment.k
    taps: float = Scene.taps
    samples: float = Experiment.samples
    trials: float = Experiment.trials
    seed: float = Scene.seed

    def settings(self, methods: tuple[str, ...]) -> Experiment:
        room = Room((self.width, self.length, self.height), self.t60)
        x, y, z = map(keeping_place, Scene.mic, Scene.room.size, room.size, strict=True)
        taps, seed, k, samples, trials = (
            _whole(n) for n in (self.taps, self.seed, self.k, self.samples, self.trials)
        )
        scene = Scene(room, (x, y, z), self.distance, self.spread, taps=taps, seed=seed)
        return Experiment(scene, GRIDS[self.experiment], methods, k, samples, trials, (self.snr,))


SETTINGS = [name for name in vars(Cell()) if name != "experiment"]


def _whole(number: float) -> Any:
    """An int where the value is one. Anything else is left for the settings to refuse."""
    return int(number) if number == int(number) else number


def run_cell(cell: Cell, methods: tuple[str, ...]) -> list[Row]:
    """One row for each method. An impossible cell gives rows with its cause and no scores."""
    try:
        curves = koren.run(cell.settings(methods)).curves
    except ValueError as error:
        empty = dict.fromkeys(SCORES)
        return [{**vars(cell), "method": name, **empty, "error": str(error)} for name in methods]
    return [
        {
            **vars(cell),
            "method": name,
            **{score: v and v[0] for score, v in curve.to_dict().items()},
            "error": "",
        }
        for name, curve in curves.items()
    ]


@dataclass(frozen=True, eq=False)
class Sweep:
    """`rows` is a tidy table, in grid order: `pandas.DataFrame(sweep.rows)` takes it as it is.

    >>> import sysid_core as sysid
    >>> found = sysid.sweep({"k": [5, 25]}, base=sysid.Cell(trials=1), methods=["ls"])
    >>> [(row["k"], row["method"], row["error"]) for row in found.rows]
    [(5.0, 'ls', ''), (25.0, 'ls', '')]
    """

    over: dict[str, list[float]]
    rows: list[Row]
    progress: float

    def __str__(self) -> str:
        columns = [*self.over, "method", "mean_mse_db", "error"]
        cells = [[row[name] for name in columns] for row in self.rows]
        formats = ["g"] * (len(self.over) + 1) + [".1f"]
        return tabulate(cells, [*columns[:-2], "mean MSE (dB)", ""], "plain", formats)

    def to_dict(self) -> dict[str, Any]:
        return {"over": self.over, "rows": self.rows}


def _checked_axes(over: dict[str, Iterable[float]]) -> dict[str, list[float]]:
    axes = {
        one_of(name, "setting", SETTINGS): list(
            dict.fromkeys(finite_floats(list(values), name).tolist())
        )
        for name, values in over.items()
    }
    if len(axes) not in (1, 2) or not 0 < math.prod(map(len, axes.values())) <= MOST_CELLS:
        raise ValueError(f"A sweep needs one or two settings, with 1 to {MOST_CELLS} cells in all.")
    return axes


def sweeps(
    over: Mapping[str, Iterable[float]] | Iterable[tuple[str, Iterable[float]]],
    base: Cell = Cell(),
    methods: Iterable[str] = SWEPT_METHODS,
    path: str | os.PathLike[str] | None = None,
    executor: Executor | None = None,
) -> Iterator[Sweep]:
    """`sweep`, cell by cell."""
    axes, names = _checked_axes(dict(over)), tuple(dict.fromkeys(methods))
    if not [method_named(name) for name in names]:
        raise ValueError("A sweep needs at least one method.")
    one_of(base.experiment, "experiment", GRIDS)
    changes: list[dict[str, Any]] = [
        dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())
    ]
    cells = [replace(base, **change) for change in changes]
    table = SweepTable(path, list(vars(base))) if path else None
    found: dict[tuple[Cell, str], Row] = {key: {} for key in itertools.product(cells, names)}

    def enter(rows: list[Row]) -> Sweep:
        for row in rows:
            if (key := (Cell(*(row[name] for name in vars(base))), row["method"])) in found:
                found[key] = row
        done = list(filter(None, found.values()))
        return Sweep(axes, done, len(done) / len(found))

    resumed = enter(table.rows if table else [])
    missing = {cell: tuple(name for name in names if not found[cell, name]) for cell in cells}
    jobs = [job for job in missing.items() if job[1]]
    futures = [executor.submit(run_cell, *job) for job in jobs] if executor else []
    try:
        finished = (
            (f.result() for f in as_completed(futures))
            if executor
            else itertools.starmap(run_cell, jobs)
        )
        yield resumed
        for rows in finished:
            if table:
                table.add(rows)
            yield enter(rows)
    finally:
        for future in futures:
            future.cancel()


def sweep(
    over: Mapping[str, Iterable[float]],
    *,
    base: Cell = Cell(),
    methods: Iterable[str] = SWEPT_METHODS,
    path: str | os.PathLike[str] | None = None,
    executor: Executor | None = None,
) -> Sweep:
    """Run one of Koren's experiments for every combination of one or two settings.

    Parameters
    ----------
    over
        The values of each setting, named as in `Cell`: {"t60": [0.2, 0.4], "k": [5, 25]}.
    base
        The other settings.
    methods
        Names from `METHODS`.
    path
        A CSV table that grows after each cell, and from which an interrupted sweep resumes.
    executor
        Runs the cells, such as a process pool or Dask's `client.get_executor()`.

    Examples
    --------
    >>> import sysid_core as sysid
    >>> found = sysid.sweep({"snr": [0, 10]}, base=sysid.Cell(trials=4), methods=["ls"])
    >>> [round(row["mean_mse_db"]) for row in found.rows]  # 1024 taps ÷ 6023 samples ÷ SNR
    [-8, -18]
    """
    return last(sweeps(over, base, methods, path, executor))
