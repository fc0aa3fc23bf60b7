"""Question answering beside SQuAD's rule in plain Python. Answers are spans cut from real passages."""

import json
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import START_UP_FLOOR, Case, evallake, overall_agrees, peer, test_data

_REAL = "squad/v2.0/dev-v2.0-slice.json"


def _paragraphs(questions: int) -> Iterator[tuple[dict, list[str]]]:
    """The real paragraphs and questions over and over, each time with new ids, answers and predictions."""
    rng = random.Random(0)
    articles = json.loads((test_data() / _REAL).read_bytes())["data"]
    real = [paragraph for article in articles for paragraph in article["paragraphs"]]
    while questions:
        paragraph = rng.choice(real)
        words, qas, predictions = paragraph["context"].split(), [], []
        for question in paragraph["qas"][:questions]:
            centre = rng.randrange(2, len(words))
            spans = [
                " ".join(words[centre - rng.randrange(3) : centre + rng.randint(1, 4)])
                for _ in range(len(question["answers"]) + 1)
            ]
            answers = [{"text": span, "answer_start": paragraph["context"].find(span)} for span in spans[1:]]
            qas.append({**question, "id": f"{rng.getrandbits(96):024x}", "answers": answers})
            predictions.append(spans[0] if answers or rng.random() < 0.3 else "")
        questions -= len(qas)
        yield {"qas": qas, "context": paragraph["context"]}, predictions


def _write_squad(gold: Path, predictions: Path, questions: int) -> None:
    if gold.exists():
        return
    paragraphs, answers = zip(*_paragraphs(questions), strict=True)
    articles = [
        {"title": f"Article {start}", "paragraphs": paragraphs[start : start + 40]}
        for start in range(0, len(paragraphs), 40)
    ]
    gold.write_text(json.dumps({"version": "v2.0", "data": articles}), encoding="utf-8")
    ids = (question["id"] for paragraph in paragraphs for question in paragraph["qas"])
    predicted = sorted(zip(ids, (answer for some in answers for answer in some), strict=True))
    predictions.write_text(json.dumps(dict(predicted)), encoding="utf-8")


def _write_table(path: Path, questions: int) -> None:
    if path.exists():
        return
    with path.open("w", encoding="utf-8") as file:
        for paragraph, predictions in _paragraphs(questions):
            for question, prediction in zip(paragraph["qas"], predictions, strict=True):
                label = [answer["text"] for answer in question["answers"]]
                print(json.dumps({"id": question["id"], "label": label, "prediction": prediction}), file=file)


def _ours(gold: Path, *predictions: Path) -> tuple[object, ...]:
    saved = ("--pred", *predictions) if predictions else ()
    # Some generated answers are only an article, where the default departs from the peer.
    as_peer = ("--scoring", "articles=dropped")
    return tuple(evallake("evaluate", "questionanswering", "--gold", gold, *saved, *as_peer, "--json"))


def cases(folder: Path) -> Iterator[Case]:
    for form, write, names in [
        ("SQuAD's files", _write_squad, ("gold.json", "predictions.json")),
        ("one table", _write_table, ("table.jsonl",)),
    ]:
        tenth, million = ([folder / f"{size}-{name}" for name in names] for size in ("tenth", "million"))
        write_tenth, write_million = partial(write, *tenth, 100_000), partial(write, *million, 1_000_000)
        yield Case(
            f"questionanswering, 100,000 questions in {form}",
            _ours(*tenth),
            peer("squad.py", *tenth),
            "SQuAD's rule",
            2,
            prepare=write_tenth,
            agree=overall_agrees,
        )
        yield Case(
            f"questionanswering, a million questions in {form}",
            _ours(*million),
            _ours(*tenth),
            "evallake on 100,000",
            1 / 11,
            memory_limit_mib=2048,
            prepare=lambda writers=(write_tenth, write_million): [each() for each in writers],
            repeats=1,
        )
    real = _ours(test_data() / _REAL, test_data() / "squad/v2.0/bert-single.json")
    yield Case("questionanswering, a real test set", real, START_UP_FLOOR, "start-up floor", 1 / 3, repeats=7)
