"""Small generated files, under the names that the pages use."""

import csv
import json
from pathlib import Path

from tests.figure_results import MODELS, QUESTION
from tests.treebanks import conllu

SENTENCES = ["Jane Doe sat in Berlin", "the cat ran in Acme", "Jane sat on the mat", "a dog ran"] * 3
_TAGS = {"Jane": "B-PER", "Doe": "I-PER", "Berlin": "B-LOC", "Acme": "B-ORG"}
REVIEWS = [
    {"id": n, "text": f"a {word} cat", "label": label, "country": "DE" if n % 3 else "US"}
    for n, (word, label) in enumerate([("good", "positive"), ("bad", "negative"), ("ok", "positive")] * 4)
]
_MODEL = f"""{MODELS}
model = predictor = decider = first

def predict(texts):
    return ["negative" if "bad" in text else "positive" for text in texts]

def tag(sentences):
    return [["B-PER" if word.istitle() else "O" for word in words] for words in sentences]

def redact(texts):
    return [1 / 0 if text.startswith("Hi") else [(0, 4, "person_name")] for text in texts]
"""


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def write_rows(name, rows):
    if name.endswith(".jsonl"):
        return write(name, "".join(json.dumps(row) + "\n" for row in rows))
    write(name, "")
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def conll(*missed):
    def line(word):
        return f"{word}\t{'O' if word in missed else _TAGS.get(word, 'O')}\n"

    return "\n".join("".join(map(line, sentence.split())) for sentence in SENTENCES)


def write_common_files():
    lines = "\n".join(SENTENCES) + "\n"
    tree = conllu([(1, "Jane", "PROPN", 2, "nsubj"), (2, "sat", "VERB", 0, "root")])
    for names, text in {
        "model.py my_model.py my_redactor.py base/model.py": _MODEL,
        "test.conll": conll(),
        "system.conll old.conll": conll("Acme"),
        "new.conll": conll("Berlin"),
        "test.conllu system.conllu": tree.replace("PROPN\t_", "PROPN\tNNP").replace("VERB\t_", "VERB\tVBD"),
        "sentences.txt references.txt system.txt ref.A.en ref.B.en system.en": lines,
    }.items():
        for name in names.split():
            write(name, text)
    decision = {"id": "a", "state": "x", "question": QUESTION, "label": "a"}
    for names, rows in {
        "reviews.csv gold.csv test.csv": REVIEWS,
        "tasks.jsonl": [decision],
    }.items():
        for name in names.split():
            write_rows(name, rows)
