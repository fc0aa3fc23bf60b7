"""`ner` against seqeval."""

import itertools
import json
import random
from collections import Counter

import pytest
from seqeval import scheme as schemes
from seqeval.metrics import accuracy_score, classification_report
from seqeval.metrics.sequence_labeling import get_entities

from evallake import InputError, evaluate
from tests.references import assert_every_figure, multiset_figures

TYPES = ["X", "home-city", "work-city", "人名", "İ😀", "é", "e\u0301", "O", "a'b"]
MEANS = {"precision": "Precision", "recall": "Recall", "f1": "F1"}


def ner(gold, predicted, **scoring):
    """Each sentence is a list of tags, or a string of them."""
    return evaluate(
        data=[{"label": tags} for tags in gold], predictions=predicted, task="ner", scoring=scoring
    )


def assert_matches(report, expected):
    """A class's 0 / 0 is null here, and 0 in seqeval."""
    assert report.support == expected["micro"]["support"]
    assert set(report.per_class) == set(expected["per_class"])
    for name, suffix in MEANS.items():
        assert (report.overall[name] or 0) == pytest.approx(expected["micro"][name], abs=1e-9)
        for mean in ("macro", "weighted"):
            assert report.overall[mean + suffix] == pytest.approx(expected[mean][name], abs=1e-9)
    for label, figures in expected["per_class"].items():
        assert {name: report.per_class[label][name] or 0 for name in figures} == pytest.approx(
            figures, abs=1e-9
        )


def seqeval(gold, predicted, **options):
    rows = classification_report(gold, predicted, output_dict=True, zero_division=0, **options)
    rows = {
        label: {key.removesuffix("-score"): value for key, value in row.items()}
        for label, row in rows.items()
    }
    return {mean: rows.pop(f"{mean} avg") for mean in ("micro", "macro", "weighted")} | {"per_class": rows}


def random_tags(seed, choices):
    dice = random.Random(seed)
    gold = [dice.choices(choices, k=dice.randrange(9)) for _ in range(400)]
    return gold, [[tag if dice.random() < 0.8 else dice.choice(choices) for tag in tags] for tags in gold]


def prefixed(prefixes, types):
    return ["O", "O", *prefixes, *(f"{prefix}-{kind}" for prefix in prefixes for kind in types)]


@pytest.mark.parametrize("folder", ["wnut17", "conlleval-example"])
@pytest.mark.parametrize(
    ("mode", "key"), [("default", "default"), ("seqeval", "default"), ("strict", "strict_iob2")]
)
def test_real_systems(data, folder, mode, key):
    expected = json.loads((data / folder / "expected.json").read_text())
    for name, figures in expected["systems"].items():
        system = data / folder / name
        files = (
            {"data": data / folder / expected["gold"], "predictions": system}
            if "gold" in expected
            else {"data": system}
        )
        report = evaluate(**files, task="ner", scoring={"mode": mode})
        assert_matches(report, figures[key])
        overall, counts = report.overall, figures[key].get("counts")
        assert not counts or (overall["tp"], overall["tp"] + overall["fp"]) == (
            counts["correct"],
            counts["predicted"],
        )
        assert overall["token_accuracy"] == pytest.approx(figures["token_accuracy"], abs=1e-9)
        assert overall["tokens"] == expected["tokens"]
        duplicates = {"duplicate_examples": 6} if folder == "wnut17" else {}
        assert report.counts == duplicates | ({"differing_tokens": 1283} if "mic-cis" in name else {})


@pytest.mark.parametrize("seed", range(4))
def test_random_tags_equal_seqeval(seed):
    gold, predicted = random_tags(seed, prefixed("BIES", random.Random(seed).sample(TYPES, 3)))
    assert_matches(report := ner(gold, predicted), theirs := seqeval(gold, predicted))
    expected = multiset_figures(*(Counter(get_entities(side)) for side in (gold, predicted)))
    expected |= {mean + MEANS[name]: theirs[mean][name] for mean in ("macro", "weighted") for name in MEANS}
    expected |= {"token_accuracy": accuracy_score(gold, predicted), "tokens": sum(map(len, gold))}
    assert_every_figure(report.overall, expected, 1e-9)


