import json
import random
from collections import Counter
from copy import deepcopy
from itertools import combinations
from pathlib import Path

import pytest
from sklearn.metrics.cluster import pair_confusion_matrix

import evallake
from tests.redfm import DOCUMENTS, write_copy
from tests.references import assert_every_figure, match_figures, multiset_figures


def counts(metrics, prefix=""):
    return tuple(metrics[prefix + name] for name in ("tp", "fp", "fn"))


@pytest.fixture
def sample(data):
    return data / "redfm-sample/data/test.en.jsonl"


def test_the_gazetteer_reproduces_the_samples_counts(sample):
    report = evallake.evaluate("entity.gazetteer", sample, task="entity_extraction")
    assert counts(report.overall, "exact_") == (2340, 4818, 2633)
    assert counts(report.overall, "exact_type_") == (331, 6827, 4642)


def test_exact_surface_reproduces_the_samples_counts(sample):
    report = evallake.evaluate("disambiguation.exact_surface", sample, task="disambiguation")
    assert counts(report.overall) == (3319, 648, 468)
    assert (report.per_class["literals"]["support"], report.support) == (2591, 3787)
    assert report.counts == {"mentions_with_an_empty_uri": 6}
    scoring = {"empty_uri": "literal"}
    apart = evallake.evaluate("disambiguation.exact_surface", sample, task="disambiguation", scoring=scoring)
    assert counts(apart.overall) == (3319, 648, 468 + 15)


def test_relations_are_scored_over_all_predicates_with_the_providers_own_beside(sample):
    report = evallake.evaluate("relation.pattern", sample, task="relation_extraction")
    own = {"P276": 76, "P17": 42, "P571": 36, "P127": 49, "P176": 77}
    assert {key: report.per_class[key]["support"] for key in own} == own
    assert (len(report.per_class), report.support) == (32, 1235)
    assert report.overall["own_tp"] + report.overall["own_fn"] == sum(own.values())


def test_every_language_is_a_slice_and_a_corpus_of_its_own():
    files = sorted(write_copy("copy").glob("data/*"))
    entities = evallake.evaluate("entity.gazetteer", files, task="entity_extraction").slices["language"]
    # Outside Latin script the gazetteer finds the year alone, in Arabic digits too.
    assert counts(entities["ar"], "exact_") == counts(entities["zh"], "exact_") == (1, 0, 3)
    relations = evallake.evaluate("relation.pattern", files, task="relation_extraction").slices["language"]
    assert {counts(figures) for figures in relations.values()} == {(1, 2, 1)}
    assert counts(relations["zh"], "own_") == (1, 2, 0)
    clusters = evallake.evaluate(lambda mentions: ["one"] * len(mentions), files, task="disambiguation")
    assert counts(clusters.overall) == (7, 35, 0) and counts(clusters.slices["language"]["ar"]) == (1, 5, 0)


def test_empty_mentions_are_dropped_and_counted():
    document = deepcopy(DOCUMENTS[2])
    document["entities"].insert(1, {"uri": "Q1", "boundaries": [3, 3], "surfaceform": "", "type": "ORG"})
    for provider, task, support, duplicates in (
        ("entity.gazetteer", "entity_extraction", 4, {}),
        ("disambiguation.cascade", "disambiguation", 1, {"duplicate_examples": 1}),
    ):
        report = evallake.evaluate(provider, [document], task=task)
        assert (report.support, report.counts) == (support, {"empty_mentions_dropped": 1} | duplicates)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.jsonl",
            '{"docid": "7-0", "prediction": [{"head": [9, 14], "label": "Inception", "tail": [34, 38]}]}',
        ),
        ("b.json", '[{"relations": [[9, 14, "P571", 34, 38]]}]'),
        ("c.csv", "Doc ID;Head start;Head end;Predicate;Tail start;Tail end\n7-0;9;14;p571;34;38\n"),
        (
            "d.jsonl",
            '{"id": "7-0", "head": {"start": 9, "end": 14}, "type": "P571", "tail": {"start": 34, "end": 38}}',
        ),
    ],
)
def test_saved_relations_in_their_usual_shapes(name, content):
    Path(name).write_text(content)
    report = evallake.evaluate(data=[DOCUMENTS[2]], predictions=name, task="relation_extraction")
    assert counts(report.overall) == (1, 0, 1) and "own_f1" not in report.overall


