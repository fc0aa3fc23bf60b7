"""The providers of `retrieval`, against plain calls of their libraries and a mock server."""

import base64
import gzip
import json
import math
from pathlib import Path

import numpy as np
import pytest

import evallake
from evallake.ingest.extras import is_installed
from evallake.providers.base import ProviderError
from evallake.providers.building import build_provider
from evallake.providers.harness import answer, loaded
from evallake.providers.retrieval import dense
from tests.docs.files import write, write_rows
from tests.projects import rows
from tests.providers.hf import tiny
from tests.providers.mock_server import Response, mock_server

needs_models = pytest.mark.skipif(not is_installed("dense"), reason='the extra "dense" is not installed')
DOCUMENTS = {"9": "cat sat", "10": "cat sat", "a": "dog ran on the mat", "b": "", "c": "Jane ran " * 20}
QUERIES = ["cat", "dog ran"]


@pytest.fixture(autouse=True)
def collection(tmp_path, monkeypatch):
    monkeypatch.setattr(dense, "cache_folder", tmp_path.joinpath)
    monkeypatch.setattr(dense, "BLOCK_DOCUMENTS", 3)
    write("beir/qrels/test.tsv", "query-id\tcorpus-id\tscore\nq0\t10\t1\nq1\ta\t1\n")
    write_rows("beir/queries.jsonl", [{"_id": f"q{n}", "text": text} for n, text in enumerate(QUERIES)])
    write_corpus(DOCUMENTS)


def write_corpus(documents):
    split = {key: text.partition(" ") for key, text in documents.items()}
    write_rows("beir/corpus.jsonl", [{"_id": key, "title": a, "text": b} for key, (a, _, b) in split.items()])


def search(name, queries=QUERIES, **options):
    provider = build_provider(name, "retrieval", {"corpus": "beir/corpus.jsonl", **options})
    with loaded(provider, name):
        return [getattr(each, "value", each) for batch in answer(provider, queries) for each in batch.outputs]


def test_a_functions_bad_ranking_is_one_failure():
    said = {
        "a": np.array(["x", "d"]),
        "b": [("d", 0.5)],
        "c": ["d", "d"],
        "d": {"d": math.nan},
        "e": "d",
        "f": [],
    }
    gold = [{"query": query, "relevant": ["d"]} for query in said]
    report = evallake.evaluate(lambda queries: map(said.get, queries), gold, task="retrieval")
    assert (report.overall["mrr"], report.counts) == (1.5 / 6, {"failures_invalid": 3})


def test_throughput_takes_plain_queries():
    timed = evallake.throughput(
        "bm25", QUERIES, task="retrieval", options={"corpus": "beir/corpus.jsonl"}, trials=2
    )
    assert [rate.total_items for rate in timed.rates] == [4, 8]


def test_bm25_has_lucenes_formula_and_breaks_ties_as_the_scorer_does():
    cats, _, nothing = search("bm25", ["The cats!", "unicorn", "the"])
    # Without stop words the documents have 2, 2, 3, 0 and 40 words.
    expected = math.log(1 + 3.5 / 2.5) / (1 + 1.5 * (0.25 + 0.75 * 2 / 9.4))
    assert (cats, nothing) == (pytest.approx({"9": expected, "10": expected}), {})
    assert list(*search("bm25", ["cat"], depth=1)) == ["9"]
    assert search("bm25", ["cats"], stemmer="none") == [{}]


def test_the_fingerprint_follows_the_corpus_and_not_its_file():
    def described(corpus):
        return build_provider("bm25", "retrieval", {"corpus": corpus}).describe()

    write("same.json", json.dumps(DOCUMENTS))
    write("same.tsv", "".join(f"{key}\t{text}\n" for key, text in DOCUMENTS.items()))
    write("other.json", json.dumps(DOCUMENTS | {"b": "new"}))
    assert described("beir/corpus.jsonl") == described("same.json") == described("same.tsv")
    assert described("same.json") != described("other.json")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"corpus": None}, "needs documents to search"),
        ({"corpus": "beir/qrels/test.tsv"}, "A corpus has the columns"),
        ({"corpus": "twice.tsv"}, 'the id "a" repeats'),
        ({"stemmer": "elvish"}, "stemmer"),
        ({"stopwords": "elvish"}, "stopwords"),
        ({"depth": 0}, "depth"),
    ],
)
def test_a_wrong_corpus_or_option_is_refused(options, message):
    write("twice.tsv", "id\ttext\na\tcat\na\tdog\n")
    with pytest.raises(evallake.InputError, match=message):
        search("bm25", **options)


def embeddings(words):
    """A server whose vectors count these words, in base64 and in reverse order."""

    def respond(call):
        texts = call.body["input"]
        if max(map(len, texts)) > 100:
            return Response(400, {"error": {"message": "The input is too long."}})
        vectors = [np.array([text.count(word) for word in words], "<f4") for text in texts]
        data = [
            {"index": at, "embedding": base64.b64encode(each).decode()} for at, each in enumerate(vectors)
        ]
        return Response(200, {"data": data[::-1], "usage": {"prompt_tokens": len(texts)}})

    return respond


