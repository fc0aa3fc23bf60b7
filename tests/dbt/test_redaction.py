import json
import random
from collections import Counter

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import maximum_bipartite_matching

import evallake
from tests.references import assert_every_figure, match_figures


def spans(*triples):
    return [{"start": start, "end": end, "type": kind} for start, end, kind in triples]


def score(golds, predictions, **arguments):
    rows = [
        {"id": n, "label": g, "prediction": p}
        for n, (g, p) in enumerate(zip(golds, predictions, strict=True))
    ]
    return evallake.evaluate(data=rows, task="redaction", **arguments)


def counts(metrics, prefix=""):
    return tuple(metrics[prefix + name] for name in ("tp", "fp", "fn"))


def matching_size(gold, masks):
    covers = np.array([[m["start"] <= g["start"] and g["end"] <= m["end"] for m in masks] for g in gold])
    return int((maximum_bipartite_matching(csr_matrix(covers)) >= 0).sum()) if covers.size else 0


def test_latence_detections_score_as_published(data, cli):
    folder = data / "pii-latence"
    files = ["--gold", folder / "synthetic_pii.jsonl", "--pred", folder / "rule-detections.jsonl"]
    report = json.loads(cli("evaluate", "redaction", *files, "--json"))
    assert counts(report["overall"], "coverage_") == (27, 0, 8)
    assert counts(report["overall"], "exact_") == (25, 2, 10)
    assert counts(report["overall"], "exact_type_") == (22, 5, 13)
    assert counts(report["overall"], "type_coverage_") == (24, 3, 11)
    assert counts(report["slices"]["language"]["en"], "coverage_") == (14, 0, 4)
    assert counts(report["slices"]["language"]["de"], "coverage_") == (13, 0, 4)
    assert counts(report["per_class"]["phone"]) == (3, 3, 0)
    assert report["per_class"]["person_name"]["precision"] is None


@pytest.mark.parametrize("width", [6, 20, 80])
def test_each_document_equals_scipy_on_nested_crossing_and_repeated_spans(width):
    rng = random.Random(width)

    def draw(longest):
        starts = [rng.randrange(width) for _ in range(rng.randrange(9))]
        return spans(*((start, start + rng.randint(1, longest), rng.choice("ab")) for start in starts))

    golds, masks = [draw(5) for _ in range(400)], [draw(12) for _ in range(400)]
    report, matches = score(golds, masks, by="id"), Counter()
    for number, (gold, found) in enumerate(zip(golds, masks, strict=True)):
        figures = report.slices["id"][str(number)]
        matched = matching_size(gold, found)
        assert counts(figures, "coverage_") == (matched, len(found) - matched, len(gold) - matched)
        by_type = (
            matching_size(*([s for s in side if s["type"] == t] for side in (gold, found))) for t in "ab"
        )
        assert figures["type_coverage_tp"] == sum(by_type)
        for prefix, width_of_key in (("exact_", 2), ("exact_type_", 3)):
            left, right = (Counter(tuple(s.values())[:width_of_key] for s in side) for side in (gold, found))
            assert figures[prefix + "tp"] == (left & right).total()
        matches += {
            prefix: figures[prefix + "tp"]
            for prefix in ("coverage_", "type_coverage_", "exact_", "exact_type_")
        }
    expected = {}
    for prefix, tp in matches.items():
        expected |= match_figures(tp, sum(map(len, masks)) - tp, sum(map(len, golds)) - tp, prefix)
    assert_every_figure(report.overall, expected)


def test_documents_that_are_swept_in_several_batches_equal_scipy():
    rng = random.Random(0)

    def draw(width, longest):
        starts = [rng.randrange(width) for _ in range(rng.choice([60, 128, 300, 700]))]
        return spans(*((start, start + rng.randint(1, longest), "a") for start in starts))

    shapes = [(width, longest) for width in (10, 300, 3000) for longest in (3, 50, 1000)] * 5
    golds = [draw(width, longest) for width, longest in shapes]
    masks = [draw(width, rng.choice([longest, 2 * longest, 2000])) for width, longest in shapes]
    found = score(golds, masks, by="id").slices["id"]
    matched = [found[str(number)]["coverage_tp"] for number in range(len(shapes))]
    assert matched == list(map(matching_size, golds, masks))


def test_two_adjacent_masks_do_not_add_up():
    report = score([spans((0, 10, "a"))], [spans((0, 5, "a"), (5, 10, "a"))])
    assert counts(report.overall, "coverage_") == (0, 2, 1)


def test_one_mask_over_thousands_of_values_earns_one():
    values = spans(*((at, at + 2, "a") for at in range(0, 9000, 3)))
    assert counts(score([values], [spans((0, 9000, "a"))]).overall, "coverage_") == (1, 0, 2999)


def test_nothing_to_find_and_nothing_found_is_undefined():
    assert score([[]], [[]]).overall["coverage_f1"] is None


def test_a_missing_prediction_loses_its_values():
    report = score([spans((0, 1, "a"))] * 2, [spans((0, 1, "a")), None])
    assert counts(report.overall, "coverage_") == (1, 0, 1)
    assert report.counts == {"missing_predictions": 1}


def test_label_map_renames_predicted_types():
    report = score([spans((0, 1, "name"))], [spans((0, 1, "PER"))], label_map={"PER": "name"})
    assert report.overall["exact_type_f1"] == 1
    assert "PER=name" in report.signature


def test_masking_whole_documents_scores_far_below_the_rules():
    from evallake.ingest import corpora

    corpus = corpora.FOLDER / "pii.jsonl"
    blanket = evallake.evaluate(
        lambda texts: [spans((0, len(t), "x")) for t in texts], corpus, task="redaction"
    )
    rules = evallake.evaluate("redaction.hybrid_rule", corpus, task="redaction")
    assert blanket.overall["coverage_f1"] < 0.4 < 0.6 < rules.overall["coverage_f1"] < 0.9
    assert blanket.overall["exact_f1"] < 0.01
