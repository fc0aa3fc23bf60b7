"""Rows of real data for each kind of model. Each function takes the folder of real data."""

import csv
import json
import re
from pathlib import Path

Rows = list[dict]


def sentiment(data: Path) -> Rows:
    files = sorted((data / "sentiment-sentences").glob("*_labelled.txt"))
    pairs = [line.rsplit("\t", 1) for file in files for line in _lines(file)]
    return [{"text": text, "label": ("NEGATIVE", "POSITIVE")[int(label)]} for text, label in pairs]


def wnut(data: Path) -> Rows:
    text = (data / "wnut17" / "emerging.test.annotated").read_bytes().decode()
    sentences = [[line.split("\t") for line in block.split("\n")] for block in text.strip().split("\n\n")]
    return [{"text": [word for word, _ in pairs], "label": [tag for _, tag in pairs]} for pairs in sentences]


def squad(data: Path) -> Rows:
    articles = json.loads((data / "squad" / "v1.1" / "xquad.en.json").read_bytes())["data"]
    return [
        {"question": qa["question"], "context": each["context"], "label": qa["answers"][0]["text"]}
        for article in articles
        for each in article["paragraphs"]
        for qa in each["qas"]
        # The peer has no windows, so it can't take a longer context.
        if len(each["context"]) < 1600
    ]


def english_to_german(data: Path) -> Rows:
    """WMT22's German to English test set, the other way round."""
    english = _lines(data / "wmt22" / "references" / "generaltest2022.de-en.ref.A.en")
    german = _lines(data / "wmt22" / "sources" / "generaltest2022.de-en.src.de")
    return [{"text": text, "label": label} for text, label in zip(english, german, strict=True)]


def abstracts(data: Path) -> Rows:
    papers = [json.loads(line) for line in _lines(data / "scitldr" / "test.jsonl")]
    rows = [{"text": " ".join(map(str.strip, each["source"])), "label": each["target"]} for each in papers]
    return [row for row in rows if len(row["text"]) < 1800]


def stamps(data: Path) -> Rows:
    folder = data / "imagenet-stamps"
    rows = csv.DictReader(_lines(folder / "labels.csv"))
    return [{"text": str(folder / row["file"]), "label": row["label"]} for row in rows]


def speech(data: Path) -> Rows:
    folder = data / "librivox-clips"
    found = re.findall(r"<s> (.*) </s> \((.*)\)", (folder / "transcription").read_text())
    return [{"text": str(folder / f"{name}.wav"), "label": words} for words, name in found]


def spread(rows: Rows, count: int) -> Rows:
    """`count` rows from all over the data, which repeat if there are too few."""
    return [rows[at * len(rows) // count if count < len(rows) else at % len(rows)] for at in range(count)]


def with_own_file(row: dict, stem: Path) -> dict:
    """The row with a copy of its file that differs after the end, since evallake asks once for equal files."""
    original = Path(row["text"])
    copy = stem.with_suffix(original.suffix)
    copy.write_bytes(original.read_bytes() + stem.name.encode())
    return row | {"text": str(copy)}


def _lines(path: Path) -> list[str]:
    return [line.decode() for line in path.read_bytes().splitlines()]
