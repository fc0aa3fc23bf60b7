"""CI's second pass must run all that the first left undone, and nothing else."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.docs.pages import ROOT

TESTS = """
import pytest

def test_core():
    pass

def test_in_part():
    pytest.importorskip("an_extra")
"""
SKIPPED_WHOLE = """
import pytest

pytest.importorskip("an_extra")

def test_extra():
    pass
"""


def passed(*args):
    command = [sys.executable, "-m", "pytest", "-p", "tests.remaining", "--numprocesses", "1", "-rp", *args]
    done = subprocess.run(
        command, env={**os.environ, "PYTHONPATH": str(ROOT)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return set(re.findall(r"^PASSED \S+::(\w+)", done.stdout, re.MULTILINE))


def test_skipped_tests_and_modules_remain():
    Path("test_some.py").write_text(TESTS)
    Path("test_whole.py").write_text(SKIPPED_WHOLE)
    assert passed() == {"test_core"}
    Path("an_extra.py").touch()
    assert passed("--remaining") == {"test_in_part", "test_extra"}
