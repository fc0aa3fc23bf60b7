"""The parse task against the official scorer's recorded verdicts, and its own rules."""

import json
import random
from pathlib import Path
from statistics import mean

import pytest
from fuzzysearch import find_near_matches
from rapidfuzz import fuzz

import evallake
from evallake.ingest.errors import UnavailableError
from evallake.providers.base import Failure
from evallake.warehouse.observations.parse.equation_cache import require_renderer
from tests.references import assert_every_figure


@pytest.fixture(scope="module")
def a_browser():
    try:
        require_renderer()
    except UnavailableError as lack:
        pytest.skip(str(lack))


@pytest.fixture
def sample(data, a_browser):
    return data / "olmocr-bench-sample"


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def unit_test(name, kind, **keys):
    return {"pdf": f"{name}.pdf", "page": 1, "id": name, "type": kind, **keys}


def verdicts(key="test_id"):
    rows = evallake.connect().sql(f"select {key} as key, * from parse_verdicts").to_arrow_table().to_pylist()
    return {row["key"]: row for row in rows}


def judge(cases, **keywords):
    """Each case is a test and the output of its own PDF."""
    tests = [test | {"pdf": f"{test['id']}.pdf"} for test, _ in cases]
    outputs = [{"prediction": output} for _, output in cases]
    report = evallake.evaluate(data=tests, predictions=outputs, task="parse", save="cases", **keywords)
    return report, verdicts()


def test_every_official_verdict_on_real_outputs(sample):
    official = lines(sample / "official-verdicts.jsonl")
    for pipeline in {row["pipeline"] for row in official}:
        evallake.evaluate(data=sample, predictions=sample / "outputs" / pipeline, task="parse", save=pipeline)
    ours = verdicts("name || ' ' || test_id")
    assert len(official) == 540
    for row in official:
        found = ours.pop(f"{row['pipeline']} {row['test_id']}")
        expected = (row["split"], row["passed"], len(row["repeats"]), sum(row["repeats"]))
        assert (
            found["split"],
            found["official_passed"],
            found["repeats"],
            found["repeats_passed"],
        ) == expected
        assert found["passed"] == row["passed"] == (found["reason"] is None)
    assert [row["reason"] for row in ours.values()] == ["no_output"] * 4 * 24


def test_every_official_verdict_on_the_scorer_cases(sample):
    cases = lines(sample / "scorer-cases.jsonl")
    _, ours = judge([(case["test"], case["output"]) for case in cases])
    assert len(cases) == 97
    assert {case["test"]["id"]: case["passed"] for case in cases} == {
        name: row["official_passed"] for name, row in ours.items() if row["split"] != "baseline"
    }
    departures = {
        name: row["reason"] for name, row in ours.items() if row["passed"] != row["official_passed"]
    }
    short = ("present_newline_only_output", "present_output_shorter_than_needle")
    assert departures == dict.fromkeys(short, "output_too_short")


@pytest.mark.parametrize(
    ("pipeline", "passed", "rate"), [("olmocr_pipeline", 94, 0.898948), ("pdfplumber", 37, 0.358923)]
)
def test_the_official_overall_score(sample, cli, pipeline, passed, rate):
    call = ("evaluate", "parse", "--gold", sample / "bench_data", "--pred", sample / "outputs" / pipeline)
    report = json.loads(cli(*call, "--json"))
    overall = report["overall"]
    assert (overall["passed"], overall["failed"], overall["unsupported"]) == (passed, 106 - passed, 0)
    assert overall["pass_rate"] == overall["official_pass_rate"] == pytest.approx(rate, abs=5e-7)
    official = [row for row in lines(sample / "official-verdicts.jsonl") if row["pipeline"] == pipeline]
    for key, groups in (("split", report["slices"]["split"]), ("type", report["per_class"])):
        for name in {row[key] for row in official} | groups.keys():
            own = [row["passed"] for row in official if row[key] == name]
            assert (groups[name]["support"], groups[name]["pass_rate"]) == (len(own), sum(own) / len(own))


