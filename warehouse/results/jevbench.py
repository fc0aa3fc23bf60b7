"""JevBench's own tables on the page, and `same-public-ids.csv`."""

from collections.abc import Iterator, Mapping
from typing import Any

from evallake.warehouse.results.appendix import Published
from evallake.warehouse.results.page import label, show
from evallake.warehouse.results.snapshot import Appendix, Figure, Table

Figures = Mapping[tuple[str, str, str], Figure]

_PUBLIC_TASKS = 231
_TIERS = ("standard", "easy", "hard")
_PLAIN = ("ordinal_mae", "tvd")
# By caption, each heading's metric. They are shown for the whole run and for each tier.
_TABLES = {
    "Answers. Accuracy counts an unattempted task as wrong, and JevBench's own leaves it out.": {
        "Coverage": "coverage",
        "Accuracy of attempted": "accuracy_attempted",
        "Macro accuracy": "macro_accuracy",
        "Answered": "operational_success",
        "Strictly valid": "schema_validity_strict",
        "Ordinal MAE": "ordinal_mae",
        "TVD": "tvd",
        "Paraphrases agree": "paraphrase_agreement",
        "Both right": "paraphrase_both_correct",
    },
    "Raw latency, failed calls included and loading left out.": {
        "p50": "latency_p50_s",
        "p95": "latency_p95_s",
        "First decision": "first_decision_s",
        "p50 without it": "warm_latency_p50_s",
        "p95 without it": "warm_latency_p95_s",
    },
    "Not measured: JevBench's assumption for a self-hosted model, twice the raw latency plus 150 ms.": {
        "Assumed p50": "assumed_latency_p50_s",
        "Assumed p95": "assumed_latency_p95_s",
    },
}
_AXES = {
    "Intelligence": "public_intelligence",
    "Calibration": "public_calibration",
    "Speed, raw": "public_speed_raw",
    "Speed, assumed": "public_speed_assumed",
}
_SYSTEMS = """
    select unnest(from_json(gold -> 'published', '[{"system": "varchar", "display": "varchar"}]'), recursive := true)
    from examples where run_id = $run_id and example_index = 0
"""
_LOADING = "select seconds from timings where run_id = $run_id and phase = 'load'"


def appendix(published: Published) -> Appendix:
    figures = {(each.slice_by, each.slice, each.metric): each for each in published.section.metrics}
    notes = [f"Loading the model took {row['seconds']:,.2f} s." for row in published.query(_LOADING)[:1]]
    rows = [
        _outcome_row(figures, row["system"], row["display"], is_published=True)
        for row in published.query(_SYSTEMS)
    ]
    if (count := published.run.example_count) != _PUBLIC_TASKS:
        notes.append(f"This run has {count:,} tasks, and not the {_PUBLIC_TASKS} public ones.")
    if not rows:
        notes.append(
            "This copy lacks JevBench's outcomes file, so no published system is counted on the same tasks."
        )
    rows.append(
        _outcome_row(figures, published.section.provider, label(published.section), is_published=False)
    )
    tables = [*_tier_tables(figures), _axes(figures)]
    return Appendix(notes=notes, tables=tables, exports={"same-public-ids.csv": rows})


def _tier_tables(figures: Figures) -> Iterator[Table]:
    places = [("all", "all"), *(("tier", tier) for tier in _TIERS)]
    for caption, columns in _TABLES.items():
        if any(("all", "all", metric) in figures for metric in columns.values()):
            rows = [
                [place[1], *(show(figures.get((*place, metric)), _PLAIN) for metric in columns.values())]
                for place in places
            ]
            yield Table(caption=caption, headings=["tier", *columns], rows=rows)


def _axes(figures: Figures) -> Table:
    cells = [show(figures.get(("all", "all", metric))).replace("%", "") for metric in _AXES.values()]
    return Table(
        caption="JevBench's axes from 0 to 100, on the public subset only. They are not the leaderboard's.",
        headings=[*_AXES, "Cost", "Composite"],
        rows=[[*cells, "unmeasured", "unmeasured"]],
        text_columns=0,
    )


def _outcome_row(figures: Figures, model: str, display: str, is_published: bool) -> dict[str, Any]:
    def value(metric: str, tier: str | None = None) -> float | None:
        if is_published:
            place = ("tier/published", f"{tier}/{model}") if tier else ("published", model)
            figure = figures.get((*place, f"reference_{metric}"))
        else:
            figure = figures.get(("tier", tier, metric) if tier else ("all", "all", metric))
        return figure.value if figure else None

    return {
        "model": model,
        "display": display,
        **{f"{tier}_accuracy": value("accuracy", tier) for tier in _TIERS},
        "planned": figures["all", "all", "support"].n,
        **{count: int(value(count) or 0) for count in ("attempted", "correct", "failed")},
        "accuracy": value("accuracy"),
    }
