import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
import requests
from dagster import DagsterRunStatus

from tests.projects import declare, page

pytestmark = pytest.mark.slow


def wait_for(condition):
    for _ in range(600):
        with suppress(requests.ConnectionError):
            if condition():
                return
        time.sleep(0.3)
    raise AssertionError(Path("ui.log").read_text())


def test_a_suite_launched_from_the_ui_reaches_the_page():
    pytest.importorskip("dagster_webserver")
    from dagster_graphql import DagsterGraphQLClient

    declare("towns")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "evallake", "ui", "--port", str(port)]
    with Path("ui.log").open("w") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
    try:
        wait_for(lambda: requests.get(f"http://127.0.0.1:{port}/server_info", timeout=30).ok)
        client = DagsterGraphQLClient("127.0.0.1", port_number=port)
        run = client.submit_job_execution("towns_suite")
        wait_for(lambda: client.get_run_status(run) in (DagsterRunStatus.SUCCESS, DagsterRunStatus.FAILURE))
        assert "66.7%" in page()
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
