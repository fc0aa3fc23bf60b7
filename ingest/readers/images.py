"""Images and their classes. A class has a name, a number, or both: ImageNet has two called `crane`."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import (
    Column,
    as_keys,
    as_numbers,
    as_paths,
    first_true,
    rename,
    resolve_paths,
)
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.files.source import Source
from evallake.ingest.readers import rankings
from evallake.ingest.readers.arrays import running_total, whole
from evallake.ingest.readers.base import SCORE_NAMES, Examples, Role
from evallake.ingest.readers.labels import ClassColumnsReader
from evallake.ingest.readers.pairing import Pairing

CLASS = pa.struct([("label", pa.string()), ("index", pa.int32())])
_PATH_NAMES = ("file", "path", "image", "filename", "file_name", "image_path", "filepath")


class ImageReader(ClassColumnsReader):
    gold_type = CLASS
    prediction_type = rankings.RANKING
    text_names = (*_PATH_NAMES, "text")
    label_names = ("label", *rankings.INDEX_NAMES)
    prediction_names = ("prediction", "predictions", "scores", "probabilities", "logits")
    detail_names = (*SCORE_NAMES, *rankings.INDEX_NAMES, "rank")

    def read_examples(self, sources: Sequence[Source]) -> Examples:
        examples = super().read_examples(sources)
        if (paths := examples.inputs) is None:
            return examples
        is_key = examples.ids is None and pc.count_distinct(paths).as_py() == len(paths)
        return replace(
            examples, ids=paths if is_key else examples.ids, inputs=resolve_paths(paths, sources[0].path)
        )

    def input_values(self, sheet: Sheet) -> Column | None:
        column = self.text_column(sheet)
        return None if column is None else as_paths(sheet, column)

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        labels = rename(as_keys(sheet, column), self.columns.label_map).combine_chunks()
        if names := sheet.class_names.get(column):
            indices = pc.index_in(labels, value_set=pa.array(names))
        elif index := self._index_column(sheet, column):
            indices = as_numbers(sheet, index, pa.int32()).combine_chunks()
        else:
            indices = pa.nulls(len(sheet), pa.int32())
        return pa.StructArray.from_arrays([labels, indices], fields=list(CLASS), mask=labels.is_null())

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        index = self._index_column(sheet, column)
        if index is None or pa.types.is_nested(sheet.table[column].type):
            return rankings.rankings(sheet, column)
        return rankings.one_each(rankings.candidates(sheet, column, index))

    def _index_column(self, sheet: Sheet, column: str) -> str | None:
        """Return the column of class numbers, if `column` is the usual one of labels. Other labels may differ."""
        return sheet.find(*rankings.INDEX_NAMES) if column == sheet.find(*self.label_names) else None

    def gold_classes(self, examples: Examples) -> Column:
        numbers = pc.struct_field(examples.gold, "index").cast(pa.string())
        return pa.concat_arrays([whole(pc.struct_field(examples.gold, "label")), whole(numbers)]).drop_null()

    def sheet(self, source: Source, role: Role) -> Sheet:
        sheet = super().sheet(source, role)
        chosen = self.columns.prediction
        column = sheet.find(*([chosen] if chosen else (*self.prediction_names, *self.label_names)))
        if role == "gold" or not len(sheet) or column is None or pa.types.is_nested(sheet.table[column].type):
            return sheet
        return self._from_rows(sheet, column)

    def companions(self, sheet: Sheet, column: str) -> list[str | None]:
        index = self._index_column(sheet, column)
        return (
            [index, *map(sheet.find, self.detail_names)]
            if pa.types.is_nested(sheet.table[column].type)
            else [index]
        )

    def pair(self, examples: Examples, sheet: Sheet, column: str) -> Pairing:
        """Pair the predictions' key with the gold's ids or with its paths, whichever it holds."""
        gold, key, own = (
            examples.sheet,
            self.id_column(sheet, "prediction"),
            super().id_column(sheet, "prediction"),
        )
        if key is None or (own and super().id_column(gold)):
            return super().pair(examples, sheet, column)
        paths = self.input_values(gold)
        if paths is not None and pc.count_distinct(paths).as_py() < len(paths):
            paths = None
        if own and paths is not None and not pc.any(pc.is_in(as_keys(sheet, key), value_set=paths)).as_py():
            paths = None
        return super().pair(replace(examples, ids=paths), sheet, column)

    def id_column(self, sheet: Sheet, role: Role = "gold") -> str | None:
        path = sheet.find(self.columns.text, *_PATH_NAMES) if role == "prediction" else None
        return super().id_column(sheet, role) or path

    def _from_rows(self, sheet: Sheet, column: str) -> Sheet:
        """Gather a table with a row for each candidate, and its rank or score, into a row for each image."""
        key, rank = self.id_column(sheet, "prediction"), sheet.find("rank")
        score = None if rank else sheet.find(*SCORE_NAMES)
        if key is None or not (rank or score):
            return sheet
        index = self._index_column(sheet, column)
        images = as_keys(sheet, key).combine_chunks().dictionary_encode(null_encoding="encode").indices
        order = _order(sheet, images, rank)
        items = rankings.candidates(sheet, column, index, score).take(order)
        offsets = running_total(pc.value_counts(images).field("counts")).cast(pa.int32())
        lists = pa.ListArray.from_arrays(offsets, items, rankings.RANKING)
        firsts = sheet.take(order.take(offsets[:-1]))
        return replace(firsts, table=firsts.table.drop_columns(column).append_column(column, lists))


def _order(sheet: Sheet, images: pa.Array, rank: str | None) -> pa.Array:
    """The rows image by image, and by rank within each."""
    if rank is None:
        return pc.sort_indices(images)
    ranks = as_numbers(sheet, rank, pa.int32()).combine_chunks()
    if ranks.null_count:
        raise sheet.error(first_true(ranks.is_null()) or 0, f'"{rank}" is empty. Fill it in or drop the row.')
    keys = pc.add(pc.multiply(images.cast(pa.int64()), 2**32), ranks)
    if pc.all(pc.less(keys[:-1], keys[1:]), min_count=0).as_py():
        return pa.arange(0, len(keys))
    order = pc.sort_indices(keys)
    keys = keys.take(order)
    if (at := first_true(pc.equal(keys[:-1], keys[1:]))) is not None:
        earlier = sheet.place(order[at].as_py())
        raise sheet.error(
            order[at + 1].as_py(), f"the image and rank repeat {earlier}. Drop one of the two rows."
        )
    return order
