"""Every page is followed from top to bottom in an empty folder, so a new block is run by default.

tests/docs/scenes.py supplies what a page takes for granted, and `NOT_RUN` lists what can only be parsed.
"""

import re
import sys
from contextlib import ExitStack

import pytest

from evallake.warehouse.suites import registry
from tests.docs.files import write_common_files
from tests.docs.pages import PAGES, ROOT, blocks_in, text_of
from tests.docs.reader import NOT_RUN, Reader
from tests.docs.scenes import SCENES, Scene, an_example

pytestmark = pytest.mark.slow


WITH_BLOCKS = [page for page in PAGES if page != "docs/BENCHMARKS.md" and "```" in text_of(page)]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", text_of(page), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not ((ROOT / page).parent / target).exists()] == []


@pytest.fixture
def follow(cli, monkeypatch):
    def through(text, names=None):
        reader = Reader(cli, monkeypatch, names or {})
        for block in blocks_in(text):
            reader.follow(block)
        if reader.lacked:
            pytest.skip(f"followed but for the code that needs {', '.join(sorted(reader.lacked))}")

    monkeypatch.setattr(registry, "_registered", {})
    yield through
    sys.modules.pop("acme_evals", None)


@pytest.mark.parametrize("page", WITH_BLOCKS)
def test_a_page_can_be_followed(page, follow, hub):
    with ExitStack() as stack:
        scene, text = Scene(hub, stack), text_of(page)
        if page.startswith("examples/"):
            an_example(scene, page)
        else:
            write_common_files()
        for prepare in SCENES.get(page, []):
            prepare(scene)
        for placeholder, value in scene.filled.items():
            text = text.replace(placeholder, value)
        follow(text, scene.names)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("sh", "evallake run --lake s3://a/b --no-such-flag"),
        ("sh", "evallake evaluate ner --gold missing.conll"),
        ("console", "$ false"),
        ("python", "evallake.no_such_name"),
        ("sql", "select * from runs"),
        ("toml", "[suites.a]\ntsak = 'ner'"),
        ("ruby", "puts 1"),
        ("output", "what nothing printed"),
        ("sh", "evallake list tasks  # exits 1"),
    ],
)
def test_a_wrong_block_is_noticed(follow, language, code):
    with pytest.raises((AssertionError, AttributeError, ValueError, pytest.fail.Exception)):
        follow(f"```{language}\n{code}\n```")


def test_no_exception_outlives_its_page():
    blocks = [block for page in WITH_BLOCKS for block in blocks_in(text_of(page))]
    lines = [line for block in blocks for line in block.commands or [block.code]]
    assert [pattern for pattern in NOT_RUN if not any(re.search(pattern, line) for line in lines)] == []
    assert set(SCENES) <= set(WITH_BLOCKS)
