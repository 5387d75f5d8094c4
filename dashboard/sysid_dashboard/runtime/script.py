"""A page's settings as a Python script that reproduces its numbers."""

import textwrap

from sysid_dashboard.runtime.settings import Settings


def script_of(page: type, state: Settings, cards: list[str]) -> str:
    settings = ", ".join(f"{name}={value!r}" for name, value in state.values().items())
    lines = textwrap.fill(
        settings, 96, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False
    )
    return f'''"""The dashboard's numbers for one state. It needs room-sysid, and no browser."""

from sysid_core.console import spell_out_symbols
from {page.__module__} import {page.__name__}

spell_out_symbols()  # where the output's encoding lacks them
charts = {page.__name__}.charts(
    {cards!r},
{lines},
)
for name, chart in charts.items():
    print(f"{{name}}: {{chart.reading}}")
    for layer in chart.layers:
        if layer.kind == "line" and len(layer.x) < 10:
            print(f"    {{layer.name}}:", *(f"{{value:.2f}}" for value in layer.y))
    # chart.save(f"{{name}}.csv") writes all of its data, and .pdf, .svg or .png its picture.
'''
