"""dbt itself and the compiled SQL must give the same figures, for every task.

Each task has a module in `samples/`, whose `calls(folder)` yields keyword arguments of `evaluate`.
"""

import subprocess
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest

import evallake
from evallake.warehouse.lake.scores import Scores
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.own_metrics import statistics_in
from evallake.warehouse.scoring.project import compiled_project, dbt_executable, scorer_models
from evallake.warehouse.scoring.scratch import scratch_project, write_back
from evallake.warehouse.tasks import IMPORTED, MEASUREMENT_NAMES, TASK_NAMES, get_task


def stored(scores, run):
    per_example = scores.lake.read(scores.path(run, "example_scores")).to_pylist()
    return scores.metrics(run).to_pylist(), sorted(per_example, key=str)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Scores every sample directly, then builds the whole project, with its tests, over the same runs."""
    lake = Lake(tmp_path_factory.mktemp("lake"))
    for task in TASK_NAMES:
        calls = import_module(f"tests.dbt.samples.{task}").calls(tmp_path_factory.mktemp(task))
        for number, call in enumerate(calls):
            evallake.evaluate(**call, task=task, save=f"{task}_{number}", lake=lake.root)
    evallake.import_logs(Path(__file__).parents[1] / "logs", lake=lake.root)
    samples = [{"case": "a", "questions": 3, "end_to_end_ms": 1 + number / 7} for number in range(100)]
    evallake.score_latency(samples, save="latency", lake=lake.root)
    scores, runs = Scores(lake, compiled_project()), lake.runs()
    direct = {run.run_id: stored(scores, run) for run in runs}
    sources = [scores.scorable(run) for run in runs]
    with scratch_project(scores.project, sources, [get_task(task) for task in TASK_NAMES]) as folder:
        build = subprocess.run([dbt_executable(), "build"], cwd=folder, capture_output=True, text=True)
        assert build.returncode == 0, build.stdout
        write_back(folder, scores, runs)
    return scores, runs, direct


@pytest.mark.parametrize("task", [*TASK_NAMES, *MEASUREMENT_NAMES, IMPORTED])
def test_dbt_and_the_compiled_sql_agree(built, task):
    scores, runs, direct = built
    own = [run for run in runs if run.task == task]
    assert own
    for run in own:
        metrics, per_example = stored(scores, run)
        assert per_example and get_task(task).headline in {row["metric"] for row in metrics}
        assert (metrics, per_example) == direct[run.run_id]
    if task == "parse" and not any("math:rendered" in run.signature for run in own):
        pytest.skip('checked but for the math tests, which need the extra "math" and Chromium')


@pytest.mark.parametrize("task", TASK_NAMES)
def test_runs_that_are_rescored_together_get_the_figures_that_they_got_alone(built, task):
    scores, runs, direct = built
    own = [run for run in runs if run.task == task]
    twins = [replace(run, run_id=f"twin-{run.run_id}") for run in own]
    for run in own:
        scores.discard(run)
    scores.score_pending([*own, *twins])
    assert [stored(scores, run) for run in own] == [direct[run.run_id] for run in own]


@pytest.mark.parametrize("task", TASK_NAMES)
def test_a_users_metric_may_name_every_statistic(built, task):
    scores, runs, direct = built
    statistics, _, metrics = (scores.project.sql[model] for model in scorer_models(get_task(task).scorer))
    found = {row["statistic"] for run in runs if run.task == task for row in direct[run.run_id][1]}
    unknown = found - statistics_in(statistics, metrics)
    assert not [name for name in unknown if name.isidentifier() and not name.startswith("published_")]
