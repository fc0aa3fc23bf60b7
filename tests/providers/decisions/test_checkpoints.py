import csv
import json
import random

import pytest
from PIL import Image

from evallake.ingest.errors import InputError
from evallake.providers.building import build_provider
from evallake.providers.decisions import DEFAULT_DECIDER
from evallake.providers.decisions.pictures import ClassNames
from evallake.providers.decisions.questions import ParsedQuestion
from tests.providers.decisions.asking import EACH_TYPE, decision, logits, opened, outputs, shares
from tests.providers.hf import tiny
from tests.providers.hf.conftest import one_thread  # noqa: F401

STATE = {"note": "the cat sat on the mat . Jane Doe ran in Berlin"}
NLI = {"id2label": dict(enumerate(["neutral", "ENTAILMENT", "contradiction"])), "max_position_embeddings": 64}
LAYERS = {**tiny.SMALL, "num_hidden_layers": 2, "num_key_value_heads": 1, "head_dim": 8}
SLIDING = {**LAYERS, "sliding_window": 7}
LANGUAGE_MODELS = {
    "LlamaForCausalLM": LAYERS,
    "GPT2LMHeadModel": {"n_embd": 16, "n_layer": 2, "n_head": 2},
    "MistralForCausalLM": SLIDING,
    "Gemma2ForCausalLM": SLIDING,
    "BloomForCausalLM": {"hidden_size": 16, "n_layer": 1, "n_head": 2},
    "MambaForCausalLM": {"hidden_size": 16, "num_hidden_layers": 1},
}


def language_model(folder, kind="LlamaForCausalLM"):
    tokenizer = tiny.byte_level()
    config = {**LANGUAGE_MODELS[kind], "vocab_size": len(tokenizer), "initializer_range": 0.3}
    return f"hf:{tiny.save(folder, tiny.untrained(kind, **config), tokenizer)}"


@pytest.fixture(params=["similarity", "entailment", "likelihood"])
def text_model(request, tmp_path):
    if request.param == "likelihood":
        return request.param, language_model(tmp_path)
    kind = "BertModel" if request.param == "similarity" else "BertForSequenceClassification"
    return request.param, f"hf:{tiny.classifier(tmp_path, kind, **NLI)}"


def test_the_method_follows_from_the_checkpoint_and_gives_typed_answers(text_model):
    import torch

    method, model = text_model
    with opened(model, threads=2) as decider:
        assert (decider.describe()["method"], torch.get_num_threads()) == (method, 2)
        answers = json.loads(json.dumps(decider.decide(STATE, EACH_TYPE)))["answers"]
    assert torch.get_num_threads() == 1
    labels = {name: list(each["logits"]) for name, each in answers.items()}
    yes_or_no = ["false", "true"]
    assert labels == {
        "who": ["dog", "cat", "cat_mat"],
        "sat": yes_or_no,
        "ran": yes_or_no,
        "when": list("012"),
    }
    expected = {
        name: torch.tensor([*each["logits"].values()]).softmax(0).tolist() for name, each in answers.items()
    }
    assert list(answers["who"]["probabilities"].values()) == pytest.approx(expected["who"], abs=1e-5)
    assert answers["sat"]["noul"] == pytest.approx(expected["sat"][1], abs=1e-5)
    assert answers["when"]["score"] == pytest.approx(expected["when"][1] + 2 * expected["when"][2], abs=1e-5)


def test_a_question_is_answered_alike_alone_and_among_others(text_model):
    with opened(text_model[1]) as decider:
        alone = [logits(decider.decide(STATE, {name: each})) for name, each in EACH_TYPE.items()]
        assert logits(decider.decide(STATE, EACH_TYPE)) == pytest.approx(sum(alone, []), abs=1e-3)  # noqa: RUF017


def test_long_inputs_are_rejected_and_never_cut(text_model):
    question = {"type": "choice", "criteria": ["cat", "dog " * 5000]}
    cases = [
        decision("1", state="cat " * 5000),
        decision("2", question=question),
        decision("3", state="a" * 10**7),
    ]
    found = outputs(text_model[1], [*cases, decision("4")])
    assert [each.value.kind for each in found[:3]] == ["rejected"] * 3
    assert "logits" in found[3].value
    with pytest.raises(InputError, match="never truncated"):
        build_provider(text_model[1], "decision", {"truncate": True})


