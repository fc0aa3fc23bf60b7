"""A reply in free text, from which a rule extracts the answer."""

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError, unknown_name
from evallake.ingest.files.cells import first_true
from evallake.ingest.readers.benchmarks import RepliesReader
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.limits import USUAL_LIMIT

RULES = ("auto", "exact", "number", "letter", "boxed", "marker", "strict", "flexible", "none")
# A number, as a locale with a decimal comma or with spaces between thousands writes it.
_LOCAL_NUMBER = r"-?(\d+,\d{1,2}|\d{1,3}((\.\d{3})+,\d+|([ \x{a0}\x{202f}]\d{3})+(,\d+)?))"


@dataclass(frozen=True)
class ReplyScoring:
    # One of RULES, or a regular expression.
    extract: str = "auto"
    # What the answer follows, under the rule "marker".
    marker: str = "answer is "
    # Whether texts that differ only in case are equal, under "exact", "boxed" and "marker".
    fold: bool = False

    def __post_init__(self) -> None:
        if not self.marker:
            raise InputError('The scoring option "marker" can\'t be empty.')
        if self.extract.lower() in RULES:
            object.__setattr__(self, "extract", self.extract.lower())
        elif re.fullmatch(r"[\w-]*", self.extract):
            raise unknown_name("rule of extraction", self.extract, RULES)
        else:
            _check_pattern(self.extract)


def _check_pattern(pattern: str) -> None:
    """Arrow and DuckDB both use RE2."""
    try:
        pc.match_substring_regex(pa.array([""]), pattern)
    except pa.ArrowInvalid as error:
        raise InputError(
            f'The scoring option "extract" is neither one of {", ".join(RULES)}, nor a pattern. {error}. '
            "A pattern has no look-around: put the answer in a group, as in 'answer is (.*)'."
        ) from None


def settle(examples: pa.Table, options: ReplyScoring) -> ReplyScoring:
    """Refuse a gold that no reply could match."""
    if options.extract == "none":
        return options
    answers = pc.binary_join(examples["gold"], "\n")
    problems = {r"^\s*$": "is empty. Fill it in, or keep the replies unscored with --scoring extract=none"}
    are_numbers = pc.all(pc.match_substring_regex(answers, r"^[-\d.,\s\x{a0}\x{202f}]*$")).as_py()
    if options.extract == "number" or (options.extract == "auto" and are_numbers):
        problems[r"^\PN*$"] = "has no number. Correct it, or choose another rule with --scoring extract="
        problems[rf"^\s*{_LOCAL_NUMBER}\s*$"] = (
            "may have a decimal comma or spaces in a number. Write it as 1234.5, or add --scoring extract=exact"
        )
    for pattern, problem in problems.items():
        if (index := first_true(pc.match_substring_regex(answers, pattern))) is not None:
            example = examples["example_index"][index].as_py() + 1
            raise InputError(f'The gold "{answers[index].as_py()[:60]}" of example {example:,} {problem}.')
    return options


TASK = Task(
    name="generation",
    summary="A reply in free text, by the answer that a rule extracts from it",
    reader=RepliesReader,
    scorer="generation",
    headline="accuracy",
    why_no_early_stop="",
    options=ReplyScoring,
    settle=USUAL_LIMIT.before(settle),
    too_long=USUAL_LIMIT.too_long,
    ceilings={"unextracted": 1},
    layout=Layout(
        columns={"Accuracy": "accuracy", "Nothing extracted": "unextracted"},
        class_heading=None,
        explanation="Accuracy is a mean over examples. A reply from which nothing is extracted is wrong.",
    ),
)
