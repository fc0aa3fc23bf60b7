"""Runs on a real scheduler with separate workers, and on local worker processes."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import psutil
import pyarrow as pa
import pytest

import evallake
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.readers.features import Features
from evallake.providers.building import build_provider
from evallake.warehouse.cluster import Cluster, dask_pool, spread
from evallake.warehouse.tasks import get_task
from tests.dask_cluster import DaskCluster, wait_for
from tests.projects import declare, sections, write_dataset

pytestmark = pytest.mark.slow


ROWS = [{"text": str(n), "label": "abc"[n % 3], "half": n % 2} for n in range(300)]
WORKER_KEY = "dummy-key-of-the-workers"
MODEL = """
import ctypes, os, signal, time
from pathlib import Path
import evallake
from answers import answer

HOME = Path({home!r})

def note(event):
    with (HOME / "events.log").open("a") as log:
        log.write(f"{{event}} {{os.getpid()}}\\n")

def pids(event):
    return {{line for line in (HOME / "events.log").read_text().splitlines() if line.startswith(event)}}

class Model(evallake.Provider):
    def describe(self):
        return {{"weights": os.environ.get("WEIGHTS")}}

    def load(self):
        note("load")
        if (HOME / "heavy").exists():
            os.kill(os.getpid(), signal.SIGKILL)

    def close(self):
        note("close")

    def predict(self, texts):
        note("predict")
        # However slow one worker is to start, both take part.
        while (HOME / "wait").exists() and len(pids("predict")) < 2:
            time.sleep(0.05)
        if "150" in texts and (HOME / "segfault").exists():
            ctypes.string_at(0)
        if "150" in texts and (HOME / "kill").exists():
            victim = (HOME / "kill").read_text()
            (HOME / "kill").unlink()
            os.kill(os.getppid() if victim == "the Dask worker" else os.getpid(), signal.SIGKILL)
            time.sleep(600)
        if "7" in texts and (HOME / "leak").exists():
            raise OSError(f"401 for {{os.environ['VENDOR_KEY']}}; yours is {{os.environ.get('OWN_KEY')}}")
        if (HOME / "stop").exists():
            raise evallake.ProviderError(f"wrong key {{os.environ['VENDOR_KEY']}}")
        return [answer(text) for text in texts]

model = Model()
"""
# It has no `__main__` guard, and its function hangs in native code that keeps the interpreter's lock.
SCRIPT = """
import ctypes, os
import evallake

def hang(texts):
    open(os.path.join({home!r}, f"{{os.getpid()}}.pid"), "w").close()
    ctypes.PyDLL(None).sleep(600)

with open("script.log", "a") as log:
    log.write("ran\\n")
rows = [{{"text": str(n), "label": "a"}} for n in range(40)]
evallake.evaluate(hang, rows, task="classification", **{where!r})
"""


@pytest.fixture(autouse=True)
def model(tmp_path):
    Path("model.py").write_text(MODEL.format(home=str(tmp_path)))
    Path("answers.py").write_text("answer = lambda text: 'abc'[int(text) ** 2 % 7 % 3]\n")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with closing(DaskCluster(tmp_path_factory.mktemp("dask"))) as running:
        running.add_workers(2, VENDOR_KEY=WORKER_KEY)
        yield running


@pytest.fixture(params=["workers", "cluster"])
def where(request):
    """The arguments for two workers of either kind."""
    if request.param == "workers":
        return {"workers": 2}
    return {"cluster": request.getfixturevalue("cluster").address}


def answers(where, named="model.py:model", inputs=None, task="classification", **options):
    inputs = pa.array([row["text"] for row in ROWS]) if inputs is None else inputs
    features = Features(
        Sheet("rows", pa.table({"text": inputs})), evallake.Columns(), inputs, None, "text", None
    )
    provider = build_provider(named, task, options, features)
    cluster = Cluster(where.get("cluster"), where.get("workers"))
    return spread.answer_on_workers(
        cluster, named, get_task(task), options, provider, features, inputs, lambda at: f"id-{at}"
    )


def have_ended(pids):
    def has_ended(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, pids))


def evaluate(provider="model.py:model", **more):
    """The report, without the run's id, which no two runs share."""
    return replace(
        evallake.evaluate(provider, ROWS, task="classification", by="half", ci=True, **more), run_id=None
    )


