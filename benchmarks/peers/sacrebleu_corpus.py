"""METRIC TOKENISER PREDICTIONS REFERENCES...: prints the corpus score as a fraction."""

import json
import sys
from pathlib import Path

from sacrebleu import BLEU, CHRF

name, tokenize, *paths = sys.argv[1:]
predictions, *references = (Path(path).read_text("utf-8").split("\n")[:-1] for path in paths)
metric = BLEU(tokenize=tokenize) if name == "bleu" else CHRF(word_order=name.count("+"))
print(json.dumps({name: metric.corpus_score(predictions, references).score / 100}))
