import json
import re
import shutil
from pathlib import Path

import duckdb
import pytest

import evallake
from evallake.warehouse.scoring.direct import failing_clearly
from evallake.warehouse.scoring.own_metrics import statistics_in, with_own_metrics
from evallake.warehouse.scoring.project import compiled_project

pytestmark = pytest.mark.slow


PAGE = Path(__file__).parents[2] / "docs/dbt.md"
GOLD = [{"text": str(n), "label": "urgent" if n % 2 else "calm", "desk": "ab"[n < 8]} for n in range(40)]
PROVIDER = """
def predict(texts):
    print(len(texts), file=open("calls", "a"))
    return ["urgent" if int(text) % 4 == 1 or int(text) > 30 else "calm" for text in texts]
"""


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def add_the_documented_models():
    models = re.findall(r"`(evallake_metrics/\S+)`:\n\n```sql\n(.*?)```", PAGE.read_text(), re.DOTALL)
    assert len(models) == 2
    for path, text in models:
        write(path, text)


def test_past_runs_gain_the_metric_and_no_model_runs():
    write("model.py", PROVIDER)
    before = evallake.evaluate("model.py:predict", GOLD, task="classification", by="desk", save="old")
    Path("calls").unlink()
    add_the_documented_models()
    rows = evallake.sql("from metrics where metric = 'urgent_miss_rate' order by slice").to_pylist()
    assert [(row["slice"], row["value"]) for row in rows] == [("a", 5 / 16), ("all", 7 / 20), ("b", 2 / 4)]
    assert all(row["kind"] == "error" and row["ci_low"] < row["value"] < row["ci_high"] for row in rows)
    missed = evallake.sql("select sum(value) as missed from example_scores where statistic = 'triage.missed'")
    assert missed.to_pylist() == [{"missed": 7}] and not Path("calls").exists()
    after = evallake.evaluate("model.py:predict", GOLD, task="classification")
    assert after.overall == before.overall | {"urgent_miss_rate": 7 / 20}


def test_dbt_builds_the_same_metric_for_a_suite(cli):
    write("model.py", PROVIDER)
    write("gold.json", json.dumps(GOLD))
    write(
        "evallake.toml",
        """
        [datasets.tickets]
        files = "gold.json"
        corpus_licence = "MIT"
        toolkit_licence = "MIT"
        credit = "Generated"
        [suites.tickets]
        task = "classification"
        dataset = "tickets"
        provider = "model.py:predict"
        """,
    )
    add_the_documented_models()
    cli("pin", "tickets")
    cli("run", "--suite", "tickets")
    found = evallake.sql("select value from metrics where metric = 'urgent_miss_rate'")
    assert found.to_pylist() == [{"value": 7 / 20}]
    assert "urgent_miss_rate" in Path("docs/BENCHMARKS.md").read_text()


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("mine_metrics.sql", "into a folder named after its task"),
        ("clasification/mine_metrics.sql", 'Did you mean "classification"'),
        ("ner/My Metric.sql", "Rename"),
        ("ner/ner_metrics.sql", "Rename"),
        ("ner/mine_statistics.sql", "adds no metric"),
    ],
)
def test_a_misplaced_model_is_named(path, message):
    write(f"own/{path}", "select 1")
    with pytest.raises(evallake.InputError, match=message):
        with_own_metrics({"models/ner/ner_metrics.sql": b""}, Path("own"))


def test_a_mistyped_statistic_is_not_summed_to_0():
    add_the_documented_models()
    path = Path("evallake_metrics/classification/triage_metrics.sql")
    path.write_text(path.read_text().replace("'missed'", "'mised'"))
    with pytest.raises(evallake.InputError, match=r'triage_metrics\.sql: "mised"\. Did you mean "missed"'):
        evallake.evaluate(data=GOLD, predictions=["calm"] * 40, task="classification")


def test_a_mistyped_statistic_of_the_task_is_not_summed_to_0():
    write(
        "evallake_metrics/classification/mine_metrics.sql",
        "with t as ({{ totals(ref('classification_sums'), ['tp', 'fns']) }})\n"
        "{{ metric_rows('t', scores={'mine': ratio('tp', 'tp + fns')}) }}",
    )
    with pytest.raises(evallake.InputError, match=r'mine_metrics\.sql: "fns"\. Did you mean "fn"'):
        evallake.evaluate(data=GOLD, predictions=["calm"] * 40, task="classification")


def test_a_name_that_exists_only_inside_a_metrics_model_is_no_statistic():
    sql = compiled_project().sql
    known = statistics_in(sql["parse_statistics"], sql["parse_metrics"])
    assert "split_passed" in known and "passed" not in known


