"""Where a reference scorer's default is wrong in silence: the right figure, and the reference's on request."""

from unicodedata import normalize

import pyarrow as pa
import pytest

import evallake
from evallake.warehouse.tasks import get_task
from evallake.warehouse.tasks.speechrecognition import LONG_FOR_WORDS


def score(task, pairs, **scoring):
    rows = [{"label": gold, "prediction": predicted} for gold, predicted in pairs]
    return evallake.evaluate(rows, task=task, scoring=scoring).overall


@pytest.mark.parametrize(
    ("task", "metric", "perfect"),
    [
        ("questionanswering", "f1", 1),
        ("speechrecognition", "wer", 0),
        ("translation", "bleu", 1),
        ("summarization", "rouge1", 1),
        ("spellcheck", "accuracy", 1),
    ],
)
def test_nfc_and_nfd_are_the_same_text(task, metric, perfect):
    text = "phở ngon ở Huế 한국"
    pairs = [(text, normalize("NFD", text)), (normalize("NFD", text), text)]
    more = {"tokenizer": "ascii"} if task == "summarization" else {}
    assert score(task, pairs, **more)[metric] == pytest.approx(perfect)
    assert score(task, pairs, unicode="as_is", **more)[metric] != pytest.approx(perfect)


def test_an_answer_without_spaces_is_scored_by_its_characters():
    pairs = [("黄河", "中国黄河"), ("西游记", "《西 游记》"), ("東京タワー", "東京タワー。")]
    overall = score("questionanswering", pairs)
    assert (overall["exact_match"], overall["f1"]) == pytest.approx((2 / 3, (2 / 3 + 2) / 3))
    assert score("questionanswering", pairs, unspaced="words")["f1"] == 0


@pytest.mark.parametrize("repeats", [1, LONG_FOR_WORDS])
def test_a_transcript_without_spaces_is_scored_by_its_characters(repeats):
    pairs = [("我用 iPhone 打电话" * repeats, "我 用iPhone打 电活" * repeats)]
    overall = score("speechrecognition", pairs, cer=True, breakdown=True)
    assert (overall["wer"], overall["cer"]) == pytest.approx((1 / 6, 1 / 11))
    assert overall["substitutions"] == repeats
    assert score("speechrecognition", pairs, unspaced="words")["wer"] >= 1


def test_an_answer_that_is_only_an_article_is_compared_as_it_stands():
    pairs = [(["A"], "a."), (["A"], "B"), (["A"], ""), (["A"], "the"), (["A", "vitamin A"], "A")]
    assert score("questionanswering", pairs)["exact_match"] == pytest.approx(2 / 5)
    assert score("questionanswering", pairs, articles="dropped")["exact_match"] == pytest.approx(3 / 5)


def test_no_relation_is_no_relation():
    def relations(*predicates):
        return [
            {"head": [0, 1], "tail": [at + 2, at + 3], "predicate": each}
            for at, each in enumerate(predicates)
        ]

    pairs = [(relations("knows", "no_relation", "NA"), relations("No relation", "no_relation", "NA"))]
    assert [score("relation_extraction", pairs)[count] for count in ("tp", "fp", "fn")] == [1, 0, 1]
    assert score("relation_extraction", pairs, no_relation="none")["tp"] == 2
    assert score("relation_extraction", pairs, no_relation="NA")["fp"] == 1


def test_nil_is_unlinked_on_either_side():
    pairs = [("Q1", "a"), ("Q1", "a"), ("NIL", "b"), ("NIL", "c"), ("Q2", "NIL"), ("Q3", "NIL")]
    assert score("disambiguation", pairs)["f1"] == 1
    assert score("disambiguation", [("Zoë", "a"), (normalize("NFD", "Zoë"), "a")])["f1"] == 1
    assert score("disambiguation", pairs, empty_uri="literal")["f1"] == 0.5


@pytest.mark.parametrize("mode", ["default", "strict"])
def test_minus_100_is_not_scored_among_entities(mode):
    pairs = [([-100, 1, -100, 2, 0], [1, 1, 0, 2, -100]), ([-100, 0], [-100, 0])]
    overall = score("ner", pairs, label_map="0=O,1=B-PER,2=I-PER", mode=mode)
    assert (overall["f1"], overall["tp"]) == (1, 1)


def test_minus_100_is_not_scored_among_tags():
    pairs = [([-100, 3, 4, -100], [0, 3, 5, 0]), ([-100, 3], None)]
    assert score("pos", pairs)["recall"] == pytest.approx(1 / 3)
    assert score("pos", pairs, masked="scored")["recall"] == pytest.approx(1 / 6)


def test_a_run_stored_without_an_option_is_scored_as_it_was():
    task = get_task("pos")
    chunk = pa.table({"gold": [["-100", "1"]], "prediction": [["0", "1"]]})
    assert task.observe(chunk, task.parse_scoring({"label_map": {}})).equals(chunk)
