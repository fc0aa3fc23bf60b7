import gzip
import json
from pathlib import Path

import pytest

from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.readers.texts import ReferencesReader
from evallake.ingest.readers.transcripts import MAX_TRANSCRIPT_BYTES, TranscriptReader


def file(name, text):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return Source(name)


def references(*sources):
    return ReferencesReader().examples(sources).gold.to_pylist()


def transcripts(gold, predictions):
    reader = TranscriptReader(predictions_from="file")
    examples = reader.examples(gold if isinstance(gold, list) else [gold])
    return list(
        zip(
            examples.gold.to_pylist(),
            reader.predictions(predictions, examples).values.to_pylist(),
            strict=True,
        )
    )


def nlp(words):
    return "token|speaker|ts\r\n" + "".join(f"{word}|1|\r\n" for word in words.split())


@pytest.mark.parametrize(
    "lines",
    [
        ["[Music]", '["x"]', "['a', 'b']"],
        ['{"a": 1}', '{"a": 2}', "or none"],
        ["one\ttwo", "three four"],
        ['"Unclosed, quote', "", "a\u2028b\x85c"],
        ["Give the label, text, and reference", "of each", "and, then", "stop"],
    ],
)
def test_a_line_is_text_whatever_it_looks_like(lines):
    assert references(file("ref.en", "\n".join(lines))) == [[line] for line in lines]


def test_a_table_is_still_known_by_its_columns():
    assert references(file("excel.txt", "Title\t\nid\tReference\n1\ta b\n")) == [["a b"]]
    assert references(file("piped", '{"label": ["a", "b"]}\n{"label": "c"}\n')) == [["a", "b"], ["c"]]


def test_only_a_list_of_strings_in_a_cell_is_a_list():
    cells = ['"[""a"", null, ""b""]"', "['c']", "[1]", "[Music]", '"{""a"": 1}"', ""]
    source = file("gold.csv", "id,label\n" + "".join(f"{row},{cell}\n" for row, cell in enumerate(cells)))
    assert references(source) == [["a", "b"], ["c"], ["[1]"], ["[Music]"], ['{"a": 1}'], [""]]


@pytest.mark.parametrize(("cell", "problem"), [("[]", "lists no reference"), ("['a' 'b']", "without commas")])
def test_a_bad_list_names_its_row(cell, problem):
    with pytest.raises(InputError, match=f"gold.csv, row 3: .*{problem}"):
        references(file("gold.csv", f"id,label\n1,a\n2,{cell}\n"))


def test_each_gold_file_adds_a_reference():
    assert references(file("a", "1\n2\n\n"), file("b.gz", "3\n\n")) == [["1", "3"], ["2", ""]]
    first = Source([{"id": 1, "label": ["a", "b"]}, {"id": 2, "label": ["c"]}])
    assert references(first, Source([{"id": 2, "label": "d"}])) == [["a", "b"], ["c", "d"]]
    with pytest.raises(InputError, match="a has 3 rows but c has 1"):
        references(Source("a"), file("c", "5\n"))


@pytest.mark.parametrize(("predicted", "wer"), [("a b\n", 0), ("a b\nx\n", 0.5), ("a b\n\n\n\n", 0)])
def test_blank_lines_after_the_gold_count_only_if_they_have_a_prediction(cli, predicted, wer):
    file("gold", "a b\n\n\n"), file("heard", predicted)
    report = json.loads(cli("evaluate", "speechrecognition", "--gold", "gold", "--pred", "heard", "--json"))
    assert report["overall"]["wer"] == wer


def test_sclite_lines_are_joined_on_their_ids():
    gold = file("ref", "<s> a (um) b </s> (clip-1)\n\n(clip-2)\nc (clip-3)\n")
    heard = file("hyp", "x (clip-2 -301)\r\na b (clip-1 -7)\r\n")
    assert transcripts(gold, heard) == [("a (um) b", "a b"), ("", "x"), ("c", None)]


def test_a_remark_in_brackets_is_no_id():
    assert transcripts(file("ref", "well (laughs)\n"), file("hyp", "well\n")) == [("well (laughs)", "well")]


def test_a_sclite_line_without_an_id_is_named():
    with pytest.raises(InputError, match=r"ref\.trn, line 3: it doesn't end with an id"):
        TranscriptReader().examples([file("ref.trn", "a (one)\n\nb\n")])


