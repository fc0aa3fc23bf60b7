"""A judge's rating of each response, corrected by people's where there are some."""

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.readers.judgements import RatingsReader
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.judged import JudgedScoring, refuse_unreadable, settle_basis, shared_fields

_COLUMNS = {"Judge's mean": "mean", "Corrected": "corrected_mean", "Unreadable": "unreadable"}


@dataclass(frozen=True)
class RatingScoring(JudgedScoring):
    # The ends of the scale. A rating beyond them is unreadable.
    lowest: float | None = None
    highest: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lowest is not None and self.highest is not None and self.lowest >= self.highest:
            raise InputError(
                f"The lowest rating, {self.lowest:g}, must be below the highest, {self.highest:g}."
            )
        for label, rating in self.label_map.items():
            if not re.fullmatch(r"-?\d{1,6}(\.\d+)?", rating):
                raise InputError(f'--label-map gives "{label}" the rating "{rating}", but it takes a number.')


def settle(examples: pa.Table, options: RatingScoring) -> RatingScoring:
    ratings = examples["prediction"]
    if options.lowest is None and pc.any(pc.equal(ratings, "-1")).as_py():
        negative = ratings.filter(pc.match_substring_regex(ratings, r"^-[\d.,]+$"))
        if (
            len(negative.unique()) == 1
            and pc.any(pc.match_substring_regex(ratings, r"^([2-9]|[1-9]\d)")).as_py()
        ):
            raise InputError(
                "The judge's -1 may be a rating, or FastChat's mark for a reply that it couldn't read. Give the "
                "scale's lowest rating, as --scoring lowest=1 or --scoring lowest=-1."
            )
    return settle_basis(examples, options)


TASK = Task(
    name="rating",
    summary="A judge's mean rating, corrected by a sample of people's",
    reader=RatingsReader,
    scorer="rating",
    options=RatingScoring,
    settle=settle,
    accept=refuse_unreadable,
    layout=Layout(
        columns=_COLUMNS,
        slice_columns={"*": _COLUMNS},
        plain=("mean", "corrected_mean", "kappa", "kappa_quadratic", "pearson"),
        explanation="Means are on the rubric's scale. The corrected one estimates what people would have given.",
        is_judged=True,
    ),
    **shared_fields("mean"),
)
