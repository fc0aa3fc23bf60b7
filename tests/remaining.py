"""A pytest plugin for `--remaining`, which leaves out the tests that passed in the run before.

CI runs the tests without extras, and then those that remain with them. Passes are recorded rather than
skips, since a module that is skipped whole never names its tests. A test that can do only a part of its
work does that part and then skips, so that it remains too.
"""

import pytest

_PASSED = "evallake/passed"


def pytest_addoption(parser):
    parser.addoption(
        "--remaining", action="store_true", help="leave out the tests that passed in the last run"
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("remaining"):
        passed = set(config.cache.get(_PASSED, []))
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in passed])
        items[:] = [item for item in items if item.nodeid not in passed]


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    is_worker = hasattr(config, "workerinput")
    if (
        config.pluginmanager.has_plugin("cacheprovider")
        and not is_worker
        and not config.getoption("remaining")
    ):
        config.cache.set(_PASSED, [report.nodeid for report in terminalreporter.stats.get("passed", [])])
