"""Prints the text of every page of every PDF in a folder, as JSON."""

import json
import sys
from pathlib import Path

import pdfplumber

texts = {}
for path in sorted(Path(sys.argv[1]).glob("*.pdf")):
    with pdfplumber.open(path) as document:
        texts[path.name] = [page.extract_text() for page in document.pages]
print(json.dumps(texts))
