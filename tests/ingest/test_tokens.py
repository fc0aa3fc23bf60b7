"""The files and tables of the token tasks, as people save them."""

import gzip
import json
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pyarrow as pa
import pytest

from evallake import Columns, InputError, evaluate
from evallake.ingest.files import content
from evallake.ingest.files.source import Source
from evallake.ingest.readers.tokens.arcs import ArcReader
from evallake.ingest.readers.tokens.segments import SegmentReader
from evallake.ingest.readers.tokens.tags import EntityTagReader, TagReader
from tests.treebanks import conllu

TOKENS = [["#", '"Zoë', "King"], ["#tag", "Rome"]]
TAGS = [["O", "B-PER", "I-PER"], ["O", "B-LOC"]]
CONLL = '# O\n"Zoë B-PER\nKing I-PER\n\n#tag O\nRome B-LOC\n\n'
TABBED = CONLL.replace(" ", "\t")
TREE = [(1, "a", "DET", 2, "det"), (2, "b", "NOUN", 0, "root")]


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def read(reader, gold, predicted=None, **columns):
    reader = reader(Columns(**columns), None, "provider" if predicted is None else "file")
    examples = reader.examples([Source(gold)])
    return examples if predicted is None else reader.predictions(Source(predicted), examples)


@pytest.fixture(params=[False, True], ids=["whole", "in blocks"])
def any_size(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(content, "BLOCK_BYTES", 5)


FILES = {
    "spaces.conll": CONLL,
    "tabs.tsv": TABBED,
    "no_extension": CONLL.strip().replace("\n", "\r\n"),
    "bom.txt": "\ufeff" + TABBED,
    "wide.txt": TABBED.encode("utf-16"),
    "packed.txt.gz": gzip.compress(CONLL.encode()),
    "padded.txt": "\n\n" + CONLL.replace(" ", "   ").replace("\n", " \n") + "\n\t\n",
    "mixed.txt": CONLL.replace("King ", "King \t"),
    "2003.txt": "-DOCSTART- -X- -X- O\n\n" + CONLL.replace(" ", " NN B-NP "),
    "short_docstart.txt": "-DOCSTART-\n" + CONLL,
    "comments.iob2": "# sent_id = 1\n# a remark\n" + TABBED.replace("#tag", "# text = #tag Rome\n#tag"),
    "header.tsv": "Token\tTag\n" + TABBED,
    "titled.tsv": "Test set\n\nword\tlabel\n" + TABBED,
    "lists.jsonl": "".join(
        json.dumps({"tokens": a, "ner_tags": b}) + "\n" for a, b in zip(TOKENS, TAGS, strict=True)
    ),
    "python.csv": pd.DataFrame({"tokens": TOKENS, "label": TAGS}).to_csv(),
    "numpy.csv": pa.table({"tokens": TOKENS, "label": TAGS}).to_pandas().to_csv(),
    "text.tsv": 'Test set\n\ntext\tlabel\n# "Zoë King\tO B-PER I-PER\n#tag Rome\tO  B-LOC \n',
    "pairs.txt": '# "Zoë King\tO B-PER I-PER\n#tag Rome\tO B-LOC\n',
    "rows.csv": 'Sentence #,Word,Tag\nS1,#,O\n,"""Zoë",B-PER\n,King,I-PER\nS2,#tag,O\n,Rome,B-LOC\n',
}


@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_reads_the_same(name, any_size):
    examples = read(EntityTagReader, write(name, FILES[name]))
    assert (examples.inputs.to_pylist(), examples.gold.to_pylist()) == (TOKENS, TAGS)


@pytest.mark.parametrize(
    "content",
    [
        "O\nB-PER\nI-PER\n\nO\nB-LOC\n",
        "O B-PER I-PER\nO B-LOC\n\n",
        "\n".join(map(str, TAGS)),
    ],
)
def test_predictions_need_no_tokens(content):
    found = read(EntityTagReader, write("gold", CONLL), write("predicted", content))
    assert (found.values.to_pylist(), dict(found.notes)) == (TAGS, {})


@pytest.mark.parametrize(
    ("content", "tags"),
    [
        ("a B-home-city\n", [["B-home-city"]]),
        ("O O\nx B-X\n", [["O", "B-X"]]),
        ("B-home-city O\n", [["B-home-city", "O"]]),
        ("NOUN VERB\nDET NOUN\n", [["NOUN", "VERB"], ["DET", "NOUN"]]),
    ],
)
def test_one_sentence_of_columns_is_told_from_a_sentence_on_each_line(content, tags):
    assert read(TagReader, write("gold", content)).gold.to_pylist() == tags


def test_a_token_may_hold_a_space_between_tabs():
    assert read(TagReader, write("gold", "New York\tN\n \tSP\n\na\tD\n")).gold.to_pylist() == [
        ["N", "SP"],
        ["D"],
    ]


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        (CONLL.replace("Rome B-LOC", "Rome LOC"), r'predicted, line 6: the tag "LOC"'),
        (CONLL.replace("Rome B-LOC", "Rome"), r"predicted, line 6: this line has 1 columns, but most have 2"),
        (CONLL.replace("King I-PER", "# x O"), r"predicted, line 3: this line has 3 columns"),
        (
            CONLL.replace("Rome B-LOC\n", ""),
            r"predicted, line 5: .* 1 tokens, but the gold has 2 \(gold, line 5\)",
        ),
        (
            CONLL + "x O\n",
            r"2 sentences but predicted has 3\. The first without a partner is at predicted, line 8",
        ),
        (CONLL.replace("King", "\nKing"), r"They part at gold, line 1 and predicted, line 1"),
        ("", r"predicted holds no predictions"),
    ],
)
def test_a_bad_line_is_named(predicted, message, any_size):
    with pytest.raises(InputError, match=message):
        read(EntityTagReader, write("gold", CONLL), write("predicted", predicted))


