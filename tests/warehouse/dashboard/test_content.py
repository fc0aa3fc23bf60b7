import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from sklearn.metrics import confusion_matrix

import evallake
from evallake.ingest.digests import file_digest
from evallake.warehouse.dashboard import boards
from evallake.warehouse.dashboard.theme import PALETTE, assign_styles
from evallake.warehouse.lake.store import Lake
from tests.projects import SECRET_TEXT, declare, measure_suite, save_labels, sections

pytestmark = pytest.mark.slow

PUBLISHED = Path("docs/benchmarks/index.html")
LEAKY = """
def quoting(texts):
    if any(text.endswith("2") for text in texts):
        raise ValueError(texts[0])
    return [[(0, 7, text[:7])] for text in texts]

def echo(texts):
    return texts
"""


def views(name, path=PUBLISHED):
    """The pages of one view, on every board."""
    page = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
    return [
        BeautifulSoup(each.decode_contents(), "html.parser")
        for each in page.select(f"template[data-view='{name}']")
    ]


def rows(view):
    return [[cell.get_text() for cell in row.select("th, td")] for row in view.select("tbody tr")]


def cells(path=PUBLISHED):
    matrix = views("confusion", path)[0].select_one(".matrix")
    labels = [each.get_text() for each in matrix.select("thead th")]
    return {
        (gold, label): int(n)
        for gold, *counts in rows(matrix)
        for label, n in zip(labels, counts, strict=True)
        if n
    }


def titles(path):
    return [
        each.get_text()
        for each in BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser").select(".cards h3")
    ]


def history():
    return list(Counter(row[0] for view in views("history") for row in rows(view)).values())


def test_the_published_page_has_no_example_text_message_or_folder():
    declare("towns")
    Path("leaky.py").write_text(LEAKY)
    measure_suite("towns", providers=[f"{Path('leaky.py').absolute()}:quoting"])
    evallake.publish()
    page = PUBLISHED.read_text(encoding="utf-8")
    assert SECRET_TEXT not in page and str(Path.cwd()) not in page
    assert cells() == {("name", "(other)"): 5, ("name", "(none)"): 1, ("town", "(none)"): 6}
    assert cells(evallake.dashboard())["name", SECRET_TEXT] == 5
    assert cells(evallake.dashboard(no_text=True)) == cells()
    assert SECRET_TEXT not in Path("dashboard.html").read_text(encoding="utf-8")


def test_classes_that_are_example_text_are_not_published():
    declare("typos")
    Path("leaky.py").write_text(LEAKY)
    config = Path("evallake.toml")
    Path("typos.jsonl").write_text(json.dumps({"text": "Zebulom", "label": SECRET_TEXT}) + "\n")
    digest = file_digest(Path("typos.jsonl"))
    lines = [
        f'pin = "sha256:{digest}"' if line.startswith("pin") else line
        for line in config.read_text().split("\n")
    ]
    config.write_text("\n".join(lines).replace('"redaction"', '"spellcheck"'))
    measure_suite("typos", providers=["leaky.py:echo"])
    # What the whole lake's page knows must not be carried forward from it.
    PUBLISHED.parent.mkdir(parents=True)
    assert SECRET_TEXT in evallake.dashboard().replace(PUBLISHED).read_text(encoding="utf-8")
    evallake.publish()
    assert titles(PUBLISHED) == ["typos"] and "Zebulo" not in PUBLISHED.read_text(encoding="utf-8")
    evallake.evaluate(data="typos.jsonl", predictions=["Zebulox"], task="spellcheck", save="saved")
    assert "Zebulo" not in evallake.dashboard(no_text=True).read_text(encoding="utf-8")


