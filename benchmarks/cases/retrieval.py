"""Scoring TREC runs beside ir_measures and pytrec_eval, and embedding SciFact beside sentence-transformers.

EVALLAKE_IR_MEASURES_PYTHON names the Python of an environment with `ir_measures`.
EVALLAKE_CORPUS_DOCUMENTS takes fewer of SciFact's 5,183 documents.
"""

import gzip
import json
import os
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import PEERS, Case, Command, evallake, measure, overall_agrees, peer, test_data
from evallake.ingest.cache import cache_folder

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_REAL = ("trec-robust03/qrels.txt.gz", "trec-robust03/runs/input.aplrob03a.gz")


def _unpacked(name: str) -> list[str]:
    return gzip.decompress((test_data() / name).read_bytes()).decode().splitlines(keepends=True)


def _write_copies(paths: list[Path], copies: int) -> None:
    """A real run of 100,000 rows and its qrels, over and over under new query ids."""
    for path, name in zip(paths, _REAL, strict=True):
        lines = _unpacked(name)
        with path.open("w") as file:
            file.writelines(f"{copy}-{line}" for copy in range(copies) for line in lines)


def _write_scifact(folder: Path, size: int) -> None:
    from evallake.providers.hf.snapshot import resolve

    # Neither side should pay for the download.
    resolve(MODEL).download()
    (folder / "qrels").mkdir(parents=True)
    qrels = Path(shutil.copy(test_data() / "scifact/qrels/test.tsv", folder / "qrels"))
    judged = {line.split()[0] for line in qrels.read_text().splitlines()}
    queries = (line for line in _unpacked("scifact/queries.jsonl.gz") if json.loads(line)["_id"] in judged)
    (folder / "queries.jsonl").write_text("".join(queries))
    (folder / "corpus.jsonl").write_text("".join(_unpacked("scifact/corpus.jsonl.gz")[:size]))


def _scores_agree(folder: Path, _: str, peer_output: str) -> bool:
    query = "select example_id, (prediction ->> '$[*].score')[:10]::double[] as best from outcomes"
    rows = json.loads(measure(evallake("sql", query, "--format", "json"), folder).stdout)
    ours, theirs = {row["example_id"]: row["best"] for row in rows}, json.loads(peer_output)
    pairs = (pair for name, best in theirs.items() for pair in zip(ours[name], best, strict=True))
    return all(abs(one - other) <= 1e-4 for one, other in pairs)


def _scoring(files: list[Path]) -> Command:
    return evallake("evaluate", "retrieval", "--gold", files[0], "--pred", files[1], "--json")


def cases(folder: Path) -> Iterator[Case]:
    python = os.environ.get("EVALLAKE_IR_MEASURES_PYTHON") or sys.executable
    real, million, seven = ([folder / f"{size}.{kind}" for kind in ("qrels", "run")] for size in (0, 1, 7))
    yield Case(
        "retrieval, a real run",
        _scoring(real),
        peer("pytrec_eval_run.py", *real),
        "pytrec_eval",
        prepare=partial(_write_copies, real, 1),
        agree=overall_agrees,
    )
    for name, command, target in (
        ("ir_measures", (python, PEERS / "ir_measures_run.py", *million), 3),
        ("pytrec_eval", peer("pytrec_eval_run.py", *million), 1),
    ):
        yield Case(
            f"retrieval, a million rows and 1.3 million judgments, beside {name}",
            _scoring(million),
            command,
            name,
            target,
            prepare=partial(_write_copies, million, 10),
            agree=overall_agrees,
            repeats=5,
        )
    yield Case(
        "retrieval, seven million rows and nine million judgments",
        _scoring(seven),
        peer("pytrec_eval_run.py", *seven),
        "pytrec_eval",
        1,
        memory_limit_mib=2048,
        prepare=partial(_write_copies, seven, 70),
        agree=overall_agrees,
        repeats=1,
    )
    size, beir = int(os.environ.get("EVALLAKE_CORPUS_DOCUMENTS") or 5183), folder / "scifact"
    # A cache of its own has no vectors, but must have the compiled SQL.
    cache = folder / "cache"
    cache.mkdir()
    (cache / "dbt").symlink_to(cache_folder("dbt"))
    yield Case(
        f"retrieval, embedding {size:,} documents of SciFact with {MODEL.partition('/')[2]}",
        (
            *("env", f"EVALLAKE_CACHE={cache}"),
            *evallake("evaluate", "retrieval", "--gold", beir, "--provider", f"hf:{MODEL}", "--save", "ours"),
            "--force",
        ),
        peer("plain_sentence_transformers.py", MODEL, beir),
        "sentence-transformers",
        1.5,
        prepare=partial(_write_scifact, beir, size),
        reset=partial(shutil.rmtree, cache / "embeddings", ignore_errors=True),
        agree=partial(_scores_agree, folder),
        repeats=1,
    )