def test_relations_equal_a_multiset_count():
    rng = random.Random(1)

    def draw():
        ends = [(rng.randrange(3), rng.randrange(3)) for _ in range(rng.choice([0, 1, 3, 6, 6, 300]))]
        return [[head, head + 1, rng.choice(["P17", "knows"]), tail, tail + 1] for head, tail in ends]

    rows = [{"label": draw(), "prediction": draw()} for _ in range(300)]
    gold, found = (
        Counter((n, *each) for n, row in enumerate(rows) for each in row[side]) for side in rows[0]
    )
    own = (Counter({key: n for key, n in side.items() if "P17" in key}) for side in (gold, found))
    scoring = {"mentions": "predicted", "predicates": "P17"}
    report = evallake.evaluate(data=rows, task="relation_extraction", scoring=scoring)
    assert_every_figure(report.overall, multiset_figures(gold, found) | multiset_figures(*own, "own_"))
    assert "End to end" in str(report)


def test_mentions_equal_a_multiset_count():
    rng = random.Random(2)

    def draw():
        starts = [rng.randrange(6) for _ in range(rng.choice([0, 1, 3, 6, 6, 300]))]
        return [(start, start + rng.randint(1, 2), rng.choice("AB")) for start in starts]

    rows = [{"label": draw(), "prediction": draw()} for _ in range(300)]
    report, expected = evallake.evaluate(data=rows, task="entity_extraction"), {}
    for prefix, width in (("exact_", 2), ("exact_type_", 3)):
        gold, found = (
            Counter((n, *s[:width]) for n, row in enumerate(rows) for s in row[side]) for side in rows[0]
        )
        expected |= multiset_figures(gold, found, prefix)
    assert_every_figure(report.overall, expected)
    assert report.per_class["A"]["tp"] == sum(n for key, n in (gold & found).items() if key[-1] == "A")


@pytest.mark.parametrize("seed", range(3))
def test_pairs_equal_scikit_learn(seed):
    rng = random.Random(seed)
    identities = ["None", "", *(f"Q{n}" for n in range(12)), *(f"{n}^^decimal" for n in range(4))]
    rows = [
        {
            "label": rng.choice(identities),
            "prediction": rng.choice([None, *"abcdefg"]),
            "language": rng.choice(["ar", "zh"]),
            "half": n % 2,
        }
        for n in range(300)
    ]

    def expected(keep):
        kept = [(n, row) for n, row in enumerate(rows) if row["label"] not in ("None", "") and keep(row)]
        gold = [row["language"] + row["label"] for _, row in kept]
        (_, fp), (fn, tp) = pair_confusion_matrix(
            gold, [f"{r['language']}{r['prediction'] or n}" for n, r in kept]
        )
        return tp // 2, fp // 2, fn // 2

    report = evallake.evaluate(data=rows, task="disambiguation", by="half")
    assert_every_figure(report.overall, match_figures(*expected(lambda row: True)))
    assert counts(report.slices["language"]["zh"]) == expected(lambda row: row["language"] == "zh")
    assert counts(report.per_class["literals"]) == expected(lambda row: "^^" in row["label"])
    assert counts(report.per_class["entities"]) == expected(lambda row: "^^" not in row["label"])
    linked = [row for row in rows if row["label"] not in ("None", "")]
    pairs = [
        (a, b)
        for a, b in combinations(linked, 2)
        if (a["label"], a["language"]) == (b["label"], b["language"])
    ]
    assert report.slices["half"]["1"]["support"] == sum(a["half"] + b["half"] for a, b in pairs) / 2


def test_saved_clusters_per_document_or_per_mention():
    Path("gold.jsonl").write_text(json.dumps(DOCUMENTS[2]))
    for predictions in (
        [{"docid": "7-0", "prediction": [5, 6, 6, 5]}],
        [{"cluster": cluster} for cluster in "abba"],
        [{"docid": "7-0", "entities": [{"cluster": cluster} for cluster in "abba"]}],
    ):
        report = evallake.evaluate(data="gold.jsonl", predictions=predictions, task="disambiguation")
        assert counts(report.overall) == (1, 1, 0)
    with pytest.raises(evallake.InputError, match="a cluster for each mention"):
        evallake.evaluate(data=[DOCUMENTS[2] | {"prediction": [1, 2]}], task="disambiguation")


def test_a_clusterer_sees_one_language_whole_and_no_identity():
    seen = []

    def provider(mentions):
        seen.append(mentions)
        return [1 // (mention["language"] != "de") for mention in mentions]

    report = evallake.evaluate(provider, DOCUMENTS, task="disambiguation")
    assert [len(call) for call in seen] == [4] * 7
    assert report.counts == {"failures_error": 4, "duplicate_examples": 7}
    assert seen[6][0] == {
        "text": "诺达船厂",
        "type": "ORG",
        "context": DOCUMENTS[6]["text"],
        "language": "zh",
    }
