"""A number for each example, whose input is a text or a pair of texts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import Column, as_nested, as_numbers, as_text, first_true
from evallake.ingest.files.numerals import refuse_doubtful_points
from evallake.ingest.files.sheet import Sheet, match_name
from evallake.ingest.readers.arrays import grouped, whole
from evallake.ingest.readers.base import Examples, Reader

AS_MISSING = "--reading blank_numbers=missing"
_PAIRS = (
    ("sentence1", "sentence2"),
    ("sentence_a", "sentence_b"),
    ("text1", "text2"),
    ("text_1", "text_2"),
    ("text_a", "text_b"),
    ("text", "text_pair"),
    ("question1", "question2"),
)
# Twice as many digits still fit in a double, as squares and ratios of these must.
_LARGEST = 1e100


def finite_numbers(sheet: Sheet, column: str) -> Column:
    """Read a column of numbers, each alone or in a list of one. Blank and NaN are null."""
    refuse_doubtful_points(sheet, column)
    cells = sheet.table[column]
    if pa.types.is_nested(cells.type) or str(cells[0]).lstrip().startswith("["):
        nested = replace(sheet, table=pa.table({column: as_nested(sheet, column)}))
        sheet = replace(sheet, table=pa.table({column: as_text(nested, column)}))
    # A whole number past 2^53 becomes the nearest double, which Arrow's cast refuses.
    is_whole = pa.types.is_integer(cells.type)
    numbers = cells.cast(pa.float64(), safe=False) if is_whole else as_numbers(sheet, column, pa.float64())
    if (row := first_true(pc.greater(pc.abs(numbers), _LARGEST))) is not None:
        raise sheet.error(row, f'"{column}" is {numbers[row]}, but it takes a number within ±{_LARGEST}.')
    return numbers


def refuse_blanks(sheet: Sheet, column: str, is_blank: Column) -> None:
    """Refuse a blank prediction, unless `--reading` says that it is missing.

    Tools write NaN as a blank, and NaN is more often a bug than a model's refusal to answer.
    """
    if sheet.reading.blank_numbers == "auto" and (row := first_true(is_blank)) is not None:
        raise sheet.error(
            row, f'"{column}" is NaN or empty. To count such predictions against the model, add {AS_MISSING}.'
        )


class NumberReader(Reader):
    """Reads a predicted number, for an input of one text or two.

    A run stores two texts as two lines, and keeps their columns. A provider gets them as a list.
    """

    prediction_type = pa.float64()
    input_columns = (
        'a column "text", or two such as "sentence1" and "sentence2". Name them with --text-col A or A,B'
    )

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        numbers = self.numbers(sheet, column)
        refuse_blanks(sheet, column, numbers.is_null())
        return numbers

    def numbers(self, sheet: Sheet, column: str) -> Column:
        return finite_numbers(sheet, column)

    def outputs(self, outputs: Sequence[Any], examples: Examples) -> Column:
        sheet = self.output_sheet(outputs)
        numbers = self.numbers(sheet, "prediction")
        if (row := first_true(numbers.is_null())) is not None:
            raise sheet.error(row, "the number is NaN or empty.")
        return numbers

    def expected_names(self) -> list[str]:
        return [*super().expected_names(), *(name for pair in self._pairs() for name in pair)]

    def text_column(self, sheet: Sheet) -> str | None:
        return None if self._pair(sheet.names) else super().text_column(sheet)

    def input_values(self, sheet: Sheet) -> Column | None:
        if not (pair := self._pair(sheet.names)):
            return super().input_values(sheet)
        return pc.binary_join_element_wise(*(as_text(sheet, name) for name in pair), "\n")

    def provider_inputs(self, examples: Examples) -> Column | None:
        if not (pair := self._pair(list(examples.columns))):
            return examples.inputs
        texts = pa.concat_arrays([whole(examples.columns[name]).fill_null("") for name in pair])
        places = pa.arange(0, len(texts))
        in_turn = pc.add(pc.divide(places, 2), pc.multiply(pc.bit_wise_and(places, 1), len(examples)))
        return grouped(pa.arange(0, len(texts) + 1, 2), texts.take(in_turn))

    def _pairs(self) -> Sequence[Sequence[str]]:
        return [self.columns.text.split(",")] if self.columns.text else _PAIRS

    def _pair(self, names: Sequence[str]) -> list[str]:
        """The two columns of texts among `names`, or none."""
        for pair in self._pairs():
            found = list(filter(None, (match_name([name], names) for name in pair)))
            if len(found) == len(pair) == 2:
                return found
        return []


class RegressionReader(NumberReader):
    gold_type = pa.float64()
    label_names = ("label", "target", "y_true", "score")
    prediction_names = ("prediction", "y_pred")

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        return finite_numbers(sheet, column)
