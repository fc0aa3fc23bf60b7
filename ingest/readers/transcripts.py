"""Transcripts of recordings: tables, lines, sclite's `words (id)`, Kaldi's `id words`, and Rev's `.nlp` files."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files import header
from evallake.ingest.files.cells import Column, as_paths, as_text, first_true, resolve_paths
from evallake.ingest.files.sheet import VALUE, Sheet, fold_name
from evallake.ingest.files.source import TABLE_SUFFIXES, Source
from evallake.ingest.readers.base import Examples, Reader, Role
from evallake.ingest.readers.ids import with_leading_ids
from evallake.ingest.readers.pairing import Pairing
from evallake.ingest.readers.signs import check_signs

# Edit distance is quadratic. This is about 18 hours of speech.
MAX_TRANSCRIPT_BYTES = 1_000_000

_AUDIO_NAMES = ("audio", "path", "file", "audio_path", "audio_filepath", "file_name", "filename", "wav")
_AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".sph")
_NLP_SUFFIXES = (".nlp", ".nlp.gz")
# Sphinx puts sentence marks around the words, and a score after the id.
_TRN_LINE = r"^\s*(?:<s>)?(?P<value>.*?)(?:</s>)?[\s\pZ]*\((?P<id>[^\s()]+)(?:\s+-?[\d.]+)?\)\s*$"
# Unlike `(laughs)`, an id has a digit, a hyphen or an underscore.
_TRN_ENDING = r"\([^\s()]*[\d_-][^\s()]*(\s+-?[\d.]+)?\)\s*$"

# Unlike `1984` or `2nd`, a Kaldi id has a digit after something else, unless a tab marks it off.
_KALDI_ID = r"^([^\s\pZ]*[\pL_-]\d|[^\s\pZ]*\d[^\s\pZ]*\t)"


class TranscriptReader(Reader):
    """Reads transcripts. An example's input is the path of its recording."""

    gold_type = pa.string()
    prediction_type = pa.string()
    free_text = True
    signs = ("text", "speech")

    text_names = (*_AUDIO_NAMES, "text")
    label_names = ("label", "reference", "transcript", "transcription", "sentence", "text")
    prediction_names = ("prediction", "hypothesis", "pred_text")

    def sheet(self, source: Source, role: Role) -> Sheet:
        if files := _nlp_files(source):
            return _nlp_sheet(source.name, files)
        sheet = super().sheet(source, role)
        if _holds_lines(source, sheet):
            return _trn_sheet(sheet) if _is_trn(source, sheet) else _kaldi_sheet(sheet) or sheet
        return sheet

    def label_column(self, sheet: Sheet) -> str:
        """Find the transcripts' column.

        It may be `text` only beside a column of recordings, or if it is the only one.
        """
        text = sheet.find("text")
        is_alone = self.predictions_from == "file" and {*sheet.names} <= {text, self.id_column(sheet)}
        if not text or is_alone or sheet.find(*_AUDIO_NAMES):
            return super().label_column(sheet)
        names = [name for name in self.label_names if name != "text"]
        return self.required_column(sheet, self.columns.label, names, "--label-col")

    def read_examples(self, sources: Sequence[Source]) -> Examples:
        if len(sources) > 1 and all(map(_nlp_files, sources)):
            files = [file for source in sources for file in _nlp_files(source)]
            return self.examples_from(_nlp_sheet("the gold", files))
        examples = super().read_examples(sources)
        paths = _recordings_beside(sources[0], examples) if examples.inputs is None else examples.inputs
        return examples if paths is None else replace(examples, inputs=resolve_paths(paths, sources[0].path))

    def input_values(self, sheet: Sheet) -> Column | None:
        column = self.text_column(sheet)
        return None if column is None else as_paths(sheet, column)

    def check_values(self, sheet: Sheet, column: str) -> None:
        super().check_values(sheet, column)
        if sheet.is_file and not getattr(self.scoring, "normalize", False):
            check_signs(sheet, sheet.table[column], ["spacing"])

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        texts = as_text(sheet, column)
        if (index := first_true(pc.greater(pc.binary_length(texts), MAX_TRANSCRIPT_BYTES))) is not None:
            raise sheet.error(
                index, f"the transcript is over the limit of {MAX_TRANSCRIPT_BYTES:,} bytes. Split it up."
            )
        return texts

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        return self.gold_values(sheet, column)

    def pair(self, examples: Examples, sheet: Sheet, column: str) -> Pairing:
        """Pair the predictions.

        Two `.nlp` files belong together whatever their names, and tables without ids join on paths.
        """
        if all(side.name.lower().endswith(_NLP_SUFFIXES) for side in (examples.sheet, sheet)):
            return None, {}
        if examples.ids is None or not self.id_column(sheet, "prediction"):
            ours, theirs = _distinct_paths(examples.sheet), _distinct_paths(sheet)
            if ours is not None and theirs is not None:
                examples, sheet = (
                    replace(examples, ids=ours),
                    replace(sheet, table=pa.table({self.columns.id or "id": theirs})),
                )
        return super().pair(examples, sheet, column)


