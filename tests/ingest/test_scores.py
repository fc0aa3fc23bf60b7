"""The forms in which scores, sets of labels and numbers are kept, and those that are refused."""

from pathlib import Path

import pytest
from scipy import sparse

import evallake
from evallake.api.arguments import chosen_reading
from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Columns
from evallake.ingest.readers.features import Features
from evallake.warehouse.runs.gold import Gold
from evallake.warehouse.runs.saved import saved_draft
from evallake.warehouse.tasks import get_task

NAN = float("nan")


def read(task, gold, predictions=None, scoring=None, reading=None, **columns):
    """The run's draft. Text is the content of a CSV file."""

    def source(data, name):
        if isinstance(data, str):
            Path(name).write_text(data)
        return Source(name if isinstance(data, str) else data, name, chosen_reading(None, reading))

    task = get_task(task)
    origin = "gold" if predictions is None else "file"
    reader = task.reader(Columns(**columns), task.parse_scoring(scoring or {}), origin)
    found = None if predictions is None else source(predictions, "found.csv")
    return saved_draft(Gold.read(task, reader, [source(gold, "gold.csv")], found), found, is_kept=False)


@pytest.mark.parametrize(
    ("gold", "predictions", "scoring", "positive"),
    [
        ("label,score\n1,0.75\n0,0.25\n", None, {}, "1"),
        ("y_true;y_prob\nTRUE;0,75\nFALSE;0,25\n", None, {}, "true"),
        ([1.0, -1.0], [[0.25, 0.75], [0.75, 0.25]], {}, "1"),
        (["Yes", "No"], [[0.75], [0.25]], {}, "Yes"),
        ([0, 1], [[0.75, 0.25], [0.25, 0.75]], {"positive": "0"}, "0"),
        ([1, 2], [[0.75, 0.25], [0.25, 0.75]], {"positive": "1", "label_map": "0=1,1=2"}, "1"),
        ([1, 0], [[-0.75, 0.75], [-0.25, 0.25]], {}, "1"),
        ("label,p_ham,p_spam\nspam,0.25,0.75\nham,0.75,0.25\n", None, {"positive": "Spam"}, "spam"),
        ([1, 0], [[{"label": "POSITIVE", "score": 0.75}], [{"label": "NEGATIVE", "score": 0.75}]], {}, "1"),
        (
            ["b", "a"],
            [{"LABEL_0": 0.25, "LABEL_1": 0.75}, {"LABEL_0": 0.75, "LABEL_1": 0.25}],
            {"positive": "b", "label_map": "LABEL_1=b"},
            "b",
        ),
    ],
)
def test_the_score_is_that_of_the_positive_class(gold, predictions, scoring, positive):
    draft = read("binary", gold, predictions, scoring)
    assert draft.rows["prediction"].to_pylist() == [0.75, 0.25]
    assert draft.scoring.positive == draft.rows["gold"][0].as_py() == positive


def test_round_thousands_beside_decimal_commas_and_a_typographic_minus():
    rows = read("regression", "label;prediction\n12.000;12.000\n7,0;−3.5\n").rows
    assert (rows["gold"].to_pylist(), rows["prediction"].to_pylist()) == ([12000, 7], [12, -3.5])


