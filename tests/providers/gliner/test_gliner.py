import json
import random
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import evallake
from evallake.ingest import corpora
from evallake.ingest.errors import EvallakeError, InputError
from evallake.ingest.predicates import PREDICATES
from evallake.providers.building import build_provider
from evallake.providers.harness import answer, loaded

MODELS = {
    "entity.gliner": ("entity_extraction", "gliner"),
    "redaction.gliner_pii": ("redaction", "gliner"),
    "redaction.gliner2": ("redaction", "span"),
    "redaction.gliner25": ("redaction", "boundary"),
    "fused_entity_relation.gliner2": ("relation_extraction", "span"),
    "fused_entity_relation.gliner25": ("relation_extraction", "boundary"),
}
EACH_ARCHITECTURE = ("entity.gliner", "redaction.gliner2", "redaction.gliner25")
FUSED = ("fused_entity_relation.gliner2", "fused_entity_relation.gliner25")
SENTENCE = "the rain Ada fell on Bob Gray, a quiet hill."


@pytest.fixture
def build(checkpoint):
    def build(name, **options):
        task, kind = MODELS[name]
        defaults = {"model": str(checkpoint(kind)), "labels": "person=PER"}
        defaults |= {"relations": "spouse=P26"} if name in FUSED else {}
        defaults |= {"floor": False} if task == "redaction" else {}
        return build_provider(name, task, {k: v for k, v in (defaults | options).items() if v is not None})

    return build


@contextmanager
def ready(provider):
    """Yields a function from inputs to outputs, and the rows of token ids that reach the encoder."""
    rows = []

    def predict(inputs):
        outputs = {
            at: out for b in answer(provider, inputs) for at, out in zip(b.positions, b.outputs, strict=True)
        }
        return [outputs[at] for at in range(len(inputs))]

    with loaded(provider, "the model"):
        [table] = (
            each
            for name, each in provider.inner.library.model.named_modules()
            if name.endswith("word_embeddings")
        )
        table.register_forward_pre_hook(lambda _, args: rows.extend(args[0].tolist()))
        yield predict, rows


def names_in(text):
    found = re.finditer("Ada|Bob Gray|张三|李四", text)
    return [{"start": match.start(), "end": match.end(), "type": "PER"} for match in found]


def long_text(language):
    """Over 10,000 tokens, with a couple at the very end."""
    filler, space, couple = {
        "en": (["the", "rain", "fell", "on", "hill", ","], " ", ["Ada", "on", "Bob Gray"]),
        "zh": (list("今天下雨了"), "", ["张三", "了", "李四"]),
    }[language]
    dice = random.Random(0)
    return space.join(word for _ in range(40) for word in (*dice.choices(filler, k=250), *couple))


def edited(folder, name, **changes):
    copy = Path(shutil.copytree(folder, "model"))
    (copy / name).write_text(json.dumps(json.loads((copy / name).read_text()) | changes))
    return str(copy)


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("name", EACH_ARCHITECTURE)
def test_values_up_to_the_end_of_10000_tokens_come_back(build, name, language):
    text, provider = long_text(language), build(name)
    with ready(provider) as (predict, rows):
        assert predict([text]) == [names_in(text)]
    assert len(provider.inner.library.tokenizer.tokenize(text)) > 10_000 and len(names_in(text)) == 80
    assert max(map(len, rows)) <= 1024 + provider.inner.library.prompt_tokens


@pytest.mark.parametrize("name", EACH_ARCHITECTURE)
def test_a_name_is_whole_wherever_the_seam_falls(build, name):
    texts = ["rain " * before + "Bob Gray" + " on hill" * 12 for before in range(10, 26)]
    with ready(build(name, chunk_tokens=20, overlap_tokens=6)) as (predict, _):
        assert predict(texts) == list(map(names_in, texts))


@pytest.mark.parametrize("name", EACH_ARCHITECTURE)
def test_odd_texts_keep_their_offsets(build, name):
    texts = [
        "",
        " \n",
        "\u200b",
        "a \u200b \u200b Ada on Bob Gray \n",
        "the\r\n\r\nAda",
        "rain\u00a0Ada。张三",
    ]
    with ready(build(name)) as (predict, _):
        assert predict(texts) == list(map(names_in, texts))


