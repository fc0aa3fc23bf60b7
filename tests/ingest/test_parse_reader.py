import json
from pathlib import Path

import pytest

from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Columns
from evallake.ingest.readers.parse.reader import ParseReader

PRESENT = {"pdf": "scans/a_pg4.pdf", "page": 1, "id": "t1", "type": "present", "text": "pier"}
BLANK = {"pdf": "tables/a_pg4.pdf", "page": 1, "id": "t2", "type": "baseline", "max_length": 0}


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    lines = (
        content if isinstance(content, bytes) else "".join(json.dumps(row) + "\n" for row in content).encode()
    )
    Path(path).write_bytes(lines)


def read(*paths, by=()):
    return ParseReader(Columns(by=by)).examples([Source(path) for path in paths])


@pytest.fixture(autouse=True)
def bench(own_folder):
    write("set/bench_data/old_scans.jsonl", [PRESENT])
    write("set/bench_data/table_tests.jsonl", [BLANK])
    write("set/bench_data/pdfs/untested.pdf", b"")
    write("set/notes.jsonl", [{"other": 1}])


@pytest.mark.parametrize("folder", ["set", "set/bench_data"])
def test_a_folder_gives_each_pdf_its_tests_and_a_baseline_if_it_has_none(folder):
    examples = read(folder)
    assert examples.ids.to_pylist() == ["scans/a_pg4.pdf", "tables/a_pg4.pdf", "untested.pdf"]
    assert examples.slices["split"].to_pylist() == ["old_scans", "table_tests", "baseline"]
    assert examples.inputs[0].as_py() == str(Path.cwd() / "set/bench_data/pdfs/scans/a_pg4.pdf")
    assert [[(test["id"], test["split"]) for test in tests] for tests in examples.gold.to_pylist()] == [
        [("t1", "old_scans"), ("scans/a_pg4.pdf_baseline", "baseline")],
        [("t2", "table_tests")],
        [("untested.pdf_baseline", "baseline")],
    ]


def test_split_files_give_only_the_pdfs_that_they_name():
    assert read("set/bench_data/old_scans.jsonl").gold.to_pylist() == read("set").gold.to_pylist()[:1]


def test_a_spreadsheet_and_null_keys_give_the_same_tests():
    write(
        "a/old_scans.csv",
        b"pdf,page,id,type,text,case_sensitive,cell\nscans/a_pg4.pdf,1.0,t1,present,pier,TRUE,\n",
    )
    write("b/old_scans.jsonl", [PRESENT | {"cell": None, "max_diffs": None, "checked": "rejected"}])
    clean = read("set/bench_data/old_scans.jsonl").gold
    assert read("a/old_scans.csv").gold == read("b/old_scans.jsonl").gold == clean


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"max_diff": 1}, 'Did you mean "max_diffs"'),
        ({"type": "presnt"}, 'Did you mean "present"'),
        ({"cell": "x"}, 'takes no "cell"'),
        ({"text": "** **"}, '"text" is missing or blank'),
        ({"id": "t1"}, "repeats line 1"),
        ({"page": 0}, "takes 1 or more"),
        ({"max_diffs": 0.5}, "whole number"),
        ({"case_sensitive": "maybe"}, "true or false"),
        ({"pdf": "../../key.pdf"}, "outside the pdfs folder"),
        ({"type": "format", "format": "underline"}, "Unknown format"),
        ({"type": "order", "text": None, "before": "abc", "after": "defgh", "max_diffs": 2}, "1 or less"),
    ],
)
def test_a_bad_test_is_refused_with_its_line(change, message):
    write("bad.jsonl", [PRESENT, PRESENT | {"id": "t9"} | change])
    with pytest.raises(InputError, match=f"bad.jsonl, line 2: .*{message}"):
        read("bad.jsonl")


def test_by_refuses_a_column_that_varies_within_a_pdf():
    write("mixed.jsonl", [PRESENT, PRESENT | {"id": "t9", "checked": "verified"}])
    with pytest.raises(InputError, match="whole PDFs"):
        read("mixed.jsonl", by=("checked",))


def test_outputs_are_found_by_their_official_names_and_kept_as_they_are():
    write("out/scans/a_pg4_pg1_repeat10.md", b"")
    write("out/scans/a_pg4_pg1_repeat2.md", b"\xef\xbb\xbfone\r\ntwo\r")
    write("out/scans/b_pg1_repeat1.md", b"of no PDF")
    found = ParseReader().predictions(Source("out"), read("set"))
    repeats = [{"page": 1, "repeat": 2, "text": "\ufeffone\r\ntwo\r"}, {"page": 1, "repeat": 10, "text": ""}]
    assert (found.values.to_pylist(), found.notes) == ([repeats, None, None], {"files_outside_gold": 1})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("marker/scans/a_pg4_pg1_repeat1.md", b"", "a name like scans/a_pg4_pg1_repeat1.md"),
        ("scans/a_pg4_pg1_repeat1.md", "très".encode("cp1252"), "Save it as UTF-8"),
        ("scans/a_pg4_pg1_repeat1.md", b"x" * 5_000_000, "past the limit"),
    ],
    ids=["one folder too high", "encoding", "size"],
)
def test_unusable_outputs_are_refused(name, content, message):
    write(f"out/{name}", content)
    with pytest.raises(InputError, match=message):
        ParseReader().predictions(Source("out"), read("set"))
