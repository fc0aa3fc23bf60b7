"""Prices the billed calls behind answers, for a run's `usage` column and the lake's `usage/` folder."""

import json
from collections.abc import Sequence
from dataclasses import asdict

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import Column
from evallake.providers.usage import Billing, Usage
from evallake.warehouse.lake.rows import BILLS, USAGE


def usage_column(answers: Column, billing: Billing) -> pa.Array:
    """Return each answer's billed calls with their costs.

    Prices are applied here and aren't stored in the answer, so changing one doesn't ask the provider again.
    """
    if not pc.any(is_billed := pc.match_substring(answers, '"usage": [')).as_py():
        return pa.nulls(len(answers), USAGE.type)
    stated = (
        text and json.loads(text).get("usage") for text in pc.if_else(is_billed, answers, None).to_pylist()
    )
    return pa.array([calls and _priced(calls, billing) for calls in stated], USAGE.type)


def bills(answers: pa.Table, billing: Billing, **asked: str) -> pa.Table:
    """Return the rows of `usage/` for the answers that were billed. `asked` is the name, provider and fingerprint."""
    rows = answers.append_column(USAGE, usage := usage_column(answers["answer"], billing))
    for name, value in asked.items():
        rows = rows.append_column(name, pa.repeat(value, rows.num_rows))
    return rows.filter(usage.is_valid()).select(BILLS.names).cast(BILLS)


def _priced(calls: Sequence[dict], billing: Billing) -> list[dict]:
    return [asdict(billing.priced(Usage(**call))) for call in calls]
