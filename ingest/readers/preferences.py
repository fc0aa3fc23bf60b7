"""A judge's choices between two responses, A and B, in one order or both."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_keys, as_keys_or_json, first_true, parse_cell
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.files.values import to_text
from evallake.ingest.readers.judgements import JudgementsReader

# `preference_verdicts` reads the same words in a judge's reply.
CHOICE_WORDS = dict.fromkeys(("a", "first", "a>b", "a>>b", "b<a", "b<<a"), "A")
CHOICE_WORDS |= dict.fromkeys(("b", "second", "b>a", "b>>a", "a<b", "a<<b"), "B")
CHOICE_WORDS |= dict.fromkeys(("tie", "draw", "equal", "c", "a=b", "b=a", "tiebothbad"), "tie")
_NUMBERS = {
    "position": {"1": "A", "2": "B", "0": "tie", "1.5": "tie"},
    "probability": {"0": "A", "1": "B", "0.5": "tie"},
}
_PADDING = re.compile(r"^(output|response|assistant|answer|model|system)_?|[\s()]")
_MIRRORED = {"A": "B", "B": "A", "tie": "tie"}
# In a sample that `export` wrote, whether B's response was shown as A.
REVERSED = "sides_reversed"
_NOUNS = {
    "system": ("system", "model", "generator"),
    "response": ("response", "answer", "output"),
    "length": ("length",),
}


def numbers_in(words: Column) -> str | None:
    """Return what numbers among the choices mean: "position", "probability", or None if there are only 1s or none."""
    numerals = words.filter(pc.match_substring_regex(words, r"^\d*[.,]?\d+(e-\d+)?$")).unique().to_pylist()
    numbers = {float(numeral.replace(",", ".")) for numeral in numerals}
    if any(1 < number <= 2 for number in numbers):
        return "position"
    if any(0 < number < 1 for number in numbers):
        return "probability"
    if 0 in numbers:
        raise InputError(
            "The choices are 0 and 1 only. If 1 is A and 0 a tie, add --scoring numbers=position. "
            "If 0 is A and 1 is B, add --scoring numbers=probability."
        )
    return None


class PreferencesReader(JudgementsReader):
    gold_type, prediction_type = pa.string(), pa.list_(pa.string())
    label_names = (*JudgementsReader.label_names, "human_preference", "human_choice")
    verdict_names = ("preference", "winner", "choice")
    prediction_names = (
        *(
            name + ending
            for name in (
                "prediction",
                "reply",
                "judgment",
                "judgement",
                "verdict",
                "decision",
                *verdict_names,
            )
            for ending in ("", "_original")
        ),
        "g1_judgment",
    )
    parts = {  # noqa: RUF012
        f"{part}_{side}": [noun + ending for noun in nouns for ending in (f"_{side}", f"_{number}", number)]
        for part, nouns in _NOUNS.items()
        for side, number in (("a", "1"), ("b", "2"))
    }

    def read_columns(self, sheet: Sheet) -> list[str | None]:
        text, first = super().read_columns(sheet)
        return [text, first, *(self.companions(sheet, first) if first else ())]

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        """Read each label as "A", "B" or "tie". It may also be the name of the better system."""
        words = self.label_words(sheet, column)
        asked = getattr(self.scoring, "numbers", "auto")
        known = CHOICE_WORDS | _NUMBERS[(numbers_in(words) or "position") if asked == "auto" else asked]
        # An exported sample doesn't name the systems, so its labels can't either.
        sides = [] if sheet.find(REVERSED) else ["system_a", "system_b"]
        systems = [_lowered(sheet, self.columns.fields.get(part), *self.parts[part]) for part in sides]
        choices = []
        for index, (word, is_reversed, *names) in enumerate(
            zip(words.to_pylist(), _lowered(sheet, REVERSED), *systems, strict=True)
        ):
            by_name = dict(zip(names, "AB", strict=False)).get(word) if word else None
            choice = known.get(_PADDING.sub("", word), by_name) if word else None
            if word and not choice:
                raise sheet.error(
                    index, f'"{column}" is "{word}", but it takes A, B, tie, or a system\'s name.'
                )
            if by_name not in (None, choice):
                raise sheet.error(
                    index,
                    f'"{word}" may be the side {choice}, or the system of that name, which is {by_name}. '
                    "Write first for A and second for B.",
                )
            choices.append(_MIRRORED[choice] if choice and is_reversed in ("true", "1") else choice)
        return pa.array(choices, pa.string())

    def companions(self, sheet: Sheet, column: str) -> list[str | None]:
        """The column of the replies with B shown first, if there is one."""
        if named := self.columns.fields.get("swapped"):
            return [sheet.require(named, flag="--field swapped=COLUMN")]
        # A column that the user named is one order's, and gets no partner by dropping `_original`.
        stem = column if self.columns.prediction else re.sub("(?i)[ _]original$", "", column)
        return [
            sheet.find(
                f"{stem}_swapped", f"swapped_{stem}", "g2_judgment" if column == "g1_judgment" else None
            )
        ]

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        first = as_keys_or_json(sheet, column).to_pylist()
        [swapped] = self.companions(sheet, column)
        if not swapped:
            return self._listed(sheet, column, first)
        if getattr(self.scoring, "swapped", None) == "auto" and "winner" in swapped.lower():
            raise InputError(
                f'"{swapped}" of {sheet.name} may name the sides as they were shown, or after mapping them back. '
                "Say which with --scoring swapped=shown or --scoring swapped=mapped."
            )
        orders = zip(first, as_keys_or_json(sheet, swapped).to_pylist(), strict=True)
        return pa.array([list(pair) if any(pair) else None for pair in orders], self.prediction_type)

    def _listed(self, sheet: Sheet, column: str, cells: list[str | None]) -> Column:
        """Read cells that hold one order's reply, or both: as a list, or as a record of `original` and `swapped`."""
        replies = pa.array(map(_orders, cells), self.prediction_type)
        if (index := first_true(pc.greater(pc.list_value_length(replies), 2))) is not None:
            raise sheet.error(index, f'"{column}" lists more than two replies. It takes one for each order.')
        return replies


def _lowered(sheet: Sheet, *names: str | None) -> list[str | None]:
    """The cells of the first of these columns that there is, in lower case."""
    column = sheet.find(*names)
    return list(pc.utf8_lower(as_keys(sheet, column)).to_pylist()) if column else [None] * len(sheet)


def _orders(cell: str | None) -> list[str | None] | None:
    value = parse_cell(cell)
    if isinstance(value, dict) and {"original", "swapped"} <= value.keys():
        value = [value["original"], value["swapped"]]
    # A reply such as [[1]] reads as a list too.
    if not isinstance(value, list) or any(isinstance(item, list) for item in value):
        return None if cell is None else [cell]
    return [None if item is None else to_text(item) for item in value] or None
