"""What the UI shows of a suite's scores: the headline and whose it is, then a table and a chart."""

from base64 import b64encode
from collections.abc import Container, Sequence
from html import escape
from typing import Any

import dagster as dg

from evallake.warehouse.markdown import table
from evallake.warehouse.results.snapshot import Figure, Section
from evallake.warehouse.results.wording import failed_or_missing, headline, label, show
from evallake.warehouse.tasks import get_task

_LABEL_WIDTH, _BAR_WIDTH, _ROW_HEIGHT = 190, 300, 20


def score_metadata(sections: Sequence[Section], held: Container[str]) -> dict[str, Any]:
    """Return the metadata of one run for each provider. Its first entries describe the last run.

    Dagster plots every number over time, by its key. So only the headlines are numbers, each under its label.
    """
    labels = [label(each) + (" · HELD BACK" if each.run_id in held else "") for each in sections]
    overall = [
        {
            figure.metric: figure
            for figure in each.metrics
            if figure.slice_by == "all" and figure.kind != "count"
        }
        for each in sections
    ]
    last = sections[-1]
    metric, shown = headline(last, interval=True)
    plain = get_task(last.task).layout.plain
    rows = (
        [name, *(show(figures.get(name), plain) for figures in overall)]
        for name in dict.fromkeys(name for figures in overall for name in figures)
    )
    metadata: dict[str, Any] = {
        metric: shown,
        "provider": labels[-1],
        "examples": f"{last.example_count:,}, of which {failed_or_missing(last):,} failed or missing",
        "run_id": last.run_id,
    }
    if caveat := get_task(last.task).caveat(last.scoring):
        metadata["caveat"] = caveat
    if any(overall):
        metadata["metrics"] = dg.MetadataValue.md(table(["Metric", *labels], rows))
    if charted := [each for each in overall[-1].values() if each.kind == "score" and _is_share(each, plain)]:
        metadata["chart"] = dg.MetadataValue.md(_chart(charted))
    for name, figures in zip(labels, overall, strict=True):
        if metric in figures and figures[metric].value is not None:
            metadata[f"{metric} · {name}"] = figures[metric].value
    return metadata


def _is_share(figure: Figure, plain: Container[str]) -> bool:
    return figure.metric not in plain and figure.value is not None and 0 <= figure.value <= 1


def _chart(figures: Sequence[Figure]) -> str:
    """Bars from 0 to 100% with their intervals, as a Markdown image. Loading Altair would add a second to a run."""
    marks = []
    for row, figure in enumerate(figures):
        value, y = figure.value or 0, (row + 1) * _ROW_HEIGHT
        marks += [
            f'<text x="{_LABEL_WIDTH - 8}" y="{y + 4}" text-anchor="end">{escape(figure.metric)}</text>',
            _line(0, 1, y, "#eee", 12),
            _line(0, value, y, "#8fb4dc", 12),
            f'<text x="{_LABEL_WIDTH + _BAR_WIDTH + 8}" y="{y + 4}">{show(figure)}</text>',
        ]
        if figure.ci_low is not None and figure.ci_high is not None:
            marks.append(_line(figure.ci_low, figure.ci_high, y, "#222", 2))
    size = f'width="{_LABEL_WIDTH + _BAR_WIDTH + 140}" height="{(len(figures) + 1) * _ROW_HEIGHT}"'
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
        f'<rect {size} fill="white"/>{"".join(marks)}</svg>'
    )
    return f"![Scores with their 95% intervals](data:image/svg+xml;base64,{b64encode(svg.encode()).decode()})"


def _line(start: float, end: float, y: int, colour: str, width: int) -> str:
    left, right = (_LABEL_WIDTH + share * _BAR_WIDTH for share in (start, end))
    return f'<path d="M{left:.1f} {y}H{right:.1f}" stroke="{colour}" stroke-width="{width}"/>'
