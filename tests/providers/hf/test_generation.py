import pytest

import evallake
from evallake.ingest.errors import InputError
from evallake.providers.base import INPUT_TRUNCATED, OUTPUT_CUT, Detailed
from evallake.providers.building import build_provider
from tests.providers.hf import tiny

IDS = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
LAYERS = {
    f"{side}_{key}": n
    for side in ("encoder", "decoder")
    for key, n in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 16))
}


def seq2seq(folder, kind="Bart", tokenizer=None, **config):
    tokenizer = tokenizer or tiny.wordpiece(model_input_names=["input_ids", "attention_mask"])
    shape = {
        "d_model": 16,
        "max_position_embeddings": 32,
        "init_std": 0.7,
        "decoder_start_token_id": 2,
        **LAYERS,
    }
    model = tiny.untrained(
        f"{kind}ForConditionalGeneration", vocab_size=len(tokenizer), **shape, **IDS, **config
    )
    model.generation_config.forced_eos_token_id = None
    return model, tokenizer, tiny.save(folder, model, tokenizer)


def texts_of(outputs):
    return [output.value if isinstance(output, Detailed) else output for output in outputs]


@pytest.mark.parametrize("settings", [{}, {"num_beams": 3, "no_repeat_ngram_size": 2, "length_penalty": 2.0}])
def test_texts_equal_those_of_one_call_each_and_cut_ones_are_counted(tmp_path, predict, settings):
    model, tokenizer, folder = seq2seq(tmp_path / "model")
    texts, settings = tiny.sentences(16), {**settings, "max_new_tokens": 12}
    plain = [model.generate(**tokenizer(text, return_tensors="pt"), **settings)[0, 1:] for text in texts]
    expected = [tokenizer.decode(ids, skip_special_tokens=True) for ids in plain]
    assert len(set(expected)) > 4
    assert texts_of(predict("spellcheck", folder, texts, **settings)) == expected
    rows = [{"text": text, "label": "the cat"} for text in texts]
    report = evallake.evaluate(f"hf:{folder}", rows, task="translation", options=settings)
    cut = sum(len(ids) == 12 for ids in plain)
    assert report.counts == {"outputs_cut_at_length_cap": cut, "empty_predictions": expected.count("")}


@pytest.mark.parametrize("settings", [{}, {"repetition_penalty": 1.5}])
def test_a_language_model_continues_its_chat_prompt(tmp_path, predict, settings):
    tokenizer = tiny.wordpiece(chat_template="[CLS] {{ messages[0].content }} ?")
    model = tiny.untrained("GPT2LMHeadModel", vocab_size=len(tokenizer), n_positions=32, **tiny.SMALL, **IDS)
    model.generation_config.do_sample = True
    folder, texts = tiny.save(tmp_path, model, tokenizer), tiny.sentences(12)
    expected = []
    for text in texts:
        ids = tokenizer(f"[CLS] who {text} . ?", add_special_tokens=False, return_tensors="pt")["input_ids"]
        output = model.generate(ids, max_new_tokens=8, do_sample=False, **settings)
        expected.append(tokenizer.decode(output[0, ids.shape[1] :], skip_special_tokens=True))
    assert len(set(expected)) > 4
    outputs = predict(
        "summarization", folder, [*texts, "a " * 21], prompt="who {text} .", max_new_tokens=8, **settings
    )
    assert texts_of(outputs[:-1]) == expected
    assert outputs[-1].kind == "rejected"
    rows = [{"text": text, "label": {"who": "cat"}} for text in texts]
    options = {"prompt": "who {text} .", "max_new_tokens": 8, **settings}
    report = evallake.evaluate(f"hf:{folder}", rows, task="extraction", options=options)
    assert (report.overall["valid"], report.overall["fn"]) == (
        0,
        12,
    ) and "failures_error" not in report.counts
    with pytest.raises(InputError, match="Add --option prompt"):
        predict("summarization", folder, texts)


def test_truncating_cuts_the_text_and_keeps_the_prompt(tmp_path, predict):
    *_, folder = seq2seq(tmp_path)
    options = {"prompt": "first {text} last", "max_length": 8, "min_length": 9, "max_new_tokens": 6}
    fitting, failure = predict("summarization", folder, ["a b cat dog", "a b cat dog sat ran"], **options)
    assert (failure.kind, "truncate=true" in failure.message) == ("rejected", True)
    cut = predict("summarization", folder, ["a b cat dog sat ran"], truncate=True, **options)
    assert cut == [Detailed(fitting.value, INPUT_TRUNCATED | OUTPUT_CUT)]


def test_a_checkpoints_declared_tasks_give_the_prompt_and_the_decoding(tmp_path):
    declared = {
        f"translation_en_to_{code}": {"prefix": f"{code}: ", "num_beams": 4, "max_length": 30}
        for code in ("de", "fr")
    }
    *_, folder = seq2seq(tmp_path, task_specific_params=declared)

    def describe(**options):
        return build_provider(f"hf:{folder}", "translation", options).describe()

    found = describe(target_language="fr", num_beams=2)
    assert (found["prompt"], found["decoding"]["num_beams"], found["decoding"]["max_new_tokens"]) == (
        "fr: {text}",
        2,
        29,
    )
    assert describe(prompt="de: {text}")["decoding"]["num_beams"] == 1
    for options in ({}, {"target_language": "zh"}):
        with pytest.raises(InputError, match="translates en to de, en to fr"):
            describe(**options)
    with pytest.raises(InputError, match=r"needs \{text\}"):
        describe(prompt="de: ")


