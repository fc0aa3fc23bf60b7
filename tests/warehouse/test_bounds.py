"""Which values of `--min` and `--max` are refused as mistakes."""

import pytest

from evallake import InputError
from evallake.warehouse.comparing.bounds import check_bound
from evallake.warehouse.tasks import get_task


def check(task, metric, kind, value, side, bound):
    return check_bound(get_task(task), {"metric": metric, "kind": kind, "value": value}, side, bound)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (("classification", "accuracy", "score", 0.9, "min", 90), "never pass.* write --min accuracy=0.9"),
        (("classification", "macroF1", "score", None, "min", 1.5), "never pass"),
        (("classification", "accuracy", "score", 0.9, "min", -1), "never fail"),
        (("retrieval", "ndcg@10", "score", 0.5, "min", 45), "write --min ndcg@10=0.45"),
        (("translation", "bleu", "score", 0.3, "min", 30), "write --min bleu=0.3"),
        (("generation", "pass@5", "score", 0.3, "min", 30), "never pass"),
        (("questionanswering", "HasAns_exact", "score", 0.7, "min", 70), "never pass"),
        (("regression", "r2", "score", -3, "min", 80), "never pass"),
        (("multilabel", "hamming_loss", "error", 0.1, "max", 1), "never fail.* hamming_loss=0.01"),
        (("classification", "brier", "error", 0.1, "max", 5), "at most 2.$"),
        (("speechrecognition", "wer", "error", 0.1, "max", 10), "1000% errors.* write --max wer=0.1"),
        (("speechrecognition", "cer", "error", 1.2, "max", 2), "write --max cer=0.02"),
        (("speechrecognition", "wer", "error", 0.1, "max", -0.1), "never pass"),
        (("multiplechoice", "accuracy_norm", "score", 0.3, "min", 30), "never pass"),
        (("generation", "unextracted", "error", 0, "max", 5), "never fail"),
        (("generation", "cost", "usage", 0.1, "max", -1), "never pass"),
    ],
)
def test_a_bound_that_decides_nothing_is_refused(case, message):
    with pytest.raises(InputError, match=message):
        check(*case)


@pytest.mark.parametrize(
    "case",
    [
        ("classification", "accuracy", "score", 0.9, "min", 1),
        ("classification", "accuracy", "score", 0.9, "min", 0),
        ("classification", "brier", "error", 0.1, "max", 1.5),
        ("classification", "log_loss", "error", 0.1, "max", 10),
        ("classification", "support", "count", 1, "min", 100),
        ("classification", "own_accuracy", "score", 85, "min", 90),
        ("classification", "accuracy_gap", "score", 0.02, "min", -0.05),
        ("classification", "points_of_lost_recall", "error", 0, "max", 5),
        ("classification", "own_length", "score", 0.5, "min", 3),
        ("speechrecognition", "wer", "error", 0.1, "max", 1.5),
        ("speechrecognition", "wer", "error", 0.1, "max", 0),
        ("regression", "r2", "score", 0.5, "min", -1),
        ("regression", "mae", "error", 0.5, "max", 10),
        ("rating", "mean", "score", 0.5, "min", 7),
        ("imported", "f1", "score", 0.5, "min", 60),
    ],
)
def test_a_bound_that_may_be_meant_is_allowed(case):
    assert check(*case) is None
