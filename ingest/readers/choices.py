"""Multiple-choice questions: their choices, the right one, and a model's scores or its own choice."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from string import ascii_uppercase
from typing import Any, NamedTuple

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_nested, as_text, parse_cell
from evallake.ingest.files.sheet import Sheet, fold_name
from evallake.ingest.files.source import Source
from evallake.ingest.files.values import to_text
from evallake.ingest.readers.base import Examples, Predictions
from evallake.ingest.readers.benchmarks import REPLY_NAMES, BenchmarkReader

_TEXTS, _SCORES = pa.list_(pa.string()), pa.list_(pa.float64())
QUESTION = pa.struct([("question", pa.string()), ("choices", _TEXTS)])
RIGHT_CHOICE = pa.struct([("choice", pa.int32()), ("choices", _TEXTS)])
# One of the first three is set. `is_lettered` says that the scores are those of the choices' letters.
ANSWER = pa.struct(
    [
        *(("scores", _SCORES), ("choice", pa.int32()), ("reply", pa.string())),
        *(("unconditional", _SCORES), ("is_lettered", pa.bool_())),
    ]
)

_LIST_NAMES = ("choices", "options", "endings", "candidates")
_UNCONDITIONAL = "unconditional_loglikelihoods"
# `A`, `choice_a`, `option1` or `ending0`.
_ONE_CHOICE = re.compile(r"(?:choice|option|answer|ending|sol)_?([a-z]|\d+)|([a-j])")
_WHOLE_NUMBER = re.compile(r"(-?\d{1,9})(?:\.0*)?")
# As the name of a column, which is numbered if an earlier one has it too.
_LETTER = re.compile(r"[A-J]( \(\d\))?")
_FLAT_LIST = re.compile(r"\s*\[([^\[\]]+)\]\s*")


class Choices(NamedTuple):
    """The choices of one question. `texts` is None if the file doesn't say what or how many they are."""

    texts: Sequence[str] | None = None
    # What the file calls them, such as "A" or "1".
    keys: Sequence[str] = ascii_uppercase

    def place(self, value: str, reading: str) -> int | None:
        """The choice that `value` names when it is read as a text, a letter, an index or a number from 1."""
        if reading in ("index", "number"):
            whole = _WHOLE_NUMBER.fullmatch(value.strip())
            at = int(whole[1]) - (reading == "number") if whole else -1
        elif reading == "letter":
            at = _position(value.strip(" ().").upper(), [key.upper() for key in self.keys])
        else:
            at = _position(value.strip(), [text.strip() for text in self.texts or ()])
        return at if 0 <= at < (len(self.texts) if self.texts else math.inf) else None


def _position(value: str, among: Sequence[str]) -> int:
    return among.index(value) if value in among else -1


