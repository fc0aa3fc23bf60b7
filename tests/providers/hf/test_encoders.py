import pytest

import evallake
from evallake.ingest.errors import InputError
from evallake.providers.base import INPUT_TRUNCATED, Detailed, Failure
from tests.providers.hf import tiny

NAMES = {"B-PER": ["Jane"], "I-PER": ["Doe"], "B-LOC": ["Berlin"], "B-ORG": ["Acme"], "B-PET": ["cat"]}


def found(text, spans):
    return [(text[span["start"] : span["end"]], span["type"]) for span in spans]


# FNet has no attention mask, and this GPT-2 no pad token: neither can share a batch.
@pytest.mark.parametrize("kind", ["Bert", "FNet", "GPT2"])
def test_labels_equal_those_of_one_call_each(tmp_path, predict, kind):
    from transformers import pipeline

    texts, folder = tiny.sentences(60), tiny.classifier(tmp_path, f"{kind}ForSequenceClassification")
    expected = pipeline("text-classification", str(folder), top_k=None)(texts)
    assert len({ranked[0]["label"] for ranked in expected}) > 1
    for output, ranked in zip(predict("classification", folder, texts), expected, strict=True):
        assert output.value == ranked[0]["label"]
        scores = {each["label"]: each["score"] for each in ranked}
        assert output.details["probabilities"] == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize(("kind", "limit"), [("Bert", 32), ("Roberta", 30)])
def test_a_text_past_the_limit_is_rejected_unless_it_may_be_cut(tmp_path, predict, kind, limit):
    folder = tiny.classifier(tmp_path, f"{kind}ForSequenceClassification")
    fits, too_long = "cat " * (limit - 2), "cat " * (limit - 1)
    whole, failure = predict("languagedetection", folder, [fits, too_long])
    assert failure.kind == "rejected"
    assert f"has {limit + 1} tokens" in failure.message
    assert "truncate=true" in failure.message
    cut = predict("classification", folder, [too_long], truncate=True)
    assert cut == [Detailed(whole.value, whole.details | INPUT_TRUNCATED)]
    rows = [{"text": text, "label": whole.value} for text in (fits, too_long)]
    report = evallake.evaluate(f"hf:{folder}", rows, task="classification", options={"truncate": True})
    assert report.counts == {"inputs_truncated": 1}


@pytest.mark.parametrize("stride", [0, 1, 4, 128])
def test_every_word_is_tagged_by_its_first_token_in_any_number_of_windows(tmp_path, predict, stride):
    folder = tiny.tagger(tmp_path, {**NAMES, "I-PET": ["##s"]})
    tags = {
        "Jane": "B-PER",
        "cats": "B-PET",
        "dogs": "O",
        "\u200b": "O",
        "Berlin,": "B-LOC",
        "?!": "O",
        "": "O",
    }
    sentences = [[list(tags)[at * at % 11 % 7] for at in range(length)] for length in range(70)]
    expected = [[tags[word] for word in words] for words in sentences]
    assert predict("ner", folder, sentences, stride=stride) == expected


def test_words_get_their_space_back_for_a_byte_level_tokenizer(tmp_path, predict):
    folder = tiny.tagger(tmp_path, {"PROPN": ["ĠJ"]}, tiny.byte_level(), otherwise="NOUN")
    assert predict("pos", folder, [["Jo", "a", "Jo"]]) == [["PROPN", "NOUN", "PROPN"]]


def test_tags_are_renamed_or_dropped(tmp_path, predict):
    folder = tiny.tagger(tmp_path, NAMES)
    tags = predict("ner", folder, [["Jane", "Doe", "Acme", "cat"]], label_map="PER=person,ORG=")
    assert tags == [["B-person", "I-person", "O", "B-PET"]]
    with pytest.raises(InputError, match=r"names PERSON, but the labels .* are LOC, O, ORG, PER, PET"):
        predict("ner", folder, [["Jane"]], label_map="PERSON=person")


def test_redaction_maps_labels_onto_the_corpus_and_keeps_unknown_ones(tmp_path, predict):
    folder, text = tiny.tagger(tmp_path, NAMES), "😀 Jane Doe, Jane in Berlin ran Acme cats 123-45-6789"
    usual = [("Jane Doe", "person_name"), ("Jane", "person_name")]
    spans, none = predict("redaction", folder, [text, ""])
    assert (found(text, spans), none) == ([*usual, ("cats", "PET")], [])
    (spans,) = predict("redaction", folder, [text], label_map="LOC=place,PET=O", floor=True)
    assert found(text, spans) == [*usual, ("Berlin", "place"), ("123-45-6789", "ssn")]


def test_a_span_may_cross_the_seam_between_windows(tmp_path, predict):
    texts = ["the " * before + "Jane Doe Doe sat" for before in range(40)]
    for text, spans in zip(texts, predict("redaction", tiny.tagger(tmp_path, NAMES), texts), strict=True):
        assert found(text, spans) == [("Jane Doe Doe", "person_name")]