@pytest.mark.parametrize(
    ("scheme", "prefixes"),
    [("IOB1", "BI"), ("IOB2", "BI"), ("IOE1", "IE"), ("IOE2", "IE"), ("IOBES", "BIES"), ("BILOU", "BILU")],
)
def test_strict_mode_equals_seqeval(scheme, prefixes):
    gold, predicted = random_tags(1, prefixed(prefixes, TYPES[1:4]))
    report = ner(gold, predicted, mode="strict", scheme=scheme)
    assert_matches(report, seqeval(gold, predicted, mode="strict", scheme=getattr(schemes, scheme)))


@pytest.mark.filterwarnings("ignore:.*seems not to be NE tag")
def test_seqeval_mode_misreads_tags_as_seqeval_does():
    gold, predicted = random_tags(2, [*prefixed("BIESLUM", "XY")[9:], "O", "O", "PER", "ORG", "NOUN", "B_X"])
    assert_matches(ner(gold, predicted, mode="seqeval"), seqeval(gold, predicted))


@pytest.mark.parametrize("prefixes", ["BILU", "BMES"])
def test_other_schemes_read_as_bioes_does(prefixes):
    gold = [
        list(tags) for tags in itertools.product(["O", *(f"{p}-{t}" for p in "BIES" for t in "XY")], repeat=3)
    ]
    predicted = [[*tags[:2], "E-X"] for tags in gold]
    table = str.maketrans("BIES", prefixes)
    respelled = [[[tag.translate(table) for tag in tags] for tags in side] for side in (gold, predicted)]
    assert_matches(ner(*respelled), seqeval(gold, predicted))
    assert_matches(
        ner(*respelled, mode="strict"), seqeval(gold, predicted, mode="strict", scheme=schemes.IOBES)
    )


@pytest.mark.parametrize(
    ("gold", "predicted", "f1", "support"),
    [
        ("B-X E-X B-X E-X", "B-X I-X I-X E-X", 0, 2),
        ("B-home-city", "B-work-city", 0, 1),
        ("U-X U-X", "B-X L-X", 0, 2),
        ("B-X M-X E-X", "B-X I-X I-X", 1, 1),
        ("B I O B", "B I O O", 2 / 3, 2),
        ("O O", "O O", None, 0),
    ],
)
def test_known_traps(gold, predicted, f1, support):
    report = ner([gold], [predicted])
    assert (report.overall["f1"], report.support) == (f1, support)


@pytest.mark.parametrize("tags", ["NOUN NOUN VERB", "PER PER O", "B- O O", "B_PER O O", "O-X O O"])
def test_tags_without_a_prefix_point_to_pos(tags):
    for gold, predicted in ((tags, "O O O"), ("O O O", tags)):
        with pytest.raises(InputError, match=r'row 1, token 1.*"pos"'):
            ner([gold], [predicted])


@pytest.mark.parametrize(
    ("tags", "scheme"),
    [
        ("B-X I-X O", "IOB2"),
        ("I-X B-X O I-Y", "IOB1"),
        ("I-X E-X O", "IOE2"),
        ("E-X I-X O", "IOE1"),
        ("S-X O", "IOBES"),
        ("B-X I-X E-X", "IOBES"),
        ("B-X L-X", "BILOU"),
        ("B-X M-X E-X", "BMES"),
    ],
)
def test_strict_mode_finds_the_scheme_in_the_gold(tags, scheme):
    report = ner([tags], [tags], mode="strict")
    assert f"scheme:{scheme}|" in report.signature and report.overall["f1"] == 1


def test_strict_mode_refuses_a_prefix_of_another_scheme():
    with pytest.raises(InputError, match=r'"S-X" in sentence 2, token 1, but IOB2'):
        ner(["O", "B-X"], ["O", "S-X"], mode="strict")


def test_a_label_map_renames_types_or_whole_tags():
    renames = {"PER": "person", "MISC": "O", "LABEL_1": "B-place"}
    report = ner(["B-person I-person O B-place"], ["B-PER I-PER B-MISC LABEL_1"], label_map=renames)
    assert (report.overall["f1"], list(report.per_class)) == (1, ["person", "place"])


def test_numbered_tags_need_a_label_map():
    with pytest.raises(InputError, match="--label-map 0=O"):
        ner([[0, 1]], [[0, 1]])
    assert ner([[0, 1, 1]], [[0, 1, 0]], label_map={0: "O", 1: "B-X"}).overall["recall"] == 0.5


def test_a_missing_prediction_misses_its_entities():
    report = ner(["B-X", "B-X O"], ["B-X", None])
    assert (report.overall["recall"], report.overall["token_accuracy"]) == (0.5, 1 / 3)
    assert report.counts == {"missing_predictions": 1}
