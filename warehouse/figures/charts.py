"""The two charts that figures are made of. Users' text reaches them only as data, never as an expression."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import altair as alt

from evallake.warehouse.dashboard.theme import INK, MUTED, Style
from evallake.warehouse.figures.designs import OUTCOMES
from evallake.warehouse.figures.lineup import Lineup, Value

WIDTH = 1040
_SIDES = {False: "Scored here", True: "Claimed by others, and not measured here"}
# The widths of a chart's column of names and of its column of numbers, and the height of a line.
_NAMES, _NUMBERS, _LINE = 220, 55, 20
_LONGEST_LABEL = 34
# The ratio of the largest value to the smallest from which a linear axis would hide the smallest.
_LOGARITHMIC = 100
_OUTCOME_COLOURS = ("#c5ccd6", "#56b4e9", "#e69f00", "#eef1f5")

Row = dict[str, Any]


def chart_of(figure: Lineup, styles: Mapping[str, Style]) -> alt.VConcatChart:
    """Return a figure's chart. Other people's numbers get a chart of their own, on the measurements' scale."""
    if figure.design.is_paired:
        sides = groupby(figure.values, lambda value: value.system.is_published)
        return alt.vconcat(*(_stacks(list(values)) for _, values in sides), spacing=28)
    panels = groupby(figure.values, lambda value: value.panel)
    return alt.vconcat(*(_bars(list(values), styles) for _, values in panels), spacing=28)


def _bars(values: Sequence[Value], styles: Mapping[str, Style]) -> alt.HConcatChart:
    """A bar for each value. A task starts on the same line on both sides."""
    sides: dict[bool, list[Row]] = {False: []}
    line = 0
    for _, group in groupby(values, lambda value: value.task):
        task, start = list(group), line
        for is_claim in _SIDES:
            if own := [value for value in task if value.system.is_published == is_claim]:
                heading = {"line": start, "heading": own[0].heading or _heading(own[0])}
                rows = [_bar(value, styles) | {"line": at} for at, value in enumerate(own, start + 1)]
                sides.setdefault(is_claim, []).extend([heading, *rows])
                line = max(line, start + 1 + len(own))
    width, x = WIDTH // len(sides) - _NAMES - _NUMBERS - 20, _axis(values)
    charts = []
    for is_claim, rows in sides.items():
        lines = _lines(rows, line)
        numbers = lines.transform_filter("isValid(datum.value)")
        whiskers = lines.transform_filter("isValid(datum.ci_low)").encode(x=alt.X("ci_low:Q"), x2="ci_high:Q")
        bar = numbers.mark_bar(size=14, strokeWidth=1.5, fillOpacity=0 if is_claim else 0.8)
        title = "  ·  ".join(filter(None, [values[0].panel, _SIDES[is_claim] if len(sides) > 1 else ""]))
        layers = alt.layer(
            bar.encode(x=x, fill=alt.Fill("colour:N").scale(None), stroke=alt.Stroke("colour:N").scale(None)),
            whiskers.mark_rule(color=INK, strokeWidth=1.5),
            _column(lines, "name", -8, align="right", color=MUTED),
            _column(lines, "number", width + _NUMBERS, align="right"),
            _column(lines, "heading", -_NAMES, fontWeight="bold", dy=1),
        )
        charts.append(layers.properties(width=width, height=line * _LINE, title=_title(title)))
    return alt.hconcat(*charts, spacing=36).resolve_scale(x="shared")


def _bar(value: Value, styles: Mapping[str, Style]) -> Row:
    scale = 1000 if value.metric.endswith("_seconds") else 1
    ends = {name: (end := getattr(value, name)) and end * scale for name in ("value", "ci_low", "ci_high")}
    if scale > 1:
        number = f"{ends['value']:,.1f}" if ends["value"] >= 1 else f"{ends['value']:.2g}"
    else:
        number = f"{value.value:.3f}" if value.metric == "ece" else f"{value.value:.1%}"
    return ends | {
        "name": _shortened(value.system.label),
        "number": number,
        "colour": styles[value.system.name].colour,
    }


