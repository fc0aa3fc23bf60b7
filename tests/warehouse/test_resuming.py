"""What a stopped run keeps, what it may reuse, and failures that are asked again."""

import errno
import json
import os
import threading
from dataclasses import replace
from pathlib import Path

import pytest

import evallake
from evallake.providers import pacing
from evallake.providers.base import Provider
from evallake.warehouse import handover, predicting
from evallake.warehouse.answerers import Live
from evallake.warehouse.lake import scores
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.scorable import Scorable
from evallake.warehouse.tasks import classification
from tests.projects import PROVIDERS, declare

ROWS = [{"text": str(n), "label": "odd" if n % 2 else "even"} for n in range(12)]
MODEL = """
import json, os
from pathlib import Path
import evallake

def parity(texts, note=None):
    faults = json.loads(os.environ["FAULTS"])
    if "stop" in map(faults.get, texts):
        raise KeyboardInterrupt
    with Path("asked.log").open("a") as log:
        print(*texts, file=log)
    right = lambda text: "odd" if int(text) % 2 else "even"
    return [evallake.Failure("503", faults[text]) if text in faults else right(text) for text in texts]
"""


@pytest.fixture(autouse=True)
def model(monkeypatch):
    monkeypatch.setenv("FAULTS", "{}")
    Path("model.py").write_text(MODEL)


def save(faults=None, data=ROWS, options=None, **more):
    """The report, and the inputs that the provider was asked for."""
    # In a file, they would count as a change to the model.
    os.environ["FAULTS"] = json.dumps(faults or {})
    Path("asked.log").write_text("")
    options = {"batch_size": 2, **(options or {})}
    report = evallake.evaluate(
        "model.py:parity", data, task="classification", options=options, save="own", **more
    )
    return report, sorted(map(int, Path("asked.log").read_text().split()))


def stop_at(text, faults=None):
    with pytest.raises(KeyboardInterrupt):
        save({text: "stop", **(faults or {})})


def scalar(query):
    return evallake.sql(query)[0][0].as_py()


def saved_rows():
    lake = Lake()
    return sum(
        rows.num_rows for each in lake.names_in("predictions", "") for rows, _ in lake.unfinished_shards(each)
    )


def test_an_outage_is_asked_again_and_nothing_else_is():
    first, _ = save({1: "error", 4: "timeout", 6: "rejected", 9: "invalid"})
    second, asked = save()
    assert asked == [1, 4] and (first.overall["accuracy"], second.overall["accuracy"]) == (8 / 12, 10 / 12)
    assert second.counts == {"failures_invalid": 1, "failures_rejected": 1, "answered_on_retry": 2}
    found = evallake.sql("select run_id, count(*), count(failure) from predictions group by all order by all")
    assert [tuple(row.values()) for row in found.to_pylist()] == [
        (first.run_id, 12, 4),
        (second.run_id, 12, 2),
    ]
    assert scalar(f"select sum(items)::int from timings where run_id = '{second.run_id}'") == 14
    assert save() == (second, [])


def test_a_fault_that_stays_makes_no_new_run_and_is_never_kept_in_silence(warnings):
    first, _ = save({3: "error"})
    assert save({3: "error"}) == (first, [3]) and "asks for just those again" in warnings[-1]
    assert saved_rows() == 12
    assert save(keep_failures=True) == (first, [])
    assert save()[0].overall["accuracy"] == 1


def test_a_stopped_retry_resumes():
    save(dict.fromkeys(range(2, 8), "error"))
    stop_at(6)
    report, asked = save()
    assert asked == [6, 7] and report.overall["accuracy"] == 1 and report.counts == {"answered_on_retry": 6}


def test_a_resumed_run_asks_again_for_the_outage_that_it_was_stopped_for():
    stop_at(8, {2: "rejected", 5: "error", 6: "error", 7: "error"})
    report, asked = save()
    assert asked == [5, 6, 7, 8, 9, 10, 11] and report.counts == {
        "failures_rejected": 1,
        "answered_on_retry": 3,
    }


def test_a_protocol_that_asks_once_keeps_its_failures_and_takes_no_retried_run(monkeypatch, warnings):
    monkeypatch.setattr(
        classification, "TASK", replace(classification.TASK, asks_once=lambda options: options.fold)
    )
    stop_at(8, {5: "error"})
    first, asked = save()
    assert (
        asked == [8, 9, 10, 11] and first.counts == {"failures_error": 1} and "first answer" in warnings[-1]
    )
    assert save(scoring={"fold": False})[1] == [5]
    again, asked = save()
    assert asked == [] and again.overall == first.overall


@pytest.mark.parametrize("is_finished", [False, True])
@pytest.mark.parametrize("change", ["file", "option", "input", "gold", "order"])
def test_a_change_reuses_nothing(change, is_finished):
    save() if is_finished else stop_at(8)
    if change == "file":
        Path("model.py").write_text(MODEL + "# edited\n")
    changed = {
        "option": {"options": {"note": "x"}},
        "input": {"data": [*ROWS[:-1], {"text": "011", "label": "odd"}]},
        "gold": {"data": [*ROWS[:-1], {"text": "11", "label": "even"}]},
        "order": {"data": ROWS[::-1]},
    }
    assert save(**changed.get(change, {}))[1] == list(range(12))


