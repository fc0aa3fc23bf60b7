import os
import shutil
import tracemalloc
from dataclasses import replace
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evallake
from evallake.ingest.errors import UnavailableError
from evallake.warehouse import verifying
from evallake.warehouse.audits import unaccounted_examples
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.runs import writer
from evallake.warehouse.scoring import project, scores
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.tasks import classification, redaction
from tests.projects import calls, declare, measure_suite, page, rows, save_labels, sections

pytestmark = pytest.mark.slow


ACCURACY = "select name, value from metrics where metric = 'accuracy' and slice = 'all' order by name"
ANSWERS = (
    "select name, max(prediction) from predictions inner join runs using (run_id) group by all order by all"
)
STATISTICS = "select run_id, sum(value) from example_scores group by all order by all"
HARMS = {
    "lost": lambda content: None,
    "cut": lambda content: content[: len(content) // 2],
    "flipped": lambda content: content[:30] + bytes([content[30] ^ 1]) + content[31:],
}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    lake = tmp_path_factory.mktemp("lake")
    return lake, [save_labels(name, lake=lake).run_id for name in ("hurt", "whole")]


@pytest.fixture
def hurt(template):
    """The first of the two runs of ./lake, whose warehouse is up to date."""
    shutil.copytree(template[0], "lake")
    assert len(rows(ANSWERS)) == 2
    return Lake().find_run(template[1][0])


def harm(path, how):
    lake = Lake()
    if (content := HARMS[how](lake.read_bytes(path))) is None:
        lake.storage.delete(path)
    else:
        with lake.storage.writing(path) as draft:
            draft.write_bytes(content)


def assert_only_its_own_queries_fail(run_id, name="hurt"):
    with pytest.raises(evallake.EvallakeError, match=f"Run {run_id}"):
        rows(f"select value from metrics where metric = 'accuracy' and name = '{name}'")
    # While a run is unreadable, each connection defines the relations anew, so the queries share one.
    with evallake.connect() as lake:
        for relation in ("metrics", "outcomes", "predictions", "example_scores"):
            for query in (f"from {relation}", f"select count(*) from {relation} where run_id = '{run_id}'"):
                with pytest.raises(duckdb.Error, match=f"Run {run_id}"):
                    lake.sql(query).to_arrow_table()
        for query, expected in {
            ACCURACY.replace("where", "where name = 'whole' and"): ("whole", 0.75),
            ANSWERS.replace("group by", "where name = 'whole' group by"): ("whole", "b"),
            "select avg(is_correct::int) from outcomes where name = 'whole'": (0.75,),
        }.items():
            assert lake.sql(query).fetchall() == [expected]
    with (
        duckdb.connect("lake/warehouse.duckdb", read_only=True) as plain,
        pytest.raises(duckdb.Error, match=run_id),
    ):
        plain.sql("select avg(value) from metrics where metric = 'accuracy'").fetchall()
    assert evallake.show("whole").overall["accuracy"] == 0.75


@pytest.mark.parametrize("how", HARMS)
def test_a_damaged_shard_is_named_until_it_is_restored(hurt, how, cli):
    [shard] = hurt.files
    content = Path("lake", shard).read_bytes()
    harm(shard, how)
    cli("verify", status=1)
    found = evallake.verify()
    assert [(each.path, each.run_id) for each in found.damaged] == [(shard, hurt.run_id)]
    assert shard in str(found) and not found.abandoned
    assert_only_its_own_queries_fail(hurt.run_id)
    with Lake().storage.writing(shard) as restored:
        restored.write_bytes(content)
    assert len(rows(ANSWERS)) == 2 and "No file is damaged" in cli("verify")


@pytest.mark.parametrize(
    ("part", "how"), [*(("shard", how) for how in HARMS), ("record", "cut"), ("record", "flipped")]
)
def test_a_query_that_needs_a_damaged_run_fails_and_no_other_does(hurt, part, how, cli):
    path = next(iter(hurt.files)) if part == "shard" else f"runs/{hurt.run_id}.parquet"
    harm(path, how)
    assert_only_its_own_queries_fail(hurt.run_id)
    assert path in cli("sql", "from metrics", status=1) and path in cli("compare", "hurt", "whole", status=1)
    assert [each.path for each in evallake.verify(clear=True).damaged] == [path]
    assert save_labels("hurt").run_id != hurt.run_id
    evallake.drop(hurt.run_id)
    assert rows(ACCURACY) == [("hurt", 0.75), ("whole", 0.75)]


def test_damage_that_leaves_a_files_date_fails_queries_once_verify_has_found_it(hurt):
    [shard] = hurt.files
    harm(shard, "flipped")
    os.utime(Path("lake", shard), (0, 0))
    assert not evallake.verify().is_sound
    assert_only_its_own_queries_fail(hurt.run_id)


@pytest.mark.parametrize("how", HARMS)
def test_a_damaged_run_is_not_exported_and_stops_no_other(hurt, how, cli):
    [shard] = hurt.files
    harm(shard, how)
    for _ in ("before it is left out", "after"):
        assert shard in cli("export", "hurt", "--out", "hurt.csv", status=1)
        assert len(evallake.export("whole", "whole.jsonl").read_text().splitlines()) == 4
    assert not Path("hurt.csv").exists()


@pytest.mark.parametrize("how", HARMS)
def test_an_export_mends_the_scores_first(hurt, how):
    before = evallake.export("hurt", "scores.csv", table="example_scores").read_text()
    harm(Scores(Lake()).of(hurt).path("example_scores"), how)
    assert evallake.export("hurt", "scores.csv", table="example_scores").read_text() == before
    assert not evallake.verify().rebuilt


def test_a_folder_in_a_shards_place_is_named(hurt):
    [shard] = hurt.files
    harm(shard, "lost")
    Path("lake", shard).mkdir(parents=True)
    assert [each.path for each in evallake.verify().damaged] == [shard]


def test_damaged_predictions_are_never_rescored(hurt):
    harm(next(iter(hurt.files)), "flipped")
    shutil.rmtree("lake/scores")
    assert_only_its_own_queries_fail(hurt.run_id)


@pytest.mark.parametrize(
    ("table", "how"),
    [("metrics", "flipped"), ("example_scores", "lost"), ("bucket_totals", "cut"), ("bucket_totals", "lost")],
)
def test_damaged_scores_are_rebuilt(hurt, table, how):
    before, path = rows(STATISTICS), Scores(Lake()).of(hurt).path(table)
    harm(path, how)
    found = evallake.verify()
    assert found.is_sound and [each.path for each in found.rebuilt] == [path]
    assert rows(STATISTICS) == before and not evallake.verify().rebuilt


def test_edited_scores_are_rebuilt(hurt):
    path = Path("lake", Scores(Lake()).of(hurt).path("metrics"))
    table = pq.read_table(path)
    pq.write_table(table.set_column(5, "value", pa.repeat(1.0, table.num_rows)), path)
    assert len(evallake.verify().rebuilt) == 1 and rows(ACCURACY)[0] == ("hurt", 0.75)


def test_a_query_mends_the_scores_that_it_trips_over(hurt):
    before = rows(STATISTICS)
    harm(Scores(Lake()).of(hurt).path("example_scores"), "cut")
    assert rows(STATISTICS) == before


def test_a_warehouse_that_is_damaged_within_is_rebuilt(hurt):
    before = Path("lake/warehouse.duckdb").read_bytes()
    for at in range(13_000, len(before), 262_144):
        Path("lake/warehouse.duckdb").write_bytes(before[:at] + b"junk" + before[at + 4 :])
        assert len(rows(ACCURACY)) == len(rows(ANSWERS)) == 2


def test_a_replaced_record_gets_its_own_scores(hurt):
    other = Lake().find_run(save_labels("other", "aaab").run_id)
    Lake().commit(replace(hurt, files=other.files))
    assert evallake.show("hurt").overall["accuracy"] == 1


def test_a_changed_observer_rescores(hurt, monkeypatch, tmp_path):
    shutil.copytree(project.PACKAGE / "warehouse/tasks", tasks := tmp_path / "package/warehouse/tasks")
    monkeypatch.setattr(project, "PACKAGE", tmp_path / "package")
    monkeypatch.setattr(project, "_code_digest", project._code_digest.__wrapped__)
    assert rows(ACCURACY)[0] == ("hurt", 0.75)

    def observe(chunk, options):
        at = chunk.column_names.index("prediction")
        return classification.observe(chunk.set_column(at, "prediction", chunk["gold"]), options)

    monkeypatch.setattr(classification, "TASK", replace(classification.TASK, observe=observe))
    with (tasks / "classification.py").open("a") as source:
        source.write("# The observer is another.\n")
    assert rows(ACCURACY)[0] == ("hurt", 1)


def test_a_run_of_a_task_that_this_version_lacks_stops_no_other(hurt):
    Lake().commit(replace(hurt, run_id="new-1", name="new", task="telepathy"))
    assert_only_its_own_queries_fail("new-1", "new")
    assert len(rows("from runs")) == len(evallake.catalog("runs")) == 3


def test_a_run_that_cannot_be_scored_is_not_committed(hurt, monkeypatch):
    def run_out_of_memory(*arguments):
        raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(scores, "score", run_out_of_memory)
        save_labels("huge")
    assert len(rows(ACCURACY)) == 2 and not evallake.verify().unrecorded


def test_a_run_that_cannot_be_scored_again_is_marked_on_the_page(cli, monkeypatch):
    def lack_a_browser(options):
        raise UnavailableError("There is no browser.")

    declare("towns")
    measure_suite("towns")
    cli("publish")
    [published], upgraded = sections(), replace(project.compiled_project(), built_in={})
    with monkeypatch.context() as patch:
        patch.setattr(scores, "compiled_project", lambda: upgraded)
        patch.setattr(redaction, "TASK", replace(redaction.TASK, require=lack_a_browser))
        cli("publish")
        assert sections() == [published | {"is_outdated": True}] and "EARLIER SQL" in page()
        assert "no browser" in cli("sql", "from metrics", status=1)
    cli("publish")
    assert sections() == [published] and "EARLIER SQL" not in page()


def test_a_damaged_run_keeps_its_published_section_and_is_made_again(any_lake, cli):
    declare("towns")
    run = measure_suite("towns")
    cli("publish")
    published = sections()
    harm(run.files_in("predictions")[0], "flipped")
    [snapshot] = Lake().names_in("snapshots", "")
    assert not evallake.verify().is_sound
    cli("publish")
    assert sections() == published
    assert measure_suite("towns").run_id != run.run_id and calls() == 12
    harm(f"snapshots/{snapshot}", "cut")
    assert evallake.verify().damaged[-1].path == f"snapshots/{snapshot}"


def test_the_marker_is_checked(hurt, cli):
    assert "There is no lake" in cli("verify", "--lake", "elsewhere", status=2)
    Path("lake/lake.json").write_text("{")
    assert "lake.json is damaged" in cli("verify", status=1)
    Path("lake/lake.json").write_text('{"format": 3}')
    assert "Upgrade evallake" in cli("verify", status=2)
    Path("lake/lake.json").unlink()
    assert "rebuilt: lake.json" in cli("verify")


def test_clearing_takes_what_stopped_runs_left_and_spares_a_commit_in_progress(any_lake, monkeypatch):
    lake, table = Lake(), pa.table({"example_index": [0]})
    run = lake.find_run(save_labels("done").run_id)
    answers, shard = (
        lake.write("answers/abc/1-a.parquet", table),
        lake.write("predictions/new-1/a.parquet", table),
    )
    lake.write_text(marker := f"runs/.new-1{writer.UNCOMMITTED}", "")
    assert evallake.verify().abandoned == evallake.verify(clear=True).cleared == list(answers)
    monkeypatch.setattr(verifying, "ABANDONED_SECONDS", -60)
    assert evallake.verify(clear=True).cleared == [*shard, marker]
    assert set(lake.listing("answers", "predictions")) == set(run.files)


@pytest.mark.parametrize("lost", [1, 2])
def test_clearing_keeps_the_predictions_of_runs_whose_record_is_lost(hurt, template, lost, monkeypatch):
    monkeypatch.setattr(verifying, "ABANDONED_SECONDS", -60)
    # A half-copied lake may have neither their records nor any scores.
    shutil.rmtree("lake/scores")
    for run_id in template[1][:lost]:
        Path(f"lake/runs/{run_id}.parquet").unlink()
    found = evallake.verify(clear=True)
    assert found.unrecorded == template[1][:lost] and hurt.run_id in str(found) and not found.cleared
    shutil.copytree(template[0] / "runs", "lake/runs", dirs_exist_ok=True)
    assert evallake.verify().is_sound and len(rows(ANSWERS)) == 2


def test_a_real_run_survives_being_cleared_around(monkeypatch):
    declare("towns")
    write = Lake.write

    def then_clear(lake, path, table):
        files = write(lake, path, table)
        if not path.startswith("runs/"):
            evallake.verify(clear=True)
        return files

    monkeypatch.setattr(Lake, "write", then_clear)
    measure_suite("towns")
    assert rows("select count(*) from predictions") == [(6,)] and calls() == 6


def test_a_run_that_lost_a_shard_is_not_committed(monkeypatch):
    monkeypatch.setattr(
        classification,
        "TASK",
        replace(classification.TASK, accept=lambda *_: shutil.rmtree("lake/predictions")),
    )
    with pytest.raises(evallake.EvallakeError, match="nothing was committed"):
        save_labels("late")


def test_examples_are_accounted_for_a_shard_at_a_time(hurt):
    lake, files = Lake(), {}
    # 5,000 examples have no row, 5,000 have two, and 5,000 rows have no example.
    for start in (*range(5_000, 205_000, 5_000), 5_000):
        files |= lake.write(
            f"predictions/long/{len(files)}.parquet",
            pa.table({"example_index": pa.arange(start, start + 5_000)}),
        )
    tracemalloc.start()
    try:
        assert unaccounted_examples(lake, replace(hurt, files=files, example_count=200_000)) == 15_000
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_only_old_drafts_are_cleared(hurt):
    old = ["lake/runs/.a.parquet.1.draft", "lake/scores/a/b/.c.1.draft"]
    for path in map(Path, [*old, "lake/runs/.b.parquet.2.draft", "lake/predictions/notes.txt"]):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    for path in old:
        os.utime(path, (0, 0))
    assert sorted(f"lake/{path}" for path in evallake.verify(clear=True).cleared) == old


def test_a_lake_of_format_1_is_sound():
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format_1/lake", "lake")
    found = evallake.verify()
    assert found.is_sound and found.run_count == 8 and not found.abandoned
    with duckdb.connect(found.warehouse, read_only=True) as plain:
        assert plain.sql("select count(distinct run_id) from timings").fetchall() == [(3,)]
