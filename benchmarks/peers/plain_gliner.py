"""LIBRARY FOLDER GOLD LABELS THRESHOLD: one call for each text. Prints each text's [start, end, type] spans."""

import json
import sys
from pathlib import Path

library, folder, gold, labels, threshold = sys.argv[1:]
types = json.loads(labels)
texts = [json.loads(line)["text"] for line in Path(gold).read_bytes().splitlines()]

if library == "gliner":
    from gliner import GLiNER

    model = GLiNER.from_pretrained(folder)

    def find(text):
        return model.predict_entities(text, list(types), threshold=float(threshold))
else:
    from gliner2 import AutoExtractor

    model = AutoExtractor.from_pretrained(folder)

    def find(text):
        found = model.extract_entities(
            text, list(types), threshold=float(threshold), include_confidence=True, include_spans=True
        )
        spans = [{**span, "label": label} for label, spans in found["entities"].items() for span in spans]
        # Of several labels for one span, the most confident is kept.
        spans.sort(key=lambda span: span["confidence"])
        return {(span["start"], span["end"]): span for span in spans}.values()


print(json.dumps([sorted([s["start"], s["end"], types[s["label"]]] for s in find(text)) for text in texts]))
