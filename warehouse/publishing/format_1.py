"""Upgrades a snapshot of format 1, which kept some facts only in sentences and in the `index.html` beside it."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evallake.ingest.progress import log
from evallake.warehouse.publishing.sections import point_of
from evallake.warehouse.publishing.systems import public_command, public_system, with_floor_stated
from evallake.warehouse.results.snapshot import FORMAT, Calls, Confusion, Details, Point, Section, Snapshot
from evallake.warehouse.tasks import get_task

_DATA = re.compile(r'<script type="application/json" id="data">(\{"is_public":true,"boards".*?)</script>')


def upgraded(snapshot: Snapshot, dashboard: Path | None = None) -> Snapshot:
    """The snapshot in today's format, with the history and details that its published `dashboard` holds."""
    if snapshot.format == FORMAT:
        return snapshot
    kept = _fields_from_dashboard(dashboard) if dashboard and dashboard.is_file() else {}
    sections, dropped = (
        [each.model_copy(update=_new_fields(each) | kept.get("@".join(each.key), {})) for each in some]
        for some in (snapshot.sections, snapshot.dropped)
    )
    return snapshot.model_copy(update={"format": FORMAT, "sections": sections, "dropped": dropped})


def _new_fields(section: Section) -> dict[str, Any]:
    claimed = {
        each.slice_by
        for each in section.metrics
        if section.task == "decision" and each.metric == "reference_accuracy"
    }
    # Format 1 has its settings only in the signature.
    scoring = dict(part.split(":", 1) for part in section.signature.split("|") if ":" in part)
    caveat = get_task(section.task).caveat(scoring)
    load = re.search(r"load average was ([\d.]*\d)", " ".join(section.appendix.notes))
    return {
        **(_renamed(section) if section.naming == 1 else {}),
        "scoring": scoring,
        "caveats": {"task": caveat} if caveat else {},
        "load_average": float(load[1]) if load else None,
        "history": [point_of(section)],
        "metrics": [each for each in section.metrics if each.slice_by not in claimed],
        "claimed_outcomes": [each for each in section.metrics if each.slice_by in claimed],
    }


def _renamed(section: Section) -> dict[str, Any]:
    """Return the provider, options and command as today's rules would name them."""
    options: Mapping[str, Any] = section.options
    provider, command = section.provider, section.command
    if section.task == "redaction":
        options, command = with_floor_stated(provider, options, command)
    return {**public_system(provider, options), "command": public_command(command, provider, options)}


def _fields_from_dashboard(dashboard: Path) -> dict[str, dict[str, Any]]:
    """Read each run's history and details from a published dashboard.

    A dashboard of a whole lake gives none, since its labels are not for publication.
    """
    found = _DATA.search(dashboard.read_text(encoding="utf-8", errors="replace"))
    try:
        return {
            entry["run"]: {
                "history": list(map(_point, entry["history"])),
                "details": _details(entry["details"]),
            }
            for board in (json.loads(found[1])["boards"] if found else ())
            for entry in board["entries"]
        }
    except (ValueError, LookupError, TypeError):
        log.warning("%s can't be read, so its history is not carried forward.", dashboard)
        return {}


def _point(old: dict[str, Any]) -> Point:
    run_id, _, committed_at = old["run"].rpartition("@")
    return Point(run_id=run_id, committed_at=committed_at, ci_low=old["low"], ci_high=old["high"], **old)


def _details(old: dict[str, Any] | None) -> Details | None:
    if old is None:
        return None
    matrix = old["confusion"] or {"labels": [], "cells": []}
    labels = matrix["labels"]
    confusions = [
        Confusion(unit=matrix["unit"], gold=labels[gold], predicted=labels[guess], pair_count=n, share=share)
        for gold, guess, n, share in matrix["cells"]
    ]
    return Details(
        confusions=confusions, calls=[Calls(case_name=row["case"], **row) for row in old["latency"]]
    )
