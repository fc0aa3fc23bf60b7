"""Tiny models with random weights, against plain transformers. The real ones, against lm-evaluation-harness."""

import gzip
import json
from itertools import islice
from pathlib import Path

import pytest

import evallake
from evallake.providers.base import Detailed
from evallake.providers.building import build_provider
from evallake.providers.harness import loaded
from tests.providers.hf import tiny

LAYERS = {**tiny.SMALL, "num_hidden_layers": 2, "num_key_value_heads": 1, "head_dim": 8}
MODELS = {
    "LlamaForCausalLM": LAYERS,
    "GPT2LMHeadModel": {"n_embd": 16, "n_layer": 2, "n_head": 2},
    "MistralForCausalLM": {**LAYERS, "sliding_window": 7},
    "BloomForCausalLM": {"hidden_size": 16, "n_layer": 1, "n_head": 2},
}
CHAT = "{% for turn in messages %}<{{ turn.role }}>{{ turn.content }}\n{% endfor %}<assistant>{{ '\n' }}"
QUESTIONS = [{"question": text, "choices": ["a cat", "a", "Jane ran"]} for text in tiny.sentences(5)]
SHOTS = "Question: Who?\nAnswer: Bo\n\nQuestion: Why?\nAnswer: so\n\n"


def language_model(kind="LlamaForCausalLM"):
    from tokenizers.processors import ByteLevel
    from transformers import PreTrainedTokenizerFast

    backend = tiny.byte_level().backend_tokenizer
    backend.post_processor = ByteLevel()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="</s>", chat_template=CHAT)
    config = {**MODELS[kind], "vocab_size": len(tokenizer), "initializer_range": 0.3, "eos_token_id": 2}
    model = tiny.untrained(kind, **config)
    Path("shots.csv").write_text("question,A,B,label\nWho?,Al,Bo,Bo\nWhy?,so,no,so\nHow?,thus,not,thus\n")
    return tiny.save(Path("model"), model, tokenizer), model, tokenizer


def likelihoods(model, tokenizer, context, endings, window=None):
    import torch

    found = []
    for ending in endings:
        whole = tokenizer.encode(context + ending)
        count, ids = len(whole) - len(tokenizer.encode(context)), whole[-window - 1 :] if window else whole
        with torch.inference_mode():
            logits = model(torch.tensor([ids[:-1]])).logits[0, -count:]
        found.append(float(logits.log_softmax(-1)[range(count), ids[-count:]].sum()))
    return pytest.approx(found, abs=1e-3)


@pytest.mark.parametrize("kind", MODELS)
def test_packed_choices_and_replies_equal_those_of_one_prompt_at_a_time(kind, predict, warnings):
    folder, model, tokenizer = language_model(kind)
    shots = {"shots": 2, "shots_file": "shots.csv"}
    prompts = [f"{SHOTS}Question: {each['question']}\nAnswer:" for each in QUESTIONS]
    found = predict("multiplechoice", folder, QUESTIONS, batch_size=2, batch_tokens=16, **shots)
    for answer, prompt in zip(found, prompts, strict=True):
        assert answer["scores"] == likelihoods(model, tokenizer, prompt, [" a cat", " a", " Jane ran"])

    expected = []
    for prompt in prompts:
        ids = tokenizer(prompt, return_tensors="pt")["input_ids"]
        new = model.generate(ids, max_new_tokens=12, do_sample=False)[0, ids.shape[1] :]
        expected.append(tokenizer.decode(new, skip_special_tokens=True))
    at, stop = next((at, each) for at, text in enumerate(expected) for each in text[1:] if each.isascii())
    options = {"prompt": "Question: {text}\nAnswer:", "stop": json.dumps([stop]), "max_new_tokens": 12}
    found = predict(
        "generation", folder, [each["question"] for each in QUESTIONS], batch_size=3, **options, **shots
    )
    assert [getattr(each, "value", each) for each in found] == [text.split(stop)[0] for text in expected]
    assert isinstance(found[at], str)
    assert len(warnings) == (2 if kind == "BloomForCausalLM" else 0)


def test_the_shots_are_computed_once_and_a_finished_reply_is_dropped():
    folder, _, tokenizer = language_model()
    options = {"shots_file": "shots.csv", "prompt": "{text}?", "system": "x" * 200, "max_new_tokens": 9}
    provider = build_provider(f"hf:{folder}", "generation", options)
    with loaded(provider, "the model"):
        fed = []
        provider.inner.model.get_input_embeddings().register_forward_hook(
            lambda _, ids, __: fed.append(ids[0].numel())
        )
        first = provider.predict(["b", "c"])
        assert sum(fed) > 200 and all(each.details["finish_reason"] == "length" for each in first)
        fed.clear()
        provider.inner.stops = {tokenizer.encode(next(filter(str.isascii, first[0].value)))[0]}
        provider.predict(["b", "c"])
        assert fed[0] == 4 and sum(fed) < 4 + 2 * 8