def _distinct_paths(sheet: Sheet) -> Column | None:
    column = sheet.find(*_AUDIO_NAMES)
    paths = None if column is None else as_paths(sheet, column)
    return paths if paths is not None and pc.count_distinct(paths).as_py() == len(paths) else None


def _nlp_files(source: Source) -> list[Source]:
    if source.path and source.is_folder:
        paths = sorted(source.path.glob("[!.]*"))
        return [source.part(path) for path in paths if path.name.lower().endswith(_NLP_SUFFIXES)]
    return [source] if source.suffix == ".nlp" else []


def _nlp_sheet(name: str, files: Sequence[Source]) -> Sheet:
    """A row for each file, whose name is its id."""
    ids = [Path(file.name.removesuffix(".gz")).stem for file in files]
    table = pa.table({"id": ids, VALUE: [_nlp_text(file) for file in files]})
    return Sheet(name, table, lambda index: f"file {Path(files[index].name).name}", unnamed=True)


def _nlp_text(file: Source) -> str:
    """The first column, joined by spaces. The format has no quoting."""
    first, _, rows = file.text.lstrip().partition("\n")
    if fold_name(first.partition("|")[0]) != "token":
        raise InputError(f'{file.name}, line 1: an .nlp file starts with a header such as "token|speaker".')
    return " ".join(filter(None, [row.partition("|")[0].strip() for row in rows.split("\n")]))


def _holds_lines(source: Source, sheet: Sheet) -> bool:
    is_plain = source.path is not None and source.suffix not in TABLE_SUFFIXES
    return is_plain and sheet.unnamed and sheet.table.schema.types == [pa.string()]


def _is_trn(source: Source, sheet: Sheet) -> bool:
    head = sheet.table[VALUE][: header.HEAD_ROWS]
    marks = pc.match_substring_regex(head.filter(pc.invert(header.is_blank(head))), _TRN_ENDING)
    return source.suffix == ".trn" or (pc.mean(marks).as_py() or 0) > 0.5


def _trn_sheet(lines: Sheet) -> Sheet:
    lines = header.drop_empty_rows(lines)
    parts = pc.extract_regex(lines.table[VALUE], _TRN_LINE)
    if (index := first_true(parts.is_null())) is not None:
        raise lines.error(index, "it doesn't end with an id in round brackets, as in `some words (clip-1)`.")
    words = pc.utf8_trim(pc.struct_field(parts, "value"), " \t")
    return replace(lines, table=pa.table({"id": pc.struct_field(parts, "id"), VALUE: words}))


def _kaldi_sheet(lines: Sheet) -> Sheet | None:
    """Split Kaldi's `id words` lines. Return None unless there are several, each with an id of its own."""
    head = lines.table[VALUE][: header.HEAD_ROWS]
    if not _start_with_ids(head.filter(pc.invert(header.is_blank(head)))):
        return None
    filled = header.drop_empty_rows(lines)
    return with_leading_ids(filled, "id") if _start_with_ids(filled.table[VALUE]) else None


def _start_with_ids(lines: Column) -> bool:
    if len(lines) < 2 or not pc.all(pc.match_substring_regex(lines, _KALDI_ID)).as_py():
        return False
    firsts = pc.list_element(pc.ascii_split_whitespace(lines[: header.HEAD_ROWS], max_splits=1), 0)
    return len(firsts.unique()) == len(firsts)


def _recordings_beside(source: Source, examples: Examples) -> Column | None:
    """Return the path of each id's recording in the gold's folder, if the first id has one."""
    if source.path is None or examples.ids is None:
        return None
    first = source.path.parent / examples.ids[0].as_py()
    suffix = next((end for end in _AUDIO_SUFFIXES if os.path.isfile(f"{first}{end}")), None)  # noqa: PTH113
    return None if suffix is None else pc.binary_join_element_wise(examples.ids, suffix, "")
