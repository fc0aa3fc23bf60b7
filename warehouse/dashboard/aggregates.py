"""What the page shows of a run beside its metrics: which labels it confuses, and how long its calls took."""

from collections.abc import Collection, Sequence

import duckdb

from evallake.warehouse.dashboard.content import Confusion, Latency
from evallake.warehouse.database import literal

WITHHELD = "(other)"
_MATRIX_LABELS, _LISTED_MISTAKES = 20, 25

_CELLS = """
    select gold, predicted, pair_count, pair_count / sum(pair_count) over (partition by gold) as share
    from (
        select shown(gold) as gold, shown(predicted) as predicted, sum(pair_count)::bigint as pair_count
        from own_confusions
        group by all
    )
"""
_MOST_CONFUSED = f"""
    select label from (
        select label, sum(if(is_wrong, pair_count, 0)) as mistakes, sum(pair_count) as uses
        from (
            select unnest([gold, predicted]) as label, gold is distinct from predicted as is_wrong, pair_count
            from cells
        )
        group by label
        order by mistakes desc, uses desc, label
        limit {_MATRIX_LABELS}
    )
    order by label is null, label = {literal(WITHHELD)}, label
"""
_KEPT_CELLS = f"""
    select * from cells
    qualify
        row_number() over (order by gold is not distinct from predicted, pair_count desc, gold, predicted)
            <= {_LISTED_MISTAKES}
        or (list_position($labels, gold) is not null and list_position($labels, predicted) is not null)
    order by pair_count desc, gold, predicted
"""
_LATENCY = """
    select
        case_name,
        count(*),
        mode(items order by items desc),
        sum(items) / nullif(sum(seconds order by seconds), 0),
        quantile_cont(seconds, [0.05, 0.25, 0.5, 0.75, 0.95, 1])
    from timings
    where phase = 'timed' or (phase = 'trial' and case_name = 'rows')
    group by case_name
    order by 3, case_name
"""


def confusion(database: duckdb.DuckDBPyConnection, named: Sequence[str] | None) -> Confusion | None:
    """If `named` is given, all other labels become one, since a provider may have copied them from an example."""
    database.execute("create temp table own_confusions as from confusions")
    if not (units := database.execute("select distinct unit from own_confusions").fetchall()):
        return None
    shown = (
        f"if(label is null or list_contains({literal(named)}::varchar[], label), label, {literal(WITHHELD)})"
    )
    database.execute(f"create temp macro shown(label) as {'label' if named is None else shown}")
    database.execute(f"create temp table cells as {_CELLS}")
    if not (in_matrix := [label for (label,) in database.execute(_MOST_CONFUSED).fetchall()]):
        return None
    cells = database.execute(_KEPT_CELLS.replace("$labels", f"{literal(in_matrix)}::varchar[]")).fetchall()
    places = _places([*in_matrix, *(label for cell in cells for label in cell[:2])])
    return Confusion(
        unit=units[0][0],
        labels=list(places),
        size=len(in_matrix),
        cells=[(places[gold], places[guess], count, round(share, 4)) for gold, guess, count, share in cells],
    )


def _places(labels: Collection[str | None]) -> dict[str | None, int]:
    return {label: at for at, label in enumerate(dict.fromkeys(labels))}


def latency(database: duckdb.DuckDBPyConnection) -> list[Latency]:
    rows = database.execute(_LATENCY).fetchall()
    return [Latency(**dict(zip(Latency.model_fields, row, strict=True))) for row in rows]