def official_verdict(test, output):
    """olmOCR's rules for text that needs no normalising."""
    if output is None:
        return False
    if test["type"] == "order":
        before, after = (
            find_near_matches(test[key], output, max_l_dist=test["max_diffs"]) for key in ("before", "after")
        )
        return any(first.start < second.start for first in before for second in after)
    is_found = fuzz.partial_ratio(test["text"], output) / 100.0 >= 1.0 - test["max_diffs"] / len(test["text"])
    return is_found == (test["type"] == "present")


def test_random_pages_equal_the_official_rules():
    dice = random.Random(0)

    def text(size):
        return "".join(dice.choices("abc", k=size))

    outputs = {f"{n}.pdf": None if n % 10 == 0 else text(dice.choice([3, 40, 40, 90])) for n in range(60)}
    splits = {"scans": [], "letters": []}
    for n in range(400):
        kind = dice.choice(["present", "absent", "order"])
        keys = {"before": text(4), "after": text(4)} if kind == "order" else {"text": text(5)}
        test = unit_test(f"t{n}", kind, max_diffs=dice.randrange(2), **keys) | {"pdf": f"{n % 60}.pdf"}
        splits["scans" if n < 90 else "letters"].append(test)
    for split, tests in splits.items():
        Path(f"{split}.jsonl").write_text("".join(json.dumps(test) + "\n" for test in tests))

    def is_scrap(test):
        return test["type"] == "present" and len(outputs[test["pdf"]]) < 5 - test["max_diffs"]

    official = [[official_verdict(test, outputs[test["pdf"]]) for test in tests] for tests in splits.values()]
    ours = [
        [passed and not is_scrap(test) for test, passed in zip(*split, strict=True)]
        for split in zip(splits.values(), official, strict=True)
    ]
    # Each PDF also has a baseline test, in a split of its own, which any of these outputs passes.
    baselines = [output is not None for output in outputs.values()]
    official, ours = [*official, baselines], [*ours, baselines]
    expected = {
        "official_pass_rate": mean(map(mean, official)),
        "official_passed": sum(map(sum, official)),
        "pass_rate": mean(map(mean, ours)),
        "passed": sum(map(sum, ours)),
        "failed": 460 - sum(map(sum, ours)),
        "failed_without_output": 46,
        "unsupported": 0,
    }
    report = evallake.evaluate(data=[f"{split}.jsonl" for split in splits], predictions=outputs, task="parse")
    assert_every_figure(report.overall, expected)
    assert 100 < expected["passed"] < expected["official_passed"] < 360


def test_each_failure_has_its_reason(a_browser):
    table = "| Port | Tons |\n|---|---|\n| Aldby | 40 |"
    cases = {
        "text_not_found": ("present", {"text": "pier"}, "The harbour"),
        "text_found": ("absent", {"text": "harbour"}, "The harbour"),
        "before_not_found": ("order", {"before": "pier", "after": "The"}, "The harbour"),
        "after_not_found": ("order", {"before": "The", "after": "pier"}, "The harbour"),
        "wrong_order": ("order", {"before": "harbour", "after": "The"}, "The harbour"),
        "no_table": ("table", {"cell": "40"}, "40"),
        "cell_not_found": ("table", {"cell": "41"}, table),
        "wrong_top_heading": ("table", {"cell": "40", "left": "Aldby", "top_heading": "Port"}, table),
        "table_too_large": (
            "table",
            {"cell": "a"},
            '<table><tr><td rowspan="99999999999">a</td></tr></table>',
        ),
        "no_equation": ("math", {"math": "x"}, "x"),
        "equation_not_found": ("math", {"math": "x"}, "$y$"),
        "no_such_format": ("format", {"text": "Tides", "format": "bold"}, "# Tides"),
        "no_marker": ("footnote", {"marker": "1"}, "pier[1]"),
        "wrong_appears_after_marker": ("footnote", {"marker": "1", "appears_after_marker": "x"}, "pier[^1]"),
        "not_blank": ("baseline", {"max_length": 2}, "é٣港"),
        "blank": ("baseline", {}, "_ \u0301"),
        "ends_in_repeats": ("baseline", {"max_repeats": 2}, "é\u2003é\r\né \x85"),
        "disallowed_character": ("baseline", {"max_repeats": 2**31 - 1}, "ok 🚀"),
        "no_output": ("absent", {"text": "pier", "page": 2}, "The harbour"),
    }
    _, ours = judge([(unit_test(name, kind, **keys), output) for name, (kind, keys, output) in cases.items()])
    assert [ours[name]["reason"] for name in cases] == list(cases)


