"""Accuracy and weighted and macro F1 with scikit-learn: `labels.py TABLE`, or `labels.py GOLD PREDICTIONS`."""

import csv
import json
import sys
from pathlib import Path

from sklearn.metrics import accuracy_score, precision_recall_fscore_support, top_k_accuracy_score


def read(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file)) if path.endswith(".csv") else [json.loads(line) for line in file]


paths, found = sys.argv[1:], {}
if paths[0].endswith(".txt"):
    gold, predicted = (Path(path).read_text(encoding="utf-8").splitlines() for path in paths)
elif len(paths) == 2:
    rows, by_id = read(paths[0]), {row["id"]: row["prediction"] for row in read(paths[1])}
    gold, predicted = [row["label"] for row in rows], [by_id[row["id"]] for row in rows]
else:
    rows = read(paths[0])
    gold, predicted = [row["label"] for row in rows], [row["prediction"] for row in rows]

if isinstance(predicted[0], list) and isinstance(predicted[0][0], float):
    import numpy as np

    scores = np.array(predicted)
    found["top5Accuracy"] = top_k_accuracy_score(gold, scores, k=5, labels=range(scores.shape[1]))
    predicted = scores.argmax(axis=1)
elif isinstance(predicted[0], list):
    found["top5Accuracy"] = sum(label in best[:5] for label, best in zip(gold, predicted, strict=True)) / len(
        gold
    )
    predicted = [best[0] for best in predicted]

found["accuracy"] = accuracy_score(gold, predicted)
for mean in ("weighted", "macro"):
    found[f"{mean}F1"] = precision_recall_fscore_support(gold, predicted, average=mean, zero_division=0)[2]
print(json.dumps(found))
