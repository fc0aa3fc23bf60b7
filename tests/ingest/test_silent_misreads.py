"""Files that could be read in more than one way give the clean file's figures, or say why they don't."""

from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evallake
from evallake.ingest.files.cells import as_numbers
from evallake.ingest.files.reading import Reading
from evallake.ingest.files.source import Source

TABLE = "id,text,label,prediction\n1,fine,1,1\n2,poor,0,1\n3,fair,1,1\n"


def file(name, text):
    Path(name).write_text(text)
    return name


def rows(path, last_row="auto"):
    return len(Source(path, reading=Reading(last_row=last_row)).sheet(("id", "label")))


@pytest.mark.parametrize(
    "footer", ["Total,,2,3", "TOTAL:,,,", ",Grand total,2,3", "Total: 3,,,", "\nSum,,2,3\nAverage,,67%,1.0"]
)
def test_totals_below_a_table_are_left_out_only_at_the_users_word(footer):
    table = file("a.csv", f"{TABLE}{footer}\n")
    with pytest.raises(evallake.InputError, match="this may be a row of totals"):
        evallake.evaluate(table, task="classification")
    report = evallake.evaluate(table, task="classification", reading={"last_row": "totals"})
    assert (report.support, report.overall["accuracy"]) == (3, pytest.approx(2 / 3))


def test_totals_in_a_workbook():
    book = openpyxl.Workbook()
    for row in (["id", "label"], [1, 1], [2, 1], ["Total", "=SUM(B2:B3)"]):
        book.active.append(row)
    book.save("a.xlsx")
    with pytest.raises(evallake.InputError, match="row 4: this may be a row of totals"):
        rows("a.xlsx")
    assert rows("a.xlsx", "totals") == 2


@pytest.mark.parametrize(
    ("table", "is_doubtful"),
    [
        ("text,label\nDate,key\nTotal,key\n", False),
        ("id,label\n1,date\n2,total\n", False),
        ("label,prediction\ntotal,date\ntotal,\n", False),
        ("text,label\nDate,1\nTotal,1\n", True),
        ("label\ndate\ntotal\n", True),
    ],
)
def test_an_example_may_say_total(table, is_doubtful):
    assert rows(file("a.csv", table), "data" if is_doubtful else "auto") == 2
    if is_doubtful:
        with pytest.raises(evallake.InputError, match="last_row=data"):
            rows("a.csv")


@pytest.mark.parametrize("task", ["translation", "summarization", "questionanswering"])
@pytest.mark.parametrize(
    "names", ["reference,reference2", "Ref 1,ref_2", "target,target.1", "label,Reference 2"]
)
def test_numbered_columns_add_references(task, names):
    one, two, three = "the boat left at noon", "a ship went off by day", "tea is served in here"
    table = file("a.csv", f"{names},prediction\n{one},{two},{two}\n{three},,tea is served in\n")
    listed = [{"label": [one, two], "prediction": two}, {"label": [three], "prediction": "tea is served in"}]
    expected = evallake.evaluate(listed, task=task).overall
    assert evallake.evaluate(table, task=task).overall == expected
    assert evallake.evaluate(table, task=task, label_col=names.partition(",")[0]).overall != expected


def test_numbered_choices_are_no_references():
    table = file("a.csv", "answer1,answer2,label,prediction\nred,blue,red,blue\n")
    assert evallake.evaluate(table, task="questionanswering").overall["exact_match"] == 0


@pytest.mark.parametrize("task", ["classification", "translation"])
@pytest.mark.parametrize("predictions", ["a\nb\n\nc\n", "a\n\nc\n"])
def test_blank_rows_in_different_places_are_refused(task, predictions):
    gold, found = file("a.csv", "label\na\n\nb\nc\n"), file("b.csv", f"prediction\n{predictions}")
    with pytest.raises(evallake.InputError, match="--reading blank_rows=data"):
        evallake.evaluate(data=gold, predictions=found, task=task)


@pytest.mark.parametrize("predictions", ["a\n\nb\nc\n", "a\nb\nc\n\n"])
def test_blank_rows_that_pair_in_only_one_way_are_padding(predictions):
    gold, found = file("a.csv", "label\na\n\nb\nc\n"), file("b.csv", f"prediction\n{predictions}")
    assert evallake.evaluate(data=gold, predictions=found, task="classification").overall["accuracy"] == 1


@pytest.mark.parametrize("task", ["translation", "summarization", "questionanswering", "speechrecognition"])
def test_empty_predictions_are_counted(task):
    table = file("a.csv", "label,prediction\none two,\nthree, \nfour,four\n")
    assert evallake.evaluate(table, task=task).counts == {"empty_predictions": 2}