def _axis(values: Sequence[Value]) -> alt.X:
    x, numbers = alt.X("value:Q").stack(None), [value.value for value in values]
    if values[0].metric == "ece":
        return x.axis(title="Expected calibration error", tickCount=4, grid=False)
    if not values[0].metric.endswith("_seconds"):
        ticks = [0, 0.25, 0.5, 0.75, 1]
        return x.scale(domain=[0, 1]).axis(title="Accuracy", format=".0%", values=ticks, grid=False)
    if max(numbers) > _LOGARITHMIC * min(numbers):
        ticks = [0, *(10**power for power in range(7))]
        return x.scale(type="symlog").axis(title="Median, ms (logarithmic)", values=ticks, grid=False)
    return x.axis(title="Median, ms", tickCount=6, grid=False)


def _stacks(values: Sequence[Value]) -> alt.LayerChart | alt.FacetChart:
    """A stacked bar for each reference. The counts are in its heading, since a thin part has no room for its own."""
    rows: list[Row] = []
    for at, (system, group) in enumerate(groupby(values, lambda value: value.system)):
        counts = {value.metric: int(value.value) for value in group}
        labels = [f"{name.lower()} {counts.get(metric, 0):,}" for metric, name in OUTCOMES.items()]
        labels += [f"the same label {counts['equal_labels']:,}"] if "equal_labels" in counts else []
        rows += [{"line": 3 * at, "heading": _shortened(system.label), "counts": "  ·  ".join(labels)}]
        rows += [
            {"line": 3 * at + 1, "outcome": name, "order": order, "value": counts.get(metric, 0)}
            for order, (metric, name) in enumerate(OUTCOMES.items())
        ]
    lines, width = _lines(rows, count := rows[-1]["line"] + 2), WIDTH - 20
    x = alt.X("value:Q").scale(domain=[0, values[0].n], nice=False)
    x = x.axis(title="Tasks", grid=False, format="d", tickMinStep=1, tickCount=8)
    colour = alt.Color("outcome:N").scale(domain=list(OUTCOMES.values()), range=_OUTCOME_COLOURS)
    bar = lines.transform_filter("isValid(datum.value)").mark_bar(size=22, stroke=MUTED, strokeWidth=0.5)
    layers = alt.layer(
        bar.encode(x=x, color=colour.legend(title=None, orient="bottom"), order="order:Q"),
        _column(lines, "heading", 0, fontWeight="bold"),
        _column(lines, "counts", width, align="right"),
    )
    title = f"Paired with {'outcomes that others published' if values[0].source else 'runs scored here'}"
    return layers.properties(width=width, height=count * _LINE, title=_title(title))


def _heading(first: Value) -> str:
    """A task's name and size, from its first value."""
    bins = f", {first.section.scoring.get('bins')} bins" if first.section and first.metric == "ece" else ""
    return f"{_shortened(first.task)}  ·  n = {first.n:,}{bins}{', a subset' if first.is_subset else ''}"


def _lines(rows: list[Row], count: int) -> alt.Chart:
    """The rows, each on its `line` of `count`."""
    y = alt.Y("line:O").scale(domain=list(range(count))).axis(None)
    chart: alt.Chart = alt.Chart(alt.InlineData(values=rows)).encode(y=y)
    return chart


def _column(lines: alt.Chart, field: str, x: int, **style: Any) -> alt.Chart:
    """The text of the rows that have `field`, `x` pixels from the axis."""
    usual: dict[str, Any] = {"align": "left", "fontSize": 12, "color": INK}
    marks = lines.transform_filter(f"isValid(datum.{field})").mark_text(**usual | style)
    chart: alt.Chart = marks.encode(x=alt.value(x), text=f"{field}:N")
    return chart


def _title(text: str) -> alt.Title:
    return alt.Title(text, fontSize=15, anchor="start", frame="bounds", offset=8)


def _shortened(text: str) -> str:
    """Cut the middle out of a long name, since models of one family differ at the end. The caption has all of it."""
    half = _LONGEST_LABEL // 2
    return printable(text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}")


def printable(text: str) -> str:
    """Replace control characters with spaces, since XML can't hold them even escaped."""
    return "".join(each if each.isprintable() else " " for each in text)
