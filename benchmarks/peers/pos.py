"""pos.py GOLD PREDICTED: scikit-learn's report on the tags of two JSON Lines files."""

import json
import sys
from pathlib import Path

from sklearn.metrics import classification_report


def read(path: str, key: str) -> list[str]:
    with Path(path).open(encoding="utf-8") as lines:
        return [tag for line in lines for tag in json.loads(line)[key]]


report = classification_report(
    read(sys.argv[1], "label"), read(sys.argv[2], "prediction"), output_dict=True, zero_division=0
)
print(json.dumps({"accuracy": report["accuracy"], "macroF1": report["macro avg"]["f1-score"]}))
