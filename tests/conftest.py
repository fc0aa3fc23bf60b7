import gc
import os
import shutil
from pathlib import Path

import pytest
from huggingface_hub import constants, hf_api

from evallake.cli import main
from evallake.ingest.cache import cache_folder
from evallake.ingest.digests import value_digest
from evallake.ingest.progress import log
from tests.hub_stand_in import HubStandIn
from tests.s3_server import S3Server

pytest.register_assert_rewrite("tests.references")


def pytest_collection_modifyitems(items):
    """Slow files go first, so that the quick ones fill in at the end and the workers finish together."""
    items.sort(key=lambda item: not item.getparent(pytest.Module).get_closest_marker("slow"))


def pytest_collection_finish():
    """The libraries that the tests import are millions of objects, which each collection of garbage would visit."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def data():
    """The folder of real data with reference answers, which is not part of the repository."""
    if not (folder := os.environ.get("EVALLAKE_TEST_DATA")):
        pytest.skip("EVALLAKE_TEST_DATA is not set, so there is no real data to test against")
    return Path(folder)


@pytest.fixture(scope="session", autouse=True)
def own_lock(tmp_path_factory):
    """A test's measurement of speed must not wait for the user's real runs, nor they for it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVALLAKE_LOCK", str(tmp_path_factory.mktemp("lock") / "machine.lock"))
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test starts in an empty folder, so that ./lake and ./docs are its own."""
    monkeypatch.chdir(tmp_path)
    for name in ("EVALLAKE_LAKE", "EVALLAKE_CONFIG", "EVALLAKE_METRICS", "DAGSTER_HOME"):
        monkeypatch.delenv(name, raising=False)
    # The command leaves a handler on its stderr, which is closed when that test ends.
    monkeypatch.setattr(log, "handlers", [])
    monkeypatch.setattr(log, "propagate", True)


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


@pytest.fixture
def without_dbt(monkeypatch):
    """Suites are scored by the compiled SQL alone. Starting dbt takes seconds, and most faults show without it."""
    monkeypatch.setattr("evallake.dagster_project.dbt_assets.LARGEST_DBT_RUN", 0)


@pytest.fixture
def warnings(monkeypatch):
    """The warnings that are logged during the test."""
    logged = []
    monkeypatch.setattr(log, "warning", lambda message, *values: logged.append(message % values))
    return logged


@pytest.fixture
def hub(monkeypatch, tmp_path_factory):
    """An empty hub on loopback and an empty cache, for this process and those that it starts."""
    stand_in, home = HubStandIn(), tmp_path_factory.mktemp("huggingface")
    # The client reads its environment once, on import.
    monkeypatch.setattr(hf_api.api, "endpoint", stand_in.url)
    for name, value in {
        "ENDPOINT": stand_in.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": stand_in.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(home / "hub"),
        "HF_TOKEN_PATH": str(home / "token"),
        "HF_HUB_OFFLINE": False,
    }.items():
        monkeypatch.setattr(constants, name, value)
    for name, value in {"HF_ENDPOINT": stand_in.url, "HF_HOME": home, "HF_HUB_CACHE": home / "hub"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("EVALLAKE_GITHUB_ENDPOINT", stand_in.url + "/raw")
    for name in ("HF_TOKEN", "HF_HUB_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    yield stand_in
    stand_in.close()


@pytest.fixture(autouse=True)
def no_real_hub(request):
    """Only a test marked `models` reaches the real hub. `--suite all` would otherwise download datasets."""
    if not request.node.get_closest_marker("models"):
        request.getfixturevalue("hub")


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    pytest.importorskip("s3fs", reason='the extra "s3" is not installed')
    if not (program := shutil.which("weed")):
        pytest.skip("SeaweedFS's `weed` is not on PATH, so there is no S3 server to test against")
    server = S3Server(program, tmp_path_factory.mktemp("seaweedfs"))
    with pytest.MonkeyPatch.context() as patch:
        server.point_at(patch)
        server.start()
    yield server
    server.kill()


@pytest.fixture
def s3_lake(s3_server, monkeypatch):
    """The URL of an empty lake on a real S3 server, for this process and those that it starts."""
    s3_server.point_at(monkeypatch)
    lake = s3_server.new_lake()
    yield lake
    shutil.rmtree(cache_folder("lakes") / value_digest(lake)[:16], ignore_errors=True)


@pytest.fixture(params=["folder", "s3"])
def any_lake(request, tmp_path, monkeypatch):
    """Runs the test on an empty lake of each kind, which is also the default lake."""
    lake = request.getfixturevalue("s3_lake") if request.param == "s3" else str(tmp_path / "lake")
    monkeypatch.setenv("EVALLAKE_LAKE", lake)
    return lake
