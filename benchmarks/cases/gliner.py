"""Batched GLiNER against one call of its library for each text. Loading is timed on both sides."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks import gliner_checkpoints as checkpoints
from benchmarks.harness import Case, evallake, peer, saved_predictions, test_data
from benchmarks.model_inputs import Rows, spread
from evallake.providers.gliner.labels import ENTITIES, PII, read_labels

# So short a training leaves the models unsure, and at the default threshold they would find little.
THRESHOLDS = {"gliner": 0.2, "gliner2": 0.13}
# The peer cuts a text that is longer than a chunk, and would then do less work.
_MOST_CHARACTERS = 1200


def cases(folder: Path) -> Iterator[Case]:
    for task, provider, library, train, rows, items, count in (
        ("entity_extraction", "entity.gliner", "gliner", checkpoints.train_gliner, _redfm, ENTITIES, 400),
        ("redaction", "redaction.gliner2", "gliner2", checkpoints.train_gliner2, _pii, PII, 500),
    ):
        gold, model, lake = (folder / f"{library}-{name}" for name in ("gold.jsonl", "model", "lake"))
        labels, threshold = read_labels(items, "labels"), THRESHOLDS[library]
        options = [f"model={model}", f"threshold={threshold}", *["floor=false"] * (task == "redaction")]
        yield Case(
            f"{provider}, its architecture over MiniLM-L6 and not the published weights, {count:,} texts",
            evallake(
                *("evaluate", task, "--gold", gold, "--provider", provider),
                *(word for option in options for word in ("--option", option)),
                *("--lake", lake, "--save", "ours", "--force"),
            ),
            peer("plain_gliner.py", library, model, gold, json.dumps(labels), threshold),
            "one call each",
            target=1.3,
            prepare=partial(_prepare, rows, count, gold, partial(train, labels=labels, folder=model)),
            agree=partial(_agree, lake),
            repeats=1,
        )


def _redfm() -> Rows:
    lines = (test_data() / "redfm-sample/data/test.en.jsonl").read_bytes().splitlines()
    return [
        {
            "text": row["text"],
            "label": [
                {"start": each["boundaries"][0], "end": each["boundaries"][1], "type": each["type"]}
                for each in row["entities"]
            ],
        }
        for row in map(json.loads, lines)
    ]


def _pii() -> Rows:
    from evallake.ingest import corpora

    lines = Path(corpora.__file__).with_name("pii.jsonl").read_bytes().splitlines()
    return [{"text": row["text"], "label": row["label"]} for row in map(json.loads, lines)]


def _prepare(read: Callable[[], Rows], count: int, gold: Path, train: Callable[[Rows], None]) -> None:
    rows = spread([row for row in read() if len(row["text"]) <= _MOST_CHARACTERS], count)
    gold.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    train(rows)


def _agree(lake: Path, _: str, peer_output: str) -> bool:
    ours = [
        sorted([span["start"], span["end"], span["type"]] for span in json.loads(prediction))
        for prediction in saved_predictions(lake)
    ]
    return any(ours) and ours == json.loads(peer_output)