def test_one_file_holds_the_gold_and_then_the_prediction(cli):
    write("both", "-DOCSTART- O O O\n\na N B-X B-X\nb V O B-Y\n\n-DOCSTART- O O O\n\nc N B-X O\n")
    report = json.loads(
        cli("evaluate", "ner", "--gold", "both", "--by", "document", "--json", "--save", "run")
    )
    assert (report["overall"]["f1"], report["scored_columns"]) == (0.5, ["column 4"])
    assert {name: row["recall"] for name, row in report["slices"]["document"].items()} == {"1": 1, "2": 0}
    assert evaluate("both", task="ner", label_col="4", predicted_col="3").overall["fp"] == 1
    assert "only the gold" in cli("evaluate", "ner", "--gold", write("gold", CONLL), status=2)


def test_a_column_of_the_gold_is_not_guessed_for_the_predictions():
    write("2003", CONLL.replace(" ", " NN B-NP "))
    with pytest.raises(InputError, match="--predicted-col"):
        read(TagReader, "2003", "2003", label="2")
    assert read(TagReader, "2003", "2003", label="2", prediction="2").values[1].as_py() == ["NN", "NN"]


def test_token_rows_need_their_sentence():
    rows = [{"token": "a", "label": "B-X", "genre": "news"}, {"token": "b", "label": "I-X", "genre": "news"}]
    with pytest.raises(InputError, match=r"row 2.*sentence_id"):
        read(EntityTagReader, rows)
    examples = read(EntityTagReader, [row | {"sentence_id": 7} for row in rows], by=("genre",))
    assert (examples.ids.to_pylist(), examples.slices["genre"].to_pylist()) == (["7"], ["news"])
    with pytest.raises(InputError, match="repeats"):
        read(TagReader, [{"id": 1, "label": "N"}, {"id": 1, "label": "V"}])


class HuggingFaceDataset:
    """What is used of a `datasets.Dataset`."""

    num_rows = 1

    def __init__(self):
        names = SimpleNamespace(names=["O", "B-PER"], int2str=None)
        self.features = {"tokens": None, "ner_tags": SimpleNamespace(feature=names)}

    def with_format(self, name):
        return pa.table({"tokens": [["Ada", "left"]], "ner_tags": [[1, 0]]})


def test_class_labels_name_the_gold_and_numbered_predictions():
    assert read(EntityTagReader, HuggingFaceDataset(), [[0, 1]]).values.to_pylist() == [["O", "B-PER"]]


