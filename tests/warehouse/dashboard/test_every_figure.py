"""One lake with every task and every view. Each kind of figure must lead to the examples that its SQL returns."""

import json
import random
from importlib import import_module
from pathlib import Path

import pytest

import evallake
from evallake.warehouse.tasks import TASK_NAMES
from tests.projects import saving_in_bulk

pytestmark = pytest.mark.slow


TOUR, LOGS = Path(__file__).with_name("tour.js").read_text().rstrip(";\n"), Path(__file__).parents[2] / "logs"
PHONE = 360
LONG_NAME = "an-organisation/a-model-with-a-very-long-name-that-no-phone-has-room-for-7b-instruct"
SITES = [
    {"id": f"e{n}", "text": "w" * (n % 50 + 1), "label": "abc"[n % 3], "site": f"o'{n % 2}"}
    for n in range(120)
]


def answering(mistaken, cost):
    def answer(texts):
        labels = {row["text"] + row["id"]: row["label"] for row in SITES}
        usage = evallake.Usage(prompt_tokens=9, completion_tokens=1, cost=cost)
        return [
            evallake.Detailed("a" if mistaken(int(t.partition("e")[2])) else labels[t], usage=usage)
            for t in texts
        ]

    return answer


def save_every_view(folder):
    gold = folder / "sites.jsonl"
    gold.write_text("".join(json.dumps(row | {"text": row["text"] + row["id"]}) + "\n" for row in SITES))
    shared = {"data": gold, "task": "classification", "by": "site"}
    for step, (name, mistaken) in enumerate(
        [
            ("new", lambda n: n % 2),
            (LONG_NAME, lambda n: n % 4 == 1 or n < 6),
            ("new", lambda n: n % 10 == 1),
        ],
        1,
    ):
        evallake.evaluate(
            answering(mistaken, step / 100), **shared, save=name, tags={"step": str(step * 500)}
        )
    dice = random.Random(2)
    for name in ("one", "two"):
        rows = [
            {"id": f"q{n}", "sample": k, "label": "a b c", "prediction": dice.choice(["a b c", "a x c", "y"])}
            for n in range(6)
            for k in range(3)
        ]
        evallake.evaluate(rows, task="speechrecognition", save=name)
    evallake.throughput(lambda texts: texts, [{"text": "a"}], task="translation", save="speed")
    evallake.import_logs(LOGS / "inspect/crashed.eval")
    times = [
        {"case": f"batch_{n}q", "questions": n, "end_to_end_ms": n + k / 7} for n in (1, 4) for k in range(20)
    ]
    evallake.score_latency(times, save="latency")


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """With its dashboard beside it."""
    folder = tmp_path_factory.mktemp("every")
    with pytest.MonkeyPatch.context() as patch, saving_in_bulk():
        patch.chdir(folder)
        patch.delenv("EVALLAKE_LAKE", raising=False)
        for task in TASK_NAMES:
            call = next(import_module(f"tests.dbt.samples.{task}").calls(tmp_path_factory.mktemp(task)))
            evallake.evaluate(**call, task=task, save=task)
        save_every_view(folder)
        evallake.dashboard()
    return folder / "lake"


def check(seen, lake):
    with evallake.connect(lake) as database:
        for name in ("outcomes", "label_pairs", "slice_examples"):
            database.execute(f"create temp table {name} as from warehouse.main.{name}")
        for view in seen:
            assert view["width"] <= PHONE and not (view.get("garbled") or view["cut"] or view["alerts"]), view
            assert all(drawn >= listed for _, drawn, listed in view["charts"]), view
            if view.get("sql"):
                ids = [row[0] for row in database.execute(view["sql"]).fetchall()]
                assert int(view["count"].split()[0]) == len(ids) == len(set(ids)), view
                assert set(view["ids"]) <= set(ids) and len(view["ids"]) == min(len(ids), 20), view
                assert ids or view["from"] == "tab" or view["from"].startswith("Changes"), view


def test_every_kind_of_figure_of_every_task_leads_to_the_examples_that_its_sql_finds(reader, lake):
    reader.page.set_viewport_size({"width": PHONE, "height": 740})
    seen = reader.open(lake.with_name("dashboard.html")).evaluate(TOUR, "")
    check(seen, lake)
    ids = dict(
        zip(*evallake.sql("select run_id, name from runs", lake=lake).to_pydict().values(), strict=True)
    )
    followed = {
        (name, view["from"]) for view in seen for run_id, name in ids.items() if run_id in (view["sql"] or "")
    }
    figures = """
        select name, 'Leaderboard' from runs
        union select name, 'Slices class' from metrics where slice_by = 'class' and kind != 'count'
        union select name, 'Confusion' from confusions inner join runs using (run_id)
    """
    expected = {tuple(row.values()) for row in evallake.sql(figures, lake=lake).to_pylist()}
    assert {(name, kind) for name, kind in expected if name in TASK_NAMES} <= followed
    kinds = {view["from"] for view in seen}
    assert {
        "Slices site",
        "Changes broken",
        "Changes fixed",
        "Changes all site",
        "Leaderboard failed",
    } <= kinds
    assert {"Curves ROC curve", "Curves Precision against recall", "Curves Residuals"} <= kinds
    assert {"Speed", "Cost", "History", "Tags", "Details", "Calibration confidence_bin"} <= kinds
    assert {"Scaling of batch_Nq", "Time per call"} <= {name for view in seen for name, *_ in view["charts"]}


