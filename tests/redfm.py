"""Generated documents in RED^FM's raw layout, one for each of its languages, about an invented port."""

import json
import shutil
from pathlib import Path

_YEAR = "1901-01-01T00:00:00Z^^http://www.w3.org/2001/XMLSchema#dateTime"
# A company, a town, a year, and the company again.
_SENTENCES = {
    "ar": ("تأسست {} في {} عام {} وما زالت {} تعمل.", "نوردا", "ألدبي", "١٩٠١"),
    "de": (
        "Die {} wurde in {} im Jahr {} gegründet, und die {} besteht noch.",
        "Norda Werft",
        "Ålby",
        "1901",
    ),
    "en": ("The yard {} opened in {} in {} and {} still trades.", "Norda", "Aldby", "1901"),
    "es": ("La empresa {} nació en {} en {} y {} sigue abierta.", "Norda", "Aldby", "1901"),
    "fr": ("Le chantier {} ouvre à {} en {} et {} existe encore.", "Norda", "Aldby", "1901"),
    "it": ("Il cantiere {} apre ad {} nel {} e {} esiste ancora.", "Norda", "Aldby", "1901"),
    "zh": ("𠮷{}在{}成立于{}年，{}至今仍在经营。", "诺达船厂", "奥尔德比", "1901"),
}


def _document(language):
    template, company, town, year = _SENTENCES[language]
    planted = [(company, "ORG", "Q1"), (town, "LOC", "Q2"), (year, "DATE", _YEAR), (company, "ORG", "Q1")]
    text, *rest = template.split("{}")
    entities = []
    for (surface, kind, uri), after in zip(planted, rest, strict=True):
        boundaries = [len(text), len(text) + len(surface)]
        entities.append({"uri": uri, "boundaries": boundaries, "surfaceform": surface, "type": kind})
        text += surface + after
    # The names are not English, so that only the ids can match.
    relations = [
        {"subject": entities[0], "predicate": {"uri": uri, "surfaceform": name}, "object": entities[tail]}
        for uri, name, tail in (("P159", "Sitz", 1), ("P571", "Gründung", 2))
    ]
    return {
        "docid": "7-0",
        "title": company,
        "lan": language,
        "text": text,
        "entities": entities,
        "relations": relations,
    }


DOCUMENTS = [_document(language) for language in _SENTENCES]


def write_copy(folder, english=None):
    """A folder with all seven test files. `english` is a file to use in place of the generated one."""
    Path(folder, "data").mkdir(parents=True)
    for document in DOCUMENTS:
        line = json.dumps(document, ensure_ascii=False) + "\n"
        Path(folder, f"data/test.{document['lan']}.jsonl").write_text(line, encoding="utf-8")
    if english:
        shutil.copyfile(english, Path(folder, "data/test.en.jsonl"))
    return Path(folder)