@pytest.mark.parametrize(
    ("task", "label", "outputs"),
    [
        ("ner", ["B-X", "O"], [("B-X", "O"), ["B-X"], ["X", "O"], ["B-X", None], {"a": 1}, "", 3]),
        ("pos", ["N", "V"], ["N V", ["N"], [["N"], ["V"]], ["N", ""]]),
        (
            "dependencyparsing",
            ["2:a", "0:b"],
            [[(2, "a"), (0, "b")], [2, 0], ["3:a", "0:b"], [{"x": 1}, {"x": 2}]],
        ),
        ("wordsegmentation", ["a", "b"], [["0:0", "2:2"], ["a", "c"], ["0:9"], ["a", None, "b"]]),
    ],
)
def test_a_bad_output_costs_its_own_example(task, label, outputs):
    # Equal inputs would be asked for once.
    texts = ("a b" + (" " if task == "wordsegmentation" else "b") * number for number in range(len(outputs)))
    data = [{"text": text, "label": label} for text in texts]
    report = evaluate(lambda inputs: outputs, data, task=task)
    assert report.counts == {"failures_invalid": len(outputs) - 1}
    assert report.overall["las" if task == "dependencyparsing" else "recall"] == 1 / len(outputs)


@pytest.mark.parametrize(
    ("sentence", "message"),
    [
        ([TREE[0], (3, "b", "X", 0, "root")], 'line 5: the word\'s ID is "3", not 2'),
        ([(1, "a", "X", 3, "dep"), TREE[1]], "line 4: the HEAD 3 points outside"),
        ([(1, "a", "X", "_", "dep"), TREE[1]], 'line 4: the HEAD is "_"'),
        ([(1, "a", "X", 0, "root"), TREE[1]], "line 5: this is the sentence's second root"),
        ([TREE[0], (2, "b", "X", 1, "dep")], "line 4: .* cycle"),
        ([("1-3", "ab"), *TREE], 'line 4: the multiword token "1-3"'),
        ([*TREE, ("3-x", "c")], 'line 6: the multiword token "3-x"'),
        ([(1, " ", "X", 2, "dep"), TREE[1]], "line 4: the FORM is empty"),
        ([(1, "a\tb", "X", 0, "root")], "line 4: CoNLL-U has 10 columns .* has 11"),
        (
            [(1, "ax", "X", 0, "root")],
            'gold goes on with "b" in the sentence at line 4, but system goes on with "x"',
        ),
        ([], "gold goes on .* line 4, but system ends"),
    ],
)
def test_a_bad_treebank_is_refused(sentence, message, any_size):
    with pytest.raises(InputError, match=message):
        read(ArcReader, write("gold", conllu(TREE, TREE)), write("system", conllu(TREE, sentence)))


def test_a_treebank_may_be_saved_untidily(any_size):
    untidy = "\ufeff" + conllu(TREE, [], TREE).replace("\n", "\r\n") + "# the end"
    found = read(ArcReader, write("gold", conllu(TREE, TREE).strip()), write("system", untidy))
    assert found.values.to_pylist() == [[{"head": 2, "label": "det"}, {"head": 0, "label": "root"}]] * 2


def test_comments_slice_a_treebank_and_give_its_text():
    write("gold", "# newdoc id = d1\n# text = a b\n" + conllu(TREE) + "# genre = web\n" + conllu(TREE))
    examples = read(SegmentReader, "gold", by=("newdoc id", "genre"))
    assert examples.inputs.to_pylist() == ["a b", "ab"]
    assert [values.to_pylist() for values in examples.slices.values()] == [["d1", "d1"], [None, "web"]]


@pytest.mark.parametrize(
    ("row", "columns"),
    [
        ({"label": "2:nmod:poss 0:root", "prediction": ["2:nmod", "0:dep"]}, {}),
        ({"head": [2, 0], "deprel": ["nmod", "root"], "prediction": ["2:nmod", "0:dep"]}, {}),
        (
            {"label": ["2:nmod", "0:root"], "h": "[2, 0]", "r": "nmod dep"},
            {"predicted_col": "h", "predicted_label_col": "r"},
        ),
    ],
)
def test_arcs_may_be_whole_or_in_two_columns(row, columns):
    overall = evaluate([row], task="dependencyparsing", **columns).overall
    assert (overall["uas"], overall["las"]) == (1, 0.5)


def test_predicted_heads_never_borrow_the_golds_relations():
    with pytest.raises(InputError, match="--predicted-label-col"):
        evaluate([{"head": [0], "deprel": ["root"], "prediction": [0]}], task="dependencyparsing")


