"""Files that people really score, through the command line: the right number, or a refusal whose advice works."""

import io
import json
import shlex
from pathlib import Path

import openpyxl
import pytest

LINES = ["the bus left the depot at six", "we sold tea and cake there", "no one saw the last act"]


def lines(pattern, texts=LINES):
    return "".join(pattern.format(at, text) + "\n" for at, text in enumerate(texts))


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def workbook(**predictions):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for title, prediction in predictions.items():
        page = book.create_sheet(title)
        for row in (("label", "prediction"), ("a", prediction), ("b", "a")):
            page.append(row)
    book.save(saved)
    return saved.getvalue()


@pytest.fixture
def run(cli):
    """`files` are the gold and then the predictions, if those have a file."""

    def run(task, files, flags="", status=0):
        for name, content in files.items():
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        paths = [word for pair in zip(("--gold", "--pred"), files, strict=False) for word in pair]
        printed = cli("evaluate", *shlex.split(task), *paths, *shlex.split(flags), "--json", status=status)
        return printed if status else json.loads(printed)["overall"]

    return run


KEYED = "id,text,label\n1,dull,no\n2,fine,yes\n3,good,yes\n4,poor,no\n"
TEXT = "Bo flew to Lima"
SPANS = jsonl({"id": 1, "text": TEXT, "label": [[0, 2, "PER"], [11, 15, "LOC"]]})
TURKISH = "dağ ışığı\nşişe açık\n"

