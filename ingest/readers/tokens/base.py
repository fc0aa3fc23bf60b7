"""What the token tasks share: telling their file formats apart, and pairing sentences and tokens."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError, unknown_name
from evallake.ingest.files.cells import Column, first_true
from evallake.ingest.files.sheet import Sheet, match_name
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Columns, Examples, Predictions, Reader, Role
from evallake.ingest.readers.pairing import Pairing
from evallake.ingest.readers.tokens.alignment import Window, windows
from evallake.ingest.readers.tokens.checks import check_holds_predictions, check_same_sentences, is_numbering
from evallake.ingest.readers.tokens.conll import DOCUMENT, ConllSheet, find_conll_layout, read_conll
from evallake.ingest.readers.tokens.conllu import (
    FIELDS,
    LAYOUT,
    Treebank,
    comment_keys,
    conllu_blocks,
    is_conllu,
    read_conllu,
)
from evallake.ingest.readers.tokens.sentences import (
    SENTENCE_ID_NAMES,
    STRINGS,
    TOKEN_NAMES,
    TokenSheet,
    as_string_lists,
    count_differing,
    find_sentence_column,
    gather_sentences,
    has_token_rows,
    is_repeated,
    with_first_values,
)

OUTPUT_NAME = "the provider's output"
_TOKEN_LIST_NAMES = ("tokens", "words", *TOKEN_NAMES)


class TokenReader(Reader):
    input_type = STRINGS
    input_columns = 'a column "tokens". Name it with --text-col'
    text_names: ClassVar[tuple[str, ...]] = (*_TOKEN_LIST_NAMES, "text", "sentence")
    prediction_names = ("prediction", "predictions", "predicted", "pred")
    # The fields of CoNLL-U that are scored, of which the first is the label.
    treebank_fields: ClassVar[tuple[str, ...]] = ()
    # The field or comment of CoNLL-U that a provider is given.
    treebank_input: ClassVar[str] = "form"
    aligns_treebanks: ClassVar[bool] = True
    # Whether a file without a header has a sentence on each line rather than CoNLL's columns.
    lines_hold_sentences: ClassVar[bool] = False

    def fitted_values(self, sheet: Sheet, column: str, examples: Examples) -> Column:
        """Predictions whose rows are those of `examples`, checked against them."""
        values = self.predicted_values(sheet, column)
        if misfit := self.find_misfit(examples, values):
            raise sheet.error(*misfit)
        return values

    def aligned_values(self, window: Window) -> pa.Array:
        """For each gold sentence of the window, what a system with tokens of its own predicted."""
        raise NotImplementedError

    def sheet(self, source: Source, role: Role) -> Sheet:
        expected = self.expected_names()
        head = source.head_lines()
        if is_conllu(source, head):
            names = self.columns
            others = list(filter(None, [names.id, names.text, *names.by] if role == "gold" else []))
            if role == "gold" and self.keeps_inputs:
                others += [key for key in comment_keys(head) if not match_name([key], [*expected, *FIELDS])]
            predicted = self.loaded_fields("prediction") if self.predictions_from == "gold" else ()
            return read_conllu(source, [self.treebank_input, *self.loaded_fields(role), *predicted, *others])
        if (
            source.suffix != ".csv"
            and not self.lines_hold_sentences
            and (layout := find_conll_layout(head, expected))
        ):
            return with_first_values(read_conll(source, layout), [self.columns.id, *self.columns.by])
        return self._with_sentence_rows(super().sheet(source, role), role)

    def expected_names(self) -> list[str]:
        return [*super().expected_names(), *SENTENCE_ID_NAMES]

    def scored_fields(self, role: Role) -> tuple[str, ...]:
        """The fields of CoNLL-U that hold the gold or the prediction."""
        chosen = self.columns.label if role == "gold" else self.columns.prediction
        if chosen and not match_name(self.treebank_fields[:1], [chosen]):
            raise unknown_name("CoNLL-U field of this task", chosen, self.treebank_fields[:1])
        return self.treebank_fields

    def loaded_fields(self, role: Role) -> tuple[str, ...]:
        return self.scored_fields(role)

    def _with_sentence_rows(self, sheet: Sheet, role: Role) -> Sheet:
        """Gather a table that has a token in each row into sentences."""
        gold = (self.columns.label, *self.label_names)
        names = gold if role == "gold" else (self.columns.prediction, *self.prediction_names, *gold)
        column = sheet.names[-1] if sheet.unnamed else sheet.find(*names)
        if column is None or not len(sheet) or not has_token_rows(sheet, column):
            return sheet
        if not sheet.unnamed and (sentences := find_sentence_column(sheet, self.columns.id)):
            return gather_sentences(sheet, sentences, self.columns.by)
        self.check_lone_tokens(sheet, column)
        return sheet

    def check_lone_tokens(self, sheet: Sheet, column: str) -> None:
        """Refuse a table whose rows seem to be single tokens, if they can't be scored out of their sentence."""

    def required_column(self, sheet: Sheet, chosen: str | None, usual: Sequence[str], flag: str) -> str:
        if isinstance(sheet, Treebank):
            return self.scored_fields("gold" if flag == "--label-col" else "prediction")[0]
        if isinstance(sheet, ConllSheet) and sheet.numbered and not chosen:
            has_both = flag == "--label-col" and self.predictions_from == "gold" and len(sheet.numbered) > 1
            return sheet.numbered[-2 if has_both else -1]
        return super().required_column(sheet, chosen, usual, flag)

    def examples_from(self, sheet: Sheet) -> Examples:
        if self.predictions_from == "gold" and not self.columns.prediction:
            if isinstance(sheet, Treebank):
                raise InputError(f"{sheet.name} holds only the gold. Give the predictions with --pred.")
            if isinstance(sheet, ConllSheet) and sheet.numbered:
                check_holds_predictions(
                    sheet, self.label_column(sheet), getattr(self.scoring, "label_map", {})
                )
        return self.with_checked_inputs(super().examples_from(sheet))

    def unlabelled(self, source: Source) -> Examples:
        examples = super().unlabelled(source)
        if isinstance(sheet := examples.sheet, ConllSheet) and len(sheet.numbered) == 1:
            return replace(examples, inputs=sheet.table[sheet.numbered[0]])
        if isinstance(sheet, ConllSheet) and sheet.numbered and len(sheet) == 1 and source.suffix == ".txt":
            # With no blank line and no gold to go by, these are sentences that happen to be equally long.
            return super().unlabelled(Source(source.text.strip().splitlines(), source.name))
        return examples

    def input_values(self, sheet: Sheet) -> Column | None:
        column = self._token_column(sheet) if not self.columns.text else None
        column = column or self.text_column(sheet)
        return None if column is None else as_string_lists(sheet, column)

    def read_columns(self, sheet: Sheet) -> list[str | None]:
        read = [*super().read_columns(sheet), self._token_column(sheet)]
        if isinstance(sheet, Treebank):
            return [*read, *LAYOUT, *self.loaded_fields("gold")]
        if isinstance(sheet, ConllSheet) and self.predictions_from == "gold" and not self.columns.prediction:
            return [*read, *sheet.numbered[-1:]]
        return read

    def other_columns(self, sheet: Sheet, read: Collection[str | None]) -> dict[str, Column]:
        """Return the gold's other columns. A value that is repeated on each line of a sentence is taken once."""
        if self.keeps_inputs and isinstance(sheet, TokenSheet):
            unread = (name for name in sheet.names if name not in read)
            sheet = with_first_values(sheet, [name for name in unread if is_repeated(sheet.table[name])])
        return super().other_columns(sheet, read)

    def columns_for_other_gold(self, sheet: Sheet) -> Columns:
        if isinstance(sheet, ConllSheet) and sheet.numbered and self.predictions_from == "gold":
            return replace(self.columns, label=self.label_column(sheet))
        return self.columns

    def _token_column(self, sheet: Sheet) -> str | None:
        if isinstance(sheet, ConllSheet) and sheet.numbered:
            # GermEval's files and others number each sentence's tokens in the first column.
            tokens = sheet.numbered[1 if is_numbering(sheet) else 0 : -1]
            return tokens[0] if tokens else None
        return sheet.find(*_TOKEN_LIST_NAMES)

    def with_checked_inputs(self, examples: Examples) -> Examples:
        """Check that there is a gold value for each token. Running text that fails this only stops a provider."""
        if examples.inputs is None or (row := _first_unequal(examples.inputs, examples.gold)) is None:
            return examples
        problem = examples.sheet.error(
            row,
            f"the sentence has {len(examples.inputs[row])} tokens, but gold values for "
            f"{len(examples.gold[row])}. Give one for each token, or name the tokens with --text-col.",
        )
        if self._token_column(examples.sheet):
            raise problem
        return replace(examples, inputs=None, input_problem=problem)

    def find_misfit(self, examples: Examples, values: Column) -> tuple[int, str] | None:
        if examples.gold.null_count and examples.inputs is not None:
            row = _first_unequal(values, examples.inputs)
            return None if row is None else (row, "the prediction must have one value for each token.")
        if (row := _first_unequal(values, examples.gold)) is None:
            return None
        gold = examples.sheet
        return row, (
            f"the prediction has {len(values[row])} tokens, but the gold has {len(examples.gold[row])} "
            f"({gold.name}, {gold.place(row)}). Predict one value for each of the gold's tokens."
        )

    def find_stored_misfit(self, examples: Examples, values: Column) -> tuple[int, str] | None:
        """Find a prediction of the wrong length. One that was aligned may be longer, as it lists extra words last."""
        if not pa.types.is_list(values.type):
            return None
        is_longer = pc.greater(pc.list_value_length(values), pc.list_value_length(examples.gold))
        return self.find_misfit(
            examples, pc.if_else(is_longer, examples.gold, values) if self.aligns_treebanks else values
        )

    def read_predictions(self, source: Source | None, examples: Examples) -> Predictions:
        has_treebank = self.aligns_treebanks and isinstance(examples.sheet, Treebank)
        if source is not None and has_treebank and is_conllu(source, source.head_lines()):
            return self._aligned_predictions(source, examples)
        sheet, column, (rows, notes) = self.paired(source, examples)
        scored = self.scored_columns(sheet, column)
        if source is None:
            return Predictions(self.fitted_values(sheet, column, examples), scored)
        sheet = sheet if rows is None else sheet.take(rows)
        values = self.fitted_values(sheet, column, examples)
        return Predictions(values, scored, notes | self._token_notes(examples, sheet, column))

    def _aligned_predictions(self, source: Source, examples: Examples) -> Predictions:
        fields = self.scored_fields("prediction")
        loaded = self.loaded_fields("prediction")
        kept = list(dict.fromkeys(["id", "form", *loaded])) if self.keeps_inputs else []
        pieces, outputs_as_json = [], list[pa.Array]()
        for window in windows(examples.sheet, source.name, conllu_blocks(source, kept or loaded)):
            pieces.append(self.aligned_values(window))
            outputs_as_json += window.system_words_as_json(kept).chunks if kept else []
        answers = {"answer": pa.chunked_array(outputs_as_json, pa.string())} if kept else {}
        return Predictions(pa.chunked_array(pieces, self.prediction_type), fields, answer_columns=answers)

    def scored_columns(self, sheet: Sheet, column: str) -> tuple[str, ...]:
        return (f"column {column}",) if isinstance(sheet, ConllSheet) and sheet.numbered else (column,)

    def saved_column(self, sheet: Sheet, examples: Examples) -> tuple[Sheet, str]:
        chosen, label = self.columns.prediction, self.columns.label
        if isinstance(sheet, Treebank):
            return sheet, self.scored_fields("prediction")[0]
        if not isinstance(sheet, ConllSheet) or not sheet.numbered:
            return super().saved_column(sheet, examples)
        is_alike = sheet is not examples.sheet and sheet.numbered == getattr(examples.sheet, "numbered", ())
        if is_alike and label and not chosen and label != sheet.numbered[-1]:
            raise InputError(
                f"The predictions in {sheet.name} may be its column {label}, as the gold is, or its last. "
                "Say which with --predicted-col."
            )
        return sheet, self.required_column(sheet, chosen, (), "--predicted-col")

    def companions(self, sheet: Sheet, column: str) -> list[str | None]:
        """Return the columns that pairing must not compare: unnamed ones, and tokens, whose spelling may differ."""
        if isinstance(sheet, Treebank) or (isinstance(sheet, ConllSheet) and sheet.numbered):
            return [*sheet.names]
        return [self._token_column(sheet), DOCUMENT]

    def pair(self, examples: Examples, sheet: Sheet, column: str) -> Pairing:
        is_by_order = examples.ids is None or self.id_column(sheet, "prediction") is None
        if is_by_order and isinstance(sheet, TokenSheet) and len(sheet) != len(examples):
            raise _unequal_sentences(examples.sheet, sheet)
        return super().pair(examples, sheet, column)

    def outputs(self, outputs: Sequence[Any], examples: Examples) -> Column:
        sheet = Source([{"prediction": output} for output in outputs], OUTPUT_NAME).sheet()
        values = self.fitted_values(sheet, "prediction", examples)
        if values.null_count:
            raise InputError("The provider's output is blank.")
        return values

    def _token_notes(self, examples: Examples, sheet: Sheet, scored: str) -> dict[str, int]:
        column = self._token_column(sheet)
        if self.columns.text and sheet.table.num_columns >= examples.sheet.table.num_columns:
            column = sheet.find(self.columns.text)
        if examples.inputs is None or examples.inputs.type != STRINGS or column in (None, scored):
            return {}
        tokens = as_string_lists(sheet, str(column))
        if (count := count_differing(examples.inputs, tokens)) and sheet.reading.pair == "auto":
            check_same_sentences(sheet, examples.inputs, tokens)
        return {"differing_tokens": count}


def _first_unequal(ours: Column, theirs: Column) -> int | None:
    return first_true(pc.not_equal(pc.list_value_length(ours), pc.list_value_length(theirs)))


def _unequal_sentences(gold: Sheet, predicted: Sheet) -> InputError:
    shared = min(len(gold), len(predicted))
    lists = [
        next((cells[:shared] for cells in sheet.table.columns if pa.types.is_list(cells.type)), None)
        for sheet in (gold, predicted)
    ]
    row = _first_unequal(*lists) if all(cells is not None for cells in lists) else None
    if row is None:
        longer = gold if len(gold) > shared else predicted
        where = f"The first without a partner is at {longer.name}, {longer.place(shared)}."
    else:
        where = f"They part at {gold.name}, {gold.place(row)} and {predicted.name}, {predicted.place(row)}."
    return InputError(
        f"{gold.name} has {len(gold):,} sentences but {predicted.name} has {len(predicted):,}. {where} "
        "Give both the same sentences, with a blank line after each."
    )
