"""What the tasks `rating` and `preference` share: a judge's verdicts, which people may have checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import EvallakeError, InputError
from evallake.ingest.progress import log
from evallake.warehouse.tasks.limits import USUAL_LIMIT

OPINION, CORRECTED = "basis:opinion", "basis:labels"
# With fewer, the normal interval of the correction is too narrow.
_FEWEST_LABELS = 30


@dataclass(frozen=True)
class JudgedScoring:
    # Whether people's labels correct the judge. It is here to be stated in the signature.
    basis: Literal["opinion", "labels"] = "opinion"
    # A digest of the judge's name and rubric, where evallake asked it.
    judge: str | None = None
    max_unreadable: float = 0.1
    # A regular expression whose first group is the verdict, for replies without double brackets.
    pattern: str | None = None
    label_map: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 0 <= self.max_unreadable <= 1:
            raise InputError(f"max_unreadable is a share from 0 to 1, and can't be {self.max_unreadable:g}.")
        if self.pattern is not None:
            try:
                pc.replace_substring_regex(pa.array([""]), self.pattern, r"\1")
            except pa.ArrowInvalid as error:
                raise InputError(
                    f'The scoring option "pattern" takes a regular expression with a group for the verdict. {error}'
                ) from None
        folded = {old.strip().lower(): new.strip().lower() for old, new in self.label_map.items()}
        object.__setattr__(self, "label_map", folded)


Scoring = TypeVar("Scoring", bound=JudgedScoring)


def settle_basis(examples: pa.Table, options: Scoring) -> Scoring:
    USUAL_LIMIT.check(examples)
    labelled = examples.num_rows - examples["gold"].null_count
    if 0 < labelled < min(_FEWEST_LABELS, examples.num_rows):
        log.warning(
            "Only %s examples have a person's label, so the corrected figure's interval may be too narrow. "
            "Label %s or more.",
            labelled,
            _FEWEST_LABELS,
        )
    return replace(options, basis="labels" if labelled else "opinion")


def refuse_unreadable(metrics: pa.Table, options: JudgedScoring) -> None:
    """Fail a run in which too many verdicts are unreadable. They are seldom a random part, so the rest mislead."""
    rows = metrics.filter(pc.field("slice_by") == "all").to_pylist()
    overall = {row["metric"]: row["value"] for row in rows}
    if overall["unreadable"] > options.max_unreadable:
        raise EvallakeError(
            f"The judge's verdict is missing or unreadable for {overall['unreadable_count']:,.0f} of "
            f"{overall['support']:,.0f} examples ({overall['unreadable']:.1%}), and at most "
            f"{options.max_unreadable:.1%} may be. A reply should end in a verdict in double square brackets, or "
            "match --scoring pattern=REGEX. To score the rest, or to save the replies and read them, add "
            "--scoring max_unreadable=1."
        )


def shared_fields(mean: str) -> Mapping[str, Any]:
    """Return the fields that both judged tasks give to `Task`. `mean` is the name of the judge's figure."""
    return {
        "headline": mean,
        "headline_under": {CORRECTED: f"corrected_{mean}"},
        "too_long": USUAL_LIMIT.too_long,
        "caveats": {
            OPINION: "This is a judge's opinion, which no person's label checks. Another judge or rubric "
            "gives other figures."
        },
        "ceilings": dict.fromkeys(("unreadable", "*_wins", "kappa*", "pearson", "judge_weight"), 1),
        "resampled_in_groups": (f"corrected_{mean}",),
        "own_settings": {"max_unreadable": ""},
        "resampling_unit": """coalesce("columns"['question_id'], "columns"['prompt_id'], nullif(input, ''))""",
        "why_no_repeats": "Give each verdict a row and an id of its own.",
        "why_no_early_stop": "An unreadable verdict has no score, and the correction needs the whole run.",
    }