def events(kind):
    lines = map(str.split, Path("events.log").read_text().splitlines())
    return [int(pid) for event, pid in lines if event == kind]


def stored(lake):
    queries = (
        "select example_id, prediction, failure from predictions order by all",
        "select * exclude (run_id) from metrics where kind != 'seconds' order by all",
    )
    return [evallake.sql(query, lake=lake).to_pylist() for query in queries]


def test_each_input_is_answered_once_and_each_worker_loads_once(where):
    Path("wait").touch()
    batches = list(answers(where))
    found = sorted(pair for batch in batches for pair in zip(batch.positions, batch.outputs, strict=True))
    assert found == [(n, "abc"[n**2 % 7 % 3]) for n in range(300)]
    assert sum(timing.phase == "load" for batch in batches for timing in batch.timings) == 2
    assert sorted(events("load")) == sorted(set(events("predict"))) and os.getpid() not in events("load")
    wait_for(lambda: have_ended(events("load")))
    assert sorted(events("close")) == sorted(events("load"))


def test_results_equal_those_of_one_process(where):
    assert evaluate(**where) == evaluate() and not Path("lake").exists()


def test_batches_that_were_chosen_stay_whole(where):
    sizes = [len(batch.outputs) for batch in answers(where, lambda texts: texts, batch_size=7)]
    assert sorted(sizes) == [300 % 7] + [7] * (300 // 7)


def test_closing_the_generator_ends_workers_that_are_busy(where):
    def stalls(texts):
        if texts[0] != "0":
            time.sleep(600)
        return [os.getpid()] * len(texts)

    with closing(answers(where, stalls)) as batches:
        pids = next(batches).outputs
    wait_for(lambda: have_ended(pids))


def test_a_dead_workers_part_is_done_again(where, warnings):
    Path("kill").write_text("the provider's process")
    assert sorted(at for batch in answers(where) for at in batch.positions) == list(range(300))
    assert len(warnings) == 1 and "crashed (Killed)" in warnings[0]


def test_a_segfault_names_its_example_after_three_deaths(where, warnings):
    Path("segfault").touch()
    with pytest.raises(
        evallake.EvallakeError, match=r"3 workers died on the example id-150\. .*Segmentation"
    ):
        list(answers(where))
    assert len(warnings) == 2


def test_a_run_that_crashed_is_finished_without_workers(warnings):
    Path("segfault").touch()
    with pytest.raises(evallake.EvallakeError, match="3 workers died"):
        evaluate(workers=1, save="own")
    assert sum("Segmentation" in warning for warning in warnings) == 2
    Path("segfault").unlink()
    assert evaluate(save="own", reuse=True) == evaluate(save="own", lake="alone")


def test_three_deaths_while_loading_stop_the_run(where):
    Path("heavy").touch()
    with pytest.raises(evallake.EvallakeError, match="3 workers died while loading"):
        list(answers(where))


def test_a_dask_worker_killed_in_mid_run_changes_nothing_on_s3(s3_lake, tmp_path_factory):
    Path("wait").touch()
    Path("kill").write_text("the Dask worker")
    with closing(DaskCluster(tmp_path_factory.mktemp("dask"))) as cluster:
        # They need no access to the lake.
        workers = cluster.add_workers(2, AWS_ACCESS_KEY_ID="dummy-stranger")
        report = evaluate(cluster=cluster.address, save="own", lake=s3_lake)
        assert {worker.poll() for worker in workers} == {None, -9} and len(events("load")) == 2
        wait_for(lambda: have_ended(events("load")))
    assert report == evaluate(save="own", lake="alone")
    assert stored(s3_lake) == stored("alone")


def test_a_run_waits_for_a_worker_but_not_for_a_lost_scheduler(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(dask_pool, "_CONNECT_SECONDS", 2)
    with closing(DaskCluster(tmp_path_factory.mktemp("dask"))) as cluster:
        where = {"cluster": cluster.address}
        with monkeypatch.context() as patch, pytest.raises(evallake.EvallakeError, match="has had no worker"):
            patch.setattr(dask_pool, "_PATIENCE_SECONDS", 0.1)
            list(answers(where))
        joining = threading.Thread(target=cluster.add_workers, args=(1,))
        joining.start()
        batches = answers(where)
        assert next(batches).outputs
        joining.join()
        cluster.scheduler.kill()
        with pytest.raises(evallake.EvallakeError, match="scheduler was lost"):
            list(batches)
        wait_for(lambda: have_ended(events("load")))


@pytest.mark.parametrize("task", ["classification", "binary"])
def test_saved_predictions_are_summed_on_the_workers(cluster, task, monkeypatch):
    rows = [{"label": n % 2, "prediction": n % 3 // 2, "third": n % 3} for n in range(600)]
    call = {"data": rows, "task": task, "by": "third", "ci": True}
    here = evallake.evaluate(**call, save="here")
    # Several chunks, none of which can be summed in this process.
    monkeypatch.setattr(f"evallake.warehouse.tasks.{task}.TASK", replace(get_task(task), chunk_bytes=1000))
    monkeypatch.setattr("evallake.warehouse.scoring.direct.sum_chunk", None)
    for save in (None, "there"):
        there = evallake.evaluate(**call, save=save, cluster=cluster.address)
        assert replace(there, run_id=here.run_id) == here
    again = evallake.rescore("here", ci=True, cluster=cluster.address)
    assert replace(again, run_id=here.run_id) == here
    right = evallake.sql("select sum(score) as score from outcomes group by name")["score"].to_pylist()
    assert right[0] == pytest.approx(right[1])


def test_a_suite_runs_on_the_cluster(cluster, cli, without_dbt):
    declare("towns", rows=40)
    cli("run", "--suite", "towns", "--cluster", cluster.address)
    assert len((cluster.folder / "calls.log").read_text()) == 40 and not Path("calls.log").exists()
    assert "cluster" not in json.dumps(sections())
    cli("run", "--suite", "towns", "--lake", "alone", "--no-carry-forward")
    assert stored("lake") == stored("alone")


def test_a_file_that_the_workers_lack_is_sent_with_its_neighbours(where, monkeypatch):
    Path("own.py").write_text(
        "from answers import answer\nclass Label(str): pass\nf = lambda texts: [Label(answer(t)) for t in texts]"
    )
    found = spread._provider_file
    monkeypatch.setattr(spread, "_provider_file", lambda named: replace(found(named), path="/absent/own.py"))
    assert evaluate("own.py:f", **where) == evaluate()


def test_an_input_file_that_differs_on_a_worker_stops_the_run(where, monkeypatch):
    Path("page.pdf").write_text("as the worker has it")
    inputs = pa.array([str(Path("page.pdf").resolve())])
    assert [batch.outputs for batch in answers(where, lambda paths: [["a"]], inputs, "parse")] == [[["a"]]]
    monkeypatch.setattr(spread, "file_digest", lambda path: "as the command has it")
    with pytest.raises(evallake.EvallakeError, match=r"lacks the input .*page\.pdf"):
        list(answers(where, lambda paths: [["a"]], inputs, "parse"))


def test_outputs_that_cannot_come_back_stop_the_run(where):
    with pytest.raises(evallake.EvallakeError, match="can't be sent back"):
        list(answers(where, lambda texts: [threading.Lock() for _ in texts]))


def test_an_object_is_sent_or_refused(cluster):
    assert evaluate(lambda texts: ["a"] * len(texts), cluster=cluster.address).overall["accuracy"] == 1 / 3
    lock = threading.Lock()
    with pytest.raises(evallake.InputError, match=r"file\.py:object"):
        evaluate(lambda texts: lock and texts, cluster=cluster.address)


def test_a_fitted_estimator_is_sent_with_the_columns_that_it_reads():
    import pandas as pd
    from sklearn.linear_model import LogisticRegression

    table = pd.DataFrame({"a": [n % 7 / 7 for n in range(200)], "b": [n % 3 / 3 for n in range(200)]})
    labels = ["high" if n % 7 > 3 else "low" for n in range(200)]
    model, gold = LogisticRegression().fit(table, labels), table.assign(label=labels)
    report = evallake.evaluate(model, gold, task="classification", workers=1)
    assert report == evallake.evaluate(model, gold, task="classification")


def test_a_worker_that_would_answer_differently_is_refused(cluster, monkeypatch):
    monkeypatch.setenv("WEIGHTS", "new")
    with pytest.raises(evallake.EvallakeError, match='"weights" is None there and new here'):
        evaluate(cluster=cluster.address, save="own")
    monkeypatch.setattr(dask_pool, "code_digest", lambda: "another")
    with pytest.raises(evallake.EvallakeError, match="Its evallake differs"):
        evaluate(cluster=cluster.address, save="own")
    assert not Path("events.log").exists()


def test_keys_stay_on_their_machine(cluster, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "dummy-key-of-the-command")
    Path("leak").touch()
    evaluate(cluster=cluster.address, save="own")
    errors = evallake.sql("select error from predictions where error is not null")["error"].to_pylist()
    assert errors == ["OSError: 401 for $VENDOR_KEY; yours is None"]
    Path("leak").rename("stop")
    with pytest.raises(evallake.EvallakeError, match=r"wrong key \$VENDOR_KEY"):
        evaluate(cluster=cluster.address)
    assert "dummy-key" not in cluster.logs()


def test_the_decisions_of_a_case_stay_together_and_a_timed_protocol_stays_here(cluster, warnings):
    question = {"type": "noul", "instructions": "Is it so?"}
    rows = [
        {
            "id": n,
            "case": n % 10,
            "question_id": f"q{n}",
            "state": f"s{n % 10}",
            "question": question,
            "expected": "yes",
        }
        for n in range(50)
    ]
    here = os.getpid()

    def decide(state, questions):
        return {
            name: {"noul": 0.9 if len(questions) == 5 and os.getpid() != here else 0.1} for name in questions
        }

    for protocol, accuracy in (("laya", 1), ("jevbench", 0)):
        report = evallake.evaluate(
            decide, rows, task="decision", scoring={"protocol": protocol}, cluster=cluster.address
        )
        assert report.overall["accuracy"] == accuracy and not report.counts
    assert "in this process" in warnings[-1]


def test_workers_end_with_a_script_that_is_killed_and_never_run_it_again(where):
    Path("script.py").write_text(SCRIPT.format(where=where, home=str(Path.cwd())))
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    with subprocess.Popen([sys.executable, "script.py"], env=environment) as command:
        try:
            wait_for(lambda: len(list(Path().glob("*.pid"))) == 2)
            pids = [int(path.stem) for path in Path().glob("*.pid")]
            sockets = [each for pid in (command.pid, *pids) for each in psutil.Process(pid).net_connections()]
        finally:
            command.kill()
    assert not [each for each in sockets if each.status == psutil.CONN_LISTEN]
    assert Path("script.log").read_text() == "ran\n"
    wait_for(lambda: have_ended(pids))


def test_local_workers_need_no_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.setitem(sys.modules, dask_pool.__name__, None)
    report = evaluate(lambda texts: ["b" if "dask" in sys.modules else "a"] * len(texts), workers=1)
    assert report == evaluate(lambda texts: ["a"] * len(texts))


def test_mistakes_are_messages(cli, monkeypatch):
    monkeypatch.setattr(dask_pool, "_CONNECT_SECONDS", 0.2)
    write_dataset("towns")
    call = ["evaluate", "redaction", "--gold", "towns.jsonl"]
    assert "Saved predictions are scored on every core" in cli(*call, "--workers", "2", status=2)
    call += ["--provider", "redaction.hybrid_rule", "--cluster"]
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert "No Dask scheduler answers" in cli(*call, address, status=1)
        assert "not an address" in cli(*call, f"ftp://{address}", status=2)
        assert "secret" not in cli(*call, f"tcp://me:secret@{address}", status=2)
