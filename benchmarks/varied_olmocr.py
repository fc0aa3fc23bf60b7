"""A set of tests and outputs with olmOCR-bench's shape, made from its sample.

Each document has its letters and digits permuted in a way of its own, so no cache helps across documents.
"""

import json
import random
import re
import string
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.harness import test_data
from evallake.warehouse.observations.parse.equations import find_equations

FULL_SIZE = 8413
RECORDED = "table-verdicts.json"
# Split, type, PDFs and tests. The scorer adds a baseline test for each PDF that has none.
_SHAPE = [
    ("arxiv_math", "math", 522, 2927),
    ("headers_footers", "absent", 259, 753),
    ("headers_footers", "baseline", 7, 7),
    ("long_tiny_text", "present", 62, 442),
    ("multi_column", "order", 231, 884),
    ("old_scans", "present", 52, 279),
    ("old_scans", "absent", 13, 70),
    ("old_scans", "order", 33, 177),
    ("old_scans_math", "math", 36, 458),
    ("table_tests", "table", 186, 1020),
    ("table_tests", "baseline", 2, 2),
]
_TEXT_KEYS = (
    "text",
    "before",
    "after",
    "math",
    "cell",
    "up",
    "down",
    "left",
    "right",
    "top_heading",
    "left_heading",
)
_MARKUP = re.compile(
    r"(</?(?:table|t[rdh]|thead|tbody|br|[bi]|su[bp])\b[^>]*>|&\w+;|\\(?:begin|end)\{\w+\}|\\[a-zA-Z]+)"
)


def write_bench(folder: Path, size: int) -> None:
    """About `size` tests in `folder`, and a parser's outputs in `folder/parser`.

    RECORDED gets the official verdict of each table test, which permuting its letters doesn't change.
    """
    sample, dice = test_data() / "olmocr-bench-sample", random.Random(0)
    pages = _sample_pages(sample)
    verdicts = map(json.loads, (sample / "official-verdicts.jsonl").read_text().splitlines())
    official = {(row["pipeline"], row["test_id"]): row["repeats"][0] for row in verdicts}
    rows, recorded = defaultdict(list), {}
    for split, kind, pdfs, tests in _SHAPE:
        pdfs, tests = round(pdfs * size / FULL_SIZE), round(tests * size / FULL_SIZE)
        # The real arXiv pages are dense with equations, and only one page of the sample is like them.
        choices = [key for key in pages if key[0] == kind and (split != "arxiv_math" or split in key[1])]
        for number in range(pdfs):
            _, source, page = key = dice.choice(choices)
            outputs = sorted(sample.glob(f"outputs/*/{source.removesuffix('.pdf')}_pg{page}_repeat1.md"))
            stem, vary = f"{split}/{kind}_{number}", _cipher(dice)
            _file(folder / f"pdfs/{stem}.pdf").symlink_to(sample / "bench_data/pdfs/tables/earnings.pdf")
            original = dice.choice(outputs)
            output = vary(original.read_text(encoding="utf-8"))
            _file(folder / f"parser/{stem}_pg1_repeat1.md").write_text(output, encoding="utf-8")
            for at, test in enumerate(dice.choices(pages[key], k=len(range(number, tests, pdfs)))):
                varied = {name: vary(test[name]) for name in _TEXT_KEYS if test.get(name)}
                rows[split].append(test | varied | {"pdf": f"{stem}.pdf", "page": 1, "id": f"{stem}_{at}"})
                if kind == "table":
                    recorded[f"{stem}_{at}"] = official[original.parents[1].name, test["id"]]
    (folder / RECORDED).write_text(json.dumps(recorded))
    for split, tests_of_split in rows.items():
        (folder / f"{split}.jsonl").write_text("".join(json.dumps(test) + "\n" for test in tests_of_split))


def _sample_pages(sample: Path) -> dict[tuple[str, str, int], list[dict[str, Any]]]:
    """The tests by type, PDF and page. One parser's longer equations are added as math tests."""
    pages = defaultdict(list)
    for path in sorted(sample.glob("bench_data/*.jsonl")):
        for test in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
            pages[test["type"], test["pdf"], test["page"]].append(test)
    for (kind, pdf, page), tests in pages.items():
        if kind == "math":
            output = sample / f"outputs/olmocr_pipeline/{pdf.removesuffix('.pdf')}_pg{page}_repeat1.md"
            equations = find_equations(output.read_text(encoding="utf-8"), ignore_dollars=False)
            tests += [{"type": "math", "math": equation} for equation in equations if len(equation) > 20]
    return pages


def _cipher(dice: random.Random) -> Callable[[str], str]:
    letters, digits = (
        "".join(dice.sample(string.ascii_lowercase, 26)),
        "".join(dice.sample(string.digits, 10)),
    )
    table = str.maketrans(string.ascii_letters + string.digits, letters + letters.upper() + digits)
    return lambda text: "".join(
        part if at % 2 else part.translate(table) for at, part in enumerate(_MARKUP.split(text))
    )


def _file(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
