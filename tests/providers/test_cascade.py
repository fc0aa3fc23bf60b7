import random
from itertools import combinations

import pytest

from evallake.providers.building import build_provider
from evallake.providers.knowledge.cascade import MERGE_AT, Surface, confidence
from evallake.providers.knowledge.clustering import components


def clusters(*mentions, name="cascade", **options):
    provider = build_provider(f"disambiguation.{name}", "disambiguation", options)
    return list(provider.predict([{"text": text, "type": kind} for text, kind in mentions]))


@pytest.mark.parametrize(
    ("one", "other", "other_type", "merged"),
    [
        ("Straße  1", "STRASSE １", "LOC", True),
        ("UN", "United Nations", "ORG", True),
        ("UN", "United Nations", "LOC", False),
        ("Acme", "Acme Corporation", "ORG", False),
        ("a b c d e", "a b c d e f", "ORG", True),
        ("Acme, Inc.", "Inc Acme", "LOC", True),
        ("?", "!", "ORG", False),
        ("الأمم المتحدة", "المتحدة، الأمم", "ORG", True),
        ("北京", "北京市", "ORG", False),
    ],
)
def test_each_rule(one, other, other_type, merged):
    assert (len(set(clusters((one, "ORG"), (other, other_type)))) == 1) == merged


def test_exact_surface_knows_only_equal_text_and_aliases():
    mentions = [("UN", "ORG"), ("United Nations", "ORG"), ("NYC", "LOC"), ("new york", "LOC")]
    assert clusters(*mentions, name="exact_surface", aliases="nyc=New York") == [0, 1, 2, 2]


@pytest.mark.parametrize("seed", range(5))
def test_blocking_loses_no_pair(seed):
    rng = random.Random(seed)
    words, texts = [f"{letter}x" for letter in "abcdefghijklmnopqrstuvwx"], set()
    for _ in range(50):
        tokens = rng.choices(words, k=rng.randint(1, 22))
        texts.add("".join(token[0] for token in tokens))
        for _ in range(6):
            edited = [token if rng.random() > 0.06 else rng.choice(words) for token in tokens]
            texts.add(rng.choice([" ", "-"]).join(edited[rng.choice([0, 0, 1, 2]) :] or tokens))
    mentions = [(text, rng.choice("AB")) for text in sorted(texts)]
    surfaces = [Surface(text, {kind}) for text, kind in mentions]
    pairs = combinations(range(len(surfaces)), 2)
    links = [(a, b) for a, b in pairs if confidence(surfaces[a], surfaces[b]) >= MERGE_AT]
    assert len(links) > 50 and clusters(*mentions) == components(len(surfaces), links)