def test_the_parts_of_a_name_are_joined(tmp_path, predict):
    folder, text = (
        tiny.tagger(tmp_path, {"B-GIVENNAME": ["Jane"], "B-SURNAME": ["Doe"]}),
        "Jane Doe\nJane Jane",
    )
    assert [name for name, _ in found(text, *predict("redaction", folder, [text]))] == [
        "Jane Doe",
        "Jane",
        "Jane",
    ]


def test_spans_end_at_punctuation_and_inside_unspaced_text(tmp_path, predict):
    tokenizer = tiny.unigram(["▁", "▁in", "▁Ber", "lin", ",", "(", "Rom", "我", "在", "北京", "了"])
    folder, text = (
        tiny.tagger(tmp_path, {"B-LOC": ["▁Ber", "北京", "Rom"]}, tokenizer),
        "in  Berlin, 我在北京了 (Rom",
    )
    assert [name for name, _ in found(text, *predict("entity_extraction", folder, [text]))] == [
        "Berlin",
        "北京",
        "Rom",
    ]


def test_spans_count_code_points_with_a_byte_level_tokenizer(tmp_path, predict):
    folder, text = tiny.tagger(tmp_path, {"B-PER": ["ĠJ"]}, tiny.byte_level()), "😀é Jörg😀 a Jo\nb"
    assert [name for name, _ in found(text, *predict("redaction", folder, [text]))] == ["Jörg", "Jo"]


def test_words_are_segmented_with_inclusive_ends(tmp_path, predict):
    tokenizer = tiny.wordpiece(list("我们在北京市"))
    folder = tiny.tagger(
        tmp_path, {"B": ["我", "北"], "M": ["京"], "E": ["们", "市"]}, tokenizer, otherwise="S"
    )
    assert predict("wordsegmentation", folder, ["我们在 北京市们"]) == [["0:1", "2:2", "4:6", "7:7"]]
    rows = [{"text": "我们在北京市" * 9, "label": ["我们", "在", "北京市"] * 9}]
    assert evallake.evaluate(f"hf:{folder}", rows, task="wordsegmentation").overall["f1"] == 1
    with pytest.raises(InputError, match="don't mark where words begin"):
        predict("wordsegmentation", tiny.tagger(tmp_path, {"NOUN": ["cat"]}), ["cat"])


@pytest.fixture
def reader(tmp_path):
    """Its answers run from `first` to `last`."""
    return tiny.lookup(tmp_path, "BertForQuestionAnswering", tiny.wordpiece(), [["first"], ["last"]])


def test_an_answer_is_found_in_any_window_and_never_in_the_question(reader, predict):
    contexts = ["the " * before + "first  Cat last" + " on" * (30 - before) for before in range(31)]
    questions = [{"question": "first last", "context": context} for context in [*contexts, ""]]
    assert predict("questionanswering", reader, questions) == ["first  Cat last"] * 31 + [""]


def test_no_answer_is_given_only_when_allowed(tmp_path, predict):
    tokenizer = tiny.wordpiece()
    folder = tiny.lookup(tmp_path, "BertForQuestionAnswering", tokenizer, [["first", "[CLS]"], ["[CLS]"]])
    questions = [{"question": "who", "context": "a first b"}]
    assert predict("questionanswering", folder, questions, max_answer_tokens=1) == ["first"]
    assert predict("questionanswering", folder, questions, allow_no_answer=True) == [""]


def test_a_question_that_fills_the_window_is_rejected_unless_it_may_be_cut(reader, predict):
    questions = [{"question": "who " * 14, "context": "a b a b a b a first cat last"}]
    (failure,) = predict("questionanswering", reader, questions)
    assert isinstance(failure, Failure)
    assert (failure.kind, "truncate=true" in failure.message) == ("rejected", True)
    cut = predict("questionanswering", reader, questions, truncate=True)
    assert cut == [Detailed("first cat last", INPUT_TRUNCATED)]


def test_scores_that_are_not_numbers_cost_only_their_example(tmp_path, predict):
    from transformers import BertForSequenceClassification

    model = BertForSequenceClassification.from_pretrained(tiny.classifier(tmp_path / "sound"))
    model.bert.embeddings.word_embeddings.weight.data[tiny.wordpiece().get_vocab()["dog"]] = float("nan")
    folder = tiny.save(tmp_path / "broken", model, tiny.wordpiece())
    cat, dog, mat = predict("classification", folder, ["a cat", "a dog", "a mat"])
    assert [cat, mat] == predict("classification", tmp_path / "sound", ["a cat", "a mat"])
    assert "NaN" in dog.message


def test_entity_extraction_keeps_the_models_types_and_has_no_floor(tmp_path):
    gold = [{"start": 0, "end": 8, "type": "PER"}, {"start": 13, "end": 17, "type": "ORG"}]
    rows = [{"text": "Jane Doe ran Acme 123-45-6789", "label": gold}]
    report = evallake.evaluate(f"hf:{tiny.tagger(tmp_path, NAMES)}", rows, task="entity_extraction")
    assert report.overall["exact_type_f1"] == 1
