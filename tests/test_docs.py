import re
from pathlib import Path

import pytest

import evallake
from tests.projects import declare, measure_suite

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readmes_python_prints_what_it_says(capsys):
    [code] = blocks(ROOT / "README.md", "python")
    exec(code, {})
    assert capsys.readouterr().out.strip() == code.rpartition("# ")[2].strip()


def test_the_lakes_example_queries_find_rows():
    declare("redacted")
    Path("providers.py").write_text(
        "def names(texts):\n    return [[] if t[-1] != '2' else 1 / 0 for t in texts]\n"
    )
    measure_suite("redacted")
    for query in blocks(ROOT / "docs/lake.md", "sql"):
        assert evallake.sql(query.replace("'redaction'", "'redacted'")).num_rows