def test_the_limit_is_4096_tokens_unless_asked_otherwise(tmp_path):
    model = f"hf:{tiny.classifier(tmp_path, 'BertModel', max_position_embeddings=5000)}"
    cases = [decision(str(words), state="cat " * words) for words in (4094, 4095)]
    fitting, over = outputs(model, cases)
    assert (fitting.details["usage"], over.value.kind) == ({"input_tokens": 4096}, "rejected")
    assert "logits" in outputs(model, cases[1:], max_length=5000)[0].value


def test_the_encoder_remembers_candidates_but_no_state(tmp_path):
    with opened(f"hf:{tiny.classifier(tmp_path, 'BertModel')}", remembered_candidates=12) as decider:
        rows = []
        decider.model.register_forward_hook(lambda _, __, output: rows.append(len(output[0])))
        first = decider.decide(STATE, EACH_TYPE)
        rows.clear()
        assert (decider.decide(STATE, EACH_TYPE), rows) == (first, [1])
        for word in tiny.WORDS:
            decider.decide(STATE, {"q": {"type": "choice", "criteria": [word, "a"]}})
        assert len(decider.remembered) <= 12


def test_entailment_equals_the_zero_shot_pipeline(tmp_path):
    from transformers import pipeline

    folder = tiny.classifier(tmp_path, **NLI, label2id={name: at for at, name in NLI["id2label"].items()})
    labels = ["cat", "a dog", "Berlin"]
    expected = pipeline("zero-shot-classification", folder)(
        STATE["note"], labels, hypothesis_template="who ? {}"
    )
    with opened(f"hf:{folder}", hypothesis="{instructions} {candidate}") as decider:
        response = decider.decide(
            STATE, {"q": {"type": "choice", "instructions": "who ?", "criteria": labels}}
        )
    found = response["answers"]["q"]["probabilities"]
    assert found == pytest.approx(dict(zip(expected["labels"], expected["scores"], strict=True)), abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "message"),
    [("BertForSequenceClassification", "NLI model"), ("BertForTokenClassification", "Decisions need")],
)
def test_other_checkpoints_are_refused(tmp_path, kind, message):
    with pytest.raises(InputError, match=message):
        outputs(f"hf:{tiny.classifier(tmp_path, kind)}", [])


@pytest.mark.parametrize("kind", LANGUAGE_MODELS)
def test_sharing_the_state_changes_no_likelihood(tmp_path, kind, warnings):
    model, dice = language_model(tmp_path, kind), random.Random(0)
    names = ["a", "ab", "a b", "abab", "b", "ba", "J B"]
    questions = {
        str(at): {"type": "choice", "instructions": dice.choice(names), "criteria": dice.sample(names, 3)}
        for at in range(4)
    }
    with opened(model, share_state=False) as decider:
        expected = logits(decider.decide("a cat", questions))
    for size in (5, 64, 10_000):
        with opened(model, batch_tokens=size) as decider:
            assert logits(decider.decide("a cat", questions)) == pytest.approx(expected, abs=1e-4)
    assert bool(warnings) == kind.startswith(("Bloom", "Mamba"))


def test_each_token_is_computed_once_in_bounded_passes(tmp_path):
    questions = {
        str(at): {"type": "choice", "instructions": f"{at}?", "criteria": [f"{n}{at}xyz" for n in range(8)]}
        for at in range(50)
    }
    with opened(language_model(tmp_path), batch_tokens=100) as decider:
        shapes = []
        decider.model.register_forward_pre_hook(
            lambda _, __, given: shapes.append(given["attention_mask"].shape[2:]), with_kwargs=True
        )
        tokens = decider.decide("x" * 1000, questions)["usage"]["input_tokens"]
    assert sum(new for new, _ in shapes) <= tokens + 50 * 8 * 7
    assert max(new for new, _ in shapes) == 100
    assert max(seen for _, seen in shapes) < 1000 + 150 + 100 < tokens


def test_a_label_that_begins_another_must_end_the_answer(tmp_path):
    with opened(language_model(tmp_path)) as decider:
        for labels, is_ended in ((["a", "b"], False), (["a", "b", "a b"], True)):
            _, (branch,) = decider._prompts("", [ParsedQuestion.of({"type": "choice", "criteria": labels})])
            found = [decider.tokenizer.decode(ending) for ending in branch.endings]
            assert found == [f" {label}" + "\n" * is_ended for label in labels]


def test_a_special_token_in_a_state_stays_text(tmp_path):
    with opened(language_model(tmp_path)) as decider:
        spelled, plain = (decider.decide(state, EACH_TYPE)["usage"] for state in ("</s>", "wxyz"))
    assert spelled == plain


