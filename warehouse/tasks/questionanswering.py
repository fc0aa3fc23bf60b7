"""Short answers against the accepted ones, by SQuAD's rules."""

from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import first_true
from evallake.ingest.readers.questions import QuestionsReader
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.departures import settle_auto
from evallake.warehouse.tasks.limits import USUAL_LIMIT
from evallake.warehouse.tasks.unicode_text import Form, Unspaced, composed, units_for


@dataclass(frozen=True)
class AnswerScoring:
    rule: Literal["v2.0", "v1.1"] = "v2.0"
    # What becomes of a gold answer that is only an article.
    articles: Literal["auto", "kept", "dropped"] = "auto"
    unspaced: Unspaced = "auto"
    unicode: Form = "auto"


def settle(examples: pa.Table, options: AnswerScoring) -> AnswerScoring:
    is_unanswerable = pc.equal(pc.list_value_length(examples["gold"]), 0)
    if options.rule == "v1.1" and (index := first_true(is_unanswerable)) is not None:
        raise InputError(
            f"Question {examples['example_index'][index].as_py() + 1:,} of the gold has no answer, which "
            "SQuAD 1.1's rule can't score. Leave out --scoring rule=v1.1."
        )
    articles = "dropped" if options.rule == "v1.1" else "kept"
    units = units_for(pc.list_flatten(examples["gold"]))
    return settle_auto(options, articles=articles, unspaced=units, unicode="nfc")


TASK = Task(
    name="questionanswering",
    summary="Short answers, by SQuAD's exact match and word F1",
    reader=QuestionsReader,
    scorer="answers",
    headline="f1",
    why_no_early_stop="",
    options=AnswerScoring,
    settle=USUAL_LIMIT.before(settle),
    too_long=USUAL_LIMIT.too_long,
    observe=composed,
    chunk_bytes=1_500_000,
    layout=Layout(
        columns={"Exact match": "exact_match", "F1": "f1"},
        explanation="Answers are compared without case, ASCII punctuation or English articles.",
    ),
)
