"""The parse suite from download to page, against a stand-in that serves its files under the real pin."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from evallake.ingest.acquisition import PinError, acquire
from evallake.warehouse.suites.shipped import shipped
from tests.pdfs import write_pdf

[SUITE] = (suite for suite in shipped().suites if suite.name == "parse")
OLMOCR_BENCH = SUITE.dataset


@pytest.fixture
def copy():
    """In each split one PDF, with a test that its text passes and one that it fails."""
    for file in map(Path, OLMOCR_BENCH.files):
        pdf = f"{file.stem}/page.pdf"
        write_pdf(f"copy/bench_data/pdfs/{pdf}", f"This is {file.stem}")
        rows = [
            {"pdf": pdf, "page": 1, "id": f"{file.stem}_{kind}", "type": kind, "text": "This is"}
            for kind in ("present", "absent")
        ]
        Path("copy", file).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return Path("copy")


@pytest.mark.slow
def test_from_download_to_page(hub, cli, copy):
    (copy / "bench_data/pdfs/old_scans/page.pdf").write_text("corrupt")
    hub.add(OLMOCR_BENCH.repo, copy, commit=OLMOCR_BENCH.pin)
    cli("run", "--suite", "parse", "--provider", "parser.pdfplumber", "--provider", "parser.pdfium")
    sections = json.loads(Path("docs/benchmarks/results.json").read_bytes())["sections"]
    assert [(each["provider"], each["is_default"]) for each in sections] == [
        ("parser.pdfplumber", True),
        ("parser.pdfium", False),
    ]
    for section in sections:
        overall = {row["metric"]: row["value"] for row in section["metrics"] if row["slice_by"] == "all"}
        # The corrupt PDF fails its `absent` test and its baseline too.
        assert (overall["passed"], overall["failed"]) == (12, 9)
        assert overall["pass_rate"] == pytest.approx((6 * 0.5 + 6 / 7) / 8)
        assert (section["revision"], section["is_verified"]) == (OLMOCR_BENCH.pin, True)
    measured, claims = Path("docs/BENCHMARKS.md").read_text(encoding="utf-8").split("## Claims by others")
    assert "fails scans by construction" in measured and "ODC-By-1.0" in measured
    assert "82.4 ± 1.1" in claims and "82.4" not in measured


def test_a_copy_needs_every_split_and_every_pdf(copy):
    assert acquire(OLMOCR_BENCH, copy / "bench_data").root == copy.absolute()
    shutil.rmtree(copy / "bench_data/pdfs/old_scans")
    with pytest.raises(PinError, match=r"copy: bench_data/pdfs/old_scans/page.pdf.$"):
        acquire(OLMOCR_BENCH, copy)
    (copy / "bench_data/table_tests.jsonl").write_text("\n")
    with pytest.raises(PinError, match=r"table_tests.jsonl holds no tests"):
        acquire(OLMOCR_BENCH, copy)
    (copy / "bench_data/table_tests.jsonl").unlink()
    with pytest.raises(PinError, match=r"copy: bench_data/table_tests.jsonl.$"):
        acquire(OLMOCR_BENCH, copy)


def test_each_leaderboard_row_averages_to_its_overall():
    """Which a mistyped or misplaced figure would not."""
    rows = [dict(claim.figures) for claim in SUITE.claims if "latence" not in claim.system]
    assert len(rows) == 11
    for row in rows:
        overall = float(row.pop("Overall").split()[0])
        assert sum(map(float, row.values())) / len(row) == pytest.approx(overall, abs=0.15)


def test_a_script_needs_no_main_guard(copy):
    Path("script.py").write_text(
        "import evallake\nprint('started')\n"
        "report = evallake.evaluate('parser.pdfium', 'copy', task='parse')\nprint(report.overall['passed'])\n"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.stdout.split() == ["started", "14"], done.stderr