@pytest.mark.parametrize(
    ("gold", "predictions", "more"),
    [
        ([["a", "b"], [], ["b"]], [["a"], ["b"], []], {}),
        ("labels,prediction\na|b,a\n,b\nb,\n", None, {}),
        ('id,tags,prediction\n1,"a, b",a\n2,,b\n3,b,\n', None, {}),
        ("id,labels,prediction\n1,a b,a\n2,,b\n3,b,\n", None, {"reading": {"separator": " "}}),
        ("labels,prediction\n\"{'a', 'b'}\",\"('a',)\"\nset(),\"('b',)\"\n{'b'},()\n", None, {}),
        ("id,comment,a,b\n1,x,1,1\n2,y,0,0\n3,z,0,1\n", "id,b,a\n3,0,0\n2,1,0\n1,0,1\n", {}),
        ("a,b,pred_a,pred_b\nTRUE,TRUE,1,0\nFALSE,FALSE,0,1\nFALSE,TRUE,0,0\n", None, {}),
        ("a,b,age\n1,1,30\n0,0,40\n0,1,50\n", [[1, 0], [0, 1], [0, 0]], {"label": "a,b"}),
        ("y_true,y_pred\na|b,a\n,b\nb,\n", None, {}),
        ("a,b\n1,1\n0,0\n0,1\n", list(sparse.csr_matrix([[1, 0], [0, 1], [0, 0]])), {}),
        ("a,b\n1,1\n0,0\n0,1\n", sparse.coo_matrix([[1, 0], [0, 1], [0, 0]]), {}),
        (
            [["a", "b"], [], ["b"]],
            {"labels": [["a", "b"], ["b", "a"], ["b", "a"]], "scores": [[0.9, 0.1], [0.9, 0.1], [0.2, 0.1]]},
            {},
        ),
        ([["a", "b"], [], ["b"]], "p_a,p_b\n0.5,0.4\n0.1,0.9\n0,0\n", {}),
        ([["a", "b"], [], ["b"]], [[{"label": "a", "score": 0.9}], [{"label": "b", "score": 0.6}], []], {}),
    ],
)
def test_a_set_of_labels_in_each_form(gold, predictions, more):
    rows = read("multilabel", gold, predictions, **more).rows
    assert rows["gold"].to_pylist() == [["a", "b"], [], ["b"]]
    chosen = [
        [item["label"] for item in row if item["score"] is None or item["score"] >= 0.5]
        for row in rows["prediction"].to_pylist()
    ]
    assert chosen == [["a"], ["b"], []]


def test_log_probabilities_are_not_taken_for_logits():
    draft = read("binary", [0, 1], [[-0.105, -2.303], [-0.693, -0.693]])
    assert draft.rows["prediction"].to_pylist() == [-2.303, -0.693]


def test_a_predicted_class_and_the_confidence_in_it():
    draft = read("binary", "label,prediction,score\n0,0,0.75\n1,1,0.75\n", prediction="prediction,score")
    assert draft.rows["prediction"].to_pylist() == [0.25, 0.75]


def test_vectors_of_flags_are_told_from_lists_of_numbers_and_keep_their_unused_labels():
    flags = read("multilabel", [[1, 0, 1, 0], [0, 1, 0, 0]], [[1, 0, 0, 0], [0, 1, 0, 0]])
    numbers = read("multilabel", [[0, 2], [1]], [[0], [1]])
    assert flags.rows.equals(numbers.rows)
    assert (flags.scoring.label_count, numbers.scoring.label_count) == (4, None)


def test_a_provider_is_not_shown_the_golds_indicator_columns():
    reader = get_task("multilabel").reader(Columns(label="is_*"), get_task("multilabel").options())
    examples = reader.examples([Source([{"age": 3, "is_a": 1, "is_b": 0}])])
    assert Features.of(reader, examples).names == list(examples.columns) == ["age"]


def test_numbers_as_spreadsheets_and_models_write_them():
    rows = read("regression", 'target;y_pred\n"1.234,5";[2]\n-0,5;[1e3]\n').rows
    assert (rows["gold"].to_pylist(), rows["prediction"].to_pylist()) == ([1234.5, -0.5], [2, 1000])


