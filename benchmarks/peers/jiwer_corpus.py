"""METRIC PREDICTIONS REFERENCES [normalize]: prints the corpus's `wer`, `cer` or `substitutions`."""

import json
import sys
from pathlib import Path

import jiwer

name = sys.argv[1]
predictions, references = (Path(path).read_text("utf-8").split("\n")[:-1] for path in sys.argv[2:4])
if "normalize" in sys.argv[4:]:
    clean = jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation()])
    predictions, references = clean(predictions), clean(references)
process = jiwer.process_characters if name == "cer" else jiwer.process_words
print(json.dumps({name: getattr(process(references, predictions), name)}))
