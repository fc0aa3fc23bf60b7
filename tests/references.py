"""Comparing a task's figures with a reference's."""

import pytest
from sklearn.metrics import accuracy_score, precision_recall_fscore_support


def assert_every_figure(found, expected, within=1e-12):
    """Compare all of `found`, so that a new metric fails here until the reference gives it too."""
    ours, theirs = ({name: side[name] for name in side if name != "support"} for side in (found, expected))
    assert ours.keys() == theirs.keys()
    assert ours == pytest.approx(theirs, abs=within)


def match_figures(tp, fp, fn, prefix=""):
    """The counts with their precision, recall and F1."""
    figures = {"tp": tp, "fp": fp, "fn": fn}
    figures |= {"precision": tp / (tp + fp), "recall": tp / (tp + fn), "f1": 2 * tp / (2 * tp + fp + fn)}
    return {prefix + name: value for name, value in figures.items()}


def multiset_figures(gold, found, prefix=""):
    """`match_figures` of two Counters."""
    return match_figures((gold & found).total(), (found - gold).total(), (gold - found).total(), prefix)


def label_figures(gold, predicted):
    """scikit-learn's accuracy and means over the classes."""
    found = {"accuracy": accuracy_score(gold, predicted)}
    for mean in ("weighted", "macro"):
        scores = precision_recall_fscore_support(gold, predicted, average=mean, zero_division=0)
        found |= {mean + name: scores[at] for at, name in enumerate(("Precision", "Recall", "F1"))}
    return found