def test_the_chat_template_letters_and_a_long_prompt(predict):
    folder, model, tokenizer = language_model()
    asked = {"question": "Who?", "choices": ["Al", "Bo"]}
    options = {"prompt": "{question}\n{choices}", "shots": 1, "shots_file": "shots.csv", "system": "Choose."}
    [answer] = predict("multiplechoice", folder, [asked], chat_template=True, **options)
    # The first shot is the question itself, so the second stands in for it.
    context = "<system>Choose.\n<user>Why?\nA. so\nB. no\n<assistant>A\n<user>Who?\nA. Al\nB. Bo\n<assistant>"
    assert answer["is_lettered"] and answer["scores"] == likelihoods(
        model, tokenizer, context, ["\nA", "\nB"]
    )

    assert predict("multiplechoice", folder, [asked], max_length=9)[0].kind == "rejected"
    [cut] = predict("multiplechoice", folder, [asked], max_length=9, truncate=True)
    assert isinstance(cut, Detailed) and cut.details == {"input_truncated": True}
    assert cut.value["scores"] == likelihoods(model, tokenizer, "Question: Who?\nAnswer:", [" Al", " Bo"], 9)


def test_the_fingerprint_has_the_prompt_and_the_shots_but_not_their_file():
    folder, _, _ = language_model()

    def described(**options):
        return json.dumps(
            build_provider(f"hf:{folder}", "multiplechoice", options).describe(), sort_keys=True
        )

    shots = described(shots=1, shots_file="shots.csv")
    Path("copy.csv").write_text(Path("shots.csv").read_text() + "When?,now,then,now\n")
    Path("other.csv").write_text(Path("shots.csv").read_text().replace("Al,Bo,Bo", "Al,Bo,Al"))
    assert described(shots="1", shots_file="copy.csv") == shots and "Who?" not in shots
    assert described(shots=0, shots_file="missing.csv") == described()
    others = [
        {"shots": 1, "shots_file": "other.csv"},
        {"prompt": "{text}"},
        {"chat_template": True},
        {"system": "a"},
    ]
    assert len({shots, described(), *(described(**each) for each in others)}) == 6
    for options, problem in [
        ({"shots": 1}, "shots_file=PATH"),
        ({"shots": 4, "shots_file": "shots.csv"}, "has 3 examples"),
        ({"shots_file": "missing.csv"}, "doesn't exist"),
    ]:
        with pytest.raises(evallake.InputError, match=problem):
            described(**options)


def test_an_encoder_decoder_replies_too(predict):
    tokenizer = tiny.wordpiece()
    shape = {
        "d_model": 16,
        "d_ff": 16,
        "d_kv": 8,
        "num_layers": 1,
        "num_heads": 2,
        "decoder_start_token_id": 0,
    }
    model = tiny.untrained(
        "T5ForConditionalGeneration", vocab_size=len(tokenizer), initializer_factor=5.0, **shape
    )
    ids = tokenizer("who sat ?", return_tensors="pt")["input_ids"]
    expected = tokenizer.decode(model.generate(ids, max_new_tokens=4)[0], skip_special_tokens=True)
    folder = tiny.save(Path("t5"), model, tokenizer)
    [found] = predict("generation", folder, ["sat"], prompt="who {text} ?", max_new_tokens=4)
    assert getattr(found, "value", found) == expected != ""


def test_a_model_samples_only_at_a_temperature():
    folder, _, _ = language_model()
    asked = {
        "data": [{"text": "a", "label": "b"}],
        "task": "generation",
        "provider": f"hf:{folder}",
        "repeats": 4,
    }
    with pytest.raises(evallake.InputError, match="same answer"):
        evallake.evaluate(**asked)
    with pytest.raises(evallake.InputError, match='placeholder of the prompt "txet"'):
        evallake.evaluate(**asked, options={"prompt": "{txet}"})
    evallake.evaluate(**asked, options={"temperature": 2, "max_new_tokens": 8}, save="run")
    assert evallake.sql("select distinct prediction from predictions").num_rows > 1


@pytest.mark.models
@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("distilgpt2-0shot", {"unconditional": True}),
        ("distilgpt2-2shot", {"shots": 2}),
        ("smollm2-2shot-chat", {"shots": 2, "chat_template": True}),
    ],
)
def test_real_models_have_lm_evals_likelihoods(data, predict, file, options):
    folder, file = data / "arc-easy", f"loglikelihoods/{file}.jsonl"
    model = json.loads((folder / "expected.json").read_text())["systems"][file]["model"]
    with gzip.open(folder / "test.jsonl.gz") as lines:
        rows = map(json.loads, islice(lines, 3))
        asked = [{"question": row["question"], "choices": row["choices"]["text"]} for row in rows]
    options = {"shots": 0, "shots_file": folder / "train.jsonl.gz", **options}
    expected = map(json.loads, (folder / file).read_text().splitlines())
    for found, right in zip(predict("multiplechoice", model, asked, **options), expected, strict=False):
        assert found["scores"] == pytest.approx(right["loglikelihoods"], abs=1e-3)
        assert found.get("unconditional") == pytest.approx(
            right.get("unconditional_loglikelihoods"), abs=1e-3
        )


def test_a_judge_is_asked_through_its_chat_template():
    folder, _, _ = language_model()
    Path("rubric.txt").write_text("Rate {response}")
    given = {
        "task": "rating",
        "data": [{"text": "Who?", "response": "Jane"}],
        "scoring": {"max_unreadable": 1},
    }
    for name, chat in (
        ("default", {}),
        ("chat", {"chat_template": True}),
        ("plain", {"chat_template": False}),
    ):
        options = {"rubric": "rubric.txt", "max_new_tokens": 6, "truncate": True, **chat}
        evallake.evaluate(f"hf:{folder}", **given, options=options, save=name)
    said = {row["name"]: row["prediction"] for row in evallake.sql("from outcomes").to_pylist()}
    assert said["default"] == said["chat"] != said["plain"]
