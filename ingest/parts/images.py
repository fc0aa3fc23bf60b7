"""Builders for questions about images, from Parquet files that hold the images' bytes."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from evallake.ingest.cache import cache_folder
from evallake.ingest.parts.base import BuildInputs, Case, Decision
from evallake.ingest.parts.rows import Rows

_QUESTION_ID = "answer"
# Dohnuts tests on the images whose id, hashed with this prefix, falls in the first tenth.
_HELD_OUT_PREFIX = "doh-vqa:coco:"
_HELD_OUT_PERCENT = 10


def choices_about_images(inputs: BuildInputs, *, label: str, context: str | None = None) -> Iterator[Case]:
    """A case for each row that has an image and no choice twice."""
    rows = inputs.tables[0].rows("image", "question", "choices", label, *filter(None, [context]))
    contexts = rows.texts(context) if context else None
    for index, (instructions, gold) in enumerate(
        zip(rows.texts("question"), rows.labels(label), strict=True)
    ):
        choices = rows.value("choices", index)
        if not isinstance(choices, list) or gold not in map(str, range(len(choices))):
            raise rows.error(index, f'"{label}" is "{gold}", which is no index into "choices".')
        if len(set(choices)) == len(choices) and rows.value("image", index) is not None:
            question = {"type": "choice", "instructions": instructions, "criteria": dict.fromkeys(choices)}
            state = {"context": contexts[index]} if contexts and contexts[index] else {}
            yield Case(state, [Decision(_QUESTION_ID, question, int(gold))], _image_file(rows, index))


def voted_yes_or_no(inputs: BuildInputs) -> Iterator[Case]:
    """The yes/no questions on held-out images. The gold is the annotators' majority, and a tie is no."""
    for rows in inputs.tables[0].each("image", "image_id", "question", "answer_type", "answers"):
        columns = zip(rows.texts("question"), rows.texts("answer_type"), rows.labels("image_id"), strict=True)
        for index, (instructions, kind, image_id) in enumerate(columns):
            if kind == "yes/no" and _is_held_out(image_id) and (votes := _votes(rows, index)):
                yes = votes.count("yes") / len(votes)
                question = {"type": "noul", "instructions": instructions}
                decision = Decision(_QUESTION_ID, question, int(yes > 0.5), [1 - yes, yes])
                yield Case({}, [decision], _image_file(rows, index))


def _is_held_out(image_id: str) -> bool:
    digest = hashlib.sha256((_HELD_OUT_PREFIX + image_id).encode()).digest()
    return int.from_bytes(digest[:4]) % 100 < _HELD_OUT_PERCENT


def _votes(rows: Rows, index: int) -> list[str]:
    try:
        answers = [each["answer"] for each in rows.value("answers", index)]
    except (KeyError, TypeError):
        raise rows.error(index, '"answers" must list records with an "answer".') from None
    return [answer for answer in answers if answer in ("yes", "no")]


def _image_file(rows: Rows, index: int) -> Path:
    """Write a row's image to the cache, since providers take files. Named by its content, it is written once."""
    image = rows.value("image", index)
    content = image.get("bytes") if isinstance(image, dict) else None
    if not isinstance(content, bytes) or not content:
        raise rows.error(index, "\"image\" doesn't hold the image's bytes.")
    path = cache_folder("images") / hashlib.sha256(content).hexdigest()
    if not path.is_file() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_bytes(content)
        draft.replace(path)
    return path
