import csv
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import evallake
from evallake.warehouse.lake.records import TIMINGS
from evallake.warehouse.latency.report import cases_of
from evallake.warehouse.scoring.direct import score
from evallake.warehouse.scoring.project import compiled_project
from evallake.warehouse.scoring.scorable import Scorable
from evallake.warehouse.tasks import get_task
from tests.references import assert_every_figure

HEADER = "engine,case,questions,repeat,end_to_end_ms\n"


def scored(rows):
    samples = pa.Table.from_pylist(rows, TIMINGS)
    metrics = score(compiled_project(), Scorable("r", get_task("latency"), None, [], samples))
    return {case["case"]: case for case in cases_of(metrics.to_pylist())}


def calls(name, seconds, phase="timed"):
    return [{"case_name": name, "phase": phase, "seconds": each, "items": 5} for each in seconds]


def test_published_samples_give_the_reference_statistics(cli, data):
    folder = data / "latency-samples"
    rows = json.loads(cli("latency", "--samples", folder / "latency-samples.csv", "--json"))
    found = {(row["engine"], row["case"]): row for row in rows}
    expected = json.loads((folder / "expected.json").read_bytes())
    assert len(found) == len(expected) == 15
    for case in expected:
        ours = found[case.pop("engine"), case.pop("case")]
        del case["published_p50_ms"]
        assert {key: ours[key] for key in case} == pytest.approx(case, rel=1e-14)
    for row in csv.DictReader((folder / "latency-samples.csv").read_text().splitlines()):
        ours = found[row["engine"], row["case"]]
        assert ours["peak_allocated_bytes"] == float(row["peak_allocated_gib"]) * 2**30
        for column in (name for name in row if name.startswith("telemetry_")):
            assert ours[column.removeprefix("telemetry_")] == pytest.approx(float(row[column]), rel=1e-9)


def quantiles(samples):
    """Each quantile's name, its value, and the ends of its interval."""
    for name, share in (("p50", 0.5), ("p95", 0.95)):
        ends = list(stats.quantile_test(samples, p=share).confidence_interval())
        yield name, np.quantile(samples, share), [None, None] if np.isnan(ends).any() else ends


def with_interval(name, value, ends):
    return {name: value, f"{name}_ci_low": ends[0], f"{name}_ci_high": ends[1]}


def test_statistics_and_intervals_equal_numpys_and_scipys():
    generator = np.random.default_rng(7)
    samples = {f"n{n}": generator.lognormal(-4, 0.2, n).round(4) for n in (*range(1, 110), 500, 3000)}
    found = scored([row for name, seconds in samples.items() for row in calls(name, seconds)])
    for name, seconds in samples.items():
        ours, ms = found[name], seconds * 1000
        expected = {"n": len(ms), "questions": 5, "failed_calls": 0, "skipped": False, "case": name}
        for key, value, ends in quantiles(ms):
            expected |= with_interval(f"{key}_ms", value, ends)
        # With fewer samples, the interval may reach 0, where a rate has no upper end.
        if len(ms) <= 3:
            expected["decisions_per_second"] = 5000 / ms.mean()
            assert {key: ours[key] for key in expected} == pytest.approx(expected)
            continue
        ends = np.array(stats.t.interval(0.95, len(ms) - 1, ms.mean(), stats.sem(ms)))
        expected |= with_interval("mean_ms", ms.mean(), ends)
        expected |= with_interval("amortized_ms_per_decision", ms.mean() / 5, ends / 5)
        expected |= with_interval("decisions_per_second", 5000 / ms.mean(), 5000 / ends[::-1])
        # The cold call and the resources are not among these samples.
        measured = {key: value for key, value in ours.items() if value is not None or key in expected}
        assert_every_figure(measured, expected, 1e-6)
    assert found["n1"]["mean_ms_ci_low"] is found["n1"]["decisions_per_second_ci_high"] is None


def test_the_call_times_of_a_run_have_numpys_quantiles_and_scipys_intervals():
    seconds = np.random.default_rng(8).lognormal(-4, 0.2, 200)
    timings = pa.Table.from_pylist(calls("predict", seconds), TIMINGS)
    metrics = score(compiled_project(), Scorable("r", get_task("latency"), None, [], timings))
    expected = {}
    for name, value, ends in quantiles(seconds):
        expected |= with_interval(f"call_{name}_seconds", value, ends)
    assert_every_figure({row["metric"]: row["value"] for row in metrics.to_pylist()}, expected)


def test_only_answered_timed_calls_are_samples_and_failures_lower_the_rate():
    rows = calls("a", [1, 3]) + calls("a", [50], "cold") + calls("a", [9], "warmup")
    rows += calls("a", [0.5, 0.5], "unanswered") + calls("b", [0.001], "unanswered")
    rows += [{"case_name": "a", "phase": "reading", "power_microwatts": each} for each in (1, None, 5)]
    found = scored(rows)
    expected = {"n": 2, "p50_ms": 2000, "cold_ms": 50000, "decisions_per_second": 2, "failed_calls": 2}
    expected |= {"power_microwatts_max": 5, "power_microwatts_mean": 3, "rss_bytes_max": None}
    assert (expected | {"decisions_per_second_ci_low": None}).items() <= found["a"].items()
    assert {"n": 0, "p50_ms": None, "decisions_per_second": None}.items() <= found["b"].items()


def test_the_charts_file_is_read_and_saved_once():
    Path("chart.csv").write_text(
        "workload,questions,sample,end_to_end_ms\nbatch,1,0,2\nbatch,5,0,4\nbatch,5,1,8\n"
    )
    for _ in range(2):
        [report] = evallake.score_latency("chart.csv", save="chart")
    assert [(case["case"], case["p50_ms"]) for case in report.cases] == [("batch_1q", 2), ("batch_5q", 6)]
    assert evallake.sql("select count(*) as n from timings where phase = 'timed'").to_pylist() == [{"n": 3}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER, "holds no samples"),
        ("case,questions\na,1\n", 'no column "end_to_end_ms"'),
        (HEADER + "e,a,1,0,2\ne,a,1,1,\n", 'row 3: "end_to_end_ms" takes a number above 0'),
        (HEADER + "e,a,1,0,-2\n", 'row 2: "end_to_end_ms" takes a number above 0'),
        (HEADER + "e,a,1,0,inf\n", 'row 2: "end_to_end_ms" takes a number above 0'),
        (HEADER + "e,a,1,0,2\ne,a,1,0,3\n", "row 3: repeat 0"),
        (HEADER + "e,a,1,0,2\ne,a,5,1,3\n", "had 1 questions before"),
        (HEADER + "e,a,1,0,2\nE,a,1,1,3\n", 'row 3: "E" looks like "e"'),
        (HEADER + "e,,1,0,2\n", '"case" is empty'),
        ('{"latency_format": 1, "provider": "p"}', "isn't as `evallake latency --out` writes it"),
    ],
)
def test_bad_samples_are_refused(cli, content, message):
    Path("samples.csv").write_text(content)
    assert message in cli("latency", "--samples", "samples.csv", status=2)
