import json
import random
import statistics
from dataclasses import replace
from pathlib import Path

import pytest
from scipy import stats

import evallake
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.project import compiled_project
from evallake.warehouse.scoring.scores import Scores


class Clocked(evallake.Provider):
    """Its passes last as long as it is told, but only once its device has been waited for."""

    batch_size = 1000

    def __init__(self, monkeypatch, durations):
        self.durations, self.now, self.queued, self.loads = iter(durations), 0.0, 0.0, 0
        monkeypatch.setattr("evallake.providers.base.perf_counter", lambda: self.now)

    def describe(self):
        return {}

    def load(self):
        self.loads += 1

    def predict(self, inputs):
        self.queued = next(self.durations)
        return inputs

    def synchronize(self):
        self.now, self.queued = self.now + self.queued, 0.0


def totals(report):
    return {rate.output: rate.total_items for rate in report.rates}


def test_the_rate_is_the_mean_of_the_timed_trials_rates(monkeypatch):
    provider = Clocked(monkeypatch, [64, 64, 1, 2, 4])
    report = evallake.throughput(provider, ["a"] * 100, task="classification", warmup_runs=2, trials=3)
    (rate,) = report.rates
    assert (report.trial_seconds, rate.total_items, provider.loads) == ([1, 2, 4], 300, 1)
    assert rate.mean_items_per_second == pytest.approx(175 / 3)
    assert "58.3 ± 94.9 per second (n=300)" in str(report) and rate.ci_low == 0
    assert not list(Path().iterdir())


@pytest.mark.parametrize("count", [*range(2, 34), 60, 200])
def test_the_interval_is_scipys(count, monkeypatch):
    durations = [random.Random(count + trial).uniform(1, 2) for trial in range(count)]
    provider = Clocked(monkeypatch, durations)
    (rate,) = evallake.throughput(provider, ["a"], task="classification", warmup_runs=0, trials=count).rates
    rates = [1 / seconds for seconds in durations]
    low, high = stats.t.interval(0.95, count - 1, statistics.mean(rates), stats.sem(rates))
    found = rate.ci_low, rate.ci_high, rate.confidence_interval_95
    assert found == pytest.approx((max(low, 0), high, (high - low) / 2), rel=1e-9)


def test_the_unpaired_test_of_two_rates_is_near_welchs(monkeypatch):
    dice, rates = random.Random(0), {}
    for name, slowest in (("old", 2), ("new", 2.2)):
        durations = [dice.uniform(1, slowest) for _ in range(60)]
        provider, rates[name] = Clocked(monkeypatch, durations), [1 / seconds for seconds in durations]
        evallake.throughput(provider, ["a"], task="classification", warmup_runs=0, trials=60, save=name)
    ours = evallake.compare("old", "new")["rows_per_second"]
    theirs = stats.ttest_ind(rates["new"], rates["old"], equal_var=False)
    assert 0.01 < theirs.pvalue < 0.5 and ours["p_value"] == pytest.approx(theirs.pvalue, rel=0.1)
    assert [ours["ci_low"], ours["ci_high"]] == pytest.approx(theirs.confidence_interval(), abs=0.001)


def test_one_trial_has_no_interval():
    (rate,) = evallake.throughput(lambda texts: texts, ["a"], task="classification", trials=1).rates
    assert rate.mean_items_per_second > 0 and rate.ci_low is rate.ci_high is None


@pytest.mark.parametrize(
    ("task", "given", "output", "expected"),
    [
        ("ner", "a b c d e", ["B-X", "I-X", "B-X", "O", "I-Y"], {"tokens": 5, "entities": 3}),
        ("ner", {"tokens": ["a", "b", "c"]}, ["S-X", "B-X", "E-X"], {"tokens": 3, "entities": 2}),
        ("pos", "a b", ["X", "X"], {"tokens": 2}),
        ("dependencyparsing", "a b", ["0:root", "1:dep"], {"tokens": 2}),
        ("wordsegmentation", "ab c", ["a", "b", "c"], {"words": 3}),
        ("redaction", "abc", [(0, 1, "x"), (2, 3, "x")], {"entities": 2}),
        ("translation", "a", "b c", {"words": 2, "characters": 3}),
        ("questionanswering", {"question": "a", "context": "b"}, "b", {"words": 1, "characters": 1}),
        ("speechrecognition", "a.wav", "b", {"words": 1, "characters": 1}),
        ("imageclassification", "a.png", "cat", {}),
    ],
)
def test_each_kind_of_output_has_a_rate(task, given, output, expected):
    report = evallake.throughput(lambda inputs: [output], [given], task=task, trials=1)
    assert totals(report) == {"rows": 1, **expected} and not report.failures


