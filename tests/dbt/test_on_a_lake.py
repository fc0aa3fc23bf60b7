"""dbt itself, on a lake with every task, must build what the compiled SQL gives.

Each task has a module in `samples/`, whose `calls(folder)` yields keyword arguments of `evaluate`.
"""

import json
import re
import shutil
from importlib import import_module
from pathlib import Path

import duckdb
import pyarrow.compute as pc
import pytest

import evallake
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring import querying
from evallake.warehouse.scoring.own_metrics import statistics_in
from evallake.warehouse.scoring.project import compiled_project, scorer_models
from evallake.warehouse.scoring.relations import PUBLIC
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.tasks import ALL_TASK_NAMES, TASK_NAMES, get_task
from tests.projects import rows, save_labels

pytestmark = pytest.mark.slow


TESTS = Path(__file__).parents[1]


def save_every_kind_of_run(lake, new_folder):
    for task in TASK_NAMES:
        for number, call in enumerate(import_module(f"tests.dbt.samples.{task}").calls(new_folder(task))):
            evallake.evaluate(**call, task=task, save=f"{task}_{number}", lake=lake)
    tokens = {"prompt_tokens": 9, "completion_tokens": 3, "cached_tokens": 4, "reasoning_tokens": 2}
    usage = evallake.Usage(**tokens, cost=0.5)
    said = {"sure": iter("aaaa"), "mostly": iter("baab"), "split": iter("bcaa"), "never": iter("bbcb")}
    gold = [{"text": text, "label": "a", "team": "xy"[at % 2]} for at, text in enumerate(said)]

    def billed(texts):
        return [evallake.Detailed(next(said[text]), usage=usage) for text in texts]

    asked = {"data": gold, "task": "classification", "lake": lake}
    evallake.evaluate(billed, **asked, repeats=4, by="team", save="repeated")
    assert evallake.evaluate(billed, **asked, reuse=True, save="reused").overall["accuracy"] == 0.25
    evallake.import_logs(TESTS / "logs", lake=lake)
    samples = [{"case": "a", "questions": 3, "end_to_end_ms": 1 + number / 7} for number in range(100)]
    evallake.score_latency(samples, save="latency", lake=lake)


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """The runs of format 1, every sample, and repeated and billed runs, after `evallake dbt build`."""
    lake = shutil.copytree(TESTS / "fixtures/format_1/lake", tmp_path_factory.mktemp("every") / "lake")
    with pytest.MonkeyPatch.context() as patch:
        # Each run would write warehouse.duckdb again. The first query writes it once.
        patch.setattr(querying, "_write", lambda *arguments: None)
        save_every_kind_of_run(lake, tmp_path_factory.mktemp)
    assert {task for (task,) in rows("select task from runs", lake=lake)} == set(ALL_TASK_NAMES)
    assert evallake.dbt("build", lake=lake) == 0
    return lake


@pytest.mark.parametrize("relation", PUBLIC)
def test_dbt_builds_the_rows_that_queries_see(lake, relation):
    query = f"select columns(*)::varchar from {relation} order by all"
    with duckdb.connect(lake / "dbt/models.duckdb", read_only=True) as database:
        built = database.sql(query).fetchall()
    assert built and built == rows(query, lake=lake)


def test_the_lake_has_math_tests_that_were_rendered(lake):
    if not rows("from runs where signature like '%math:rendered%'", lake=lake):
        pytest.skip('dbt was checked but for the math tests, which need the extra "math" and Chromium')
    assert ("passed",) in rows("select verdict from parse_verdicts where type = 'math'", lake=lake)


def test_the_docs_describe_every_public_column(lake):
    assert evallake.dbt("docs", "generate", lake=lake) == 0
    target = lake / "dbt/project/target"
    described, catalogue = (
        json.loads((target / f"{name}.json").read_bytes()) for name in ("manifest", "catalog")
    )
    for model in (f"model.evallake.{relation}" for relation in PUBLIC):
        columns = {
            name for name, column in described["nodes"][model]["columns"].items() if column["description"]
        }
        assert columns == set(catalogue["nodes"][model]["columns"]), model


def test_a_data_test_fails_on_a_stored_figure_that_the_models_do_not_give(capfd):
    stored = Scores(lake := Lake()).of(lake.find_run(save_labels("own").run_id))
    metrics = lake.read(stored.path("metrics"))
    digests = lake.write(
        stored.path("metrics"), metrics.set_column(5, "value", pc.add(metrics["value"], 0.01))
    )
    lake.write_text(f"{stored.folder}/scores.json", json.dumps(digests))
    assert evallake.dbt("build", "--select", "+classification_metrics") == 1
    assert re.search("FAIL .* equals_the_stored_scores_classification", capfd.readouterr().out)


def test_a_teams_project_can_ref_the_models_as_a_package(any_lake, cli):
    save_labels("own")
    page = (TESTS.parent / "docs/dbt.md").read_text()
    for path, text in re.findall(r"`(analytics/\S+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)
    cli("dbt", "deps", "--project-dir", "analytics")
    cli("dbt", "build", "--project-dir", "analytics", "--select", "+mistakes", "--lake", any_lake)
    with duckdb.connect(Lake().derived / "dbt/models.duckdb", read_only=True) as database:
        # The model is a view of the lake's files.
        Lake().storage.serve(database)
        assert database.sql("select name, example_id from mistakes").fetchall() == [("own", "3")]


def test_an_examples_score_is_the_headline_of_a_run_of_it_alone(lake, tmp_path):
    shutil.copytree(lake, "lake", ignore=shutil.ignore_patterns("dbt"))
    # One example has no AUROC, so its score is its accuracy.
    first = "select run_id, score from outcomes where example_index = 0 and score is not null"
    scores = dict(rows(f"{first} and name not like 'binary%'"))
    evallake.erase("example_index > 0 and sample = 0", yes=True)
    # With nothing to find and nothing found, a run's F1 is undefined, and the example is right.
    alone = (
        "select run_id, task, metric, coalesce(value, (kind = 'score')::int) from metrics where slice = 'all'"
    )
    found = {run: value for run, task, metric, value in rows(alone) if metric == get_task(task).headline}
    assert len(scores) > 40 and {run: found[run] for run in scores} == pytest.approx(scores)


@pytest.mark.parametrize("task", TASK_NAMES)
def test_a_users_metric_may_name_every_statistic(lake, task):
    statistics, _, metrics = (compiled_project().sql[model] for model in scorer_models(get_task(task).scorer))
    query = (
        f"select distinct statistic from example_scores inner join runs using (run_id) where task = '{task}'"
    )
    unknown = {name for (name,) in rows(query, lake=lake)} - statistics_in(statistics, metrics)
    assert not [name for name in unknown if name.isidentifier() and not name.startswith("published_")]
