"""The order of a report's metrics, and the layout of tables for a terminal."""

import pyarrow as pa
import pytest

from evallake import Report
from evallake.warehouse.tasks import TASK_NAMES, get_task
from evallake.warehouse.terminal import table_lines


def report_of(task, scores, counts=(), **scoring):
    kinds = dict.fromkeys(scores, "score") | dict.fromkeys([*counts, "support"], "count")
    rows = [
        {"slice_by": slice_by, "slice": slice_by, "metric": name, "kind": kind, "value": 1.0}
        for slice_by in ("all", "topic")
        for name, kind in kinds.items()
    ]
    return Report.from_metrics(
        pa.Table.from_pylist(rows), scoring, False, task=task, signature="", scored_columns=[]
    )


def test_the_headline_comes_first_then_figures_in_natural_order_then_counts():
    scores = ["recall@100", "recall@20", "recall@5", "recall@10", "ndcg@100", "ndcg@10", "map"]
    report = report_of("retrieval", scores, ["retrieved", "queries_without_relevant"])
    order = ["ndcg@10", "map", "ndcg@100", "recall@5", "recall@10", "recall@20", "recall@100"]
    order += ["queries_without_relevant", "retrieved"]
    assert list(report.to_dict()["overall"]) == order
    assert [line.split()[0] for line in str(report).splitlines()[1:10]] == order


@pytest.mark.parametrize("task", TASK_NAMES)
def test_every_tasks_headline_comes_first(task):
    headline = get_task(task).headline
    report = report_of(task, ["a", headline])
    assert list(report.overall) == list(report.slices["topic"]["topic"])[:2] == [headline, "a"]


def test_a_corrected_figure_is_the_headline_once_people_have_labelled():
    report = report_of("rating", ["agreement", "corrected_mean", "mean"], basis="labels")
    assert next(iter(report.overall)) == "corrected_mean"


def test_text_is_aligned_left_and_figures_right():
    assert table_lines([["class", "n"], ["{a}", "10"]]) == ["  class   n", "  {a}    10"]


def test_a_long_cell_runs_past_its_column_without_widening_the_others():
    lines = table_lines([["a", "b"], ["x" * 70, "y"]], text_columns=2, indent="", underlined=True)
    assert lines == ["a".ljust(62) + "b", "-" * 60 + "  -", "x" * 70 + "  y"]