def spans(*types):
    return [{"start": 2 * at, "end": 2 * at + 1, "type": kind} for at, kind in enumerate(types)]


def relations(predicate):
    return [{"head": [0, 1], "tail": [2, 3], "predicate": predicate}]


@pytest.mark.parametrize(
    ("task", "gold", "found"),
    [
        ("redaction", spans("name"), spans("PERSON")),
        ("entity_extraction", spans("name"), spans("PERSON")),
        ("relation_extraction", relations("name"), relations("PERSON")),
        ("ner", ["B-name"], ["B-PERSON"]),
        ("pos", ["name"], ["PERSON"]),
        ("dependencyparsing", ["0:name"], ["0:PERSON"]),
    ],
)
def test_a_label_map_that_is_backwards_or_idle_is_refused(task, gold, found):
    def score(found=found, **label_map):
        return evallake.evaluate(
            [{"label": gold, "prediction": found}], task=task, label_map=label_map
        ).overall

    assert score(PERSON="name") == score(gold) == score(PERSON="name", ORG="company")
    with pytest.raises(evallake.InputError, match="If it is backwards, write --label-map PERSON=name"):
        score(name="PERSON")
    with pytest.raises(evallake.InputError, match='renames "PER", which no prediction has'):
        score(PER="name")


def numbers(*cells):
    return as_numbers(Source({"n": list(cells)}).sheet(["n"]), "n", pa.float64()).to_pylist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,200", "850.5"], [1200, 850.5]),
        (["1,200", "850,5"], [1.2, 850.5]),
        (["1,200", "0,125"], [1.2, 0.125]),
        (["1.200", "850,5"], [1200, 850.5]),
        (["1.200", ""], [1.2, None]),
        (["1,200", "-1,000,000"], [1200, -1e6]),
        (["1,200.5", "1.200,5", "1\xa0200,5", "1'200.5", "１２００．５"], [1200.5] * 5),
    ],
)
def test_a_column_shows_its_decimal_mark(cells, expected):
    assert numbers(*cells) == expected


@pytest.mark.parametrize(
    "cells", [["1,200", "850"], ["1,200", "1.5", "1,5"], ["1,2,3"], ["12,00.5"], ["1 2"]]
)
def test_a_doubtful_number_is_refused(cells):
    with pytest.raises(evallake.InputError, match=f'row 1: "n" is "{cells[0]}"'):
        numbers(*cells)


@pytest.mark.parametrize("slip", ["yes.", "ｙｅｓ", "**Yes**"])
def test_classes_that_look_alike_are_refused(slip):
    def accuracy(**more):
        sides = {"data": ["yes"] * 5, "predictions": ["yes"] * 4 + [slip]}
        return evallake.evaluate(**sides, task="classification", **more).overall["accuracy"]

    with pytest.raises(evallake.InputError, match="may be one class"):
        accuracy()
    assert (accuracy(label_map={slip: "yes"}), accuracy(scoring={"allow_disjoint": True})) == (1, 0.8)


def test_stray_spaces_count_where_labels_are_exact():
    report = evallake.evaluate(data=["a", "b"], predictions=["a", "b "], task="spellcheck")
    assert report.overall["accuracy"] == 0.5


def test_a_no_break_space_ends_an_id_but_is_refused_between_words():
    gold, found = file("a.txt", "u_1\xa0a b\nu_2\xa0c\xa0d\n"), file("b.txt", "u_2 c\xa0d\nu_1 a b\n")
    files = {"data": gold, "predictions": found, "task": "speechrecognition"}
    with pytest.raises(evallake.InputError, match=r"a\.txt, line 2: a no-break space"):
        evallake.evaluate(**files)
    assert evallake.evaluate(**files, scoring={"normalize": True}).overall["wer"] == 0


def test_a_decision_whose_gold_is_a_candidate_in_another_case_is_refused():
    rows = [{"label": label, "probabilities": {"cat": 0.8, "dog": 0.2}} for label in ("cat", "Cat")]
    with pytest.raises(evallake.InputError, match='the gold "Cat" is none of its answer\'s labels'):
        evallake.evaluate(rows, task="decision")


def test_a_listed_folder_is_read_but_labels_that_name_folders_are_labels():
    for name in ("cat", "dog"):
        Path(name).mkdir()
    pq.write_table(pa.table({"label": ["a", "b", "b"]}), "cat/part.parquet")
    for data, found in ((["./cat"], ["a", "b", "b"]), (["cat", "dog"], ["cat", "dog"])):
        assert evallake.evaluate(data=data, predictions=found, task="classification").overall["accuracy"] == 1
