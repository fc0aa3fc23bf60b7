import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import duckdb
import pytest

import evallake
from evallake.warehouse import publisher
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.publishing.history import LatestSnapshot
from evallake.warehouse.scoring import querying, scores
from evallake.warehouse.scoring.project import compiled_project
from tests.projects import calls, declare, measure_suite, page, rows, save_labels, sections

pytestmark = pytest.mark.slow


# Each waits for all the others before it commits, so that the commits, and then the publishers, collide.
# They are forks, which share the cost of their imports.
RACERS = """
import gc, multiprocessing, os, sys

import altair, pandas

import evallake.api.lakes
from evallake.warehouse.lake.store import Lake
from tests.projects import measure_suite

if os.environ["EVALLAKE_LAKE"].startswith("s3:"):
    import s3fs

forking, suites = multiprocessing.get_context("fork"), sys.argv[1:]
everyone = forking.Barrier(len(suites))

def race(number, suite):
    lock, waiting = Lake.lock, [everyone]

    def lock_together(lake, name):
        while waiting:
            waiting.pop().wait(300)
        # As on a machine of its own, no lock is shared with another publisher.
        return lock(lake, f"{name}{number}" if name == "publish" else name)

    Lake.lock = lock_together
    run = measure_suite(suite, reuse=True)
    evallake.publish()
    assert run.run_id in evallake.sql("select run_id from predictions")["run_id"].to_pylist()

gc.freeze()
racers = [forking.Process(target=race, args=each) for each in enumerate(suites)]
for racer in racers:
    racer.start()
for racer in racers:
    racer.join()
print(*(racer.exitcode for racer in racers))
"""


def test_eight_runs_and_publishers_lose_nothing_and_twins_commit_once(any_lake, monkeypatch):
    suites = [f"suite{number}" for number in range(6)]
    declare(*suites)
    save_labels("first")
    # The twins' answers are stored, so that what they commit is the same.
    for suite in suites[:2]:
        evallake.evaluate("providers.py:names", f"{suite}.jsonl", task="redaction", save="first")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    warehouse = Lake().derived / querying.WAREHOUSE
    with evallake.connect() as reader, duckdb.connect(warehouse, read_only=True) as plain:
        race = subprocess.run(
            [sys.executable, "-c", RACERS, *suites, *suites[:2]], capture_output=True, text=True
        )
        assert race.stdout.split() == ["0"] * 8, race.stderr
        assert reader.sql("select count(*) from predictions").fetchall() == [(16,)]
        assert plain.sql("select count(*) from runs").fetchall() == [(3,)]
    with duckdb.connect(warehouse, read_only=True) as plain:
        assert plain.sql("select count(*), count(distinct name) from runs").fetchall() == [(9, 7)]
    assert [section["suite"] for section in sections()] == suites and all(name in page() for name in suites)
    assert [section.suite for section in LatestSnapshot.of(Lake()).snapshot().sections] == suites
    assert rows("select count(*) from predictions") == [(4 + 8 * 6,)] and evallake.verify().is_sound


@pytest.mark.parametrize("step", ["render_page", "_write_files"])
def test_an_overtaken_publisher_keeps_what_only_the_other_knew(any_lake, monkeypatch, step):
    """The other's section is in its sidecar alone, so nothing but its snapshot can bring it here."""
    declare("ours", "theirs")
    measure_suite("theirs", lake="their lake")
    evallake.publish(lake="their lake", markdown_out="theirs.md", json_out="theirs.json")
    measure_suite("ours")
    original, lock = getattr(publisher, step), Lake.lock

    def overtaken(*arguments):
        monkeypatch.setattr(publisher, step, original)
        monkeypatch.setattr(Lake, "lock", lambda lake, name: lock(lake, f"their {name}"))
        evallake.publish(markdown_out="theirs.md", json_out="theirs.json")
        return original(*arguments)

    monkeypatch.setattr(publisher, step, overtaken)
    evallake.publish()
    assert [section["suite"] for section in sections()] == ["ours", "theirs"]
    assert json.loads(LatestSnapshot.of(Lake()).content)["sections"] == sections()


def test_a_new_run_reads_no_others_examples_and_plain_duckdb_sees_it(monkeypatch):
    older = save_labels("older").run_id
    read_bytes, read = Lake.read_bytes, []
    monkeypatch.setattr(
        Lake, "read_bytes", lambda lake, path, *more: read.append(path) or read_bytes(lake, path, *more)
    )
    save_labels("newer")
    assert read and not [path for path in read if path.startswith(f"predictions/{older}")]
    with duckdb.connect("lake/warehouse.duckdb", read_only=True) as plain:
        for relation in ("runs", "metrics", "predictions", "examples", "example_scores"):
            assert plain.sql(f"select count(distinct run_id) from {relation}").fetchall() == [(2,)]


def test_someone_who_has_the_warehouse_open_for_writing_blocks_no_run():
    save_labels("older")
    script = "import duckdb; c = duckdb.connect('lake/warehouse.duckdb'); c.sql('delete from runs'); print(); input()"
    with subprocess.Popen(
        [sys.executable, "-uc", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as user:
        user.stdout.readline()
        save_labels("newer")
        user.kill()
    assert rows("select count(*) from runs") == [(2,)]


def test_a_moved_lake_takes_new_runs():
    save_labels("older", lake="here")
    shutil.move("here", "there")
    save_labels("newer", lake="there")
    with duckdb.connect("there/warehouse.duckdb", read_only=True) as plain:
        assert plain.sql("select count(*) from predictions").fetchall() == [(8,)]
    assert not Path("here").exists()


def double_the_statistics(monkeypatch, scorer):
    project = compiled_project()
    doubled = f"select * replace (2 * value as value) from ({project.sql[f'{scorer}_statistics']}\n)"
    changed = replace(project, built_in={}, sql={**project.sql, f"{scorer}_statistics": doubled})
    monkeypatch.setattr(scores, "compiled_project", lambda: changed)


def test_keys_that_cannot_write_rescore_into_their_own_cache(s3_lake, monkeypatch):
    save_labels("first", lake=s3_lake)
    double_the_statistics(monkeypatch, "classification")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy-reader")
    query = "select value, (select sum(value) from example_scores) from metrics where metric = 'support'"
    assert rows(f"{query} and slice = 'all'", lake=s3_lake) == [(8, 10)]


def test_changed_sql_rescores_every_run_without_a_provider(monkeypatch):
    declare("towns")
    for _ in range(3):
        measure_suite("towns")
    query = "select value from metrics where metric = 'coverage_tp' and slice = 'all'"
    assert rows(query) == [(6,)] * 3
    double_the_statistics(monkeypatch, "redaction")
    assert rows(query) == rows(query) == [(12,)] * 3 and calls() == 18