# The task, the files, the flags that the refusal must offer, and a figure once they are added.
CHOICES = {
    "an edited copy of the gold beside the predictions": (
        "classification",
        {"g.csv": KEYED, "p.csv": "id,label,pred\n1,yes,no\n2,yes,no\n3,yes,no\n4,no,no\n"},
        "--predicted-col pred",
        ("accuracy", 0.5),
    ),
    "the gold's labels beside a probability": (
        "classification",
        {"g.csv": KEYED, "p.csv": "id,label,probability\n1,no,.8\n2,yes,.8\n3,yes,.8\n4,no,.8\n"},
        "--predicted-col label",
        ("accuracy", 1),
    ),
    "references beside an output that is called text": (
        "summarization",
        {"g.txt": "a b\n", "p.jsonl": jsonl({"reference": "a b", "text": "a c"})},
        "--predicted-col text",
        ("rouge1", 0.5),
    ),
    "a key without a header": (
        "classification",
        {"g.csv": KEYED, "p.csv": "2,yes\n1,no\n4,no\n3,yes\n"},
        "--id-col id=column_1",
        ("accuracy", 1),
    ),
    "a key of another name": (
        "classification",
        {"g.csv": KEYED, "p.csv": "row key,prediction\n2,yes\n1,no\n4,no\n3,yes\n"},
        "--id-col 'id=row key'",
        ("accuracy", 1),
    ),
    "the input under another name, in another order": (
        "classification",
        {"g.csv": KEYED, "p.csv": "prompt,prediction\nfine,yes\ndull,no\npoor,no\ngood,yes\n"},
        "--id-col text=prompt",
        ("accuracy", 1),
    ),
    "a named key that the predictions lack": (
        "classification --id-col id",
        {"g.csv": KEYED, "p.txt": "no\nyes\nno\nno\n"},
        "--reading pair=order",
        ("accuracy", 0.75),
    ),
    "a key that the gold lacks": (
        "classification",
        {"g.txt": "no\nyes\n", "p.csv": "id,prediction\nr9,no\nr2,no\n"},
        "--reading pair=order",
        ("accuracy", 0.5),
    ),
    "shuffled rows with a repeated text": (
        "classification",
        {"g.csv": "text,label\nok,a\nbad,b\nok,a\n", "p.csv": "text,prediction\nbad,b\nok,a\nok,a\n"},
        "--reading pair=order",
        ("accuracy", 1 / 3),
    ),
    "shuffled rows that carry the gold": (
        "classification",
        {"g.txt": "label\na\nb\na\n", "p.csv": "label,prediction\nb,b\na,a\na,a\n"},
        "--reading pair=order",
        ("accuracy", 1 / 3),
    ),
    "shuffled decisions": (
        "decision",
        {
            "g.jsonl": jsonl({"state": "rain", "label": "yes"}, {"state": "sun", "label": "no"}),
            "p.jsonl": jsonl({"state": "sun", "noul": 0.1}, {"state": "rain", "noul": 0.9}),
        },
        "--id-col state",
        ("accuracy", 1),
    ),
    "shuffled sentences of one length": (
        "pos",
        {"g.txt": "a D\nb N\n\nc N\nd V\n", "p.txt": "c N\nd V\n\na D\nb N\n"},
        "--reading pair=order",
        ("accuracy", 0),
    ),
    "pandas' JSON with its index in another order": (
        "classification",
        {
            "g.json": '{"label": {"9": 1, "2": 0, "5": 0}}',
            "p.json": '{"prediction": {"2": 0, "5": 0, "9": 1}}',
        },
        "--reading pair=index",
        ("accuracy", 1),
    ),
    "pandas' header over both files": (
        "classification",
        {"g.csv": "0\n1\n0\n", "p.csv": "0\n0\n0\n"},
        "--label-col 0 --predicted-col 0",
        ("accuracy", 0.5),
    ),
    "a first label of 0": (
        "classification",
        {"g.csv": "0\n1\n0\n1\n", "p.csv": "0\n0\n0\n1\n"},
        "--reading first_row=data",
        ("accuracy", 0.75),
    ),
    "headers over files of lines": (
        "classification",
        {"g.txt": "y_test\nup\ndown\n", "p.txt": "y_hat\nup\ndown\n"},
        "--label-col y_test --predicted-col y_hat",
        ("accuracy", 1),
    ),
    "headers over segments": (
        "summarization",
        {"g.txt": "Reference\na b\n", "p.txt": "Output\na b\n"},
        "--label-col Reference --predicted-col Output",
        ("rouge1", 1),
    ),
    "an example that reads as totals": (
        "classification",
        {"g.csv": "text,label,prediction\nName,1,1\nTotal: 9.90,2,1\n"},
        "--reading last_row=data",
        ("accuracy", 0.5),
    ),
    "a row of units": (
        "classification",
        {"g.csv": "text,label,prediction\n,(0 or 1),(0 or 1)\nm,1,1\nn,0,1\n"},
        "--reading first_row=header",
        ("accuracy", 0.5),
    ),
    "a class number in full-width digits": (
        "imageclassification",
        {"g.csv": "label,prediction\n1,\uff11\n0,0\n"},
        "--label-map '\uff11=1'",
        ("accuracy", 1),
    ),
    "NumPy's header": (
        "classification",
        {"g.txt": "# true\nup\ndown\n", "p.txt": "# found\nup\ndown\n"},
        "--label-col '# true' --predicted-col '# found'",
        ("accuracy", 1),
    ),
    "an edited copy of the gold beside the score of one class": (
        "classification",
        {"g.csv": KEYED, "p.csv": "id,label,score\n1,yes,0.1\n2,yes,0.8\n3,yes,0.3\n4,no,0.7\n"},
        "--predicted-col label",
        ("accuracy", 0.75),
    ),
    "transcripts beside a copy of the gold's text": (
        "speechrecognition",
        {"g.csv": "path,text\nx.wav,a b\n", "p.csv": "path,text,heard\nx.wav,a b,a\n"},
        "--predicted-col heard",
        ("wer", 0.5),
    ),
    "a pipeline's records in a cell": (
        "summarization",
        {"g.csv": "label,prediction\na b,[{'summary_text': 'a b'}]\n"},
        "--reading verbatim=true",
        ("rouge1", 2 / 3),
    ),
    "totals with words": (
        "classification",
        {"g.csv": "text,label,prediction\nm,x,x\nn,y,y\nTotal,2 items,all right\n"},
        "--reading last_row=totals",
        ("accuracy", 1),
    ),
    "blank lines between labels": (
        "classification",
        {"g.txt": "a\nb\n", "p.txt": "a\n\nb\n"},
        "--reading blank_rows=skip",
        ("accuracy", 1),
    ),
    "a label and its probability without a header": (
        "classification",
        {"g.txt": "a\nb\n", "p.txt": "a\t0.93\nb\t0.71\n"},
        "--predicted-col column_1",
        ("accuracy", 1),
    ),
    "a gold with two spellings of a number": (
        "classification",
        {"g.csv": "label,prediction\n80,80.0\n80.0,80\n"},
        "--scoring fold=false",
        ("accuracy", 0),
    ),
    "a class that the predictions abbreviate": (
        "classification",
        {"g.csv": "label,prediction\npositive,pos\nneutral,neutral\n"},
        "--label-map pos=positive",
        ("accuracy", 1),
    ),
    "a number beside logits": (
        "classification",
        {"g.csv": "label,cat,dog,seconds\ncat,2.1,-1.5,9.5\ndog,-0.2,0.4,8.1\n"},
        "--predicted-col cat,dog",
        ("accuracy", 1),
    ),
    "a code page": (
        "classification",
        {"g.csv": "label,prediction\n晴天,晴天\n雨天,晴天\n".encode("gbk")},
        "--encoding gbk",
        ("accuracy", 0.5),
    ),
    "two layers of entities": (
        "ner",
        {"g.tsv": "1\tUni\tB-ORG\tO\n2\tUlm\tI-ORG\tB-LOC\n\n", "p.tsv": "Uni\tB-ORG\nUlm\tI-ORG\n\n"},
        "--label-col 3",
        ("f1", 1),
    ),
    "a padding tag": ("ner", {"g.txt": "Bo B-PER B-PER\nran O <pad>\n"}, "--label-map '<pad>=O'", ("f1", 1)),
    "a scheme outside strict mode": (
        "ner --scoring scheme=IOB2",
        {"g.txt": "Bo B-PER I-PER\nran O O\n"},
        "--scoring mode=strict",
        ("recall", 0),
    ),
    "a span with a type and a label": (
        "entity_extraction",
        {
            "g.jsonl": jsonl({"id": 1, "spans": [{"start": 0, "end": 2, "type": "span", "label": "PER"}]}),
            "p.jsonl": jsonl({"id": 1, "prediction": [[0, 2, "PER"]]}),
        },
        "--field type=label",
        ("exact_type_f1", 1),
    ),
    "ids before each transcript": (
        "speechrecognition",
        {"g.txt": lines("0071{}\t{}"), "p.txt": lines("0071{} {}")},
        "--id-col column_1",
        ("wer", 0),
    ),
    "tabs between references": (
        "translation",
        {"g.txt": lines("something else\t{1}"), "p.txt": lines("{1}")},
        "--label-col column_2",
        ("bleu", 1),
    ),
    "ids that count from 0 against ids that count from 1": (
        "classification",
        {"g.csv": KEYED, "p.csv": "id,prediction\n0,no\n1,yes\n2,yes\n3,no\n"},
        "--reading pair=order",
        ("accuracy", 1),
    ),
    "rows that were shuffled and then numbered afresh": (
        "classification",
        {"g.csv": KEYED, "p.csv": "id,text,prediction\n1,fine,yes\n2,dull,no\n3,good,yes\n4,poor,no\n"},
        "--id-col text",
        ("accuracy", 1),
    ),
    "two worksheets that both fit": (
        "classification",
        {"g.xlsx": workbook(dev="b", test="a")},
        "--reading worksheet=dev",
        ("accuracy", 0),
    ),
    "sentence marks": (
        "summarization",
        {"g.txt": "<t> dams burst </t>\n", "p.txt": "<t> prices rose </t>\n"},
        "--reading verbatim=true",
        ("rouge1", 0.5),
    ),
}


