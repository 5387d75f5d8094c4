"""What commands share in showing their results."""

import json
from collections.abc import Iterator
from typing import Any

import click


def follow(stream: Iterator[Any], description: str) -> Any:
    """Run a stream of results to its end, with a progress bar on standard error."""
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=1.0, desc=description, bar_format=layout, leave=False) as bar:
        for results in stream:
            bar.update(results.progress - bar.n)
    return results


def report(results: Any, as_json: bool) -> None:
    click.echo(json.dumps(results.to_dict(), indent=2) if as_json else results)
