"""The page's Altair charts. They hold no data: each draws the marks of the table under it, so they are built once.

A row has its system's `colour` and `shape`. `tip` is the tooltip, and `link` where a click leads.
"""

from typing import Any

import altair as alt

from evallake.warehouse.dashboard.theme import CONFIG

_Layers = alt.LayerChart | alt.FacetChart
_ROWS = alt.Chart(alt.NamedData("rows"))
_COLOUR = alt.Color("colour:N").scale(None)
_COLOURED = _ROWS.encode(color=_COLOUR, tooltip="tip:N")
# The page's text colour, which follows its theme.
_INK = "currentColor"


def specifications() -> dict[str, dict[str, Any]]:
    free, logarithmic = alt.Scale(zero=False, padding=20), alt.Scale(type="log", padding=20)
    unit = alt.Scale(domain=[0, 1])
    diagonal = (
        alt.Chart(alt.sequence(0, 2, as_="at"))
        .mark_line(color=_INK, opacity=0.5, strokeDash=[4, 4], strokeWidth=1)
        .encode(x="at:Q", y="at:Q")
    )
    days = alt.Axis(title="$x.title", format="%d %b %Y %H:%M", tickCount=3, labelOverlap=True)
    dates = alt.X("x:T", scale=alt.Scale(type="utc", padding=20), axis=days)
    charts = {
        "bars": _bars(),
        "spread": _spread(),
        "line": _scatter(_x(free), free),
        "log_x": _scatter(_x(logarithmic), free),
        "log_y": _scatter(alt.X("x:O").axis(title="$x.title", labelAngle=0), logarithmic),
        "history": _scatter(dates, free),
        "shares": _scatter(_x(unit), unit),
        "diagonal": _scatter(_x(unit), unit) + diagonal,
    }
    size = {"width": "container", "autosize": alt.AutoSizeParams(contains="padding", type="fit-x")}
    config = CONFIG | {"background": "transparent", "text": {"color": _INK, "fontSize": 13}}
    return {name: chart.properties(**size).configure(**config).to_dict() for name, chart in charts.items()}


def _axis(channel: str, **more: Any) -> alt.Axis:
    """Return an axis whose title and format are placeholders, starting with `$`, that the page fills in."""
    return alt.Axis(
        title=f"${channel}.title", format=f"${channel}.format", tickCount=5, labelOverlap=True, **more
    )


def _x(scale: alt.Scale) -> alt.X:
    return alt.X("x:Q", scale=scale, axis=_axis("x"))


def _points(size: int) -> alt.Chart:
    points = _COLOURED.mark_point(filled=True, opacity=1, size=size, cursor="pointer")
    return points.encode(shape=alt.Shape("shape:N").scale(None))


def _lanes(*marks: alt.Chart) -> _Layers:
    """Layer the marks with a lane for each row. A heading lies above its rows, so that a phone has room for both."""
    headings = _ROWS.transform_filter("isValid(datum.heading)").mark_text(align="left", fontWeight=600)
    layers = alt.layer(*marks, headings.encode(x=alt.value(0), text="heading:N"))
    return layers.encode(y=alt.Y("position:O").axis(None)).properties(height=alt.Step(15))


def _bars() -> _Layers:
    value = alt.X("y:Q").axis(_axis("x", orient="top"))
    return _lanes(
        _COLOURED.mark_bar(height=12, opacity=0.35, cursor="pointer").encode(x=value),
        _COLOURED.mark_rule(strokeWidth=2).encode(x="low:Q", x2="high:Q"),
        _points(80).encode(x="y:Q"),
    )


def _spread() -> _Layers:
    fastest = alt.X("p5:Q").scale(type="log", nice=False, padding=12).axis(_axis("x", orient="top"))
    return _lanes(
        _COLOURED.mark_rule(strokeWidth=1.5).encode(x=fastest, x2="p95:Q"),
        _COLOURED.mark_bar(height=9, opacity=0.45).encode(x="p25:Q", x2="p75:Q"),
        _COLOURED.mark_point(size=14, strokeWidth=1).encode(x="slowest:Q"),
        _points(70).encode(x="p50:Q"),
    )


def _scatter(x: alt.X, y_scale: alt.Scale) -> _Layers:
    """Points with their intervals and labels. A line joins those of one `series`, in the order of the rows."""
    y = alt.Y("y:Q", scale=y_scale, axis=_axis("y"))
    joined = _ROWS.transform_filter("isValid(datum.series)").mark_line(strokeWidth=2)
    is_on_the_right = "scale('x', datum.x) > width / 2"
    labels = _ROWS.transform_filter("isValid(datum.label)").mark_text(
        align=alt.ExprRef(f"{is_on_the_right} ? 'right' : 'left'"),
        dx=alt.ExprRef(f"{is_on_the_right} ? -10 : 10"),
        fontSize=12,
    )
    return alt.layer(
        joined.encode(x=x, y=y, color=_COLOUR, detail="series:N", order="position:Q"),
        _COLOURED.mark_rule(strokeWidth=2, opacity=0.55).encode(x=x, y="low:Q", y2="high:Q"),
        _points(90).encode(x=x, y=y, size=alt.Size("size:Q").scale(None)),
        labels.encode(x=x, y=y, text="label:N"),
    ).properties(height=320)
