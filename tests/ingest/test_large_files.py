"""The ways in which a very large file is read give what the usual ones give."""

import json
from pathlib import Path

import pytest

import evallake
from evallake.ingest.files import json_files
from evallake.ingest.readers import base, ids, items
from evallake.warehouse.lake import rows as run_rows

ROWS = [
    {
        "text": f"Zoë of Ulm {n}",
        "language": "de" if n % 3 else "en",
        "label": [{"start": 0, "end": 3, "type": "name"}] * (n % 2),
        "prediction": [{"start": 0, "end": 3 + n % 4 // 3, "type": "name"}] * (n % 7 > 0),
    }
    for n in range(200)
]


def as_if_large(monkeypatch):
    monkeypatch.setattr(json_files, "_SAMPLE_BYTES", 100)
    monkeypatch.setattr(json_files, "_BLOCK_BYTES", 1000)
    monkeypatch.setattr(items, "JOINED_ROWS", 1)
    monkeypatch.setattr(run_rows, "_MAPPED_AT_ONCE", 64)
    monkeypatch.setattr(base, "_TAKEN_AT_ONCE", 64)
    monkeypatch.setattr(ids, "_JOINED_AT_ONCE", 50)


def lines(rows):
    return "".join(
        json.dumps(row, ensure_ascii=False) + "\n" * (1 + (at == 5)) for at, row in enumerate(rows)
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252", "array"])
def test_the_figures_are_the_same(monkeypatch, encoding):
    expected = evallake.evaluate(ROWS, task="redaction")
    content = json.dumps(ROWS, indent=1).encode() if encoding == "array" else lines(ROWS).encode(encoding)
    Path("spans.jsonl").write_bytes(content)
    as_if_large(monkeypatch)
    named = encoding if encoding == "cp1252" else None
    assert evallake.evaluate("spans.jsonl", task="redaction", encoding=named) == expected


@pytest.mark.parametrize(
    "bad", ['{"text": ', lines([{**ROWS[1], "label": [{"start": 3, "end": 1, "type": "x"}]}])]
)
def test_an_error_names_its_line(monkeypatch, bad):
    Path("spans.jsonl").write_text(lines(ROWS[:150]) + bad.strip() + "\n" + lines(ROWS[150:]))
    as_if_large(monkeypatch)
    with pytest.raises(evallake.InputError, match="line 152:"):
        evallake.evaluate("spans.jsonl", task="redaction")


def test_shuffled_predictions_find_their_examples_and_an_error_its_line(monkeypatch):
    def evaluate(last):
        found = [{"id": n, "prediction": row["prediction"]} for n, row in enumerate(ROWS)][:2:-1]
        Path("found.jsonl").write_text("\n".join(map(json.dumps, [*found, {"id": 2, "prediction": last}])))
        gold = [{"id": n, "text": row["text"], "label": row["label"]} for n, row in enumerate(ROWS)][::-1]
        return evallake.evaluate(data=gold[100:] + gold[:100], predictions="found.jsonl", task="redaction")

    usual = evaluate([])
    as_if_large(monkeypatch)
    assert evaluate([]) == usual and usual.counts == {"missing_predictions": 2}
    with pytest.raises(evallake.InputError, match=r"found\.jsonl, line 198: a span ends at 99"):
        evaluate([{"start": 0, "end": 99, "type": "name"}])


@pytest.mark.parametrize("unjoined_bytes", [0, 300, 10**6])
def test_chunks_of_any_size_and_a_late_key_lose_no_row(monkeypatch, unjoined_bytes):
    rows = [row | ({"shop": n % 2} if n > 120 else {}) for n, row in enumerate(ROWS)]
    expected = evallake.evaluate(rows, task="redaction", by="shop")
    Path("spans.jsonl").write_text(lines(rows), encoding="utf-8")
    as_if_large(monkeypatch)
    monkeypatch.setattr(items, "JOINED_ROWS", 17)
    monkeypatch.setattr(items, "_UNJOINED_BYTES", unjoined_bytes)
    assert evallake.evaluate("spans.jsonl", task="redaction", by="shop") == expected
