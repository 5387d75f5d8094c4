"""Equations as outlines in TeX's own typeface, so that the browser needs no script and no font."""

import functools
import re

from sysid_dashboard.plotting.turns import one_at_a_time

_EM = 24  # pixels
_PATH_COMMANDS = {1: "M", 2: "L", 3: "Q", 4: "C"}  # by Matplotlib's codes; the other one closes


@functools.cache
def _equation(latex: str) -> str:
    # These take most of a second to import, which only a visitor to the lessons should wait for.
    from latex2mathml.converter import convert
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import TextPath

    with one_at_a_time:
        outline = TextPath((0, 0), f"${latex}$", _EM, FontProperties(math_fontfamily="cm"))
    strokes = "".join(
        _PATH_COMMANDS[int(code)] + " ".join(f"{value:.2f}" for value in points)
        if code in _PATH_COMMANDS
        else "Z"
        for points, code in outline.iter_segments(simplify=False)
    )
    left, bottom = outline.vertices.min(axis=0) - 1
    right, top = outline.vertices.max(axis=0) + 1
    width, height = right - left, top - bottom
    return (
        f'<div class="equation"><svg aria-hidden="true" width="{width:.0f}" '
        f'viewBox="{left:.1f} {-top:.1f} {width:.1f} {height:.1f}">'
        f'<path transform="scale(1 -1)" fill="currentColor" d="{strokes}"/></svg>'
        f"<span>{convert(latex)}</span></div>"
    )


# The MathML in the span is for screen readers only.
STYLE = """
.equation { position: relative; margin: 18px 0; text-align: center; }
.equation svg { max-width: 100%; }
.equation span { position: absolute; left: 0; width: 1px; height: 1px; overflow: hidden;
  clip-path: inset(50%); }
"""


def typeset(markdown: str) -> str:
    """Replace each $$…$$, in the part of TeX that Matplotlib's mathtext reads."""
    return re.sub(r"\$\$(.+?)\$\$", lambda tex: _equation(tex[1]), markdown)