@pytest.mark.parametrize(
    ("criteria", "classes"),
    [
        (["Tiger", "tiger_shark", "hammerhead, hammerhead shark"], [{0}, {1}, {2}]),
        ({"A": "a tiger shark swimming", "B": "Panthera tigris", "C": "a boat"}, [{1}, {0}, set()]),
    ],
)
def test_candidates_name_classes(criteria, classes):
    names = ClassNames(["tiger, Panthera tigris", "tiger shark", "hammerhead, hammerhead shark"])
    assert names.of_candidates(ParsedQuestion.of({"type": "choice", "criteria": criteria})) == classes


def test_an_image_classifier_shares_its_probability_out(tmp_path, warnings):

    classes = {"id2label": dict(enumerate(["cat", "dog", "mat", "hat"])), "image_size": 8, "patch_size": 4}
    model = tiny.untrained("ViTForImageClassification", **tiny.SMALL, **classes)
    processor, image = (
        tiny.image_processor("ViT", size={"height": 8, "width": 8}),
        Image.new("RGB", (9, 9), "red"),
    )
    cat, dog, mat, hat = model(**processor(image, return_tensors="pt")).logits[0].softmax(0).tolist()
    questions = {
        "a": {"type": "choice", "criteria": ["dog", "cat", "owl", "eel"]},
        "b": {"type": "noul", "instructions": "Is it a hat?"},
        "c": {"type": "noul", "instructions": "Is it red?"},
    }
    with opened(f"hf:{tiny.save(tmp_path, model, processor)}") as decider:
        response = decider.decide({"image": image}, questions)
        with pytest.raises(ValueError, match="picture"):
            decider.decide("text", questions)
    rest = (mat + hat) / 2
    assert shares(response) == pytest.approx([dog, cat, rest, rest, hat, 0.5], rel=1e-3)
    assert (response["usage"]["unmatched_questions"], len(warnings)) == (1, 1)


def topic(*labels):
    return {"q": {"type": "choice", "instructions": "What does the user want?", "criteria": labels}}


@pytest.mark.models
def test_the_default_model_reads_other_languages():
    with opened(DEFAULT_DECIDER) as decider:
        found = [
            decider.decide({"utterance": text}, topic("play_music", "set_alarm", "weather_query"))
            for text in ("Weck mich um sieben", "明日は雨ですか", "pon una canción")
        ]
    assert [each["answers"]["q"]["choice"] for each in found] == ["set_alarm", "weather_query", "play_music"]


@pytest.mark.models
@pytest.mark.parametrize("model", ["HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"])
def test_a_real_language_model_shares_the_state(model):
    with opened(f"hf:{model}") as decider:
        assert decider.continuations.prefix
        found = shares(decider.decide(STATE, EACH_TYPE))
        decider.continuations.prefix = None
        assert found == pytest.approx(shares(decider.decide(STATE, EACH_TYPE)), abs=1e-4)


@pytest.mark.models
def test_a_real_image_classifier_chooses_among_named_classes(data):
    folder = data / "imagenet-stamps"
    rows = list(csv.DictReader((folder / "labels.csv").read_text().splitlines()))
    question = {"type": "choice", "criteria": sorted({row["label"] for row in rows})}
    cases = [decision(row["file"], image=str(folder / row["file"]), question=question) for row in rows[:8]]
    found = [each.value["choice"] for each in outputs("hf:microsoft/resnet-50", cases)]
    assert found == [row["label"] for row in rows[:8]]


T5 = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}


@pytest.mark.parametrize(
    ("kind", "config"), [("BertForMaskedLM", {}), ("FNetModel", {}), ("T5EncoderModel", T5), ("T5Model", T5)]
)
def test_other_encoders_answer_alike_in_a_batch_and_alone(tmp_path, kind, config):
    tokenizer = tiny.wordpiece()
    tiny.save(tmp_path, tiny.untrained(kind, vocab_size=len(tokenizer), **(config or tiny.SMALL)), tokenizer)
    with opened(f"hf:{tmp_path}") as batched, opened(f"hf:{tmp_path}", batch_size=1) as single:
        expected = logits(single.decide(STATE, EACH_TYPE))
        assert logits(batched.decide(STATE, EACH_TYPE)) == pytest.approx(expected, abs=1e-3)


def test_a_chat_template_sees_the_same_date_every_day(tmp_path):
    model = language_model(tmp_path)
    (tmp_path / "chat_template.jinja").write_text("{{ strftime_now('%Y-%m-%d') }}{{ messages[-1].content }}:")
    with opened(model) as decider:
        assert decider.tokenizer.decode(decider.opening) == "2025-01-01"
