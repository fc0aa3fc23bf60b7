"""The generated parts of docs/reference.md."""

import pytest

from docs.site.reference import PAGE, filled, page_of
from evallake.cli import COMMANDS
from evallake.providers.registry import registrations
from evallake.warehouse.scoring.relations import PUBLIC
from evallake.warehouse.tasks import TASK_NAMES


@pytest.fixture(scope="module")
def page():
    return filled(PAGE.read_text(encoding="utf-8"))


def test_the_committed_page_is_current(page):
    assert PAGE.read_text(encoding="utf-8") == page, "Run `python -m docs.site.reference`, or `make docs`."


def test_it_has_every_flag_task_provider_and_column(page):
    for command in COMMANDS:
        assert f"### evallake {command}\n" in page
    for name in (*TASK_NAMES, *PUBLIC):
        assert f"### {name}\n" in page
    assert all(f"| `{name}` |" in page for name in registrations())
    assert (
        "| `--where CONDITION` | picks the examples, as a SQL condition over the relation `outcomes`; required |"
        in page
    )
    assert "| `mode` | `default`, `strict`, `seqeval` | `default` |" in page
    assert "| `ci_high` | The upper end. |" in page
    assert "(tasks/labels.md#spellcheck)" in page.partition("### spellcheck")[2][:200]


def test_every_task_has_a_page():
    assert [task for task in TASK_NAMES if not page_of(task).startswith("tasks/")] == []
