import json
import random
import tracemalloc

import pytest

import evallake
from evallake.providers.base import Failure
from evallake.providers.building import build_provider
from evallake.providers.harness import loaded
from evallake.providers.knowledge import embedding
from tests.providers.hf import tiny

NAME = "disambiguation.embedding"


@pytest.fixture
def model(tmp_path):
    """With no layers and no positions, two texts are as near as the words that they share."""
    tokenizer = tiny.wordpiece([*tiny.WORDS, "1", "2", "VII", "VIII"])
    return tiny.lookup(tmp_path / "model", "BertForTokenClassification", tokenizer, [])


@pytest.fixture
def encoder(model):
    from transformers import BertModel

    BertModel.from_pretrained(model).save_pretrained(model)
    return model


def mentions(texts, kind=None):
    return [{"text": text, "type": kind, "context": None, "language": "en"} for text in texts]


def clusters(folder, inputs, **options):
    provider = build_provider(NAME, "disambiguation", {"model": str(folder), **options})
    with loaded(provider, NAME):
        found = provider.predict(inputs)
    return [each if isinstance(each, Failure) else found.index(each) for each in found]


def state_pooling(folder, mode, *more):
    modules = [{"type": f"sentence_transformers.models.{name}", "path": name} for name in ("Pooling", *more)]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "Pooling").mkdir(exist_ok=True)
    (folder / "Pooling/config.json").write_text(json.dumps({f"pooling_mode_{mode}": True}))


def test_near_texts_join_and_each_is_encoded_once(encoder, monkeypatch):
    encoded, encode = [], embedding.Embedding.vectors
    monkeypatch.setattr(
        embedding.Embedding, "vectors", lambda it, rows: encoded.extend(rows) or encode(it, rows)
    )
    texts = ["Jane Doe", "Berlin", "Doe Jane", "jane  doe", "Doe , Jane", " ", *["Berlin"] * 50]
    assert clusters(encoder, mentions(texts))[:7] == [0, 1, 0, 0, 4, 5, 1]
    assert len(encoded) == 4
    assert clusters(encoder, mentions(texts), threshold=0.8)[:5] == [0, 1, 0, 0, 0]


def test_dates_and_numbers_join_only_when_equal(encoder):
    texts = ["1 2", "2 1", "1 2", "Jane VII", "Jane VIII", "cat", "dog", "١٩٠١", "١٩٠٢", "五月", "六月"]
    inputs = mentions(texts) + mentions(["first", "last"], "DATE")
    assert clusters(encoder, inputs, threshold=0.01) == [0, 1, 0, 3, 4, 5, 5, 7, 8, 9, 10, 11, 12]
    assert clusters(encoder, inputs[:3]) == [0, 1, 0]


def test_an_over_long_mention_fails_alone_or_is_cut_and_counted(encoder):
    data = [{"text": text, "label": "x"} for text in ("cat " * 40, "cat dog", "dog cat")]
    for truncate, counts in ((False, {"failures_rejected": 1}), (True, {"inputs_truncated": 1})):
        options = {"model": str(encoder), "truncate": truncate}
        report = evallake.evaluate(NAME, data, task="disambiguation", options=options)
        assert report.counts == counts and report.overall["recall"] == pytest.approx(1 / 3)


def test_the_checkpoint_s_pooling_is_used_or_refused(encoder):
    state_pooling(encoder, "cls_token")
    assert clusters(encoder, mentions(["cat", "Berlin"])) == [0, 0]
    state_pooling(encoder, "mean_tokens")
    assert clusters(encoder, mentions(["cat", "Berlin"])) == [0, 1]
    for stated, message in ((["max_tokens"], "neither mean nor CLS"), (["cls_token", "Dense"], "Dense")):
        state_pooling(encoder, *stated)
        with pytest.raises(evallake.InputError, match=message):
            clusters(encoder, [])


def test_broken_weights_are_described_and_then_fail_to_load(encoder):
    (encoder / "model.safetensors").write_bytes(b"broken")
    assert build_provider(NAME, "disambiguation", {"model": str(encoder)}).describe()["revision"]
    with pytest.raises(evallake.ProviderError, match="could not be loaded"):
        clusters(encoder, mentions(["cat"]))


def unit_vectors(count, width):
    import numpy as np

    vectors = np.random.default_rng(0).normal(size=(count, width))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize("tile", [1, 7, 1024])
def test_tiles_give_what_one_comparison_at_a_time_gives(tile, monkeypatch):
    monkeypatch.setattr(embedding, "_TILE", tile)
    vectors, expected = unit_vectors(150, 3), []
    for at, vector in enumerate(vectors):
        near = [leader for leader in set(expected) if vectors[leader] @ vector >= 0.9]
        expected.append(max(near, key=lambda leader: vectors[leader] @ vector, default=at))
    assert embedding.nearest_leaders(vectors, 0.9) == expected and 10 < len(set(expected)) < 100


def test_memory_is_far_below_that_of_a_full_matrix():
    vectors = unit_vectors(10_000, 16)
    tracemalloc.start()
    embedding.nearest_leaders(vectors, 0.99)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000**2 * 8 / 20


def test_the_order_of_the_mentions_changes_nothing(encoder):
    def partition(texts):
        found = clusters(encoder, mentions(texts), threshold=0.8)
        return {frozenset(t for t, c in zip(texts, found, strict=True) if c == each) for each in found}

    texts = tiny.sentences(60, longest=5)
    assert partition(texts) == partition(random.Random(0).sample(texts, 60))


@pytest.mark.models
def test_the_default_model_joins_names_across_languages():
    inputs = mentions(["Germany", "Deutschland", "德国", "Japan", "May 1990", "May 1991"])
    assert clusters(embedding.EmbeddingOptions.model, inputs) == [0, 0, 0, 3, 4, 5]
