import os
from pathlib import Path

import pytest

from evallake.cli import main


@pytest.fixture(scope="session")
def data():
    """The folder of real data with reference answers, which is not part of the repository."""
    if not (folder := os.environ.get("EVALLAKE_TEST_DATA")):
        pytest.skip("EVALLAKE_TEST_DATA is not set, so there is no real data to test against")
    return Path(folder)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test starts in an empty folder, so that ./lake and ./docs are its own."""
    monkeypatch.chdir(tmp_path)
    for name in ("EVALLAKE_LAKE", "EVALLAKE_CONFIG", "DAGSTER_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def cli(capsys):
    """Runs the command in this process. Returns its stdout, or its stderr where `status` is not 0."""

    def run(*args, status=0):
        capsys.readouterr()
        found = main([str(arg) for arg in args])
        out, err = capsys.readouterr()
        assert found == status, err
        return err if status else out

    return run
