"""Checks that `--repeats` can give different answers, before and after the provider is asked."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.progress import log
from evallake.providers.base import Provider
from evallake.warehouse.database import open_database
from evallake.warehouse.lake.samples import repeats_of


def require_sampling(provider: Provider, name: str, options: Mapping[str, Any]) -> None:
    """Refuse repeats that would pay for one answer several times."""
    if provider.is_proven:
        raise InputError(f"{name} always gives an input the same answer, so repeats would only copy it.")
    if not provider.can_split:
        raise InputError(
            f"{name} answers several inputs together, so it can't be asked for one several times."
        )
    decoding = provider.describe().get("decoding")
    if isinstance(decoding, dict) and decoding.get("temperature") == 0 and "temperature" not in options:
        raise InputError(
            f"{name} is asked at temperature 0 by default, where its samples are all but equal. Add, say, "
            "--option temperature=0.7. To measure how much the server varies even so, add --option temperature=0."
        )


def warn_of_equal_samples(name: str, rows: pa.Table) -> None:
    if (repeats := repeats_of(rows)) == 1:
        return
    with open_database() as database:
        database.register("samples", rows.select(["example_id", "prediction"]))
        varying = "select example_id from samples group by all having count(distinct [prediction]) > 1"
        if not database.sql(varying).limit(1).fetchall():
            log.warning(
                "%s gave every example the same answer %s times, so the repeats add nothing. A temperature of 0, "
                "a fixed seed or a cache has that effect.",
                name,
                repeats,
            )
