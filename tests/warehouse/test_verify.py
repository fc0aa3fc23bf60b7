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
from evallake.warehouse import predicting
from evallake.warehouse.lake.audits import unaccounted_examples
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.lake.seals import is_broken, is_sealed
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.project import compiled_project
from tests.projects import calls, declare, measure_suite, rows, save_labels, sections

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
    return Lake().run(template[1][0])


def harm(path, how):
    lake = Lake()
    if (content := HARMS[how](lake.read_bytes(path))) is None:
        lake.storage.delete(path)
    else:
        with lake.storage.writing(path) as draft:
            draft.write_bytes(content)


def test_a_seal_covers_every_byte_but_its_label():
    Lake().write("a.parquet", pa.table({"text": ["evallake-sha256:" + "0" * 64]}))
    content = Lake().read_bytes("a.parquet")
    assert is_sealed(content) and not is_broken(content)
    for at in range(len(content)):
        changed = content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]
        assert is_broken(changed) or not is_sealed(changed)


@pytest.mark.parametrize("how", HARMS)
def test_a_damaged_shard_is_named_and_left_out_until_it_is_restored(hurt, how, cli, capsys):
    [shard] = hurt.files
    content = Path("lake", shard).read_bytes()
    harm(shard, how)
    cli("verify", status=1)
    found = evallake.verify()
    assert [(each.path, each.run_id) for each in found.damaged] == [(shard, hurt.run_id)]
    assert shard in str(found) and not found.abandoned
    assert rows(ACCURACY) == [("whole", 0.75)] and rows(ANSWERS) == [("whole", "b")]
    with Lake().storage.writing(shard) as restored:
        restored.write_bytes(content)
    assert len(rows(ANSWERS)) == 2 and "No file is damaged" in cli("verify")


@pytest.mark.parametrize(
    ("part", "how"), [("shard", "lost"), ("shard", "cut"), ("record", "cut"), ("record", "flipped")]
)
def test_the_other_runs_stay_readable_without_verify(hurt, part, how, warnings):
    path = next(iter(hurt.files)) if part == "shard" else f"runs/{hurt.run_id}.parquet"
    harm(path, how)
    assert rows(ANSWERS) == [("whole", "b")]
    assert len(warnings) == 1 and hurt.run_id in warnings[0] and path in warnings[0]
    assert [each.path for each in evallake.verify(clear=True).damaged] == [path]
    again = save_labels("hurt")
    assert again.run_id != hurt.run_id and rows(ACCURACY) == [("hurt", 0.75), ("whole", 0.75)]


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
    harm(Scores(Lake()).path(hurt, "example_scores"), how)
    assert evallake.export("hurt", "scores.csv", table="example_scores").read_text() == before
    assert not evallake.verify().rebuilt


def test_a_folder_in_a_shards_place_is_named(hurt):
    [shard] = hurt.files
    harm(shard, "lost")
    Path("lake", shard).mkdir(parents=True)
    assert [each.path for each in evallake.verify().damaged] == [shard]


def test_damaged_predictions_are_never_rescored(hurt, warnings):
    harm(next(iter(hurt.files)), "flipped")
    shutil.rmtree("lake/scores")
    assert rows(ACCURACY) == [("whole", 0.75)] and hurt.run_id in warnings[0]


@pytest.mark.parametrize(
    ("table", "how"),
    [("metrics", "flipped"), ("example_scores", "lost"), ("bucket_totals", "cut"), ("bucket_totals", "lost")],
)
def test_damaged_scores_are_rebuilt(hurt, table, how):
    before, path = rows(STATISTICS), Scores(Lake()).path(hurt, table)
    harm(path, how)
    found = evallake.verify()
    assert found.is_sound and [each.path for each in found.rebuilt] == [path]
    assert rows(STATISTICS) == before and not evallake.verify().rebuilt


def test_edited_scores_are_rebuilt(hurt):
    path = Path("lake", Scores(Lake()).path(hurt, "metrics"))
    table = pq.read_table(path)
    pq.write_table(table.set_column(5, "value", pa.repeat(1.0, table.num_rows)), path)
    assert len(evallake.verify().rebuilt) == 1 and rows(ACCURACY)[0] == ("hurt", 0.75)


def test_a_query_mends_the_scores_that_it_trips_over(hurt):
    before = rows(STATISTICS)
    harm(Scores(Lake()).path(hurt, "example_scores"), "cut")
    assert rows(STATISTICS) == before


def test_a_warehouse_that_is_damaged_within_is_rebuilt(hurt):
    before = Path("lake/warehouse.duckdb").read_bytes()
    for at in range(13_000, len(before), 262_144):
        Path("lake/warehouse.duckdb").write_bytes(before[:at] + b"junk" + before[at + 4 :])
        assert len(rows(ACCURACY)) == len(rows(ANSWERS)) == 2


