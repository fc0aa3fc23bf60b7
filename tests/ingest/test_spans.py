import json
from pathlib import Path

import pytest

import evallake

GOLD = [
    {"id": "a", "text": "😀 Ada wrote", "label": [{"start": 2, "end": 5, "type": "name"}]},
    {"id": "b", "text": "nothing", "label": []},
]


def f1(gold=GOLD, **arguments):
    return evallake.evaluate(data=gold, task="redaction", **arguments).overall["exact_type_f1"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("rows.csv", "Doc ID;Start;End;Type\r\na;2.0;5;name\r\n"),
        (
            "rows.jsonl",
            '{"id": "a", "begin": 2, "end": 5, "label": "name"}\n{"id": "z", "begin": 0, "end": 1, "label": "x"}',
        ),
        ("lists.json", '[{"id": "b", "spans": []}, {"id": "a", "spans": [[2, 5, "name"]]}]'),
        ("cells.csv", 'prediction\n"[{""start"": 2, ""end"": 5, ""type"": ""name""}]"\n[]\n'),
        ("by_id.json", '{"a": [{"start": 2, "end": 5, "type": "name"}], "b": []}'),
    ],
)
def test_predictions_in_their_usual_shapes(name, content):
    Path(name).write_text(content)
    assert f1(predictions=name) == 1


def test_a_header_with_no_detections_finds_nothing():
    Path("none.csv").write_text("id,start,end,type\n")
    assert f1(predictions="none.csv") == 0


def test_fields_with_other_names():
    found = [{"id": "a", "prediction": [{"from": 2, "to": 5, "kind": "name"}]}]
    with pytest.raises(evallake.InputError, match="--field start=NAME"):
        f1(predictions=found)
    assert f1(predictions=found, fields={"start": "from", "end": "to", "type": "kind"}) == 1


@pytest.mark.parametrize(
    ("span", "message"),
    [
        ({"start": 5, "end": 2, "type": "x"}, "reversed"),
        ({"start": 2, "end": 99, "type": "x"}, "the text has 7 characters"),
        ({"start": 2.5, "end": 4, "type": "x"}, "whole number"),
        ({"start": 1, "end": 3, "type": "x", "value": "oth"}, "the end is exclusive"),
    ],
)
def test_bad_gold_names_its_file_and_line(span, message):
    rows = [GOLD[0] | {"prediction": []}, GOLD[1] | {"label": [span], "prediction": []}]
    Path("gold.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(evallake.InputError, match=rf"gold.jsonl, \w+ 2: .*{message}"):
        f1("gold.jsonl")