@pytest.mark.parametrize("name", CHOICES)
def test_a_refusal_offers_the_flags_that_choose(run, name):
    task, files, flags, (metric, value) = CHOICES[name]
    assert flags in run(task, files, status=2)
    assert run(task, files, flags)[metric] == pytest.approx(value)


# The task, the files, and the cause that the refusal must name.
REFUSED = {
    "BPE": ("translation", {"g.txt": "the de@@ pot\n", "p.txt": "a de@@ pot\n"}, "subword pieces"),
    "SentencePiece": (
        "translation",
        {"g.csv": "label,prediction\nthe depot,▁the ▁de pot\n"},
        "subword pieces",
    ),
    "an end token": ("questionanswering", {"g.csv": "answer,prediction\nLima,Lima</s>\n"}, "special tokens"),
    "bytes": ("translation", {"g.txt": "a b\n", "p.txt": "b'a b'\n"}, "bytes as Python prints"),
    "fairseq": ("translation", {"g.txt": lines("T-{}\t{}"), "p.txt": lines("H-{}\t-0.4\t{}")}, "fairseq"),
    "an n-best list": ("translation", {"g.txt": lines("{1}"), "p.txt": lines("{} ||| {} ||| -2")}, "n-best"),
    "numbered lines": ("summarization", {"g.txt": lines("{1}"), "p.txt": lines("{}. {}")}, "start with ids"),
    "references with bars between them": (
        "translation",
        {"g.txt": lines("{1} ||| x"), "p.txt": lines("{1}")},
        "|||",
    ),
    "records as lines": (
        "translation",
        {"g.txt": "a b\n", "p.txt": jsonl({"output": "a b"})},
        "hold records",
    ),
    "a table as lines": ("translation", {"g.txt": lines("{1}"), "p.txt": lines("{},{}")}, "as .csv"),
    "named lines": ("translation", {"g.txt": "a\nb\n", "p.txt": "seg_x a\nseg_y b\n"}, "start with ids"),
    "a language in two spellings": (
        "disambiguation",
        {"g.csv": "language,label,prediction\nen,Q1,a\nEN,Q1,a\n"},
        'row 3: the language "EN" looks like "en"',
    ),
    "timings": ("speechrecognition", {"g.txt": "a\n", "p.txt": "call A 0.10 0.25 a\n"}, "timings"),
    "brat": ("entity_extraction", dict.fromkeys(("g.ann", "p.ann"), "T1\tPER 0 2\tBo\n"), "brat"),
    "fastText": ("classification", {"g.txt": "__label__up fine day\n", "p.txt": "__label__up\n"}, "fastText"),
    "sclite": (
        "speechrecognition",
        {"g.trn": "{ ok / okay } go (u-1)\n", "p.trn": "ok go (u-1)\n"},
        "sclite",
    ),
    "Prodigy": (
        "classification",
        {
            "g.jsonl": jsonl(*({"label": "A", "answer": each} for each in ("accept", "reject"))),
            "p.txt": "A\nA\n",
        },
        'line 2: the "answer" is "reject"',
    ),
    "CoNLL-2003 alone": ("ner", {"g.txt": "Bo NNP B-NP B-PER\nran VBD B-VP O\n"}, "only the gold"),
    "padding in the gold": ("pos", {"g.txt": "Bo N N\n[PAD] <pad> N\n"}, "marks padding"),
    "floats": ("questionanswering", {"g.csv": "answer,prediction\n1848,1848.0\n3,\n"}, "saved as floats"),
    "inclusive ends": (
        "entity_extraction",
        {
            "g.jsonl": SPANS,
            "p.jsonl": jsonl(
                {"id": 1, "prediction": [{"label": "LOC", "text": "Lima", "start": 11, "end": 14}]}
            ),
        },
        "line 1: the text from 11 to 14 is not",
    ),
    "inclusive ends, a span in each row": (
        "redaction",
        {"g.jsonl": SPANS, "p.csv": "id,start,end,type,value\n1,11,14,LOC,Lima\n"},
        "row 2: the text from 11 to 14 is not",
    ),
    "a named column in a file of lines": (
        "classification --label-col topic",
        {"g.txt": "a\nb\n", "p.txt": "a\nb\n"},
        'no header, so it has no column "topic"',
    ),
    "one column as both sides": (
        "classification --label-col prediction",
        {"g.csv": "prediction,guess\na,b\n"},
        "scored against itself",
    ),
    "a record where text belongs": (
        "translation",
        {"g.jsonl": jsonl({"label": "a", "prediction": {"role": "bot", "content": "a"}})},
        "records with the fields role, content",
    ),
    "a path that leads nowhere": (
        "translation --predicted-col reply.txet",
        {"g.jsonl": jsonl({"label": "a", "reply": {"text": "a"}})},
        'no column "reply.txet"',
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_is_something_else_is_refused(run, name):
    task, files, cause = REFUSED[name]
    assert cause in run(task, files, status=2)


def reply(key, content):
    return {
        "id": f"batch-{content}",
        "custom_id": key,
        "response": {"choices": [{"message": {"content": content}}]},
    }


PETS = "id,label\n1,cat\n2,dog\n"
# The task, the files, and a figure.
READ = {
    "a negative label": ("classification --label-map -1=0", {"g.csv": "label,prediction\n0,-1\n1,1\n"}, 1),
    "NumPy's floats": ("classification", {"g.csv": "label\n1\n0\n", "p.txt": "1.0000e+00\n0.0000e+00\n"}, 1),
    "pandas' Series": (
        "classification --label-col 0 --predicted-col 0",
        {"g.csv": ",0\n0,1\n1,0\n", "p.csv": ",0\n0,1\n1,1\n"},
        0.5,
    ),
    "a path into records": (
        "classification --id-col custom_id --predicted-col response.choices[-1].message.content",
        {"g.csv": "custom_id,label\nx,up\ny,down\n", "p.jsonl": jsonl(reply("y", "down"), reply("x", "up"))},
        1,
    ),
    "a path into a cell": (
        "classification --label-col meta.gold --by meta.desk",
        {"g.csv": 'meta,prediction\n"{""gold"": ""up"", ""desk"": 1}",up\n'},
        1,
    ),
    "a path to a decision's answer": (
        "decision --predicted-col out.p",
        {"g.jsonl": jsonl({"label": "yes", "out": {"p": 0.8}}, {"label": "no", "out": {"p": 0.6}})},
        0.5,
    ),
    "a column for each class": (
        "classification",
        {"g.csv": PETS, "p.csv": "id,cat,dog,owl\n2,.1,.2,.7\n1,.8,.1,.1\n"},
        0.5,
    ),
    "those beside the gold": (
        "languagedetection",
        {"g.csv": "text,label,de,en,ms\nja,de,.9,.1,31\nno,en,.6,.4,7\n"},
        0.5,
    ),
    "those beside a copy of it": (
        "classification",
        {"g.csv": PETS, "p.csv": "id,label,cat,dog\n1,cat,.9,.1\n2,dog,.9,.1\n"},
        0.5,
    ),
    "those with a prefix": (
        "imageclassification",
        {"g.csv": PETS, "p.csv": "id;p_cat;p_dog;ms\n1;0,9;0,1;4\n2;0,7;0,3;5\n"},
        0.5,
    ),
    "those of predict_proba": (
        "classification",
        {"g.txt": "0\n1\n", "p.csv": ",0,1\n0,0.8,0.2\n1,0.6,0.4\n"},
        0.5,
    ),
}


@pytest.mark.parametrize("name", READ)
def test_a_file_with_one_reading_is_read(run, name):
    task, files, accuracy = READ[name]
    assert run(task, files)["accuracy"] == accuracy


def test_an_encoding_applies_only_to_the_file_that_needs_it(run):
    files = {"g.txt": TURKISH.encode("cp1254"), "p.txt": TURKISH}
    assert "--encoding" in run("speechrecognition", files, status=2)
    assert run("speechrecognition", files, "--encoding cp1254")["wer"] == 0


def test_a_query_stands_for_a_file(cli):
    Path("g.jsonl").write_text(
        jsonl(*({"k": at, "label": "A", "answer": "accept" if at else "reject"} for at in range(3)))
    )
    gold = "select k as id, label from './/g.jsonl' where answer = 'accept'"
    found = "from (values (2, 'B'), (1, 'A')) as found (id, prediction)"
    report = json.loads(cli("evaluate", "classification", "--gold", gold, "--pred", found, "--json"))
    assert (report["support"], report["overall"]["accuracy"]) == (2, 0.5)


@pytest.mark.parametrize(
    ("query", "cause"),
    [("from 'lost.csv'", "lost.csv"), ("select 1; copy (select 1) to 'made.csv'", "a single SELECT")],
)
def test_a_bad_query_is_refused(cli, query, cause):
    assert cause in cli("evaluate", "classification", "--gold", query, status=2)
    assert not Path("made.csv").exists()


def test_several_candidates_for_each_question_need_a_path(run):
    files = {
        "g.jsonl": jsonl(*({"id": key, "answers": ["Lima"]} for key in "qr")),
        "p.json": json.dumps({key: [{"text": "Lima"}, {"text": "Bo"}] for key in "qr"}),
    }
    refusal = run("questionanswering", files, status=2)
    assert "the value holds a list of several candidates" in refusal and "'[0]'" in refusal
    assert run("questionanswering", files, "--predicted-col '[0]'")["exact_match"] == 1