def test_nlp_files_are_joined_on_their_names():
    gold = [file("gold/1.nlp", nlp('say "hi')), file("gold/2.nlp.gz", nlp("b"))]
    lone = file("heard/2.nlp", nlp("x y"))
    expected = [('say "hi', None), ("b", "x y")]
    assert transcripts(Source("gold"), Source("heard")) == expected
    assert transcripts(gold, lone) == expected
    assert transcripts(gold[0], lone) == [('say "hi', "x y")]
    with pytest.raises(InputError, match=r"bad\.nlp, line 1"):
        transcripts(file("bad.nlp", "hello|1|\n"), lone)


def test_recordings_lie_beside_the_gold():
    def inputs(source):
        return TranscriptReader().examples([source]).inputs.to_pylist()

    expected = [str(Path("set/clip-1.wav").absolute())]
    file("set/clip-1.wav", "")
    assert inputs(file("set/gold.csv", "Path,Sentence\nclip-1.wav,a\n")) == expected
    assert inputs(file("set/gold.jsonl", '{"text": "clip-1.wav", "label": "a"}')) == expected
    assert inputs(file("set/gold.trn", "a (clip-1)\n")) == expected


def test_tables_without_ids_are_joined_on_their_recordings():
    gold = Source([{"audio_filepath": "1.wav", "text": "a"}, {"audio_filepath": "2.wav", "text": "b"}])
    heard = Source([{"file": "2.wav", "pred_text": "y"}, {"file": "1.wav", "pred_text": "x"}])
    assert transcripts(gold, heard) == [("a", "x"), ("b", "y")]


def test_an_overlong_transcript_is_refused():
    with pytest.raises(InputError, match="hyp, line 2: the transcript is over the limit"):
        transcripts(file("ref", "a\nb\n"), file("hyp", "a\n" + "b" * (MAX_TRANSCRIPT_BYTES + 1)))


@pytest.mark.parametrize("line", ["utt{} {}\n", "84-121-000{} {}\n\n", "{}\t{}\n"])
def test_kaldi_lines_are_joined_on_their_ids(line):
    gold = file("text", line.format(1, "a b") + line.format(2, "c"))
    predictions = file("hyp", line.format(2, "") + line.format(1, "a x"))
    assert transcripts(gold, predictions) == [("a b", "a x"), ("c", "")]


@pytest.mark.parametrize(
    "lines", [["Q1 was good"], ["1984 was", "2nd place"], ["Q1 was", "Q1 is", "it is"], ["Q1 a", "b"]]
)
def test_a_first_word_with_a_digit_is_no_id(lines):
    gold = file("gold.txt", "\n".join(lines))
    assert transcripts(gold, Source("gold.txt")) == list(zip(lines, lines, strict=True))


def test_text_is_the_transcript_where_nothing_else_could_be():
    assert transcripts(file("a.csv", "id,text\n1,a b\n"), file("b.csv", "id,text\n1,a\n")) == [("a b", "a")]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("p.jsonl", '{"prediction": [{"translation_text": "x"}]}\n' * 2, ["x", "x"]),
        ("p.csv", "id,prediction\n1,['x']\n2,['y']\n", ["x", "y"]),
        ("p.csv", "id,prediction\n1,['x']\n2,y\n", ["['x']", "y"]),
    ],
)
def test_a_wrapper_around_every_prediction_is_not_scored(name, content, expected):
    reader = ReferencesReader()
    examples = reader.examples([Source(["a", "b"])])
    assert reader.predictions(file(name, content), examples).values.to_pylist() == expected


def test_references_beside_outputs_of_an_unusual_name_are_not_scored():
    reader = ReferencesReader()
    examples = reader.examples([file("gold.txt", "a b\n")])
    with pytest.raises(InputError, match="--predicted-col"):
        reader.predictions(file("run.jsonl", '{"reference": "a b", "output": "x"}\n'), examples)


def test_markup_is_not_scored_as_text():
    with pytest.raises(InputError, match=r"format \(.sgm\) that isn't read"):
        references(file("ref.sgm", '<seg id="1">a b</seg>\n'))


def test_references_and_predictions_may_be_plural():
    reader = ReferencesReader()
    examples = reader.examples([Source({"references": [["a", "b"]], "predictions": ["x"]})])
    assert reader.predictions(None, examples).values.to_pylist() == ["x"]