def test_an_error_of_duckdb_is_placed_in_the_users_file():
    model = "with marked as (\n    select predictions\n    from (select 1 as prediction)\n)\nfrom marked"
    write("evallake_metrics/spellcheck/mine_statistics.sql", model)
    with (
        pytest.raises(evallake.InputError, match=r'mine_statistics\.sql, line 2: Binder .*"predictions"'),
        failing_clearly("classification"),
    ):
        duckdb.connect().execute("\n" * 100 + model)
    with pytest.raises(evallake.EvallakeError, match="the ner models failed"), failing_clearly("ner"):
        duckdb.connect().execute(model)


def own_rows(query):
    return [tuple(row.values()) for row in evallake.sql(query).to_pylist()]


def test_a_command_from_another_folder_leaves_the_teams_metrics_in_the_warehouse(monkeypatch):
    def save(name):
        evallake.evaluate(data=GOLD, predictions=["calm"] * 40, task="classification", save=name)

    def in_the_file():
        with duckdb.connect(lake / "warehouse.duckdb", read_only=True) as plain:
            return [plain.sql(query).fetchall() for query in (own, "select name from runs order by name")]

    own = "select name from metrics where metric = 'urgent_miss_rate' order by name"
    monkeypatch.setenv("EVALLAKE_LAKE", str(lake := Path("lake").absolute()))
    add_the_documented_models()
    save("a")
    Path("elsewhere").mkdir()
    with monkeypatch.context() as away:
        away.chdir("elsewhere")
        assert own_rows(own) == [] and in_the_file() == [[("a",)], [("a",)]]
        save("b")
        assert in_the_file() == [[("a",)], [("a",), ("b",)]]
    assert own_rows(own) == in_the_file()[0] == [("a",), ("b",)]
    shutil.rmtree("evallake_metrics/classification")
    assert own_rows(own) == []
    monkeypatch.chdir("elsewhere")
    save("c")
    assert in_the_file()[0] == []


@pytest.fixture
def models_of_three_tasks():
    """dbt takes seconds to compile each set of models, so three tests share one."""
    folder = "evallake_metrics/classification/name=prod-*"
    write(
        f"{folder}/long_statistics.sql",
        """
        with marked as (
            select run_id, example_index, gold, length(input) > 1 as is_long, (columns ->> 'desk') = 'b' as at_b
            from {{ source('lake', 'classification') }}
        )
        {{ statistic_rows('marked', ['is_long', 'at_b'], class='gold') }}
        """,
    )
    write(
        f"{folder}/long_metrics.sql",
        """
        with classes as ({{ class_totals(ref('long_sums'), ['is_long', 'at_b']) }})
        {{ class_metric_rows('classes', 'is_long', scores={'b_to_long': ratio('at_b', 'is_long')}) }}
        """,
    )
    write(
        "evallake_metrics/imageclassification/mine_metrics.sql",
        "with t as ({{ totals(ref('imageclassification_sums'), []) }})\n"
        "{{ metric_rows('t', scores={'accuracy': '1'}) }};",
    )
    write(
        "evallake_metrics/generation/rank_statistics.sql",
        """
        with ranked as (
            select run_id, example_index, rank() over (partition by run_id order by input) as place
            from {{ source('lake', 'generation') }}
        )
        {{ statistic_rows('ranked', ['place']) }}
        """,
    )
    write(
        "evallake_metrics/generation/rank_metrics.sql",
        "with t as ({{ totals(ref('rank_sums'), ['place']) }}) {{ metric_rows('t', scores={'auroc': 'place'}) }}",
    )


def test_a_metric_may_be_limited_to_a_name_see_the_input_and_columns_and_score_classes(models_of_three_tasks):
    for name in ("prod-1", "trial"):
        evallake.evaluate(data=GOLD, predictions=["calm"] * 40, task="classification", save=name)
    found = "select name, slice, value, ci_low < value from metrics where metric = 'b_to_long' order by slice"
    assert own_rows(found) == [("prod-1", "calm", 4 / 15, True), ("prod-1", "urgent", 4 / 15, True)]
    assert evallake.show("prod-1").per_class["calm"]["support"] == 20


def test_a_built_in_metric_cannot_be_redefined(models_of_three_tasks):
    with pytest.raises(evallake.EvallakeError, match="accuracy is defined twice"):
        evallake.evaluate(data=GOLD, predictions=["calm"] * 40, task="imageclassification")


def test_a_statistic_that_depends_on_other_examples_is_refused(models_of_three_tasks):
    with pytest.raises(evallake.InputError, match=r'rank_statistics\.sql: .*"place" changes with the other'):
        evallake.evaluate(data=GOLD, predictions=["calm"] * 40, task="generation", by="desk")
