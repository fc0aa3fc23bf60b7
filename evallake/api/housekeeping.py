"""Looking after the lake: `evallake.tag`, `drop`, `erase` and `dbt`."""

from collections.abc import Callable, Mapping
from typing import Any

from evallake.api import Location
from evallake.api.arguments import run_reference, tags_as_text
from evallake.warehouse.housekeeping import Removal, drop_runs, erase_examples, tag_run
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.report import Report
from evallake.warehouse.scoring.dbt_command import run_dbt


def tag(
    run: str | Report, tags: Mapping[str, Any] | None = None, *, lake: Location = None, **more: Any
) -> dict[str, str]:
    """Set the tags of a saved `run`, and return all that it has.

        tag("head", step=2000)

    Give them as the dict `tags`, or as keywords (`more`). A value of None or "" removes a tag.
    """
    return tag_run(Lake(lake), run_reference(run), tags_as_text({**(tags or {}), **more})).tags


def drop(*runs: str | Report, lake: Location = None) -> Removal:
    """Remove `runs` from the lake, with their answers, and return what was removed. A name means only its last run."""
    return drop_runs(Lake(lake), list(map(run_reference, runs)))


def erase(where: str, *, yes: bool | Callable[[Removal], bool] = False, lake: Location = None) -> Removal:
    """Remove examples from every run, and return what was removed. `where` is a SQL condition over `outcomes`.

        print(erase("columns ->> 'customer' = 'c7'"))

    Without `yes`, nothing is removed, and the result says what would be. `yes` may be a function, which is given
    that result and returns whether to go on.
    """
    return erase_examples(Lake(lake), where, yes if callable(yes) else lambda removal: bool(yes))


def dbt(*arguments: str, lake: Location = None) -> int:
    """Run dbt itself on the lake with these `arguments`, as in `dbt("build")`, and return its exit status."""
    return run_dbt(Lake(lake), arguments)