def test_a_server_embeds_a_corpus_once_unless_its_model_changes():
    words = ["cat", "dog", "ran"]
    with mock_server(embeddings(words)) as (url, calls):

        def sent(**options):
            calls.clear()
            found = search("openai:m", base_url=url, max_characters=50, **options)
            return found, [len(call.body["input"]) for call in calls]

        with pytest.raises(ProviderError, match=r"too long.*max_characters"):
            search("openai:m", base_url=url)
        options = {"base_url": url, "max_characters": 50}
        report = evallake.evaluate("openai:m", "beir", task="retrieval", options=options)
        assert (report.overall["mrr"], report.counts) == (0.75, {"documents_truncated": 1})
        assert report.usage["prompt_tokens"] == len(DOCUMENTS) + len(QUERIES)
        (_, dogs), sizes = sent(depth=2)
        assert (dogs, sizes) == (pytest.approx({"a": 1, "c": 0.5**0.5}), [1, 1, 2])
        write_corpus(DOCUMENTS | {"d": "dog"})
        assert sent()[1] == [1, 3, 2]
        words.reverse()
        assert sent()[1][:2] == [1, 3]
        sent(query_prefix="query: ")
        assert calls[-1].body["input"] == ["query: cat", "query: dog ran"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """An encoder in which nothing is as by default, and a reranker."""
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    folder, threads = tmp_path_factory.mktemp("retrievers"), torch.get_num_threads()
    torch.set_num_threads(1)
    parts = [
        modules.Transformer(str(tiny.classifier(folder / "bare", "BertModel")), max_seq_length=16),
        modules.Pooling(16, "cls"),
        modules.Dense(16, 8),
    ]
    prompts = {"query": "who ", "document": "the "}
    SentenceTransformer(modules=parts, prompts=prompts, similarity_fn_name="dot").save(
        str(folder / "encoder"), create_model_card=False
    )
    yield folder / "encoder", tiny.classifier(folder / "reranker", id2label={0: "score"})
    torch.set_num_threads(threads)


@needs_models
def test_an_encoder_scores_as_sentence_transformers_does_and_embeds_once(models, monkeypatch, hub):
    from sentence_transformers import SentenceTransformer

    plain = SentenceTransformer(str(models[0]))
    documents = plain.encode_document([text.strip() for text in DOCUMENTS.values()])
    expected = [dict(zip(DOCUMENTS, row, strict=True)) for row in plain.encode_query(QUERIES) @ documents.T]
    hub.add("acme/encoder", models[0])
    assert search("hf:acme/encoder") == [pytest.approx(each, abs=1e-4) for each in expected]
    assert search(f"hf:{models[0]}", query_prefix="")[0] != pytest.approx(expected[0], abs=1e-4)
    next(Path("embeddings").glob("*/*.npz")).write_bytes(b"damaged")
    search(f"hf:{models[0]}", query_prefix=""), search("hf:acme/encoder")
    monkeypatch.setattr(SentenceTransformer, "encode_document", None)
    report = evallake.evaluate("hf:acme/encoder", "beir", task="retrieval", options={"depth": 2})
    assert (report.overall["retrieved"], report.counts) == (4, {"documents_truncated": 1})


@needs_models
def test_a_reranker_gives_logits_for_the_first_stages_top(models):
    from sentence_transformers import CrossEncoder
    from torch.nn import Identity

    name, plain = f"hf:{models[1]}", CrossEncoder(str(models[1]), activation_fn=Identity())
    expected = {key: plain.predict(("dog ran", DOCUMENTS[key])) for key in "ac"}
    assert search(name)[1] == pytest.approx(expected, abs=1e-4)
    assert (
        search(name, first_stage=f"hf:{models[0]}", depth=3)[0].keys()
        == search(f"hf:{models[0]}", depth=3)[0].keys()
    )
    write("first.trec", "q1 Q0 9 1 1 t\nq1 Q0 a 2 3 t\nq1 Q0 c 3 2 t\n")
    options = {"first_stage": "files:first.trec", "depth": 2}
    report = evallake.evaluate(name, "beir", task="retrieval", options=options, save="reranked")
    assert report.counts == {"missing_predictions": 1, "inputs_truncated": 1}
    [(stored,)] = rows("select prediction from outcomes where example_id = 'q1'")
    assert dict(map(dict.values, json.loads(stored))) == pytest.approx(expected, abs=1e-4)
    options = {"first_stage": f"files:{evallake.export('reranked', 'first.parquet')}"}
    assert evallake.evaluate(name, "beir", task="retrieval", options=options).overall == report.overall
    with pytest.raises(evallake.InputError, match="3 outputs"):
        search(f"hf:{tiny.classifier(Path('classifier'))}")


@needs_models
@pytest.mark.models
@pytest.mark.parametrize(
    ("model", "run"),
    [
        ("sentence-transformers/all-MiniLM-L6-v2", "minilm"),
        ("cross-encoder/ms-marco-MiniLM-L6-v2", "minilm-reranked"),
    ],
)
def test_real_models_have_the_reference_scores(data, model, run):
    def unpacked(name):
        return gzip.decompress((data / "scifact" / name).read_bytes()).decode().splitlines()

    expected = {row[2]: float(row[4]) for row in map(str.split, unpacked(f"slice/{run}.trec.gz")[:5])}
    write(
        "beir/corpus.jsonl",
        "\n".join(line for line in unpacked("corpus.jsonl.gz") if json.loads(line)["_id"] in expected),
    )
    (query,) = (each["text"] for each in map(json.loads, unpacked("queries.jsonl.gz")) if each["_id"] == "1")
    options = {"first_stage": "hf:sentence-transformers/all-MiniLM-L6-v2"} if "rerank" in run else {}
    assert search(f"hf:{model}", [query], **options) == [pytest.approx(expected, abs=1e-4)]