@pytest.mark.parametrize(
    ("text", "sentences"),
    [("a b c\nd e f\n", [["a", "b", "c"], ["d", "e", "f"]]), ("a O\nb O\n\nc O\n", [["a", "b"], ["c"]])],
)
def test_lines_of_sentences_are_told_from_lines_of_tokens(text, sentences):
    Path("data.txt").write_text(text)
    given = []
    evallake.throughput(lambda inputs: given.append(inputs) or inputs, "data.txt", task="pos", trials=1)
    assert given[0] == sentences


@pytest.mark.parametrize(
    ("task", "path", "count"),
    [
        ("imageclassification", "imagenet-stamps/images", 20),
        ("imageclassification", "imagenet-stamps/labels.csv", 20),
        ("speechrecognition", "librivox-clips", 5),
        ("speechrecognition", "librivox-clips/transcription", 5),
    ],
)
def test_files_are_found_in_a_folder_or_beside_the_gold(data, task, path, count):
    def sizes(paths):
        return [str(Path(path).stat().st_size) for path in paths]

    assert totals(evallake.throughput(sizes, data / path, task=task, trials=1))["rows"] == count


def test_failures_are_shown_and_are_no_output():
    def tag(sentences):
        if ["boom"] in sentences:
            raise RuntimeError("no")
        return [{"fine": ["O"], "long": ["O", "O"], "none": None}[tokens[0]] for tokens in sentences]

    report = evallake.throughput(tag, ["fine", "boom", "long", "none"], task="ner", trials=2)
    assert totals(report) == {"rows": 2, "tokens": 2, "entities": 0}
    assert report.failures == {"error": 2, "invalid": 2, "missing": 2}
    assert "failures (error), not counted as output: 2" in str(report)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("--warmup-runs", -1), "from 0 up"),
        (("--text-col", "body"), 'no column "body"'),
        (("--provider", "files:texts.csv"), "no speed"),
        (("--save", " "), "needs a name"),
    ],
)
def test_a_wrong_call_is_refused(cli, arguments, said):
    Path("texts.csv").write_text("text\na\n")
    call = ("throughput", "redaction", "--data", "texts.csv", "--provider", "redaction.hybrid_rule")
    assert said in cli(*call, *arguments, status=2)


def test_a_saved_measurement_is_a_run_whose_statistics_are_sql(cli):
    Path("texts.txt").write_text("one two\nthree\n")
    Path("mine.py").write_text("def echo(texts):\n    print('noise')\n    return texts\n")
    call = ("throughput", "translation", "--data", "texts.txt", "--provider", "mine.py:echo", "--json")
    first, second = (json.loads(cli(*call, "--save", "speed")) for _ in range(2))
    assert first["run_id"] != second["run_id"]

    def column(query):
        return evallake.sql(f"{query} and run_id = '{first['run_id']}'")[0].to_pylist()

    assert column("select seconds from timings where case_name = 'words'") == first["trial_seconds"]
    query = (
        "select [value, ci_low, ci_high] from metrics where slice = 'words' and metric = 'items_per_second'"
    )
    assert column(query) == [
        [first["rates"][1][key] for key in ("mean_items_per_second", "ci_low", "ci_high")]
    ]
    assert first["run_id"] in cli("list", "runs")
    cli("publish")

    project, lake = compiled_project(), Lake()
    changed = {
        **project.sql,
        "timing_metrics": project.sql["timing_metrics"].replace("sum(items) as", "7 as"),
    }
    scores = Scores(lake)
    scores.project = replace(project, built_in={}, sql=changed)
    rescored = scores.metrics(lake.runs()[0]).to_pylist()
    assert {row["value"] for row in rescored if row["metric"] == "total_items"} == {7}


@pytest.mark.parametrize("save", [None, "timed"])
def test_a_decision_model_is_timed(save):
    def decide(state, questions):
        return {"answers": {name: {"type": "noul", "noul": 0.9} for name in questions}}

    data = [{"state": "It rains.", "question": {"type": "noul", "instructions": "Wet?"}, "label": "yes"}]
    report = evallake.throughput(decide, data, task="decision", trials=2, save=save)
    assert report.rates[0].total_items == 2


@pytest.mark.parametrize("lines", [["Jane sat in Berlin"], ["I sat in Ulm", "We ran to Bonn", "Go"]])
def test_sentences_of_one_length_are_not_taken_for_conll_columns(lines):
    Path("sentences.txt").write_text("\n".join(lines))
    report = evallake.throughput(lambda all: [["O"] * len(each) for each in all], "sentences.txt", task="ner")
    counts = {rate.output: rate.total_items / 5 for rate in report.rates}
    assert (counts["rows"], counts["tokens"]) == (len(lines), len(" ".join(lines).split()))