@pytest.mark.parametrize(
    ("gold", "predicted", "f1"),
    [
        ([{"label": ["0:1", "2:2", "3:3"]}], [["0:1", "2:3", "0:1"]], 0.4),
        ([{"label": ["0:1", "2:2", "3:3"]}], [["ab", "cd"]], 0.4),
        ([{"label": "ab\u3000c  d"}], ["0:1 2:3"], 0.4),
        ([{"text": "10:30", "label": ["10:30"]}], [["10:30"]], 1),
        ([{"label": ["ab", "c"]}], [[]], 0),
    ],
)
def test_segments_are_words_or_offsets(gold, predicted, f1):
    assert evaluate(data=gold, predictions=predicted, task="wordsegmentation").overall["f1"] == f1


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"label": ["0:2", "2:3"], "prediction": ["0:2"]}, "subtract 1"),
        ({"text": "abc", "label": ["0:2"], "prediction": ["0:3"]}, "past the text"),
        ({"label": ["0:1", "2-3"], "prediction": ["0:1"]}, 'token 2: "2-3" isn\'t "begin:end"'),
        ({"label": ["1:0"], "prediction": ["0:1"]}, 'isn\'t "begin:end"'),
        ({"label": ["ab", "c"], "prediction": ["ab", "x"]}, 'go on with "x" where it has "c"'),
        ({"label": ["0:1", "3:3"], "prediction": ["ab", "c"]}, 'a column "text"'),
    ],
)
def test_bad_segments_are_refused(row, message):
    with pytest.raises(InputError, match=message):
        evaluate([row], task="wordsegmentation")


@pytest.mark.parametrize(
    ("lines", "tags"),
    [
        ("The/DT 1/2/CD //SYM\nsat/VB\n", [["DT", "CD", "SYM"], ["VB"]]),
        ("NP/N N S\nN\n", [["NP/N", "N", "S"], ["N"]]),
    ],
)
def test_a_slash_in_every_item_parts_word_and_tag(lines, tags):
    assert read(TagReader, write("tagged.txt", lines)).gold.to_pylist() == tags


@pytest.mark.parametrize("cell", ["DT,NN", "DT, NN", "B-PER, I-PER"])
def test_tags_with_commas_between_them_are_refused(cell):
    with pytest.raises(InputError, match=r"row 3, token 1: .* has a comma"):
        read(TagReader, write("typed.csv", f'id,label\n1,"NN , NN"\n2,"{cell}"\n'))


def test_numbers_that_a_spreadsheet_wrote_as_floats():
    table = write("run.csv", "sentence_id,token,head,deprel,guess\n1,a,2,det,2.0\n1,b,0,root,0.0\n")
    assert evaluate(table, task="pos", label_col="head", predicted_col="guess").overall["accuracy"] == 1
    parsed = evaluate(table, task="dependencyparsing", predicted_col="guess", predicted_label_col="deprel")
    assert parsed.overall["las"] == 1


def test_equally_long_lines_of_entity_tags_are_sentences():
    gold = read(EntityTagReader, write("tags.txt", "B-X I-X\nO B-Y\n")).gold
    assert gold.to_pylist() == [["B-X", "I-X"], ["O", "B-Y"]]


def test_a_blank_line_of_a_segmented_corpus_has_no_words():
    gold, predicted = write("gold.txt", "ab c\n\nd e\n\n"), write("found.txt", "a bc\n\nd e\n")
    report = evaluate(gold, predictions=predicted, task="wordsegmentation")
    assert (report.overall["f1"], report.support, sum(report.counts.values())) == (0.5, 4, 0)


def test_a_field_without_tags_is_not_scored_in_silence():
    with pytest.raises(InputError, match='only "_" in column 10'):
        read(TagReader, write("spaced.txt", conllu(TREE).replace("\t", " ")))
    treebank = write("tree.conllu", conllu(TREE))
    with pytest.raises(InputError, match="isn't annotated"):
        evaluate(treebank, predictions=treebank, task="pos", label_col="xpos")


@pytest.mark.parametrize(
    ("task", "gold", "predicted"),
    [("pos", "DT", "DET"), ("ner", "B-PER", "B-PERSON"), ("ner", "B-per", "B-PER")],
)
def test_two_sets_of_tags_are_refused(task, gold, predicted):
    def recall(**label_map):
        return evaluate([[gold]], predictions=[[predicted]], task=task, label_map=label_map).overall["recall"]

    ours, theirs = gold.removeprefix("B-"), predicted.removeprefix("B-")
    with pytest.raises(InputError, match=f"(?s)no label in common.*--label-map {theirs}={theirs}"):
        recall()
    assert (recall(**{theirs: ours}), recall(**{theirs: theirs})) == (1, 0)


def test_a_flat_list_of_entity_tags_is_not_a_sentence_for_each():
    with pytest.raises(InputError, match="row 2: each row holds one tag"):
        evaluate(["B-X", "I-X", "O"], predictions=["B-X", "O", "O"], task="ner")