def test_a_many_to_many_model_is_told_its_languages(tmp_path, predict):
    from transformers import NllbTokenizer

    vocab = {name: at for at, name in enumerate(["<s>", "<pad>", "</s>", "<unk>", "▁", *"abcdefgh"])}
    tokenizer = NllbTokenizer(
        vocab=vocab, merges=[], extra_special_tokens=["eng_Latn", "deu_Latn", "fra_Latn"]
    )
    model, _, folder = seq2seq(tmp_path, "M2M100", tokenizer)
    texts, target = ["abc", "fed gh", "h"], tokenizer.convert_tokens_to_ids("fra_Latn")
    tokenizer.src_lang = "deu_Latn"
    plain = [
        model.generate(**tokenizer(text, return_tensors="pt"), forced_bos_token_id=target, max_new_tokens=9)
        for text in texts
    ]
    outputs = predict(
        "translation", folder, texts, source_language="deu_Latn", target_language="fra_Latn", max_new_tokens=9
    )
    assert texts_of(outputs) == [tokenizer.decode(ids[0], skip_special_tokens=True).strip() for ids in plain]
    with pytest.raises(InputError, match="knows many languages"):
        predict("translation", folder, texts)
    with pytest.raises(InputError, match='Did you mean "fra_Latn"'):
        predict("translation", folder, texts, source_language="deu_Latn", target_language="fra_latn")


def test_rows_that_outlast_their_batch_are_finished_apart(tmp_path, predict, monkeypatch):
    model, tokenizer, folder = seq2seq(tmp_path)
    model.final_logits_bias[0, IDS["eos_token_id"]] = 6
    texts = tiny.sentences(40)
    plain = [model.generate(**tokenizer(text, return_tensors="pt"), max_new_tokens=24)[0] for text in texts]
    sizes, generate = [], type(model).generate

    def counting(self, **arguments):
        sizes.append(len(arguments["input_ids"]))
        return generate(self, **arguments)

    monkeypatch.setattr(type(model), "generate", counting)
    outputs = predict("spellcheck", tiny.save(folder, model), texts, max_new_tokens=24)
    assert texts_of(outputs) == [tokenizer.decode(ids, skip_special_tokens=True) for ids in plain]
    assert sizes[0] == 40
    assert 0 < sizes[1] <= 10


def chat_model(folder, template):
    tokenizer = tiny.wordpiece([*tiny.WORDS, "2025"], chat_template=template)
    model = tiny.untrained("GPT2LMHeadModel", vocab_size=len(tokenizer), n_positions=32, **tiny.SMALL, **IDS)
    return f"hf:{tiny.save(folder, model, tokenizer)}"


def prompts_given(monkeypatch, model, rows, **options):
    from transformers import GPT2LMHeadModel

    given, generate = [], GPT2LMHeadModel.generate

    def recording(self, **arguments):
        given.extend([*tiny.SPECIAL, *tiny.WORDS, "2025"][token] for token in arguments["input_ids"][0])
        return generate(self, **arguments)

    monkeypatch.setattr(GPT2LMHeadModel, "generate", recording)
    report = evallake.evaluate(model, rows, task="summarization", options={"max_new_tokens": 3, **options})
    return " ".join(given), report


def test_a_template_has_a_fixed_date_and_a_prompt_has_the_columns_that_it_names(tmp_path, monkeypatch):
    dated = "{% if strftime_now is defined %}{{ strftime_now('%Y') }}{% endif %} {{ messages[0].content }}"
    rows = [{"text": "cat", "label": "a", "name": "Jane"}]
    given, _ = prompts_given(monkeypatch, chat_model(tmp_path, dated), rows, prompt="{name} ran {text}")
    assert given == "2025 Jane ran cat"


def test_a_checkpoints_thoughts_are_not_scored(tmp_path, monkeypatch):
    model = chat_model(tmp_path, "{{ messages[0].content }} <think>\n")
    provider = build_provider(model, "translation", {"prompt": "{text}"})
    raw = "<think>a b</think>\n\nthe cat"
    assert provider.read(["x"], [raw]) == [Detailed("the cat", {"reply": raw})]
    _, report = prompts_given(monkeypatch, model, [{"text": "cat", "label": "a"}], prompt="{text}")
    assert report.counts == {"failures_rejected": 1}


def test_a_causal_model_may_be_named_for_conditional_generation(tmp_path, predict):
    tokenizer = tiny.wordpiece()
    text = {**tiny.SMALL, "vocab_size": len(tokenizer), "num_key_value_heads": 1, "head_dim": 8, **IDS}
    vision = {**tiny.SMALL, "image_size": 8, "patch_size": 4}
    model = tiny.untrained(
        "Gemma3ForConditionalGeneration", text_config=text, vision_config=vision, mm_tokens_per_image=4, **IDS
    )
    ids = tokenizer("who cat", return_tensors="pt")["input_ids"]
    plain = model.generate(ids, max_new_tokens=4, do_sample=False)[0, ids.shape[1] :]
    folder = tiny.save(tmp_path, model, tokenizer)
    outputs = predict("translation", folder, ["cat"], prompt="who {text}", max_new_tokens=4)
    assert texts_of(outputs) == [tokenizer.decode(plain, skip_special_tokens=True)]
