"""`evallake.tag`, `drop`, `erase` and `dbt`."""

from collections.abc import Callable, Mapping
from typing import Any

from evallake.api.arguments import as_texts
from evallake.api.lakes import Location
from evallake.api.reporting import run_reference
from evallake.warehouse.housekeeping import Removal, drop_runs, erase_examples, tag_run
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.report import Report
from evallake.warehouse.scoring.dbt_command import run_dbt


def tag(
    run: str | Report, tags: Mapping[str, Any] | None = None, *, lake: Location = None, **more: Any
) -> dict[str, str]:
    """Set a run's tags, as in `tag("head", step=2000)`, and return all that it has. None or "" removes one."""
    return tag_run(Lake(lake), run_reference(run), as_texts({**(tags or {}), **more})).tags


def drop(*runs: str | Report, lake: Location = None) -> Removal:
    """Remove runs from the lake, with their answers. A name means its latest run alone."""
    return drop_runs(Lake(lake), list(map(run_reference, runs)))


def erase(where: str, *, yes: bool | Callable[[Removal], bool] = False, lake: Location = None) -> Removal:
    """Remove from every run the examples that meet a SQL condition over `outcomes`.

        print(erase("columns ->> 'customer' = 'c7'"))

    Without `yes`, it only says what it would remove. A function there is shown that, and decides.
    """
    return erase_examples(Lake(lake), where, yes if callable(yes) else lambda removal: bool(yes))


def dbt(*arguments: str, lake: Location = None) -> int:
    """Run dbt itself on the lake, as in `dbt("build")`, and return its exit status."""
    return run_dbt(Lake(lake), arguments)