@pytest.mark.parametrize("name", EACH_ARCHITECTURE)
def test_a_word_that_fits_no_chunk_fails_its_text_alone(build, name):
    with ready(build(name)) as (predict, _):
        refused, fine = predict(["Ada " + "-".join(["rain"] * 600), SENTENCE])
    assert refused.kind == "rejected" and "1,199 tokens" in refused.message
    assert fine == names_in(SENTENCE)


@pytest.mark.parametrize(
    ("name", "file", "limit"),
    [
        ("entity.gliner", "gliner_config.json", {"max_len": 30}),
        ("entity.gliner", "tokenizer_config.json", {"model_max_length": 50}),
        ("redaction.gliner2", "config.json", {"max_len": 30}),
    ],
)
def test_a_checkpoints_own_limits_are_kept(build, checkpoint, name, file, limit):
    text = " ".join([SENTENCE] * 20)
    with ready(build(name, model=edited(checkpoint(MODELS[name][1]), file, **limit))) as (predict, rows):
        assert predict([text]) == [names_in(text)]
    assert max(map(len, rows)) <= 50


def test_labels_that_leave_no_room_are_refused(build, checkpoint):
    model = edited(checkpoint("gliner"), "tokenizer_config.json", model_max_length=50)
    with pytest.raises(InputError, match="give fewer labels"):
        build("entity.gliner", model=model, labels=None).load()


@pytest.mark.parametrize("name", EACH_ARCHITECTURE)
def test_a_batch_gives_what_the_library_gives_for_each_text(build, name, data):
    lines = (data / "redfm-sample/data/test.en.jsonl").read_bytes().splitlines()[:12]
    texts = [f"{json.loads(line)['text'][: 30 * at]} {SENTENCE}" for at, line in enumerate(lines)]
    provider = build(name)
    with ready(provider) as (predict, _):
        ours = [[(span["start"], span["end"]) for span in spans] for spans in predict(texts)]
    if name == "entity.gliner":
        from gliner import GLiNER

        model = GLiNER.from_pretrained(provider.inner.options.model)
        theirs = [model.predict_entities(text, ["person"]) for text in texts]
    else:
        from gliner2 import AutoExtractor

        model = AutoExtractor.from_pretrained(provider.inner.options.model)
        theirs = [
            model.extract_entities(t, ["person"], include_spans=True)["entities"]["person"] for t in texts
        ]
    assert all(ours) and ours == [sorted((span["start"], span["end"]) for span in spans) for spans in theirs]


@pytest.mark.parametrize("name", FUSED)
def test_a_fused_provider_finds_its_own_mentions(build, name):
    texts = [SENTENCE, "rain on " * 100 + SENTENCE, "今天下雨了" * 40 + "张三了李四。"]
    wrong = [{"start": 0, "end": 3, "type": "PER"}]
    with ready(build(name, chunk_tokens=40, overlap_tokens=12)) as (predict, _):
        outputs = predict([{"text": text, "mentions": wrong} for text in texts])
    for text, output in zip(texts, outputs, strict=True):
        head, tail = ([each["start"], each["end"]] for each in names_in(text))
        assert output == [{"head": head, "predicate": "P26", "tail": tail}]


def test_a_fused_provider_is_scored_in_both_tasks_and_marked_end_to_end(checkpoint):
    options = {"model": str(checkpoint("span")), "labels": {"person": "PER"}, "relations": "spouse"}
    head, tail = mentions = names_in(SENTENCE)
    row = {"text": SENTENCE, "label": mentions}
    entities = evallake.evaluate(FUSED[0], [row], task="entity_extraction", options=options)
    assert entities.overall["exact_type_f1"] == 1
    row = {
        "text": SENTENCE,
        "mentions": mentions,
        "label": [{"head": head, "predicate": "P26", "tail": tail}],
    }
    relations = evallake.evaluate(FUSED[0], [row], task="relation_extraction", options=options)
    assert relations.overall["f1"] == relations.overall["own_f1"] == 1
    assert "mentions:predicted" in relations.signature


def test_default_labels_cover_the_suites(build):
    lines = Path(corpora.__file__).with_name("pii.jsonl").read_bytes().splitlines()
    types = {span["type"] for line in lines for span in json.loads(line)["label"]}
    assert set(build("redaction.gliner2", labels=None).inner.labels.values()) == types
    fused = build(FUSED[0], labels=None, relations=None)
    assert (
        " ".join(sorted(fused.inner.labels.values()))
        == "CEL Concept DATE DIS EVE LOC MEDIA MISC NUMBER ORG PER TIME"
    )
    assert fused.scoring() == {"mentions": "predicted", "predicates": tuple(PREDICATES)}


