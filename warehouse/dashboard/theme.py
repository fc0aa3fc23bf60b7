"""The look that every chart shares: one colour and shape per system, and the Altair theme."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

# Okabe and Ito's colour-blind safe set, without its yellow, which is too faint on white, and with grey for
# its black, which would hide a whisker.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c8c8c")
SHAPES = ("circle", "square", "diamond", "triangle-up", "cross")
INK, MUTED, RULE, GRID = "#1b2430", "#566170", "#b9c1cc", "#e9ecf1"
FONT = "system-ui, -apple-system, 'Segoe UI', Roboto, 'Liberation Sans', sans-serif"

# For `chart.configure(**CONFIG)`. Enabling it as a global theme would restyle the caller's own charts.
CONFIG: dict[str, Any] = {
    "font": FONT,
    "background": "white",
    "view": {"stroke": None},
    "axis": {
        "domainColor": RULE,
        "tickColor": RULE,
        "gridColor": GRID,
        "labelColor": MUTED,
        "labelFontSize": 12,
        "titleColor": MUTED,
        "titleFontSize": 12,
        "titleFontWeight": 500,
        "titlePadding": 10,
    },
    "legend": {"labelColor": INK, "labelFontSize": 12, "titleColor": MUTED},
    "text": {"color": INK, "fontSize": 13},
    "title": {"anchor": "start", "color": INK, "subtitleColor": MUTED},
}


@dataclass(frozen=True)
class Style:
    colour: str
    shape: str


# The two lengths share no factor, so this is every pair, and neighbours differ in both.
_STYLES = [
    Style(PALETTE[at % len(PALETTE)], SHAPES[at % len(SHAPES)]) for at in range(len(PALETTE) * len(SHAPES))
]


def assign_styles(groups: Iterable[Sequence[str]]) -> dict[str, Style]:
    """Return a style for each system. Systems in one group are drawn together, so they differ while colours last."""
    neighbours: dict[str, set[str]] = {}
    for group in groups:
        for system in group:
            neighbours.setdefault(system, set()).update(group)
    styles: dict[str, Style] = {}
    for system, beside in neighbours.items():
        styles[system] = _least_used([styles[other] for other in beside if other in styles], styles.values())
    return styles


def _least_used(beside: Sequence[Style], anywhere: Iterable[Style]) -> Style:
    near, colours, used = Counter(beside), Counter(style.colour for style in beside), Counter(anywhere)
    return min(_STYLES, key=lambda style: (near[style], colours[style.colour], used[style]))