def test_firefox_shows_the_same(firefox, lake):
    firefox.open(lake.with_name("dashboard.html").as_uri(), PHONE)
    seen = firefox.evaluate(f"({TOUR})('^(sites|ner|redaction|translation)')")
    check(seen, lake)
    assert len({view["board"] for view in seen}) == 4 and firefox.errors == []


def test_changes_are_those_of_compare_with_their_slices_and_a_search_of_both_answers(reader, lake):
    page = reader.open(lake.with_name("dashboard.html"))
    reader.click(page.get_by_role("link", name="sites.jsonl"))
    reader.click(page.get_by_role("link", name="Changes"))
    before = evallake.sql("select run_id from runs where name = 'new' order by committed_at", lake=lake)[0][0]
    found = evallake.compare(before.as_py(), "new", lake=lake)
    assert page.input_value("#pick-baseline") == "new (previous run)"
    assert f"with 0 broken and {len(found.fixed)} fixed" in page.inner_text("[data-pair]")
    slices = [f"{row['slice_by']}: {row['slice']}" for row in found.changed_slices]
    assert reader.texts("[data-pair] tbody th") == slices != []
    for at, row in enumerate(found.changed_slices):
        reader.click(page.locator("[data-pair] tbody a").nth(at))
        assert page.inner_text("[role=status]") == f"{row['n']} examples"

    # A lower score is better here, and each example has three samples.
    found = evallake.compare("one", "two", lake=lake)
    board = reader.boards.index(_board_of("one", lake))
    for change, ids in (("broken", found.broken), ("fixed", found.fixed)):
        reader.visit(board, view="changes", baseline="one", system="two", change=change)
        assert sorted(reader.texts(".example h3")) == sorted(f"Example {each}" for each in ids) != []
        assert page.locator(".example [data-side=two] .sample").count() == 3 * len(ids)
    page.fill("#find", "A  x")
    searched = evallake.sql(page.locator(".examples pre").text_content(), lake=lake)
    assert page.locator(".example").count() == len(searched) > 0


def _board_of(name, lake):
    return evallake.sql(f"select leaderboard from standings where name = '{name}'", lake=lake)[0][0].as_py()


def test_what_every_system_gets_wrong_is_listed_with_their_answers(reader, lake):
    reader.open(lake.with_name("dashboard.html"))
    reader.visit(reader.boards.index(_board_of("new", lake)), view="wrong in all")
    wrong = [f"Example e{n}" for n in range(120) if n % 20 == 1 and n % 3]
    assert reader.texts(".example h3") == wrong
    assert reader.texts(".example:first-child .side h4")[-1] == f"new, {LONG_NAME}"


def test_under_a_graded_score_wrong_in_all_has_only_what_is_among_each_systems_worst(reader):
    for name, second_worst in (("one", 3), ("two", 4)):
        errors = {0: 9, second_worst: 8}
        data = [{"id": n, "label": n, "prediction": n + errors.get(n, 1)} for n in range(20)]
        evallake.evaluate(data, task="regression", save=name)
    reader.open(evallake.dashboard())
    page = reader.visit(0, view="wrong in all")
    assert reader.texts(".example h3") == ["Example 0"]
    assert len(evallake.sql(page.locator(".examples pre").text_content())) == 1


def test_a_runs_caveats_stand_wherever_its_figure_does(reader):
    rows = [{"text": f"t{n}", "label": None, "prediction": n % 5 + 1} for n in range(10)]
    caveat = evallake.evaluate(rows, task="rating", save="judged").not_comparable
    page = reader.open(evallake.dashboard())
    assert caveat and caveat in page.inner_text(".cards") and "3.0000" in page.inner_text(".brief")
    for view in ("leaderboard", "details"):
        assert caveat in reader.visit(view=view).inner_text("main > .caveat")


def test_bins_are_named_by_their_edges_and_a_distance_is_no_percentage(reader, lake):
    reader.open(lake.with_name("dashboard.html"))
    board = reader.boards.index(_board_of("decision", lake))
    assert "80%–90%" in reader.visit(board, view="calibration").inner_text("tbody")
    [[mae]] = evallake.sql(
        "from metrics select value where metric = 'ordinal_mae' and slice = 'all'", lake=lake
    )
    assert f"Ordinal MAE of decision: {mae.as_py():.4f}" in reader.visit(
        board, metric="ordinal_mae"
    ).inner_text("h2")