def test_a_larger_budget_warns_for_extraction_and_is_refused_for_redaction(build, caplog):
    with ready(build("entity.gliner")):
        assert "chunk_tokens" not in caplog.text
    with ready(build("entity.gliner", chunk_tokens=1025)):
        assert "chunk_tokens is 1025" in caplog.text
    for name in (name for name in MODELS if name.startswith("redaction")):
        with pytest.raises(InputError, match="would stay unmasked"):
            build(name, chunk_tokens=1025)


@pytest.mark.parametrize(
    "option",
    [{"labels": ""}, {"labels": "=PER"}, {"labels": "a=X,a=Y"}, {"threshold": 50}, {"chunk_tokens": 0}],
)
def test_a_senseless_option_is_refused(build, option):
    with pytest.raises(InputError, match=next(iter(option))):
        build("entity.gliner", **option)


def test_describing_imports_no_torch(checkpoint):
    script = (
        "import sys; from evallake.providers.building import build_provider\n"
        f"build_provider('entity.gliner', 'entity_extraction', dict(model={str(checkpoint('gliner'))!r})).describe()\n"
        f"build_provider('redaction.gliner2', 'redaction', dict(model={str(checkpoint('span'))!r})).describe()\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[3])


def test_every_file_comes_from_the_pinned_commit(build, checkpoint, hub):
    commit = hub.add("acme/boundary", checkpoint("boundary"), ref="v1")
    hub.add("acme/boundary", {"tokenizer.json": "broken since"})
    provider = build("redaction.gliner25", model=f"acme/boundary@{commit}")
    assert provider.describe()["revision"] == commit
    with ready(provider) as (predict, _):
        assert predict([SENTENCE]) == [names_in(SENTENCE)]


def test_an_older_checkpoints_backbone_is_pinned_too(build, checkpoint, hub):
    """As published, these hold only weights and a config that names their encoder."""
    import torch
    from safetensors.torch import load_file

    config = json.loads((checkpoint("gliner") / "gliner_config.json").read_text())
    config = {
        k: v for k, v in config.items() if k not in ("encoder_config", "vocab_size", "class_token_index")
    }
    torch.save(load_file(checkpoint("gliner") / "model.safetensors"), "weights.bin")
    files = {"gliner_config.json": json.dumps(config | {"model_name": "acme/encoder"})}
    hub.add("acme/older", files | {"pytorch_model.bin": Path("weights.bin").read_bytes()})
    commit = hub.add("acme/encoder", checkpoint("encoder"))
    provider = build("entity.gliner", model="acme/older")
    assert provider.describe()["backbone"] == f"acme/encoder@{commit}"
    hub.add("acme/encoder", {"config.json": "broken since"})
    with ready(provider) as (predict, _):
        assert predict([SENTENCE]) == [names_in(SENTENCE)]


@pytest.mark.parametrize("name", ["entity.gliner", "redaction.gliner2"])
@pytest.mark.parametrize("fault", ["absent", "other library", "damaged", "incomplete", "own code"])
def test_a_model_that_wont_load_fails_and_nothing_stands_in(checkpoint, name, fault):
    from safetensors.torch import load_file, save_file

    task, kind = MODELS[name]
    changes = {"auto_map": {"AutoTokenizer": ["a.B", None]}} if fault == "own code" else {}
    weights = Path(edited(checkpoint(kind), "tokenizer_config.json", **changes), "model.safetensors")
    if fault == "damaged":
        weights.write_bytes(weights.read_bytes()[:5000])
    if fault == "incomplete":
        save_file(dict(list(load_file(checkpoint(kind) / weights.name).items())[1:]), weights)
    options, message = {
        "absent": ({}, "nor a model on the hub"),
        "other library": ({"model": str(checkpoint("encoder"))}, "not a checkpoint of gliner"),
        "damaged": ({"model": "model"}, "could not be loaded"),
        "incomplete": ({"model": "model"}, "would be random|Missing key"),
        "own code": ({"model": "model"}, "code of its own"),
    }[fault]
    with pytest.raises(EvallakeError, match=message):
        evallake.evaluate(name, [{"text": SENTENCE, "label": names_in(SENTENCE)}], task=task, options=options)
