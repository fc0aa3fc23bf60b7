"""ner.py GOLD PREDICTED [strict]: seqeval's report on two CoNLL or JSON Lines files."""

import json
import sys
from pathlib import Path

from seqeval.metrics import classification_report
from seqeval.scheme import IOB2


def read(path: str, key: str) -> list[list[str]]:
    text = Path(path).read_text(encoding="utf-8").strip()
    if path.endswith(".jsonl"):
        return [json.loads(line)[key] for line in text.split("\n")]
    return [[line.split()[-1] for line in block.split("\n")] for block in text.split("\n\n")]


options = {"mode": "strict", "scheme": IOB2} if sys.argv[3:] else {}
report = classification_report(
    read(sys.argv[1], "label"), read(sys.argv[2], "prediction"), output_dict=True, **options
)
print(json.dumps({"f1": report["micro avg"]["f1-score"], "macroF1": report["macro avg"]["f1-score"]}))
