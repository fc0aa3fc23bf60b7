import json

import pytest
import spacy
from spacy.tokens import Doc
from spacy.training import Example

import evallake

# spaCy's tokenizer would split `can't` and `e-mail`, so these score fully only on the gold's own tokens.
SENTENCES = [
    (
        "Ada Lovelace can't e-mail",
        "PROPN PROPN AUX VERB",
        "B-PER I-PER O O",
        "4:nsubj 1:flat 4:aux 0:root",
        "no",
    ),
    ("Bob likes Paris", "PROPN VERB PROPN", "B-PER O B-LOC", "2:nsubj 0:root 2:obj", "yes"),
]


def example(nlp, text, tags, entities, arcs, category):
    heads, relations = zip(*(arc.split(":") for arc in arcs.split()), strict=True)
    annotations = {
        "pos": tags.split(),
        "tags": tags.lower().split(),
        "ents": entities.split(),
        "heads": [int(head) - 1 if head != "0" else at for at, head in enumerate(heads)],
        "deps": [relation.replace("root", "ROOT") for relation in relations],
    }
    gold = Doc(nlp.vocab, words=text.split(), **annotations)
    gold.cats = {name: float(name == category) for name in ("yes", "no")}
    return Example(Doc(nlp.vocab, words=text.split()), gold)


@pytest.fixture(scope="module")
def nlp():
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    for name in ("tagger", "morphologizer", "ner", "textcat"):
        nlp.add_pipe(name)
    nlp.add_pipe("parser", config={"min_action_freq": 1})
    examples = [example(nlp, *sentence) for sentence in SENTENCES]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(30):
        nlp.update(examples, sgd=optimizer)
    return nlp


def token_gold(field):
    return [{"tokens": sentence[0].split(), "label": sentence[field].split()} for sentence in SENTENCES]


@pytest.mark.parametrize(
    ("task", "field", "metric"), [("pos", 1, "accuracy"), ("ner", 2, "f1"), ("dependencyparsing", 3, "las")]
)
def test_token_tasks_use_the_golds_tokens(nlp, task, field, metric):
    assert evallake.evaluate(nlp, token_gold(field), task=task).overall[metric] == 1


def test_the_fine_tags_can_be_scored_instead(nlp):
    gold = [{**row, "label": [tag.lower() for tag in row["label"]]} for row in token_gold(1)]
    assert evallake.evaluate(nlp, gold, task="pos", options={"tag": "tag"}).overall["accuracy"] == 1


def test_text_tasks(nlp):
    text = SENTENCES[1][0]
    spans = [{"start": 0, "end": 3, "type": "PER"}, {"start": 10, "end": 15, "type": "LOC"}]

    def overall(task, text, label, **options):
        return evallake.evaluate(nlp, [{"text": text, "label": label}], task=task, options=options).overall

    assert overall("classification", text, "yes")["accuracy"] == 1
    assert overall("redaction", text, spans)["exact_type_f1"] == 1
    assert overall("redaction", text, spans, labels="PER")["exact_type_recall"] == 0.5
    assert overall("wordsegmentation", "😀  can't.", ["😀", "ca", "n't", "."])["f1"] == 1


def test_merged_entities_are_still_tagged_token_by_token():
    merging = spacy.blank("en")
    merging.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "Ada Lovelace"}])
    merging.add_pipe("merge_entities")
    assert evallake.evaluate(merging, token_gold(2)[:1], task="ner").overall["f1"] == 1


def test_a_saved_pipeline_is_named_by_its_folder(nlp, cli, tmp_path):
    nlp.to_disk("tiny")
    (tmp_path / "gold.json").write_text(json.dumps(token_gold(2)))
    call = ("ner", "--provider", "spacy:tiny", "--json")
    assert json.loads(cli("evaluate", *call, "--gold", "gold.json", "--save", "a"))["overall"]["f1"] == 1
    rates = json.loads(cli("throughput", *call, "--data", "gold.json", "--trials", 1))["rates"]
    assert {rate["output"]: rate["total_items"] for rate in rates} == {"rows": 2, "tokens": 7, "entities": 3}


def test_a_pipeline_that_cannot_serve_the_task_is_refused():
    with pytest.raises(evallake.InputError, match=r"sets doc\.ents.*only a tokenizer"):
        evallake.evaluate("spacy:blank:en", token_gold(2), task="ner")
    with pytest.raises(evallake.EvallakeError, match="spacy download"):
        evallake.evaluate("spacy:no_such_pipeline", token_gold(2), task="ner")
    with pytest.raises(evallake.InputError, match="not translation"):
        evallake.evaluate(spacy.blank("en"), [{"text": "a", "label": "b"}], task="translation")
