"""`sysid experiment`: the papers' figures, as tables."""

from typing import Any

import click

from sysid_core.cli.options import given, json_option, methods_option, seed_option
from sysid_core.cli.output import follow, report


@click.group()
def experiment() -> None:
    """Reproduce a paper's experiment at full size."""


def _koren_command(name: str, summary: str) -> None:
    @experiment.command(name, help=summary)
    @methods_option
    @seed_option
    @click.option("--trials", type=int, help="Random sources.  [default: 50]")
    @click.option("--k", type=int, help="Components of a local model.  [default: 25]")
    @json_option
    def command(seed: int, as_json: bool, **options: Any) -> None:
        from sysid_core.experiments import koren, settings

        scene = settings.Scene(seed=seed)
        wanted = settings.Experiment(scene, settings.GRIDS[name], **given(**options))
        report(follow(koren.stream(wanted), name), as_json)


_koren_command("azimuth", "Koren's Figure 1a: 45 clusters on an arc.")
_koren_command("azimuth-elevation", "Koren's Figure 2a: 2025 clusters on a sphere.")


@experiment.command()
@seed_option
@json_option
def eigenvalues(seed: int, as_json: bool) -> None:
    """Fozunbal's Figure 2: cumulative eigenvalues, with and without the high-pass."""
    from sysid_core.experiments import fozunbal

    report(follow(fozunbal.eigenvalues(seed), "eigenvalues"), as_json)


@experiment.command()
@seed_option
@click.option("--layout", type=click.Choice(["pairs", "table"]), default="pairs", show_default=True)
@json_option
def dimension(seed: int, layout: str, as_json: bool) -> None:
    """Fozunbal's Figure 4: the bound and the measured error against dimension, for three χ."""
    from sysid_core.experiments import fozunbal

    report(follow(fozunbal.dimensions(seed, layout), "dimension"), as_json)