class ChoicesReader(BenchmarkReader):
    input_type, gold_type, prediction_type = QUESTION, RIGHT_CHOICE, ANSWER
    input_columns = 'the columns "question" and "choices". Name others with --text-col and --field choices=C'

    text_names = ("question", "text", "query", "input", "ctx", "goal")
    label_names = ("label", "answerKey", "answer_key", "answer", "gold", "target")
    prediction_names = ("prediction", "scores", "loglikelihoods", "logprobs", "choice", *REPLY_NAMES)
    detail_names = (*BenchmarkReader.detail_names, _UNCONDITIONAL)

    def expected_names(self) -> list[str]:
        return [*super().expected_names(), *_LIST_NAMES]

    def read_columns(self, sheet: Sheet) -> list[str | None]:
        return [*super().read_columns(sheet), *self._choice_columns(sheet)]

    def label_column(self, sheet: Sheet) -> str:
        """MMLU's own files have no header, so their first question would be taken for one."""
        last = sheet.names[-1] if sheet.untyped and len(sheet.names) > 3 else ""
        if _LETTER.fullmatch(last) and sheet.find(self.columns.label, *self.label_names) in (None, last):
            header = ",".join(["question", *ascii_uppercase[: len(sheet.names) - 2], "answer"])
            raise InputError(
                f'{sheet.name} seems to have no header: its first row ends in the answer "{last[0]}". If each row is '
                f"a question, its choices and the right letter, as in MMLU's files, add this first line: {header}"
            )
        return super().label_column(sheet)

    def input_values(self, sheet: Sheet) -> Column | None:
        if not (column := self.text_column(sheet)) or not self._choice_columns(sheet):
            return None
        pairs = zip(as_text(sheet, column).to_pylist(), self._choices(sheet), strict=True)
        return pa.array([None if text is None else (text, each.texts) for text, each in pairs], QUESTION)

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        choices = self._choices(sheet)
        labels = [label if label and label.strip() else None for label in as_text(sheet, column).to_pylist()]
        places = _places(labels, choices, sheet, column, sheet.error, is_gold=True)
        for row, (label, place) in enumerate(zip(labels, places, strict=True)):
            if label is not None and place is None:
                raise sheet.error(row, _no_such_choice(f'"{column}"', label, choices[row]))
        right = [None if at is None else (at, each.texts) for at, each in zip(places, choices, strict=True)]
        return pa.array(right, RIGHT_CHOICE)

    def read_predictions(self, source: Source | None, examples: Examples) -> Predictions:
        sheet, column, (rows, notes) = self.paired(source, examples)
        saved = sheet.table if rows is None else sheet.table.take(rows)

        def error(index: int, problem: str) -> InputError:
            return sheet.error(index if rows is None else rows[index].as_py(), problem)

        cells = list(map(_parsed, saved[column].to_pylist(maps_as_pydicts="lossy")))
        if unconditional := sheet.find(_UNCONDITIONAL):
            pairs = zip(cells, map(_parsed, saved[unconditional].to_pylist()), strict=True)
            cells = [{"scores": cell, "unconditional": other} if other else cell for cell, other in pairs]
        choices = self._choices(examples.sheet)
        places = _places(list(map(_plain_text, cells)), choices, sheet, column, error)
        # Among replies, a number that names no choice is one more reply, and no fault of the file.
        unplaced = [at for at, cell in enumerate(cells) if isinstance(cell, str) and places[at] is None]
        if not all(_WHOLE_NUMBER.fullmatch(cells[at].strip()) for at in unplaced):
            for at in unplaced:
                cells[at] = {"reply": cells[at]}
        return Predictions(_answers(cells, places, choices, error), (column,), notes)

    def outputs(self, outputs: Sequence[Any], examples: Examples) -> Column:
        """Read a provider's outputs, each by itself, so that its reading doesn't depend on the others in its batch."""
        cells, choices = list(map(_parsed, outputs)), self._choices(examples.sheet)
        places = [
            _first_place(_plain_text(cell), each, _readings(not isinstance(cell, str)))
            for cell, each in zip(cells, choices, strict=True)
        ]
        return _answers(
            cells, places, choices, lambda index, problem: InputError(f"In the output, {problem}")
        )

    def find_misfit(self, examples: Examples, values: Column) -> tuple[int, str] | None:
        pairs = zip(values.to_pylist(), examples.gold.to_pylist(), strict=True)
        problems = (answer and _miscount(answer, gold["choices"]) for answer, gold in pairs)
        return next(((index, problem) for index, problem in enumerate(problems) if problem), None)

    def _choice_columns(self, sheet: Sheet) -> list[str]:
        """Return the columns of the choices: one of lists, or one for each choice."""
        chosen = self.columns.fields.get("choices")
        if column := self.optional_column(sheet, chosen, _LIST_NAMES, "--field choices=C"):
            return [column]
        named = {name: _ONE_CHOICE.fullmatch(fold_name(name)) for name in sheet.names}
        keys = {name: (found[1] or found[2]).zfill(9) for name, found in named.items() if found}
        return sorted(keys, key=keys.__getitem__) if len(keys) > 1 else []

    def _choices(self, sheet: Sheet) -> list[Choices]:
        if not (columns := self._choice_columns(sheet)):
            return [Choices()] * len(sheet)
        if len(columns) == 1:
            cells = as_nested(sheet, columns[0]).to_pylist(maps_as_pydicts="lossy")
        else:
            rows = zip(*(as_text(sheet, name).to_pylist() for name in columns), strict=True)
            cells = list(map(_without_last_blanks, rows))
        found = list(map(_as_choices, cells))
        labels = as_text(sheet, self.label_column(sheet))
        # A row with no label either is padding, or is refused for that.
        for row, each in enumerate(found):
            if not each.texts and labels[row].as_py():
                raise sheet.error(
                    row,
                    f'"{columns[0]}" takes a list of two or more choices, such as ["yes", "no"], with none missing.',
                )
        return found


def _without_last_blanks(texts: Sequence[str | None]) -> list[str | None]:
    filled = [at for at, text in enumerate(texts) if text]
    return [text or None for text in texts[: filled[-1] + 1]] if filled else []


def _as_choices(cell: Any) -> Choices:
    """Read choices from a list of texts or of `{"text", "label"}`, two lists under those names, or texts by key."""
    keys = None
    if isinstance(cell, dict) and "text" in cell:
        cell, keys = cell["text"], cell.get("label")
    elif isinstance(cell, dict):
        keys = [key for key, text in cell.items() if text is not None]
        cell = [cell[key] for key in keys]
    elif isinstance(cell, list) and all(isinstance(each, dict) for each in cell):
        cell, keys = [each.get("text") for each in cell], [each.get("label") for each in cell]
    if not isinstance(cell, list) or len(cell) < 2 or any(each is None for each in cell):
        return Choices()
    has_keys = isinstance(keys, list) and None not in keys
    return Choices(list(map(to_text, cell)), list(map(to_text, keys or ())) if has_keys else ascii_uppercase)


def _readings(is_number: bool) -> list[str]:
    """Return the ways in which a value may name a choice, in the order that its type suggests."""
    return ["index", "text", "letter"] if is_number else ["text", "letter", "index"]


def _first_place(value: str | None, choices: Choices, readings: Sequence[str]) -> int | None:
    places = (choices.place(value, reading) for reading in readings if value is not None)
    return next((place for place in places if place is not None), None)


