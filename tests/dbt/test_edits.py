import json

import jiwer
import pytest

import evallake
from evallake.warehouse.tasks.speechrecognition import LONG_FOR_WORDS
from tests.dbt.awkward_text import related_texts
from tests.references import assert_every_figure

EVERYTHING = {"cer": True, "breakdown": True}
NORMALIZE = jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation()])


def evaluate(gold, predictions=None, by=(), **scoring):
    return evallake.evaluate(
        data=gold, predictions=predictions, task="speechrecognition", scoring=scoring, by=by
    )


def assert_figures(found, expected):
    expected = {name: value for name, value in expected.items() if name != "seconds"}
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("system", ["google", "microsoft", "amazon"])
def test_earnings21(data, system):
    folder = data / "earnings21"
    expected = json.loads((folder / "expected.json").read_text())["systems"][f"output/{system}"]
    folders = folder / "transcripts/nlp_references", folder / "output" / system
    report = evaluate(*folders, by="id", **EVERYTHING)
    assert_figures(report.overall, expected["as_written"])
    for call, figures in expected["per_call_as_written"].items():
        assert_figures(report.slices["id"][call], figures)
    assert_figures(evaluate(*folders, lowercase=True, **EVERYTHING).overall, expected["lowercased"])


def test_librivox(data):
    folder = data / "librivox-clips"
    expected = json.loads((folder / "expected.json").read_text())["systems"]["test-lm.match"]
    report = evaluate(folder / "transcription", folder / "test-lm.match", by="id", **EVERYTHING)
    assert_figures(report.overall, expected["corpus"])
    for clip, figures in expected["per_clip"].items():
        assert_figures(report.slices["id"][clip], figures)


@pytest.mark.parametrize(
    ("scoring", "prepare"),
    [
        ({}, str),
        ({"lowercase": True}, str.lower),
        ({"normalize": True}, lambda text: " ".join(NORMALIZE(text).split())),
    ],
)
def test_awkward_text_scores_as_in_jiwer(scoring, prepare):
    """Short rows are measured in SQL and long ones are observed, so both are covered."""
    pairs = related_texts(str(scoring), 400, 2) + related_texts(str(scoring), 30, 2, sizes=(100, 400))
    assert sum(len(gold) > LONG_FOR_WORDS for gold, _ in pairs) > 5
    rows = [{"id": row, "label": gold, "prediction": heard} for row, (gold, heard) in enumerate(pairs)]
    report = evaluate(rows, by="id", unspaced="words", unicode="as_is", **scoring, **EVERYTHING)
    for row, pair in enumerate(pairs):
        words, characters = (
            jiwer.process_words(*map(prepare, pair)),
            jiwer.process_characters(*map(prepare, pair)),
        )
        expected = {
            name: getattr(words, name) for name in ("wer", "substitutions", "deletions", "insertions")
        }
        expected["cer"] = characters.cer
        if not any(prepare(text).strip() for text in pair):
            expected |= {"wer": None, "cer": None}
        assert_figures(report.slices["id"][str(row)], expected)
    corpus = [list(map(prepare, side)) for side in zip(*pairs, strict=True)]
    words, characters = jiwer.process_words(*corpus), jiwer.process_characters(*corpus)
    expected = {name: getattr(words, name) for name in ("wer", "substitutions", "deletions", "insertions")}
    for unit, aligned in (("word", words), ("char", characters)):
        expected[f"{unit}_edits"] = aligned.substitutions + aligned.deletions + aligned.insertions
        expected[f"reference_{unit}s"] = aligned.substitutions + aligned.deletions + aligned.hits
    assert_every_figure(report.overall, expected | {"cer": characters.cer})


@pytest.mark.parametrize(
    ("references", "predictions", "wer"),
    [
        (["a b", ""], ["a b", "x"], 0.5),
        (["Hi there."], ["hi there"], 1),
        (["a"], ["x y z"], 3),
        (["a", "a b c d"], ["x", "a b c d"], 0.2),
        (["a\tb"], ["a b"], 2),
        (["a b", "c d"], ["a b", None], 0.5),
        (["a " * 1000, "b"], [None, "b"], 1000 / 1001),
        ([""], ["x y"], 2),
        ([""], [""], None),
    ],
)
def test_corner_cases(references, predictions, wer):
    overall = evaluate(references, predictions).overall
    assert overall["wer"] == wer
    assert set(overall) == {"wer", "word_edits", "reference_words"}
