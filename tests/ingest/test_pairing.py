import random

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import as_keys
from evallake.ingest.files.reading import Reading
from evallake.ingest.files.source import Source
from evallake.ingest.readers import ids as id_module
from evallake.ingest.readers.base import Columns, Reader


class KeyReader(Reader):
    gold_values = predicted_values = staticmethod(as_keys)


@pytest.fixture
def pair(tmp_path):
    def source(name, content, reading):
        if not isinstance(content, str):
            return Source(content, name, reading)
        path = tmp_path / (name + (".csv" if "," in content else ".txt"))
        path.write_text(content)
        return Source(path, reading=reading)

    def pair(gold, predictions, reading=None, **columns):
        reader = KeyReader(Columns(**columns))
        examples = reader.examples([source("gold", gold, reading)])
        found = reader.predictions(predictions and source("pred", predictions, reading), examples)
        return list(zip(examples.gold.to_pylist(), found.values.to_pylist(), strict=True)), found.notes

    return pair


@pytest.mark.parametrize(
    ("gold", "predictions"),
    [
        ("label,prediction\na,x\nb,y\n", None),
        ("id,label\n1,a\n2,b\n", "id,prediction\n2.0,y\n 1,x\n"),
        ("id,label\n1,a\n2,b\n", {2: "y", 1: "x"}),
        ("id,label\n1,a\n2,b\n", ["x", "y"]),
        ("id,label\n1,a\n2,b\n", "line,label,score\n1,x,0.5\n2,y,0.5\n"),
        ("a\nb\n\n\n", "x\ny"),
        ("a\nb", "x\ny\n\n"),
        ("label\na\nb\n", "Prediction\nx\ny\n"),
        ("one\ta\ntwo\tb\n", "two\ty\none\tx\n"),
    ],
)
def test_predictions_find_their_examples(pair, gold, predictions):
    assert pair(gold, predictions)[0] == [("a", "x"), ("b", "y")]


def test_swapped_labels_are_not_a_copy_of_the_gold(pair):
    assert pair("id,label\n1,a\n2,b\n", "id,label,score\n1,b,1\n2,a,1\n")[0] == [("a", "b"), ("b", "a")]


def test_the_gold_file_is_not_scored_against_itself(tmp_path):
    (tmp_path / "both.csv").write_text("label,guess\na,x\n")
    examples = KeyReader().examples([Source(tmp_path / "both.csv")])
    with pytest.raises(InputError, match="--predicted-col"):
        KeyReader().predictions(Source(tmp_path / "both.csv"), examples)


def test_missing_and_surplus_ids(pair):
    pairs, notes = pair("id,label\n1,a\n2,b\n", "id,prediction\n2,y\n3,z\n4,z\n")
    assert pairs == [("a", None), ("b", "y")]
    assert notes == {"predictions_outside_gold": 2}


@pytest.mark.parametrize(
    ("gold", "predictions", "message"),
    [
        ("id,label\n1,a\n2,b\n\n1,c\n", ["x"], r'gold.csv, row 5: the id "1" repeats row 2'),
        ("id,label\n1,a\n2,b\n", "id,prediction\n1,x\n1,y\n", r'pred.csv, row 3: the id "1" repeats'),
        ("id,label\n1,a\n2,b\n", "id,prediction\n1,x\n,y\n", r'pred.csv, row 3: "id" is empty'),
        ("id,label\n1,a\n", "id,prediction\n01,x\n", "no id in common"),
        ("a\nb\n", "x\n", "has 2 rows but .* has 1"),
        ("a\n\nb\n", "x\ny\nz\n", "gold.txt, line 2: .* is empty"),
        ("id,label\n1,a\n2,b\n3,c\n", "id,label,guess\n2,b,x\n1,a,x\n", 'no column "prediction"'),
        ("a\nb\n", None, "holds only the gold"),
        ("id,label\n1,a\n", "id,label,guess\n1,a,x\n", "--predicted-col guess"),
    ],
)
def test_what_does_not_pair_is_an_error(pair, gold, predictions, message):
    with pytest.raises(InputError, match=message):
        pair(gold, predictions)


def test_keyed_lines_that_lack_a_key_are_not_paired_by_order(pair):
    files = "k1\ta\nk2\tb\n", "k2\ty\nk3\tz\n"
    with pytest.raises(InputError, match='"column_1" differs'):
        pair(*files)
    assert pair(*files, id="column_1") == ([("a", None), ("b", "y")], {"predictions_outside_gold": 1})
    assert pair("it's\ta\nk2\tb\n", "its\tx\nk2\ty\n")[0] == [("a", "x"), ("b", "y")]


