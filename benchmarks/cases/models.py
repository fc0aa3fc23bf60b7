"""`hf:` providers against the same model called the default way. Loading is timed on both sides."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import model_inputs as inputs
from benchmarks.harness import Case, evallake, peer, saved_predictions, test_data

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SQUAD = "distilbert/distilbert-base-cased-distilled-squad"
T5 = "google-t5/t5-small"
PIPELINE, ONE_BY_ONE = "pipeline", "one call each"
# The pipeline drops an image's alpha channel, so the same is asked of ours.
AS_PIPELINE = ("background=none", "top_k=5")


@dataclass(frozen=True)
class Model:
    task: str
    name: str
    rows: Callable[[Path], inputs.Rows]
    count: int
    target: float
    peer_name: str = PIPELINE
    options: tuple[str, ...] = ()
    # The share of predictions that must be the peer's. bfloat16 may flip those near the boundary.
    agreement: float = 1


MODELS = (
    Model("classification", SST2, inputs.sentiment, 3000, 1.3),
    Model("classification", SST2, inputs.sentiment, 3000, 3, options=("dtype=bfloat16",), agreement=0.995),
    Model("ner", "dslim/bert-base-NER", inputs.wnut, 800, 1.3),
    Model("questionanswering", SQUAD, inputs.squad, 400, 1.3, ONE_BY_ONE),
    Model("translation", T5, inputs.english_to_german, 100, 2, ONE_BY_ONE, ("target_language=de",)),
    Model("summarization", T5, inputs.abstracts, 32, 2, ONE_BY_ONE),
    Model("imageclassification", "microsoft/resnet-50", inputs.stamps, 400, 1, options=AS_PIPELINE),
    Model("imageclassification", "google/vit-base-patch16-224", inputs.stamps, 120, 1, options=AS_PIPELINE),
    Model("speechrecognition", "openai/whisper-tiny", inputs.speech, 20, 1),
)


def cases(folder: Path) -> Iterator[Case]:
    for number, model in enumerate(MODELS):
        gold, lake = folder / f"gold-{number}.jsonl", folder / f"lake-{number}"
        flags = [word for option in model.options for word in ("--option", option)]
        if model.task == "ner":
            # The model has CoNLL's types and the gold WNUT's, which evallake would refuse to score.
            flags += ["--label-map", "PER=person"]
        dtype = " in bfloat16" if "dtype=bfloat16" in model.options else ""
        yield Case(
            f"{model.task}, {model.name.partition('/')[2]}{dtype}, {model.count:,} inputs",
            # Saving the run lets its predictions be compared, and `--force` makes them anew each time.
            evallake(
                *("evaluate", model.task, "--gold", gold, "--provider", f"hf:{model.name}", *flags),
                *("--lake", lake, "--save", "ours", "--force"),
            ),
            peer("plain_transformers.py", model.task, model.name, gold),
            model.peer_name,
            target=model.target,
            prepare=partial(_prepare, model, gold),
            agree=partial(_agree, model, lake),
            repeats=1,
        )


def _prepare(model: Model, gold: Path) -> None:
    from evallake.providers.hf.snapshot import resolve

    # Neither side should pay for the download, or be the first to read the weights from disk.
    for file in resolve(model.name).download().iterdir():
        file.read_bytes()
    rows = inputs.spread(model.rows(test_data()), model.count)
    if model.task in ("imageclassification", "speechrecognition"):
        rows = [inputs.with_own_file(row, gold.parent / f"{gold.stem}-{at}") for at, row in enumerate(rows)]
    gold.write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def _agree(model: Model, lake: Path, _: str, peer_output: str) -> bool:
    ours, theirs = (
        [_comparable(model.task, each) for each in saved_predictions(lake)],
        json.loads(peer_output),
    )
    return sum(a == b for a, b in zip(ours, theirs, strict=True)) >= model.agreement * len(theirs)


def _comparable(task: str, prediction: str | None) -> object:
    if prediction is None or task not in ("ner", "imageclassification"):
        return prediction
    items = json.loads(prediction)
    return items if task == "ner" else [item["label"] for item in items]
