"""How a board's metrics are named and printed, from its task's layout."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from evallake.warehouse.results.snapshot import Figure, Section
from evallake.warehouse.results.wording import headline_metric
from evallake.warehouse.tasks import IMPORTED, get_task
from evallake.warehouse.tasks.base import Task

_SPELLINGS = {
    name.lower(): name
    for name in (
        *("BLEU", "chrF", "TP", "FP", "FN", "WER", "CER", "ECE", "NLL", "AURC", "MAE", "F1"),
        *("AUROC", "MAP", "MRR", "nDCG"),
    )
}
# Shares by their names, whether or not the layout has a column for them.
_SHARE = re.compile(r"f1|precision|recall|accuracy|auroc|(pass|majority)[@^]|_rate$", re.IGNORECASE)


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    kind: str = "score"
    # "share", "seconds", "count" or "number".
    unit: str = "number"

    @property
    def direction(self) -> str:
        return {"count": "a count", "score": "higher is better"}.get(self.kind, "lower is better")

    @property
    def axis(self) -> dict[str, str]:
        """A chart's title and d3 format for it."""
        title = f"{self.label} (s)" if self.unit == "seconds" else self.label
        return {"title": title, "format": ".1~%" if self.unit == "share" else ",.4~r"}

    def show(self, value: float | None) -> str:
        if value is None:
            return "n/a"
        if self.unit == "share":
            return f"{value:.1%}"
        if self.unit == "seconds":
            return f"{value:,.2f} s" if value >= 1 else f"{value * 1000:,.2f} ms"
        if abs(value) >= 1000 or (self.unit == "count" and value % 1 == 0):
            return f"{value:,.0f}"
        return f"{value:.2g}" if 0 < abs(value) < 1e-3 else f"{value:.4f}"


def metrics_of(section: Section, figures: Iterable[Figure]) -> dict[str, Metric]:
    """Return the metrics in `figures`, by name: the headline, then the layout's columns, then the rest."""
    task, headline = get_task(section.task), headline_metric(section)
    layout, kinds = task.layout, {figure.metric: figure.kind for figure in figures}
    labels = {
        prefix + name: f"{heading} ({criterion})" if len(layout.criteria) > 1 else heading
        for criterion, prefix in layout.criteria.items()
        for heading, name in layout.columns.items()
    }
    names = dict.fromkeys([headline, *labels, *sorted(kinds)])
    for columns in (*layout.slice_columns.values(), layout.columns):
        labels = {name: heading for heading, name in columns.items()} | labels
    if stands_for := section.scoring.get("headline"):
        labels[headline] = f"Score ({stands_for})"
    return {
        name: Metric(name, labels.get(name) or spelled(name), kind, _unit(task, name, kind, name in labels))
        for name in names
        if (kind := kinds.get(name))
    }


def spelled(name: str) -> str:
    """A name in snake or camel case, as words."""
    parts = re.split("_|(?<=[a-z])(?=[A-Z][a-z0-9])", re.sub("_s(econds)?$", "", name))
    words = " ".join(
        _SPELLINGS.get(word.lower(), word[:1].lower() + word[1:]) + at + cutoff
        for word, at, cutoff in (part.partition("@") for part in parts)
    )
    return words if words.startswith(("chrF", "nDCG")) else words[:1].upper() + words[1:]


def _unit(task: Task, name: str, kind: str, has_column: bool) -> str:
    if kind in ("count", "seconds"):
        return kind
    if kind == "usage":
        return "number" if name == "cost" else "count"
    # Another harness's figure may be on any scale.
    if task.name == IMPORTED or name in task.layout.plain or "_per_second" in name:
        return "number"
    return "share" if has_column or not task.layout.columns or _SHARE.search(name) else "number"