@pytest.mark.parametrize(
    ("predictions", "expected"),
    [
        ('x\n""\nz\n\n', ["x", None, "z"]),
        ("x\n  \ny\nz\n", ["x", "y", "z"]),
        ("x\n\ny\nz\n", ["x", "y", "z"]),
    ],
)
def test_a_blank_line_in_one_column_is_no_row(pair, predictions, expected):
    pairs, _ = pair("a\nb\nc\n", "Prediction\n" + predictions)
    assert [predicted for _, predicted in pairs] == expected


def test_a_blank_line_is_a_cell_only_at_the_users_word(pair):
    files = "a\nb\nc\n", "Prediction\nx\n\nz\n"
    with pytest.raises(InputError, match="--reading blank_rows=data"):
        pair(*files)
    assert pair(*files, Reading(blank_rows="data"))[0] == [("a", "x"), ("b", None), ("c", "z")]


def test_a_blank_line_at_the_end_does_not_make_up_for_a_lost_row(pair):
    with pytest.raises(InputError, match=r"has 3 rows but .* has 2"):
        pair("a\nb\nc\n", "prediction\nx\nz\n\n")


@pytest.mark.parametrize(
    "predictions",
    ["idx,prediction\n2,y\n1,x\n", [{"idx": 2, "prediction": "y"}, {"idx": 1, "prediction": "x"}]],
)
def test_rows_that_are_plainly_in_another_order_are_refused(pair, predictions):
    with pytest.raises(InputError, match="--id-col idx"):
        pair("idx,label\n1,a\n2,b\n", predictions)


@pytest.mark.parametrize(
    ("gold", "predictions"),
    [
        ("idx,label\n1,a\n2,b\n", "idx,prediction\n1,x\n2,y\n"),
        ("id,label\n1,a\n2,b\n", ",prediction\n0,x\n1,y\n"),
        (",label\n40,a\n7,b\n", ",prediction\n0,x\n1,y\n"),
        ("text,label\nCafé  au lait,a\nTea,b\n", "text,prediction\ncafe\u0301 au lait,x\n tea,y\n"),
        ("uid,label\nq7,a\nq2,b\n", "id,prediction\nq7,x\nq2,y\n"),
        ("a\nb\n", "id,prediction\n0,x\n1,y\n"),
    ],
)
def test_order_pairs_rows_where_nothing_speaks_against_it(pair, gold, predictions):
    assert pair(gold, predictions)[0] == [("a", "x"), ("b", "y")]


def test_a_key_is_joined_on_the_golds_column_of_its_name(pair):
    gold = "id,example_id,label\n1,2,a\n2,1,b\n"
    assert pair(gold, "example_id,prediction\n1,y\n2,x\n")[0] == [("a", "x"), ("b", "y")]


@pytest.mark.parametrize(
    ("gold", "predictions"),
    [
        ("a\nb\n", "label,guess\na,x\nb,y\n"),
        ("id,label\n1,a\n2,1\n", "id,label,guess\n2,1.0,y\n1,A ,x\n"),
        ("id,label,guess\n1,a,a\n2,b,a\n", "id,label,guess\n1,a,x\n2,b,y\n"),
        ([{"label": ["a"]}, {"label": ["b"]}], "label,guess\n['a'],x\n['b'],y\n"),
    ],
)
def test_a_copy_of_the_gold_is_not_scored_however_it_is_spelled(pair, gold, predictions):
    with pytest.raises(InputError, match="--predicted-col label or --predicted-col guess"):
        pair(gold, predictions)


@pytest.mark.parametrize("predictions", ["id,label\n1,a\n2,b\n", "label,kind\na,k\nb,l\n"])
def test_perfect_labels_beside_no_other_answer_are_scored(pair, predictions):
    assert pair("id,label,kind\n1,a,k\n2,b,l\n", predictions)[0] == [("a", "a"), ("b", "b")]


@pytest.mark.parametrize("seed", range(6))
def test_ids_that_are_joined_in_parts_pair_as_they_do_at_once(seed, monkeypatch):
    dice = random.Random(seed)
    names = [f"{dice.choice('aZé語')}{number}" for number in range(dice.choice([4, 40, 4000]))]
    monkeypatch.setattr(id_module, "_JOINED_AT_ONCE", len(names) // 3)
    gold = pa.chunked_array([dice.sample(names[start::2], len(names) // 4) for start in (0, 1)])
    ids = pa.chunked_array([dice.sample([*names, None], len(names) // 2), []], pa.string())
    assert id_module.find_rows(gold, ids).to_pylist() == pc.index_in(gold, value_set=ids).to_pylist()
    repeated = Source(pa.table({"id": pa.chunked_array([*gold.chunks, gold.chunks[0][:1]])})).sheet()
    with pytest.raises(InputError, match=rf"row {len(gold) + 1}: .* repeats row 1\."):
        id_module.unique_ids(repeated, "id")
