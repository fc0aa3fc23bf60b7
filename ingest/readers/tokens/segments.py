"""The words of a text, given as strings or as "begin:end" with both ends inclusive.

As in the Universal Dependencies scorer, stored offsets count the code points that aren't spaces.
"""

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import Column, as_text, first_true
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.readers.arrays import whole
from evallake.ingest.readers.base import Examples, Reader, Role
from evallake.ingest.readers.tokens.alignment import Window
from evallake.ingest.readers.tokens.base import TokenReader
from evallake.ingest.readers.tokens.conllu import SPELLING, Treebank
from evallake.ingest.readers.tokens.offsets import (
    SEGMENTATION,
    are_offsets,
    from_offsets,
    from_words,
    segmentation,
    without_spaces,
)
from evallake.ingest.readers.tokens.sentences import as_string_lists, in_slices
from evallake.ingest.readers.tokens.treebank_segments import (
    aligned_segmentation,
    matched_segmentation,
    token_segments,
    treebank_segmentation,
)


class SegmentReader(TokenReader):
    input_type = pa.string()
    input_columns = Reader.input_columns
    gold_type = prediction_type = SEGMENTATION
    text_names = ("text", "sentence")
    label_names = ("label", "words", "tokens", "segments", "labels", "gold", "word", "token")
    treebank_fields = ("form",)
    treebank_input = "text"
    lines_hold_sentences = True

    def loaded_fields(self, role: Role) -> tuple[str, ...]:
        """Load no field: every Treebank has the offsets of its words, which is all that is scored."""
        return ()

    def input_values(self, sheet: Sheet) -> Column | None:
        texts = self._given_texts(sheet)
        if isinstance(sheet, Treebank):
            return _treebank_texts(sheet, texts)
        if texts is not None:
            return texts
        words = self._words(sheet, self.label_column(sheet))
        return None if are_offsets(words, None) else pc.binary_join(words, "")

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        if isinstance(sheet, Treebank):
            return pa.chunked_array(
                (treebank_segmentation(part.table) for part in in_slices(sheet)), SEGMENTATION
            )
        pieces = (self._segments(part, column, self._given_texts(part), None) for part in in_slices(sheet))
        return pa.chunked_array(map(segmentation, pieces), SEGMENTATION)

    def with_checked_inputs(self, examples: Examples) -> Examples:
        return examples

    def fitted_values(self, sheet: Sheet, column: str, examples: Examples) -> Column:
        pieces, start = [], 0
        for part in in_slices(sheet):
            texts = None if examples.inputs is None else examples.inputs.slice(start, len(part))
            words = self._segments(part, column, texts, whole(examples.gold.slice(start, len(part))))
            if isinstance(examples.sheet, Treebank):
                pieces.append(matched_segmentation(examples.sheet.table.slice(start, len(part)), words))
            else:
                pieces.append(segmentation(words))
            start += len(part)
        return pa.chunked_array(pieces, SEGMENTATION)

    def aligned_values(self, window: Window) -> pa.Array:
        return aligned_segmentation(window)

    def _given_texts(self, sheet: Sheet) -> Column | None:
        column = self.text_column(sheet)
        if column is None or (not self.columns.text and pa.types.is_list(sheet.table[column].type)):
            return None
        return as_text(sheet, column)

    def _words(self, sheet: Sheet, column: str) -> pa.Array:
        words = as_string_lists(sheet, column, pc.utf8_split_whitespace)
        # A blank line of a segmented corpus is a sentence without words.
        is_lines = sheet.unnamed and pa.types.is_string(sheet.table[column].type) and not sheet.find("id")
        return words.fill_null([]) if is_lines and words.null_count else words

    def _segments(self, sheet: Sheet, column: str, texts: Column | None, gold: pa.Array | None) -> pa.Array:
        """Each row's segments, which are checked against its text or, failing that, its gold."""
        texts = None if texts is None else whole(texts)
        if isinstance(sheet, Treebank):
            segments, spelling = token_segments(sheet.table), whole(sheet.table[SPELLING])
        elif are_offsets(words := whole(self._words(sheet, column)), texts):
            return from_offsets(sheet, words, texts)
        else:
            segments, spelling = from_words(sheet, words)
        if texts is not None:
            _check_spelling(sheet, spelling, without_spaces(texts))
        elif gold is not None:
            _check_length(sheet, spelling, gold.field("words"))
        return segments


def _treebank_texts(sheet: Treebank, comments: Column | None) -> Column:
    """Return each sentence's `# text` comment, or its tokens joined where that is absent or spells another text."""
    spelling = sheet.table[SPELLING]
    if comments is None:
        return spelling
    pieces = []
    for batch in pa.table({"given": comments, "spelled": spelling}).to_batches():
        is_usable = pc.equal(without_spaces(batch["given"]), batch["spelled"]).fill_null(False)
        pieces.append(pc.if_else(is_usable, *batch.columns) if is_usable.false_count else batch["given"])
    return pa.chunked_array(pieces, pa.string())


def _check_spelling(sheet: Sheet, spelling: pa.Array, expected: pa.Array) -> None:
    row = first_true(pc.and_(pc.not_equal(spelling, expected), pc.not_equal(spelling, "")))
    if row is None:
        return
    ours, theirs = spelling[row].as_py(), expected[row].as_py()
    at = next((at for at, pair in enumerate(zip(ours, theirs, strict=False)) if pair[0] != pair[1]), None)
    at = min(len(ours), len(theirs)) if at is None else at
    raise sheet.error(
        row,
        f'the words don\'t spell the text: they go on with "{ours[at : at + 20]}" where it has '
        f'"{theirs[at : at + 20]}". Keep every character but spaces, or give "begin:end" offsets.',
    )


def _check_length(sheet: Sheet, spelling: pa.Array, gold: pa.Array) -> None:
    """Check that the words end where the gold's offsets do. Without a text, nothing else shows where spaces were."""
    for row, (length, segments) in enumerate(zip(pc.utf8_length(spelling).to_pylist(), gold, strict=True)):
        if length and length != (segments[-1]["end"].as_py() if len(segments) else 0):
            raise sheet.error(
                row,
                f"the words have {length} characters, which isn't where the gold's offsets end. "
                'Give the gold a column "text", so that the words can be found in it.',
            )