def test_a_dropped_runs_scores_never_pass_for_those_of_the_next_with_its_id(hurt):
    Path(f"lake/runs/{hurt.run_id}.parquet").unlink()
    assert save_labels("hurt", "aaab").run_id == hurt.run_id
    assert rows(ACCURACY) == [("hurt", 1.0), ("whole", 0.75)]


def test_a_replaced_record_gets_its_own_scores():
    run_id = save_labels("own", "aabb").run_id
    assert save_labels("own", "aaab", lake="other").run_id == run_id
    for folder in ("predictions", "runs"):
        shutil.copytree(f"other/{folder}", f"lake/{folder}", dirs_exist_ok=True)
    assert rows("select value from metrics where metric = 'accuracy' and slice_by = 'all'") == [(1,)]


def test_a_run_of_a_task_that_this_version_lacks_hides_no_other(hurt, warnings):
    Lake().commit(replace(hurt, run_id="new-1", name="new", task="telepathy"))
    assert len(rows(ANSWERS)) == 3 and len(rows(ACCURACY)) == 2 and "telepathy" in warnings[0]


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


@pytest.mark.parametrize("part", ["shard", "record"])
def test_each_command_warns_once_of_a_damaged_run_that_was_made_again(part, warnings):
    declare("towns")
    run = measure_suite("towns")
    harm(run.files_in("predictions")[0] if part == "shard" else f"runs/{run.run_id}.parquet", "cut")
    assert measure_suite("towns").run_id != run.run_id
    for _ in range(2):
        warnings.clear()
        evallake.run("towns")
        assert sum(f"Run {run.run_id} is left out" in each for each in warnings) == 1


def test_the_marker_is_checked(hurt, cli):
    assert "There is no lake" in cli("verify", "--lake", "elsewhere", status=2)
    Path("lake/lake.json").write_text("{")
    assert "lake.json is damaged" in cli("verify", status=1)
    Path("lake/lake.json").write_text('{"format": 2}')
    assert "Upgrade evallake" in cli("verify", status=2)
    Path("lake/lake.json").unlink()
    assert "rebuilt: lake.json" in cli("verify")


def test_clearing_takes_a_killed_runs_shards_and_spares_one_in_progress(any_lake):
    lake, table = Lake(), pa.table({"example_index": [0]})
    run = lake.run(save_labels("done").run_id)
    dead = lake.write_shard("dead", table, table) | lake.write_shard(run.prediction_id, table, None)
    with lake.in_progress("alive"):
        alive = lake.write_shard("alive", table, table)
        assert evallake.verify().abandoned == sorted(dead) and lake.present(dead) == set(dead)
        assert sorted(evallake.verify(clear=True).cleared) == sorted(dead)
    assert lake.present([*dead, *alive, *run.files]) == {*alive, *run.files}
    assert evallake.verify().abandoned == sorted(alive)


def test_lost_records_are_named_and_clearing_keeps_their_predictions(hurt, template):
    assert not evallake.verify().unrecorded
    shutil.rmtree("lake/runs")
    found = evallake.verify(clear=True)
    assert found.unrecorded == sorted(template[1]) and hurt.run_id in str(found) and not found.cleared
    shutil.copytree(template[0] / "runs", "lake/runs")
    assert evallake.verify().is_sound and len(rows(ANSWERS)) == 2


def test_a_real_run_survives_being_cleared_around(monkeypatch):
    monkeypatch.setattr(predicting, "SHARD_ROWS", 2)
    declare("towns")
    write_shard, cleared = Lake.write_shard, []

    def then_clear(*arguments):
        files = write_shard(*arguments)
        cleared.append(evallake.verify(clear=True).cleared)
        return files

    monkeypatch.setattr(Lake, "write_shard", then_clear)
    measure_suite("towns")
    assert cleared and not any(cleared) and rows("select count(*) from predictions") == [(6,)]


def test_a_run_that_lost_a_shard_is_not_committed(hurt):
    with pytest.raises(evallake.EvallakeError, match="nothing was committed"):
        Lake().commit(replace(hurt, run_id="late-1", files={"predictions/late/gone.parquet": "0"}))


def test_examples_are_accounted_for_a_shard_at_a_time(hurt):
    lake, files = Lake(), {}
    # 5,000 examples have no row, 5,000 have two, and 5,000 rows have no example.
    for start in (*range(5_000, 205_000, 5_000), 5_000):
        files |= lake.write_shard("long", pa.table({"example_index": pa.arange(start, start + 5_000)}), None)
    tracemalloc.start()
    try:
        assert unaccounted_examples(lake, replace(hurt, files=files, example_count=200_000)) == 15_000
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_only_old_drafts_are_cleared(hurt):
    old = ["lake/.warehouse.duckdb.1.draft", "lake/runs/.a.parquet.1.draft", "lake/scores/a/b/.c.1.draft"]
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
