"""`evaluate --against`, which stops asking once the comparison is decided."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

import evallake
from benchmarks.early_stopping import simulate
from evallake.ingest.errors import InputError
from evallake.providers.base import Provider
from evallake.warehouse.runs.outages import OutageError
from evallake.warehouse.scoring.project import compiled_project
from evallake.warehouse.stopping.sequential import SequentialTest
from tests.projects import rows, saving_in_bulk

pytestmark = pytest.mark.slow


GOLD = [{"id": number, "text": str(number), "label": "ab"[number % 2]} for number in range(400)]
CALLS = []


def label(text, wrong_one_in):
    return "ab"[(int(text) + (int(text) // 2 % wrong_one_in == 0)) % 2]


class Model(Provider):
    def __init__(self, wrong_one_in):
        self.wrong_one_in = wrong_one_in

    def describe(self):
        return {"wrong_one_in": self.wrong_one_in}

    def load(self):
        CALLS.append("load")

    def predict(self, texts):
        CALLS.extend(texts)
        return [label(text, self.wrong_one_in) for text in texts]

    def close(self):
        CALLS.append("close")


def asked():
    return [call for call in CALLS if call.isdigit()]


def evaluate(wrong_one_in, data=GOLD, **keywords):
    return evallake.evaluate(
        Model(wrong_one_in), data, **{"task": "classification", "against": "main"} | keywords
    )


@pytest.fixture(autouse=True)
def baseline(own_folder):
    """It is wrong on a quarter of the examples."""
    CALLS.clear()
    said = [label(row["text"], 4) for row in GOLD]
    with saving_in_bulk():
        evallake.evaluate(data=GOLD, predictions=said, task="classification", save="main")


def test_a_run_that_stops_early_is_a_subset_that_says_what_was_decided(cli):
    report = evaluate(200, save="head", ci=True)
    assert report.against["verdict"] == "better" and report.against["p_value"] <= 0.05
    assert report.support == report.against["asked"] == len(set(asked())) == len(asked()) < 100
    assert report.against["candidate"] == report.overall["accuracy"]
    assert max(map(int, asked())) > 300 and ["load", *asked(), "close"] == CALLS
    assert report.intervals == {} and "stopped when its results allowed" in report.no_interval["accuracy"]
    assert "against main: better (accuracy 0." in cli("show", "head")
    saved = "select is_subset, example_count, against ->> 'verdict' from runs where name = 'head'"
    assert rows(saved) == [(True, report.support, "better")]
    page = evallake.dashboard(no_text=True).read_text()
    assert f"after a random {report.support} of 400 examples" in page and "Only the first" not in page
    for use in (
        lambda: evallake.compare("main", "head", common=True),
        lambda: evallake.rescore("head"),
        lambda: evaluate(2, against="head"),
    ):
        with pytest.raises(InputError, match=r'verdict "better" against main.*without --against'):
            use()


def test_its_answers_are_reused_and_the_order_follows_the_ids():
    first = evaluate(2, save="head")
    assert first.against["verdict"] == "worse"
    assert evaluate(2, GOLD[::-1], reuse=True).against == first.against
    assert len(asked()) == first.support
    evaluate(2, against=None, save="head", reuse=True)
    assert sorted(asked(), key=int) == [row["text"] for row in GOLD]
    assert evallake.compare("main", "head")["accuracy"]["delta"] == -0.25
    # Knowing every answer doesn't change the test.
    assert evaluate(2, reuse=True).against == first.against


def test_an_undecided_run_is_a_whole_one():
    report = evaluate(4, save="head", ci=True)
    assert (report.against["verdict"], report.support) == ("undecided", 400) and report.intervals["accuracy"]
    assert rows("select count(distinct gold_digest), bool_or(is_subset) from runs") == [(1, False)]
    assert evallake.compare("main", "head").passed


def test_a_tolerance_lets_equal_systems_stop(cli):
    Path("gold.jsonl").write_text("\n".join(map(json.dumps, GOLD)))
    said = {row["text"]: label(row["text"], 4) for row in GOLD}
    Path("model.py").write_text(f"def predict(texts):\n    return [{said}[text] for text in texts]\n")
    command = [
        "evaluate",
        "classification",
        "--gold",
        "gold.jsonl",
        "--provider",
        "model.py:predict",
        "--json",
    ]
    found = json.loads(cli(*command, "--against", "main", "--tolerance", "8%", "--repeats", 2))
    assert (found["against"]["verdict"], found["against"]["tolerance"]) == ("within tolerance", 0.06)
    assert found["support"] == found["against"]["asked"] < 200 and found["repeats"] == 2


def test_the_gate_fails_on_a_worse_run_and_on_a_baseline_that_could_hide_one(cli):
    Path("gold.jsonl").write_text("\n".join(map(json.dumps, GOLD)))
    said = {
        name: [label(row["text"], n) for row in GOLD]
        for name, n in {"bad": 2, "same": 4, "good": 200}.items()
    }
    Path("model.py").write_text(
        f"def predict(texts, name):\n    return [{said}[name][int(n)] for n in texts]\n"
    )
    command = ["evaluate", "classification", "--gold", "gold.jsonl", "--provider", "model.py:predict"]

    def gate(name, against, status):
        flags = ["--against", against, "--save", name, "--fail-on-regression", "--option", f"name={name}"]
        return cli(*command, *flags, status=status)

    assert "against main: better" in gate("good", "main", 0)
    assert "against main: undecided" in gate("same", "main", 0)
    gate("bad", "main", 1)
    assert evallake.show("bad").against["verdict"] == "worse" and evallake.show("bad").support < 400
    evallake.evaluate(
        data=GOLD, predictions=[None] * 300 + said["good"][300:], task="classification", save="gaps"
    )
    assert "inconclusive" in gate("same", "gaps", 1).lower()
    assert "--against RUN and --save NAME" in cli(*command, "--fail-on-regression", status=2)


def test_a_baselines_outage_makes_no_candidate_better():
    outcomes = pa.table({"example_id": list(map(str, range(400))), "score": [0.0, 1.0] * 200})
    candidate = pa.table({"run_id": ["c"] * 400, "example_id": outcomes["example_id"], "score": [1.0] * 400})
    for failure, verdict in (("timeout", "undecided"), ("invalid", "better")):
        baseline = outcomes.append_column("failure", pa.array([failure, None] * 200))
        with SequentialTest(compiled_project(), outcomes["example_id"], baseline, 0) as test:
            assert test.verdict(candidate)["verdict"] == verdict


def test_a_baselines_missing_predictions_make_no_candidate_better():
    found = [{"id": row["id"], "prediction": row["label"]} for row in GOLD if row["id"] % 3 == 0]
    evallake.evaluate(data=GOLD, predictions=found, task="classification", save="partial")
    report = evallake.evaluate(Model(5), GOLD, task="classification", against="partial")
    assert report.against["verdict"] == "undecided"


def test_the_candidates_outage_ends_the_run_without_a_verdict():
    def flaky(texts):
        return [
            evallake.Failure("down", "timeout", is_outage=True) if int(text) % 3 else label(text, 4)
            for text in texts
        ]

    with pytest.raises(OutageError):
        evallake.evaluate(flaky, GOLD, task="classification", against="main", save="head")
    assert rows("select name from runs") == [("main",)]


def test_a_gap_of_ten_points_takes_few_calls_and_equal_systems_are_seldom_called_different():
    gap = simulate(0.7, 0.8, trials=30)
    assert gap.median_calls <= 500 and gap.share("worse") == 0
    equal = simulate(0.7, 0.7, trials=200, size=500)
    assert equal.share("better") + equal.share("worse") <= 0.05


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"task": "translation"}, "can't test bleu.* no mean"),
        ({"task": "spellcheck"}, "no scored examples of spellcheck"),
        ({"scoring": {"fold": False}}, "fold differs"),
        ({"data": [*GOLD[:2], GOLD[2] | {"label": "b"}, GOLD[3] | {"id": "new"}]}, "lacks 2 .* id '2'"),
        ({"against": "mian"}, "mian"),
        ({"tolerance": 2}, "One point is 0.01"),
        ({"tolerance": -1}, "from 0 up"),
        ({"against": None, "tolerance": 0.1}, "Name one with --against"),
        ({"data": [row | {"team": "x"} for row in GOLD], "group": "team"}, 'grouped by "team"'),
        ({"workers": 2}, "Leave out --workers"),
    ],
)
def test_what_would_void_the_test_is_refused_before_any_call(keywords, message):
    with pytest.raises(InputError, match=message):
        evaluate(2, **keywords)
    assert not CALLS