def test_a_fresh_clone_publishes_the_same_bytes_and_goes_on_with_the_history():
    declare("towns")
    for provider, force in (("nothing", False), ("names", False), ("names", True)):
        measure_suite("towns", providers=[f"providers.py:{provider}"], force=force)
        evallake.publish()
    before = PUBLISHED.read_bytes()
    assert history() == [2, 1]
    for lost in (lambda: None, PUBLISHED.unlink, lambda: shutil.rmtree("lake")):
        lost()
        evallake.publish()
        assert PUBLISHED.read_bytes() == before
    measure_suite("towns")
    evallake.publish()
    assert history() == [3, 1]
    evallake.publish(carry_forward=False)
    assert len(sections()) == 1 and history() == []


def test_publishing_again_imports_no_chart_library():
    evallake.publish()
    script = (
        "import sys, evallake; evallake.publish(); sys.exit(bool({'altair', 'vl_convert'} & {*sys.modules}))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_somebody_elses_file_is_left_alone(cli, warnings):
    PUBLISHED.parent.mkdir(parents=True)
    PUBLISHED.write_text("<p>Mine</p>")
    evallake.publish()
    assert "left alone" in warnings[0] and "left alone" in cli("dashboard", "--out", PUBLISHED, status=2)
    assert "is a folder" in cli("dashboard", "--out", "docs", status=2)
    assert PUBLISHED.read_text() == "<p>Mine</p>"


def test_a_dashboard_never_takes_the_published_pages_place(cli):
    assert "published page" in cli("dashboard", "--out", PUBLISHED, status=2) and not PUBLISHED.exists()
    evallake.publish(json_out="site/results.json")
    Path("copy.html").write_bytes(Path("site/index.html").read_bytes().replace(b"\n", b"\r\n"))
    Path("site/index.html").unlink()
    Path("link").symlink_to("site")
    for out in ("site/index.html", "site/INDEX.html", "link/../link/index.html", "copy.html"):
        assert "published page" in cli("dashboard", "--out", out, status=2)
    # No text in a dashboard makes it pass for the published page, and any other index.html may be one.
    evallake.evaluate(
        [{"label": '"is_public":true content="published"', "prediction": "a"}], task="translation", save="a"
    )
    for _ in range(2):
        assert "example text" in cli("dashboard", "--out", "team/index.html")


def test_a_damaged_page_or_shard_costs_only_its_own_part(warnings):
    declare("towns")
    run = measure_suite("towns")
    evallake.publish()
    PUBLISHED.write_bytes(PUBLISHED.read_bytes()[:-500])
    Path("lake", run.files_in("predictions")[0]).write_bytes(b"PAR1")
    evallake.publish()
    assert cells()
    again = measure_suite("towns", force=True)
    Path("lake", again.files_in("predictions")[0]).write_bytes(b"PAR1")
    evallake.publish()
    assert views("slices") and any(again.run_id in warning for warning in warnings)


def test_a_shard_that_rotted_unnoticed_costs_only_its_own_run(warnings):
    save_labels("sound")
    rotten = Lake().find_run(save_labels("rotten").run_id)
    before = (shard := Path("lake", rotten.files_in("predictions")[0])).stat()
    shard.write_bytes(b"x" * before.st_size)
    os.utime(shard, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert len(views("details", evallake.dashboard())) == 1 and rotten.run_id in warnings[0]


def test_confusion_is_scikit_learns(data):
    gold, found = (
        data / "tweeteval/datasets/emotion/test_labels.txt",
        data / "tweeteval/predictions/emotion.txt",
    )
    evallake.evaluate(data=gold, predictions=found, task="classification", save="a")
    expected = confusion_matrix(gold.read_text().split(), found.read_text().split())
    assert cells(evallake.dashboard()) == {(str(g), str(p)): n for (g, p), n in np.ndenumerate(expected)}


def test_latency_is_numpys_and_either_kind_of_lake_serves(any_lake):
    declare("towns", rows=200)
    run = measure_suite("towns", any_lake)
    timed = [row for row in Lake(any_lake).timings(run).to_pylist() if row["phase"] == "timed"]
    seconds = [row["seconds"] for row in timed]
    [view] = views("speed", evallake.dashboard(lake=any_lake))
    cold, spread = (json.loads(each["data-mark"]) for each in view.select("[data-mark]"))
    assert list(spread.values()) == pytest.approx(np.percentile(seconds, [5, 25, 50, 75, 95, 100]))
    assert cold["x"] == pytest.approx(200 / sum(seconds))


def test_saved_runs_share_a_board_only_on_the_same_data_and_scoring():
    def save(name, file, text, guess="a", **more):
        Path(file).parent.mkdir(exist_ok=True)
        Path(file).write_text(f"text,label,prediction\n{text},a,a\n{text},b,{guess}\n")
        evallake.evaluate(data=file, task="classification", save=name, **more)

    save("one", "one.csv", "good")
    save("two", "two.csv", "good")
    save("two", "later.csv", "good", "b")
    save("translated", "german/one.csv", "gut")
    save("strict", "one.csv", "good", scoring={"fold": False})
    path = evallake.dashboard()
    boards = [view for view in views("leaderboard", path) if "Accuracy" in view.h2.get_text()]
    found = [[each.get_text() for each in view.select("tbody .system")] for view in boards]
    assert found == [["two", "one"], ["translated"], ["strict"]]
    assert titles(path) == ["one.csv · fold=true", "german/one.csv", "one.csv · fold=false"]


def test_chosen_runs_stand_alone_and_two_of_one_name_go_by_their_ids(cli):
    first, _, last = (
        save_labels(name, found).run_id for name, found in (("a", "aabb"), ("b", "aaaa"), ("a", "aaab"))
    )
    cli("dashboard", first, "a")
    [changes] = views("changes", Path("dashboard.html"))
    assert f"From {first} to {last}" in changes.get_text() and "0 broken and 1 fixed" in changes.get_text()
    assert len(views("details", Path("dashboard.html"))) == 2
    assert 'run "c"' in cli("dashboard", "c", status=2)
    assert "no example text" in cli("dashboard", "b", "--no-text") and not views(
        "examples", Path("dashboard.html")
    )


def test_many_classes_and_long_texts_are_cut_and_said_to_be(monkeypatch):
    monkeypatch.setattr(boards, "MAX_FIGURES", 100)
    data = [{"text": "x" * 21_000, "label": f"c{n % 60}", "prediction": f"c{n % 7}"} for n in range(61)]
    evallake.evaluate(data=data, task="classification", save="a")
    view = views("slices", path := evallake.dashboard())[0]
    assert rows(view)[0][0] == "c0" and len(rows(view)) == 20 and "Another 40 had no room" in view.get_text()
    assert path.read_text(encoding="utf-8").count('"' + "x" * 20_000 + ' […]"') == 61


def test_systems_drawn_together_differ_in_colour_and_then_in_shape():
    few, many = [f"few {n}" for n in range(len(PALETTE))], [f"many {n}" for n in range(30)]
    styles = assign_styles([few[:3], ["other", few[0]], few, many])
    assert len({styles[name].colour for name in few}) == len(PALETTE)
    assert styles["other"].colour != styles[few[0]].colour
    assert max(Counter(styles[name] for name in many).values()) == 1


def test_changes_take_nothing_from_another_boards_examples_of_the_same_ids():
    rows = [{"label": ["cat", "dog"][n % 2], "prediction": "cat"} for n in range(40)]
    evallake.evaluate(rows, task="classification", save="pets")
    for name, error in (("near", 1), ("far", 2)):
        rows = [{"label": n / 2, "prediction": n / 2 + error} for n in range(40)]
        evallake.evaluate(rows, task="regression", save=name)
    evallake.evaluate([{"label": "a", "prediction": "a"}] * 40, task="summarization", save="texts")
    [changes] = views("changes", evallake.dashboard())
    pair = changes.select_one("[data-pair]").get_text()
    assert "40 broken" in pair and "0 fixed" in pair and "finds no slice that changed" in pair
