"""The CPU parsers and the worker processes that they run in."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from evallake.ingest.errors import InputError
from evallake.providers.base import Failure, ProviderError
from evallake.providers.building import build_provider
from evallake.providers.harness import answer, loaded
from evallake.providers.parsers.pool import Limits, ParserPool
from tests.pdfs import ENCRYPTED, write_pdf

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this")

ENGINE = """
import ctypes, os, pathlib, time

def start():
    def read(what):
        print("noise on stdout", flush=True)
        yield "first"
        if what == "crash":
            os.abort()
        if what == "exit":
            os._exit(3)
        if what == "hog":
            bytearray(2**30)
        if what == "hang":
            pathlib.Path("hanging").touch()
            # Native code that keeps the interpreter's lock, so no thread of the worker can run.
            ctypes.PyDLL(None).sleep(600)
        while what == "endless":
            yield "more"
        yield what
    return read
"""


def parse(name, paths, **options):
    provider = build_provider(name, "parse", options)
    with loaded(provider, name):
        batches = sorted(answer(provider, paths), key=lambda batch: batch.positions[0])
        return [output for batch in batches for output in batch.outputs]


@pytest.fixture
def pool(monkeypatch, tmp_path):
    Path("faulty_engine.py").write_text(ENGINE)
    monkeypatch.syspath_prepend(tmp_path)
    pool = ParserPool("faulty_engine:start", Limits(workers=1, memory_mib=512))
    pool.open()
    yield pool
    pool.close()


@pytest.mark.parametrize("name", ["parser.pdfplumber", "parser.pdfium"])
def test_a_bad_pdf_costs_only_itself(name):
    good = write_pdf("a b é.pdf", "Page one", "", "Page three")
    Path("empty.pdf").touch()
    Path("text.pdf").write_text("not a PDF")
    Path("cut.pdf").write_bytes(Path(good).read_bytes()[:40])
    bad = [
        write_pdf("locked.pdf", "Secret", trailer=ENCRYPTED),
        "empty.pdf",
        "text.pdf",
        "cut.pdf",
        "gone.pdf",
    ]
    first, *failures, last = parse(name, [good, *bad, good])
    assert first == last == ["Page one", "", "Page three"]
    assert [failure.kind for failure in failures] == ["error"] * 5
    assert "password" in failures[0].message.lower()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_a_file_that_hangs_times_out():
    os.mkfifo("hangs.pdf")
    good = write_pdf("good.pdf", "Fine")
    late, *rest = parse("parser.pdfplumber", ["hangs.pdf", good, good], timeout=2, workers=1)
    assert late.kind == "timeout" and rest == [["Fine"]] * 2


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("crash", "crashed (Abort"),
        ("exit", "exit status 3"),
        ("endless", "over 10,000 pages"),
        pytest.param("hog", "MemoryError", marks=linux_only),
    ],
)
def test_the_pool_goes_on_after_a_fault(pool, fault, message):
    failure = pool.read(fault)
    assert isinstance(failure, Failure) and message in failure.message
    assert pool.read("next") == ["first", "next"]


def test_the_time_limit_is_for_each_page(pool, monkeypatch):
    timers, timer = [], threading.Timer
    monkeypatch.setattr(threading, "Timer", lambda *given: timers.append(given[0]) or timer(*given))
    assert pool.read("second") == ["first", "second"]
    # One for each page, and one for the end of the document.
    assert timers == [pool.limits.timeout] * 3


def test_closing_ends_every_worker():
    before = set(psutil.Process().children())
    parse("parser.pdfium", [write_pdf("a.pdf", "A")], workers=3)
    assert set(psutil.Process().children()) <= before


def test_an_engine_that_cannot_start_stops_the_run():
    pool = ParserPool("no_such_engine:start", Limits(workers=2))
    with pytest.raises(ProviderError, match=r"could not be started\. ModuleNotFoundError"):
        pool.open()
    pool.close()


@linux_only
@pytest.mark.parametrize("stop", ["kill the run", "Ctrl-C"])
def test_no_worker_outlives_its_run(stop):
    Path("faulty_engine.py").write_text(ENGINE)
    Path("script.py").write_text(
        "from evallake.providers.parsers.pool import Limits, ParserPool\n"
        "pool = ParserPool('faulty_engine:start', Limits(workers=2))\npool.open()\npool.read('hang')\n"
    )
    with subprocess.Popen(
        [sys.executable, "script.py"], start_new_session=True, stderr=subprocess.DEVNULL
    ) as run:
        while not Path("hanging").exists() and run.poll() is None:
            time.sleep(0.02)
        workers = psutil.Process(run.pid).children()
        os.killpg(run.pid, signal.SIGINT) if stop == "Ctrl-C" else run.kill()
    assert len(workers) == 2
    for worker in workers:
        for _ in range(1000):
            if not is_alive(worker):
                break
            time.sleep(0.02)
        assert not is_alive(worker)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_pdfplumber_gives_the_reference_outputs_byte_for_byte(data):
    sample = data / "olmocr-bench-sample"
    pdfs = sorted((sample / "bench_data/pdfs").rglob("*.pdf"))
    assert len(pdfs) == 19
    for pdf, pages in zip(pdfs, parse("parser.pdfplumber", list(map(str, pdfs))), strict=True):
        saved = (sample / "outputs/pdfplumber" / pdf.parent.name).glob(f"{pdf.stem}_pg?_repeat1.md")
        assert [page.encode() for page in pages] == [path.read_bytes() for path in sorted(saved)]


def test_ocr_reads_a_scan_that_has_no_text_layer():
    pytest.importorskip("rapidocr")
    import pypdfium2

    with pypdfium2.PdfDocument(write_pdf("typed.pdf", "The tide turns at noon", "")) as document:
        first, blank = (page.render(scale=2).to_pil().convert("RGB") for page in document)
    first.save("scan.pdf", save_all=True, append_images=[blank], resolution=144)
    assert parse("parser.pdfium", ["scan.pdf"], workers=1) == [["", ""]]
    read, failure = parse("parser.rapidocr", ["scan.pdf", "gone.pdf"], workers=1)
    assert read == ["The tide turns at noon", ""] and isinstance(failure, Failure)


@pytest.mark.parametrize("option", [{"workers": 0}, {"timeout": 0}, {"memory_mib": 1}, {"dpi": 200}])
def test_a_wrong_option(option):
    with pytest.raises(InputError, match=next(iter(option))):
        build_provider("parser.pdfplumber", "parse", option)
