"""Runs of two labels, wrong where a test says."""

import evallake
from tests.projects import saving_in_bulk


def labels(wrong, count=200, **columns):
    return [
        {"id": f"e{n}", "label": "ab"[n % 2], "prediction": "ab"[(n + (n in wrong)) % 2]}
        | {name: value(n) for name, value in columns.items()}
        for n in range(count)
    ]


def saved(baseline, candidate, task="classification", **more):
    with saving_in_bulk():
        for name, rows in (("old", baseline), ("new", candidate)):
            evallake.evaluate(data=rows, task=task, save=name, **more)
