"""The real library, on checkpoints that are trained here to know a few people by their surnames."""

import json
import shutil
from importlib.util import find_spec

import pytest

import evallake
from evallake.providers.building import build_provider
from evallake.providers.harness import loaded
from evallake.providers.knowledge.glinker import Passage
from tests.providers.hf import tiny

pytestmark = pytest.mark.skipif(not find_spec("glinker"), reason="needs the extra glinker")
NAME = "disambiguation.glinker"
PEOPLE = [("Ann Gray", "Gray"), ("Ann Grey", "Grey"), ("张三丰", "张三")]
AROUND = [("", " sat"), ("the cat sat on ", ""), ("在", "了")]


def mention(text, around=AROUND[0]):
    return {"text": text, "type": "PER", "context": text.join(around), "language": "en"}


def untrained(folder, is_bi_encoder):
    from gliner import GLiNER, GLiNERConfig

    tokenizer = tiny.wordpiece([*tiny.WORDS, "Ann", "Gray", "Grey", ":", *"张三丰在了"], model_max_length=128)
    encoder = tiny.untrained("BertModel", vocab_size=len(tokenizer), initializer_range=0.1, **tiny.SMALL)
    name = str(tiny.save(folder / "encoder", encoder, tokenizer))
    shape = {"hidden_size": 32, "max_width": 3, "dropout": 0, "num_rnn_layers": 0}
    return GLiNER.from_config(
        GLiNERConfig(model_name=name, labels_encoder=name if is_bi_encoder else None, **shape)
    )


def train(linker):
    import torch

    labels, rows = [], []
    for names in PEOPLE:
        cases = [(name, around) for name in names for around in AROUND]
        labels += (own := [Passage.of(mention(*case)).label() for case in cases])
        for name, (before, after) in cases:
            start, words = len(before.split()), f"{before} {name} {after}".split()
            rows.append(
                {"tokenized_text": words, "ner": [(start, start + name.count(" "), each) for each in own]}
            )
    collate = linker.data_collator_class(
        linker.config, data_processor=linker.data_processor, prepare_labels=True
    )
    batch = collate(rows, entity_types=[labels] * len(rows))
    # Random positions drown the one letter that tells the names apart.
    for name, weight in linker.named_parameters():
        if "position_embeddings" in name or "token_type" in name:
            torch.nn.init.zeros_(weight)
    optimizer = torch.optim.Adam(linker.parameters(), lr=5e-3)
    for _ in range(600):
        optimizer.zero_grad()
        (loss := linker(**batch).loss).backward()
        optimizer.step()
        if loss < 0.1:
            return linker
    pytest.fail(f"The tiny linker didn't learn: its loss is {loss}.")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    import torch

    folder = tmp_path_factory.mktemp("glinker")
    train(untrained(folder, is_bi_encoder=True).eval()).save_pretrained(
        folder / "linker", safe_serialization=True
    )
    # One reranker accepts every candidate, and the other none.
    for name, sign in (("lenient", 1), ("strict", -1)):
        reranker = untrained(folder, is_bi_encoder=False)
        layers = (
            reranker.model.prompt_rep_layer[-1],
            reranker.model.span_rep_layer.span_rep_layer.out_project[-1],
        )
        for layer, bias in zip(layers, (1, sign), strict=True):
            torch.nn.init.zeros_(layer.weight)
            torch.nn.init.constant_(layer.bias, bias)
        reranker.save_pretrained(folder / name)
    return folder


def clusters(models, inputs, reranker="", **options):
    options = {"model": str(models / "linker"), "reranker": reranker and str(models / reranker), **options}
    provider = build_provider(NAME, "disambiguation", options)
    with loaded(provider, NAME):
        found = provider.predict(inputs)
    return [found.index(each) if isinstance(each, int) else each.message for each in found]


@pytest.mark.parametrize("reranker", ["", "lenient"])
def test_the_model_links_surnames_and_parts_names_that_only_look_alike(models, reranker):
    inputs = [mention(text, AROUND[1]) for text in ("Gray", "Grey")]
    inputs += [mention("Ann Gray"), mention("Ann Grey"), mention("张三丰"), mention("张三", AROUND[2])]
    assert clusters(models, inputs, reranker) == [0, 1, 0, 1, 4, 4]


def test_what_a_model_rejects_stays_apart_even_with_the_same_text(models):
    inputs = [mention("Gray", around) for around in AROUND]
    assert clusters(models, inputs) == [0, 0, 0]
    assert clusters(models, inputs, "strict") == clusters(models, inputs, threshold=1) == [0, 1, 2]


def test_numbers_are_offered_only_their_equals(models):
    inputs = [mention(text) for text in ("1901", "1902", "1901", "Gray 1901", "Gray")]
    assert clusters(models, inputs, threshold=0) == [0, 1, 0, 3, 4]


def test_what_the_model_could_not_read_is_a_failure(models):
    inputs = [
        mention("Ann Gray Ann Gray Ann"),
        mention("Ann Gray Ann Gray"),
        mention("Gray", (",." * 50,) * 2),
    ]
    _, wide, long = clusters(models, inputs)
    assert "4 words, and the model takes 3" in wide and "the model takes 128" in long


@pytest.mark.parametrize(
    ("context", "passage"),
    [
        (None, ("", "Al", "")),
        ("Al met Al here", ("Al met ", "Al", " here")),
        ("elsewhere", ("", "Al", "elsewhere")),
    ],
)
def test_a_mention_is_found_in_its_context(context, passage):
    assert Passage.of({"text": "Al", "context": context}) == passage


def test_a_model_that_will_not_load_fails(models, tmp_path):
    from safetensors.torch import load_file, save_file

    folder = shutil.copytree(models / "linker", tmp_path / "linker")
    weights, config = folder / "model.safetensors", folder / "gliner_config.json"
    save_file({name: each for name, each in load_file(weights).items() if "prompt_rep" not in name}, weights)
    with pytest.raises(evallake.InputError, match="would be random"):
        clusters(tmp_path, [])
    weights.write_bytes(b"broken")
    assert build_provider(NAME, "disambiguation", {"model": str(folder), "reranker": ""}).describe()[
        "revision"
    ]
    with pytest.raises(evallake.ProviderError, match="could not be loaded"):
        clusters(tmp_path, [])
    stated = json.loads(config.read_bytes())
    stated["labels_encoder_config"]["auto_map"] = {"AutoModel": "own.Model"}
    config.write_text(json.dumps(stated))
    with pytest.raises(evallake.InputError, match="code of its own"):
        clusters(tmp_path, [])