def test_rounding_decides_one_wrong_letter_as_it_does_officially():
    texts = {str(length): "abcdefghijklmnopqrstuvwxyz0123456789"[:length] for length in range(5, 37)}
    outputs = {name: f"..{text.replace('c', 'C')}.." for name, text in texts.items()}
    _, ours = judge([(unit_test(n, "present", text=texts[n], max_diffs=1), outputs[n]) for n in texts])
    expected = {n: fuzz.partial_ratio(t, outputs[n]) / 100.0 >= 1.0 - 1 / len(t) for n, t in texts.items()}
    assert {name: ours[name]["passed"] for name in texts} == expected
    assert not expected["12"] and expected["14"]


def test_a_tie_among_repeats_fails():
    def repeats(*texts):
        return [{"page": 1, "repeat": number, "text": text} for number, text in enumerate(texts, 1)]

    tie, most = unit_test("tie", "present", text="pier"), unit_test("most", "present", text="pier")
    _, ours = judge([(tie, repeats("pier", "quay")), (most, repeats("quay", "pier", "pier"))])
    assert (ours["tie"]["verdict"], ours["most"]["verdict"]) == ("failed", "passed")


@pytest.mark.parametrize(("rule", "rate"), [("fail", 0), ("official", 0.5)])
def test_a_newline_passes_only_by_the_official_rule(rule, rate):
    report, _ = judge([(unit_test("a", "present", text="two words"), "\n")], scoring={"short_output": rule})
    assert (report.overall["pass_rate"], report.overall["official_pass_rate"]) == (rate, 0.5)


def test_a_parser_that_fails_on_a_document_fails_all_its_tests():
    def parser(paths):
        if any(path.endswith("crash.pdf") for path in paths):
            raise RuntimeError("broken")
        outputs = {"slow": Failure("late", "timeout"), "odd": [7], "none": None, "fine": ["text"]}
        return [outputs[path.rpartition("/")[2].removesuffix(".pdf")] for path in paths]

    names = ("crash", "slow", "odd", "none", "fine")
    report = evallake.evaluate(
        parser, [unit_test(n, "absent", text="pier") for n in names], task="parse", save="p"
    )
    ours = verdicts()
    assert [ours[n]["reason"] for n in names] == [
        "parser_error",
        "parser_timeout",
        "parser_invalid",
        "no_output",
        None,
    ]
    assert (report.overall["passed"], report.overall["failed_without_output"]) == (2, 8)
    assert sum(report.counts.values()) == 4


def test_slices_by_a_column_of_the_tests_and_by_type():
    cases = [
        (unit_test("a", "present", text="pier", source="scan"), "The quay"),
        (unit_test("b", "present", text="pier", source="born digital"), "The pier"),
    ]
    report, _ = judge(cases, by=["source", "type"])
    assert {name: row["pass_rate"] for name, row in report.slices["source"].items()} == {
        "scan": 0.5,
        "born digital": 1,
    }
    assert report.slices["type"] == report.per_class


def test_an_equation_that_takes_too_long_costs_only_itself(a_browser):
    # Macros make half a million glyphs out of a short source.
    slow = r"\def\a{" + "x_1+" * 500 + "}" + r"\a" * 300
    cases = [
        (unit_test("slow", "math", math="x^{3}"), f"${slow}$"),
        (unit_test("fine", "math", math="x^{3}"), "$x^3$"),
    ]
    _, ours = judge(cases, scoring={"equation_seconds": 1.5})
    assert (ours["slow"]["reason"], ours["fine"]["verdict"]) == ("equation_timed_out", "passed")