@pytest.mark.parametrize(
    ("task", "gold", "predictions", "scoring", "message"),
    [
        ("binary", ["ham", "spam"], [0.1, 0.9], {}, "positive=ham or --scoring positive=spam"),
        ("binary", [1, 2], [0.1, 0.9], {}, "Say which one a high score stands for"),
        ("binary", [0, 1], [0.1, 0.9], {"positive": "spam"}, "is neither of the gold's"),
        ("binary", [0, 1, 2], [0.1, 0.9, 1], {}, "has 3 classes"),
        ("binary", [0, 1], [0.1, NAN], {}, "row 2.* is NaN or empty.* blank_numbers=missing"),
        ("binary", "label,score\n0,0.1\n1,\n", None, {}, "is NaN or empty"),
        ("binary", [0, 1], [[0.5, 0.5], [NAN, NAN]], {}, "is NaN or empty"),
        ("binary", "label,score\n0,0.1\n1,inf\n", None, {}, "is inf, but it takes a number within"),
        ("binary", ["no", "yes"], ["no", "yes"], {}, "takes a number"),
        (
            "binary",
            "label,prediction,score\n0,0,0.9\n1,1,0.8\n",
            None,
            {},
            "--predicted-col prediction,score",
        ),
        ("binary", ["a", "b"], [[0.5, 0.5]] * 2, {"positive": "b"}, "no score for the positive class"),
        ("binary", [0, 1], [[{"label": "LABEL_1", "score": 0.9}]] * 2, {}, "names LABEL_1"),
        ("binary", [0, 1], "label,score\nNEGATIVE,0.9\nPOSITIVE,0.8\n", {}, "--predicted-col label,score"),
        ("binary", [0, 1], [[0.2, 0.8], [3.5, 1.5]], {}, "row 2.* Of logits, give their softmax"),
        ("binary", [1, 2], [[0.9, 0.1]] * 2, {"positive": "1"}, "position 0, which is neither"),
        ("binary", [0, 1], [[0.7, 0.2, 0.1]] * 2, {}, "position 2, which is neither"),
        ("binary", "label,score\n1,0.9\nNaN,0.1\n", None, {"positive": "1"}, "NaN is none"),
        ("multilabel", [[1, 0, 1], [0, 1, 0]], [[1, 0], [0, 0]], {}, "2 places, but the gold has 3"),
        ("multilabel", [[1, 0, 1], [0, 1, 0]], [[0.5] * 4] * 2, {}, "4 places, but the gold has 3"),
        ("multilabel", "labels,prediction\na,a\nnan,b\n", None, {}, "row 3.* is NaN"),
        (
            "regression",
            "label;prediction\n900;800\n1.200;1.100,5\n",
            None,
            {},
            "row 3.* decimals or thousands",
        ),
        ("binary", [0, 1], [-2, 3], {"probabilities": True}, "are no probabilities"),
        ("binary", [0, 1], [0, 1], {"precision": 90}, "at most 1"),
        ("binary", [0, 1], [0, 1], {"precision": 0.9, "recall": 0.9}, "not both"),
        ("multilabel", "labels,prediction\na b,a\nb,b\n", None, {}, "what stands between labels"),
        ("multilabel", 'labels,prediction\n"a, b|c",c\nc,c\n', None, {}, "what stands between labels"),
        ("multilabel", "labels,prediction\n['a' b],a\n[],b\n", None, {}, "isn't a valid list"),
        ("multilabel", "a,b,age\n1,0,30\n0,1,40\n", [["a"], []], {}, "--label-col a,b"),
        ("multilabel", [{"labels": {"a": 0.5, "b": 1}}], [["a"]], {}, "takes 0 or 1"),
        ("multilabel", [["a"], ["b"]], [[0.9, 0.1], [0.2, 0.8]], {}, "no label in common"),
        ("multilabel", [["a"], ["b"]], [["a"], ["B"]], {}, "may be one label.* B=b"),
        ("multilabel", [["a"], ["A"]], [["a"], ["a"]], {}, "spell them alike in the gold"),
        ("multilabel", "id,a,b\n", None, {}, "holds no examples"),
        ("multilabel", [["a"], ["b"]], [{"a": 2.5, "b": -1.0}] * 2, {}, "threshold=0"),
        ("multilabel", [["a"], ["b"]], [{"a": NAN, "b": 0.5}] * 2, {}, "is NaN or empty"),
        ("multilabel", [["a"], ["b"]], "id,a,b\n1,0.9,\n2,0.1,0.8\n", {}, "is NaN or empty"),
        ("regression", [1.5, NAN], [1, 2], {}, "is empty"),
        ("regression", [1.5, 2], [1, NAN], {}, "is NaN or empty"),
        ("regression", "label,prediction\n1,2\n3,many\n", None, {}, "takes a number"),
        ("classification", [1.5, 2.25], [1.5, 2.5], {}, "real numbers.* the task regression"),
        ("classification", [1, 2], [1.2, 2.5], {}, "binary, and estimates of a number with regression"),
    ],
)
def test_bad_input_is_refused(task, gold, predictions, scoring, message):
    with pytest.raises(InputError, match=message):
        read(task, gold, predictions, scoring)


def test_a_function_gets_pairs_of_texts_and_its_nan_is_a_failure():
    data = [{"sentence1": "a", "sentence2": "b" * size, "score": size} for size in (1, 2, 3)]
    lengths = {("a", "b"): 1, ("a", "bb"): 2, ("a", "bbb"): NAN}
    report = evallake.evaluate(
        lambda pairs: [lengths[tuple(pair)] for pair in pairs], data, task="regression"
    )
    assert report.counts == {"failures_invalid": 1} and report.overall["mae"] == 2 / 3