def _stated_place(value: str | None, choices: Choices, reading: str) -> int | None:
    """Under `--reading choices=`. To say what numbers mean leaves the texts and letters among them as they are."""
    is_other = reading in ("index", "number") and value and not _WHOLE_NUMBER.fullmatch(value.strip())
    return _first_place(value, choices, ["text", "letter"] if is_other else [reading])


def _places(
    values: Sequence[str | None],
    choices: Sequence[Choices],
    sheet: Sheet,
    column: str,
    error: Callable[[int, str], InputError],
    is_gold: bool = False,
) -> list[int | None]:
    """The choice that each value of a column names. A reading that fits all of them rules out the others.

    In a CSV file `2` may be an index or a text, and where both fit and differ, the user must say which.
    So too in a column that mixes numbers and texts, and in a gold that no one reading fits. A model's replies
    are texts first.
    """
    kind, asked = sheet.table[column].type, sheet.reading.choices
    readings = _readings(pa.types.is_integer(kind) or pa.types.is_floating(kind))
    pairs = list(zip(values, choices, strict=True))
    fitting = [
        reading
        for reading in readings
        if all(value is None or each.place(value, reading) is not None for value, each in pairs)
    ]
    is_mixed = column in sheet.mixed or (is_gold and not fitting)
    if asked != "auto":
        return [_stated_place(value, each, asked) for value, each in pairs]
    readings = readings if is_mixed else fitting or readings
    is_in_doubt = len(readings) > 1 and (sheet.untyped or is_mixed)
    for row, (value, each) in enumerate(pairs if is_in_doubt else ()):
        named = {at: name for name in readings if (at := _first_place(value, each, [name])) is not None}
        if len(named) > 1:
            flags = " or ".join(f"--reading choices={name}" for name in named.values())
            raise error(row, f'"{column}" is "{value}", which may name two different choices. Add {flags}.')
    return [_first_place(value, each, readings) for value, each in pairs]


def _no_such_choice(what: str, value: str, choices: Choices) -> str:
    among = f"one of the {len(choices.texts)} choices" if choices.texts else "a choice"
    return (
        f'{what} is "{value[:60]}", which is not the index from 0, the letter or the text of {among}. '
        "If choices are numbered from 1, add --reading choices=number."
    )


def _parsed(cell: Any) -> Any:
    """Text that spells a list of numbers, as JSON, Python or NumPy would, or a record, becomes one."""
    if not isinstance(cell, str):
        return None if cell != cell else cell
    if flat := _FLAT_LIST.fullmatch(cell):
        with suppress(ValueError):
            return [float(number) for number in flat[1].replace(",", " ").split()]
    return parse_cell(cell)


def _plain_text(cell: Any) -> str | None:
    return None if cell is None or isinstance(cell, list | dict) else to_text(cell)


def _answers(
    cells: Sequence[Any],
    places: Sequence[int | None],
    choices: Sequence[Choices],
    error: Callable[[int, str], InputError],
) -> Column:
    answers = []
    for index, (cell, place, each) in enumerate(zip(cells, places, choices, strict=True)):
        try:
            answers.append(None if cell is None else _answer(cell, place, each))
        except ValueError as problem:
            raise error(index, str(problem)) from None
    return pa.array(answers, ANSWER)


def _answer(cell: Any, place: int | None, choices: Choices) -> dict[str, Any]:
    if place is not None:
        return {"choice": place}
    if (text := _plain_text(cell)) is not None:
        if _WHOLE_NUMBER.fullmatch(text.strip()) or not isinstance(cell, str):
            raise ValueError(_no_such_choice("the prediction", text, choices))
        return {"reply": text}
    answer = dict(cell) if isinstance(cell, dict) and cell.keys() <= set(ANSWER.names) else {"scores": cell}
    for name in ("scores", "unconditional"):
        if answer.get(name) is not None:
            answer[name] = _scores(answer[name], choices)
    if problem := _miscount(answer, choices.texts):
        raise ValueError(problem)
    return answer


def _scores(given: Any, choices: Choices) -> list[float]:
    """Read a score for each choice, from a list or by letter or text.

    Of lm-evaluation-harness's pairs, take the first.
    """
    if isinstance(given, Mapping):
        named = {key: score for key, score in given.items() if score is not None}
        for reading in _readings(is_number=False):
            by_place = {choices.place(key, reading): score for key, score in named.items()}
            if by_place.keys() == set(range(len(named))):
                return _scores([by_place[at] for at in range(len(named))], choices)
        raise ValueError("the scores' keys must be the choices' letters, texts or indices.")
    with suppress(TypeError, ValueError, LookupError):
        scores = [float(score[0] if isinstance(score, list) else score) for score in given]
        if not any(map(math.isnan, scores)):
            return scores
    raise ValueError("each choice's score must be a number.")


def _miscount(answer: Mapping[str, Any], texts: Sequence[str] | None) -> str | None:
    for scores in (answer.get("scores"), answer.get("unconditional")):
        if scores is not None and (len(scores) != len(texts) if texts else len(scores) < 2):
            count = len(texts) if texts else "two or more"
            return f"there are {len(scores)} scores, and each of the {count} choices needs one."
    return None