@pytest.mark.parametrize("force", [False, True])
def test_a_dropped_run_is_made_again_and_not_resumed(force):
    for _ in range(3):
        report, asked = save(force=force)
        assert asked == list(range(12))
        Path(f"lake/runs/{report.run_id}.parquet").unlink()
    stop_at(8)
    assert save()[1] == [8, 9, 10, 11]


def test_a_full_disk_is_a_message_and_the_run_resumes(monkeypatch):
    monkeypatch.setattr(predicting, "SHARD_ROWS", 4)
    write_shard, room = Lake.write_shard, iter(range(2))

    def write_until_full(*arguments):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_shard(*arguments)

    with (
        monkeypatch.context() as full,
        pytest.raises(evallake.EvallakeError, match=r"No space left.*same command"),
    ):
        full.setattr(Lake, "write_shard", write_until_full)
        save()
    assert scalar("select count(*) from predictions") == 0
    report, asked = save()
    assert asked == [8, 9, 10, 11] and report.overall["accuracy"] == 1


@pytest.mark.parametrize(("concurrency", "stuck", "finished"), [(1, "5", 5), (3, "0", 11)])
def test_finished_batches_reach_the_lake_while_a_slow_one_runs(monkeypatch, concurrency, stuck, finished):
    monkeypatch.setattr(handover, "HANDOVER_SECONDS", 0.05)

    class Stuck(evallake.Provider):
        batch_size = 1

        def describe(self):
            return {}

        def predict(self, inputs):
            for _ in range(600 * (inputs == [stuck])):
                if saved_rows() == finished:
                    return ["odd"]
                threading.Event().wait(0.05)
            return ["even"]

    Stuck.concurrency = concurrency
    evallake.evaluate(Stuck(), ROWS, task="classification", save="own")
    assert scalar("select list(input) from predictions where prediction = 'odd'") == [stuck]


@pytest.mark.parametrize(("options", "largest"), [({}, 2), ({"batch_size": 32}, 12)])
def test_a_slow_function_gets_small_batches_unless_their_size_was_chosen(monkeypatch, options, largest):
    monkeypatch.setattr(pacing, "_TARGET_SECONDS", 0)
    monkeypatch.setattr(pacing, "_OVERHEAD_RATIO", 0)
    sizes = []

    def slow(texts):
        sizes.append(len(texts))
        return ["odd"] * len(texts)

    evallake.evaluate(slow, ROWS, task="classification", options=options, save="own")
    assert max(sizes) == largest and sum(sizes) == 12


@pytest.mark.parametrize(
    ("seconds", "tolerates", "expected"), [(9, True, [6, 6]), (12, True, [6, 2, 2, 2]), (12, False, [6, 6])]
)
def test_a_providers_own_batches_are_cut_only_after_a_slow_one(seconds, tolerates, expected):
    sizes = []

    class Budgeted(Provider):
        batch_size = 6

        def describe(self):
            return {}

        def tolerates_cuts(self):
            return tolerates

        def clock(self):
            return sum(sizes) * seconds / 6

        def predict(self, texts):
            sizes.append(len(texts))
            return ["odd"] * len(texts)

    evallake.evaluate(Budgeted(), ROWS, task="classification", save="own")
    assert sizes == expected


@pytest.mark.parametrize(("least_bytes", "rows"), [(1, [2] * 6), (4_000_000, [12])])
def test_a_run_is_scored_shard_by_shard_but_small_shards_together(monkeypatch, least_bytes, rows):
    monkeypatch.setattr(predicting, "SHARD_ROWS", 2)
    monkeypatch.setattr(scores, "_LEAST_SCORED_BYTES", least_bytes)
    scored, observed = [], Scorable.observed
    monkeypatch.setattr(
        Scorable, "observed", lambda run, chunk: scored.append(len(chunk)) or observed(run, chunk)
    )
    assert save({3: "rejected"})[0].overall["accuracy"] == 11 / 12 and scored == rows


def test_twins_that_finish_differently_leave_one_run(monkeypatch):
    store = Live.store

    def let_a_twin_overtake(*arguments):
        monkeypatch.setattr(Live, "store", store)
        save({3: "rejected"})
        monkeypatch.setenv("FAULTS", "{}")
        store(*arguments)

    monkeypatch.setattr(Live, "store", let_a_twin_overtake)
    assert save()[0].counts == {"failures_rejected": 1}
    assert (scalar("select count(*) from runs"), scalar("select count(*) from predictions")) == (1, 12)


def test_run_imports_a_providers_file_once_and_scores_a_large_run_without_dbt(cli, monkeypatch):
    from evallake.dagster_project import dbt_assets

    monkeypatch.setattr(dbt_assets, "LARGEST_DBT_RUN", 5)
    monkeypatch.delattr(dbt_assets, "_build")
    declare("towns")
    Path("providers.py").write_text(PROVIDERS + "with Path('imports.log').open('a') as log: log.write('x')\n")
    assert "66.7%" in cli("run", "--suite", "towns")
    assert Path("imports.log").read_text() == "x"
