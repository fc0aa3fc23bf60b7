"""An answer is paid for once: what is reused, what is asked again, and what a stopped run keeps."""

import errno
import json
import os
import shlex
import threading
from dataclasses import replace
from pathlib import Path

import pytest

import evallake
from evallake.providers import pacing
from evallake.providers.base import Provider
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.runs import asking, checkpoints
from evallake.warehouse.tasks import classification
from tests.docs.files import write_rows
from tests.projects import PROVIDERS, calls, declare, measure_suite, rows
from tests.providers.mock_server import mock_server

pytestmark = pytest.mark.slow


ROWS = [{"text": str(n), "label": "odd" if n % 2 else "even"} for n in range(12)]
EVERY = list(range(12))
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
    right = lambda text: os.environ.get("ALWAYS") or ("odd" if int(text) % 2 else "even")
    return [evallake.Failure("503", faults[text]) if text in faults else right(text) for text in texts]
"""


@pytest.fixture(autouse=True)
def model(monkeypatch):
    monkeypatch.setenv("FAULTS", "{}")
    Path("model.py").write_text(MODEL)


def asked():
    found = sorted(map(int, Path("asked.log").read_text().split())) if Path("asked.log").exists() else []
    Path("asked.log").write_text("")
    return found


def save(faults=None, data=ROWS, options=None, provider="model.py:parity", **more):
    """The report, and the inputs that the provider was asked for."""
    os.environ["FAULTS"] = json.dumps(faults or {})
    asked()
    arguments = {"save": "own", "reuse": True, "options": {"batch_size": 2, **(options or {})}, **more}
    return evallake.evaluate(provider, data, task="classification", **arguments), asked()


def stop_at(text, faults=None, **more):
    with pytest.raises(KeyboardInterrupt):
        save({text: "stop", **(faults or {})}, **more)


def scalar(query):
    return evallake.sql(query)[0][0].as_py()


def unfinished_answers():
    lake = Lake()
    return sum(lake.read(path).num_rows for path in lake.listing("answers") if "timings" not in path)


def test_a_teams_everyday_loop_bills_each_ticket_once(cli):
    tickets = [{"id": n, "text": f"ticket {n}", "label": "ab"[n % 2], "desk": n % 3} for n in range(130)]
    fixed = [row | {"label": "a"} if row["id"] < 40 else row for row in tickets]
    with mock_server(lambda call: "So the class is a") as (url, received):

        def billed(gold, name, *more):
            write_rows("gold.csv", gold)
            before, server = len(received), ("--provider", "openai:m", "--option", f"base_url={url}")
            arguments = ("--gold", "gold.csv", *server, "--option", "labels=a,b", "--save", name, "--reuse")
            report = json.loads(cli("evaluate", "classification", *arguments, "--json", *more))
            return len(received) - before, report["overall"]["accuracy"]

        assert billed(tickets[:100], "head") == (100, 0.5)
        assert billed(fixed[:100], "head") == (0, 0.7)
        assert billed(fixed[99::-1], "other") == (0, 0.7)
        assert billed(fixed, "head") == (30, 85 / 130)
        settings = ("--option", "concurrency=2", "--option", "timeout=9", "--by", "desk")
        assert billed(fixed, "head", *settings) == (0, 85 / 130)
        assert billed(fixed, "head", "--option", "reply_pattern=(b)") == (0, 0)
        assert billed(fixed[:10], "head", "--option", "temperature=1")[0] == 10


@pytest.mark.parametrize("is_finished", [False, True])
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"data": [*ROWS[:-1], {"text": "11", "label": "even"}]}, []),
        ({"data": ROWS[::-1], "save": "another"}, []),
        ({"provider": "./model.py:parity"}, []),
        ({"data": [*ROWS, {"text": "12", "label": "even"}, ROWS[0]]}, [12]),
        ({"options": {"note": "x"}}, EVERY),
    ],
)
def test_only_new_inputs_and_new_providers_are_asked(change, expected, is_finished):
    save() if is_finished else stop_at(8)
    assert save(**change)[1] == sorted({*expected, *([] if is_finished else EVERY[8:])})


def test_an_edited_module_is_another_provider():
    Path("model.py").write_text(MODEL + "import prompts\n")
    for text, expected in (("A = 1", EVERY), ("A = 1", []), ("A = 22", EVERY)):
        Path("prompts.py").write_text(text)
        assert save()[1] == expected


def test_a_functions_answers_are_used_only_on_the_users_word(monkeypatch, warnings):
    save()
    monkeypatch.setenv("ALWAYS", "odd")
    report, again = save(reuse=False)
    assert (again, report.overall["accuracy"]) == (EVERY, 0.5)
    assert "to 12 of these inputs" in warnings[0] and "--reuse" in warnings[0]
    assert save() == (report, [])


@pytest.mark.parametrize(("agrees", "expected"), [(True, []), (False, EVERY)])
def test_a_user_at_a_terminal_is_asked(monkeypatch, agrees, expected):
    save()
    monkeypatch.setattr(asking, "agrees", lambda question: agrees)
    assert save(reuse=False)[1] == expected


def test_a_suite_may_vouch_for_its_provider():
    declare("towns")
    measure_suite("towns")
    measure_suite("towns")
    assert calls() == 12
    with Path("evallake.toml").open("a") as config:
        config.write("reuse = true\n")
    assert measure_suite("towns") == measure_suite("towns") and calls() == 12


def test_a_built_in_provider_needs_nobodys_word():
    first = measure_suite("redaction", limit=5)
    assert measure_suite("redaction", limit=5) == first
    assert measure_suite("redaction", limit=5, force=True).measured_at > first.measured_at


def test_equal_inputs_are_asked_once_and_every_run_says_what_it_asks_and_why(cli, capsys):
    def said(gold):
        write_rows("gold.csv", gold)
        arguments = ["--gold", "gold.csv", "--provider", "model.py:parity", "--save", "own", "--reuse"]
        assert evallake.cli.main(["evaluate", "classification", *arguments]) == 0
        return capsys.readouterr().err

    assert "asking for 4 of 4 inputs, because no answer is stored." in said(ROWS[:4] * 2)
    assert asked() == EVERY[:4]
    assert "asking for 8 of 12 inputs" in (message := said(ROWS)) and "has answers to 4" in message
    Path("model.py").write_text(MODEL + "# edited\n")
    assert "the provider has changed" in said(ROWS)


def test_the_command_that_a_stopped_run_prints_mixes_in_no_older_answer(cli, monkeypatch):
    write_rows("my gold.csv", ROWS)
    command = ["evaluate", "classification", "--gold", "my gold.csv", "--provider", "model.py:parity"]
    command += ["--option", "batch_size=2", "--save", "own"]
    cli(*command)
    # The environment changes what the model says, twice, and nothing in the fingerprint shows it.
    for always, stop in (("other", "10"), ("odd", "4")):
        monkeypatch.setenv("ALWAYS", always)
        monkeypatch.setenv("FAULTS", json.dumps({stop: "stop"}))
        printed = cli(*command, status=130).partition("To continue, run: evallake ")[2].splitlines()[0]
    monkeypatch.setenv("FAULTS", "{}")
    asked()
    cli(*shlex.split(printed))
    assert asked() == EVERY[4:]
    assert rows("select distinct prediction from outcomes semi join latest_runs using (run_id)") == [("odd",)]
    assert unfinished_answers() == 0


def test_an_outage_is_asked_again_and_nothing_else_is():
    first, _ = save({1: "error", 4: "timeout", 6: "rejected", 9: "invalid"})
    second, again = save()
    assert again == [1, 4] and (first.overall["accuracy"], second.overall["accuracy"]) == (8 / 12, 10 / 12)
    assert second.counts == {"failures_invalid": 1, "failures_rejected": 1, "answered_on_retry": 2}
    found = rows("select run_id, count(*), count(failure) from predictions group by all order by 3 desc")
    assert found == [(first.run_id, 12, 4), (second.run_id, 12, 2)]
    assert scalar(f"select sum(items)::int from timings where run_id = '{second.run_id}'") == 14
    assert save() == (second, [])


def test_a_fault_that_stays_makes_no_new_run_and_is_never_kept_in_silence(warnings):
    first, _ = save({3: "error"})
    assert save({3: "error"}) == (first, [3]) and any(
        "asks for just those again" in each for each in warnings
    )
    assert unfinished_answers() == 0
    assert save(keep_failures=True) == (first, [])
    assert save()[0].overall["accuracy"] == 1


def test_a_stopped_retry_resumes():
    save(dict.fromkeys(range(2, 8), "error"))
    stop_at(6)
    report, again = save()
    assert again == [6, 7] and report.overall["accuracy"] == 1 and report.counts == {"answered_on_retry": 6}


def test_a_resumed_run_asks_again_for_the_outage_that_it_was_stopped_for():
    stop_at(8, {2: "rejected", 5: "error", 6: "error", 7: "error"})
    assert scalar("select count(*) from predictions") == 0
    report, again = save()
    assert again == EVERY[5:] and report.counts == {"failures_rejected": 1, "answered_on_retry": 3}


def test_a_protocol_that_asks_once_keeps_its_failures_and_takes_no_retried_answer(monkeypatch, warnings):
    monkeypatch.setattr(
        classification, "TASK", replace(classification.TASK, asks_once=lambda options: options.fold)
    )
    stop_at(8, {5: "error"})
    first, again = save()
    assert again == EVERY[8:] and first.counts == {"failures_error": 1}
    assert any("first answer" in each for each in warnings)
    assert save(scoring={"fold": False})[1] == [5]
    last, again = save()
    assert again == [] and last.overall == first.overall


def test_a_forced_run_resumes_from_its_own_answers_alone():
    save()
    stop_at(8, force=True)
    assert save()[1] == EVERY[8:] and unfinished_answers() == 0


def test_a_forced_run_takes_no_answer_of_an_earlier_forced_one():
    stop_at(8, force=True)
    assert save(force=True)[1] == EVERY


def test_a_dropped_runs_answers_are_gone_and_its_id_is_not_used_again():
    ids = set()
    for _ in range(3):
        report, again = save()
        ids.add(report.run_id)
        assert again == EVERY
        evallake.drop(report)
    assert len(ids) == 3


def test_inputs_that_are_answered_together_are_asked_again_together():
    def mentions(*texts):
        return [{"text": text, "language": text[:2], "label": "Q1"} for text in texts]

    batches = []

    class Clusters(Provider):
        def describe(self):
            return {}

        def predict(self, inputs):
            batches.append(len(inputs))
            return ["one"] * len(inputs)

    for gold in (
        mentions("en1", "en2", "de1"),
        mentions("de1", "en2", "en1"),
        mentions("en1", "en2", "en3", "de1"),
    ):
        evallake.evaluate(Clusters(), gold, task="disambiguation", save="own", reuse=True)
    assert batches == [2, 1, 3]


def test_a_full_disk_is_a_message_and_the_answers_are_kept(monkeypatch):
    write = Lake.write

    def write_answers_only(lake, path, table):
        if not path.startswith("answers/"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(lake, path, table)

    with monkeypatch.context() as full, pytest.raises(evallake.EvallakeError, match="No space left"):
        full.setattr(Lake, "write", write_answers_only)
        save()
    assert scalar("select count(*) from runs") == 0 and not evallake.verify().unrecorded
    report, again = save()
    assert again == [] and report.overall["accuracy"] == 1


def test_a_refusal_of_the_scoring_options_costs_no_answer():
    numbered = [row | {"label": len(row["label"])} for row in ROWS]
    with pytest.raises(evallake.InputError, match="no label in common"):
        save(data=numbered)
    report, again = save(data=numbered, label_map={"odd": 3, "even": 4})
    assert again == [] and report.overall["accuracy"] == 1


def test_the_lake_has_what_the_provider_said_beside_what_was_made_of_it():
    gold = [{"text": "ab c", "label": ["a", "b", "c"]}]
    evallake.evaluate(lambda texts: [["ab", "c"]], gold, task="wordsegmentation", save="own")
    [(said, prediction)] = rows("select answer ->> 'output', prediction from predictions")
    assert json.loads(said) == ["ab", "c"] and "ab" not in prediction


def test_a_runaway_output_is_one_invalid_answer():
    gold = [{"text": str(n), "label": "the cat sat on the mat"} for n in range(3)]

    def translate(texts):
        return ["cat " * 300_000 if text == "1" else "the cat sat on the mat" for text in texts]

    report = evallake.evaluate(translate, gold, task="translation", save="own")
    assert report.counts == {"failures_invalid": 1} and report.overall["precision_4"] == 1


@pytest.mark.parametrize(("concurrency", "stuck", "finished"), [(1, "5", 5), (3, "0", 11)])
def test_finished_batches_reach_the_lake_while_a_slow_one_runs(monkeypatch, concurrency, stuck, finished):
    monkeypatch.setattr(checkpoints, "CHECKPOINT_SECONDS", 0.05)

    class Stuck(evallake.Provider):
        batch_size = 1

        def describe(self):
            return {}

        def predict(self, inputs):
            for _ in range(600 * (inputs == [stuck])):
                if unfinished_answers() == finished:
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


def test_run_imports_a_providers_file_once_and_leaves_a_large_run_to_the_compiled_sql(cli, monkeypatch):
    from evallake.dagster_project import dbt_assets

    monkeypatch.setattr(dbt_assets, "LARGEST_DBT_RUN", 5)
    monkeypatch.delattr(dbt_assets.SuiteModels, "_started")
    declare("towns")
    Path("providers.py").write_text(PROVIDERS + "with Path('imports.log').open('a') as log: log.write('x')\n")
    assert "66.7%" in cli("run", "--suite", "towns")
    assert Path("imports.log").read_text() == "x"
