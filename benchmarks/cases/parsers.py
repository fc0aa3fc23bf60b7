"""parser.pdfplumber beside a plain pdfplumber loop. Our side also stores and scores what it parsed."""

import json
import random
import shutil
from functools import partial
from pathlib import Path

from benchmarks.harness import Case, evallake, measure, peer, test_data

# Half of olmOCR-bench. Neither side keeps anything from one document for the next.
_DOCUMENTS = 700


def _write_documents(bench: Path) -> None:
    real = sorted((test_data() / "olmocr-bench-sample/bench_data/pdfs").rglob("*.pdf"))
    (bench / "pdfs").mkdir(parents=True)
    with (bench / "tests.jsonl").open("w", encoding="utf-8") as tests:
        for number, pdf in enumerate(random.Random(0).choices(real, k=_DOCUMENTS)):
            # A comment makes each copy differ, since evallake would parse equal files only once.
            (bench / "pdfs" / f"{number}.pdf").write_bytes(pdf.read_bytes() + f"\n% {number}\n".encode())
            print(
                json.dumps({"pdf": f"{number}.pdf", "page": 1, "id": str(number), "type": "baseline"}),
                file=tests,
            )


def _set_lake_aside(folder: Path) -> None:
    """So that the next run can't reuse its predictions."""
    if (folder / "parsed").exists():
        shutil.rmtree(folder / "last", ignore_errors=True)
        (folder / "parsed").rename(folder / "last")


def _same_text(folder: Path, ours: str, theirs: str) -> bool:
    query = "select example_id, prediction from predictions"
    rows = json.loads(measure(evallake("sql", query, "--lake", "last", "--format", "json"), folder).stdout)
    texts = {row["example_id"]: [page["text"] for page in json.loads(row["prediction"])] for row in rows}
    return texts == json.loads(theirs)


def cases(folder: Path) -> list[Case]:
    bench = folder / "bench_data"
    saving = ("--save", "parsed", "--lake", "parsed")
    return [
        Case(
            name=f"parser.pdfplumber, {_DOCUMENTS} PDFs",
            ours=evallake("evaluate", "parse", "--gold", bench, "--provider", "parser.pdfplumber", *saving),
            peer=peer("pdfplumber_loop.py", bench / "pdfs"),
            peer_name="pdfplumber loop",
            target=1.7,
            prepare=partial(_write_documents, bench),
            reset=partial(_set_lake_aside, folder),
            agree=partial(_same_text, folder),
            repeats=1,
        )
    ]
