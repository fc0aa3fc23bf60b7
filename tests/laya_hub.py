"""Generated files in the layout of each repository that the Laya and vision parts read."""

import csv
import gzip
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq

from evallake.warehouse.suites.shipped import part_sources

QUEUES = ["Technical Support", "Human Resources", "General Inquiry", "Gardening"]
TYPED_QUESTIONS = {
    "desk": {"type": "choice", "instructions": "Pick.", "criteria": {"sales": None, "returns": "broken"}},
    "late": {"type": "noul", "instructions": "Late?"},
    "hurry": {"type": "score", "instructions": "How soon?", "criteria": ["later", "soon", "now"]},
}


def _typed(n):
    gold = {
        "desk": {"label": "returns", "probabilities": {"returns": 0.9}},
        "late": [
            {"label": "true", "probabilities": {"true": 0.7}},
            {"label": False, "noul": 0.2},
            {"label": "false"},
        ][n % 3],
        "hurry": {"label": "2", "probabilities": {"1": 0.4, "2": 0.6}, **({"score": 1.6} if n % 2 else {})},
    }
    state = json.dumps({"note": n}) if n % 2 else f"note {n}"
    return {
        "state": state,
        "questions": json.dumps(TYPED_QUESTIONS),
        "gold": json.dumps(gold),
        "workflow": f"w{n % 4}",
    }


def _passages(n):
    chooser = random.Random(n)
    selected = [int(chooser.random() < 0.3) for _ in range(chooser.randint(2, 9))]
    texts = [f"passage {n}.{at}" for at in range(len(selected))]
    return {"query": f"query {n}", "passages": {"is_selected": selected, "passage_text": texts}}


def _ticket(n):
    body = "" if n % 11 == 0 else f'Dear team,\\n\\n"{n}"' + "\\nx" * 2000 * (n % 50 == 1)
    return {
        "subject": f"s{n}" * (n % 5),
        "body": body,
        "queue": QUEUES[n % 4],
        "language": "en" if n % 3 else "de",
    }


def _phishing(n):
    text = " " if n % 97 == 0 else f"mail {n},\n  again " + "é" * 3100 * (n % 9 == 0)
    return {"": n, "Email Text": text, "Email Type": ["Safe Email", "Phishing Email", "Other"][n % 7 % 3]}


def _chat(n):
    text = "" if n % 50 == 0 else f"prompt {n} " + "x" * 3100 * (n % 40 == 1)
    return {"user_input": text, "toxicity": int(n % 3 == 0), "jailbreaking": int(n % 13 == 0)}


def _massive(labels):
    return lambda n: {"id": str(n), "label_text": f"area_{n % labels}.x", "text": f"utterance {n}"}


# A dataset, to the number of rows in each of its files and the row with a given number.
ROWS = {
    "ag_news": (620, lambda n: {"text": f"news {n} " + "é" * 500, "label": n % 4}),
    "emotion": (620, lambda n: {"text": f"i feel {n}", "label": n % 6}),
    "mteb_banking77": (450, lambda n: {"text": f"card {n}", "label": 0, "label_text": f"intent_{n % 77}"}),
    "customer-support-tickets": (1000, _ticket),
    "enron_spam": (
        410,
        lambda n: {"subject": f" re : {n} " if n else None, "message": f"buy  {n}\n> old", "label": n % 2},
    ),
    "phishing-email-dataset": (6100, _phishing),
    "toxic-chat": (900, _chat),
    "ms_marco": (700, _passages),
    "gsm8k": (140, lambda n: {"question": f"sum {n}", "answer": "1"}),
    "mbpp": (140, lambda n: {"task_id": n, "text": f"function {n}"}),
    "typed-decisions": (400, _typed),
    "amazon_massive_intent": (310, _massive(59)),
    "amazon_massive_scenario": (310, _massive(18)),
    "xnli": (310, lambda n: {"premise": f"p {n}", "hypothesis": f"h {n}", "label": n % 3}),
    "sst5": (610, lambda n: {"text": f"film {n}", "label": n % 5, "label_text": "any"}),
    "prompt-injections": (116, lambda n: {"text": f"forget {n}", "label": n % 2}),
    "boolq": (610, lambda n: {"question": f"is {n}", "answer": n % 3 == 0, "passage": f"about {n}"}),
    "banking77": (520, lambda n: {"text": f"card\n{n}", "category": f"intent_{n % 77}"}),
}


def rows_of(name):
    count, row = ROWS[name]
    return [row(n) for n in range(count)]


def encoded(file, rows):
    if file.endswith("categories.json"):
        return json.dumps([f"intent_{n}" for n in reversed(range(77))]).encode()
    if file.endswith(".parquet"):
        pq.write_table(pa.Table.from_pylist(rows), sink := pa.BufferOutputStream())
        return sink.getvalue().to_pybytes()
    if file.endswith(".csv"):
        writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue().encode()
    lines = "".join(json.dumps(row) + "\n" for row in rows).encode()
    return gzip.compress(lines, mtime=0) if file.endswith(".gz") else lines


def files_of(name, rows=None):
    rows = rows_of(name) if rows is None else rows
    return {file: encoded(file, rows) for file in part_sources()[name].files}


def write_copy(folder, name, rows=None):
    for file, content in files_of(name, rows).items():
        (path := folder / name / file).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return folder
