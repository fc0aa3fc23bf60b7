"""squad.py GOLD [PREDICTIONS]: SQuAD 2.0's rule, on SQuAD's own files or on one JSON Lines table.

The official script is no package, and transformers' copy takes seconds to import, so the rule is written out.
"""

import json
import re
import string
import sys
from collections import Counter
from pathlib import Path

ARTICLES = re.compile(r"\b(a|an|the)\b")
PUNCTUATION = set(string.punctuation)


def normalize(text):
    bare = "".join(char for char in text.lower() if char not in PUNCTUATION)
    return " ".join(ARTICLES.sub(" ", bare).split())


def f1(answer, prediction):
    wanted, given = normalize(answer).split(), normalize(prediction).split()
    if not wanted or not given:
        return float(wanted == given)
    return 2 * sum((Counter(wanted) & Counter(given)).values()) / (len(wanted) + len(given))


def examples(gold, predictions=None):
    if predictions is None:
        with gold.open(encoding="utf-8") as file:
            yield from ((row["label"], row["prediction"]) for row in map(json.loads, file))
        return
    predicted = json.loads(predictions.read_bytes())
    for article in json.loads(gold.read_bytes())["data"]:
        for paragraph in article["paragraphs"]:
            for question in paragraph["qas"]:
                yield [answer["text"] for answer in question["answers"]], predicted[question["id"]]


totals, count = Counter(), 0
for answers, prediction in examples(*map(Path, sys.argv[1:])):
    accepted = list(filter(normalize, answers)) or [""]
    totals["exact_match"] += max(normalize(answer) == normalize(prediction) for answer in accepted)
    totals["f1"] += max(f1(answer, prediction) for answer in accepted)
    count += 1
print(json.dumps({name: total / count for name, total in totals.items()}))
