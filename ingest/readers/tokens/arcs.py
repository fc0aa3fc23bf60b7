"""Dependency arcs: for each word its head, counted from 1 with 0 for the root, and its relation."""

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import Column, first_true, to_strings
from evallake.ingest.files.sheet import Sheet, match_name
from evallake.ingest.readers.arrays import (
    items,
    lengths,
    like,
    map_items,
    running_total,
    spread,
    whole,
)
from evallake.ingest.readers.tokens.alignment import Window
from evallake.ingest.readers.tokens.base import OUTPUT_NAME, TokenReader
from evallake.ingest.readers.tokens.conllu import Treebank
from evallake.ingest.readers.tokens.sentences import (
    as_lists,
    as_string_lists,
    check_items,
    in_slices,
)

ARC = pa.struct([("head", pa.int32()), ("label", pa.string())])
ARCS = pa.list_(ARC)

_RELATION_NAMES = ("deprel", "deprels", "relation", "relations", "dep", "rel")


class ArcReader(TokenReader):
    gold_type = prediction_type = ARCS
    label_names = ("label", "head", "heads", "labels", "gold")
    treebank_fields = ("head", "deprel")

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        arcs = _read_arcs(sheet, column, sheet.find(*_RELATION_NAMES), 'a column "deprel"')
        return map_items(arcs, self._renamed) if self.columns.label_map else arcs

    def read_columns(self, sheet: Sheet) -> list[str | None]:
        predicted = sheet.find(self.columns.predicted_label)
        return [*super().read_columns(sheet), sheet.find(*_RELATION_NAMES), predicted]

    def _renamed(self, arcs: pa.Array) -> pa.Array:
        renames, labels = self.columns.label_map, arcs.field("label")
        renamed = pa.array(renames.values()).take(pc.index_in(labels, value_set=pa.array(renames)))
        return pa.StructArray.from_arrays(
            [arcs.field("head"), pc.coalesce(renamed, labels)], fields=list(ARC)
        )

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        if sheet.name == OUTPUT_NAME:
            return _read_arcs(sheet, column, None, "pairs of a head and a relation")
        relations, is_named = self._relation_column(sheet, column), bool(self.columns.predicted_label)
        return _read_arcs(sheet, column, relations, "--predicted-label-col", replaces=is_named)

    def companions(self, sheet: Sheet, column: str) -> list[str | None]:
        return [*super().companions(sheet, column), self._relation_column(sheet, column)]

    def scored_columns(self, sheet: Sheet, column: str) -> tuple[str, ...]:
        names = filter(None, (column, self._relation_column(sheet, column)))
        return tuple(shown for name in names for shown in TokenReader.scored_columns(self, sheet, name))

    def _relation_column(self, sheet: Sheet, heads: str) -> str | None:
        """Find the column of predicted relations.

        Unless named, `deprel` counts only beside `head`, or it is the gold's.
        """
        if self.columns.predicted_label and not isinstance(sheet, Treebank):
            return sheet.require(self.columns.predicted_label, flag="--predicted-label-col")
        return sheet.find(*_RELATION_NAMES) if match_name(("head", "heads"), [heads]) else None

    def aligned_values(self, window: Window) -> pa.Array:
        indices = window.arrangement()
        arcs = whole(window.system["head"])
        heads = items(arcs)
        is_root = pc.equal(heads, 0)
        system_heads = pc.if_else(
            is_root, None, pc.add(pc.subtract(heads, 1), spread(arcs, running_total(lengths(arcs))))
        )
        # Each head's partner, as a number within the gold sentence that the word itself falls in.
        chosen, counts = items(indices), lengths(window.gold["head"])
        partners = window.gold_partners.take(system_heads).take(chosen)
        numbers = pc.subtract(pc.add(partners, 1), spread(indices, running_total(counts)))
        is_inside = pc.and_(pc.greater(numbers, 0), pc.less_equal(numbers, spread(indices, counts)))
        numbers = pc.if_else(is_root.take(chosen), 0, pc.if_else(is_inside, numbers, None))
        labels = items(window.system["deprel"]).take(chosen)
        fields = [numbers.cast(pa.int32()), labels]
        return like(indices, pa.StructArray.from_arrays(fields, fields=list(ARC), mask=chosen.is_null()))


def _read_arcs(sheet: Sheet, column: str, relations: str | None, fix: str, replaces: bool = False) -> Column:
    """Read a column of arcs. The column `relations` labels the heads that have none, or with `replaces`, all."""

    def read(part: Sheet) -> pa.Array:
        lists = whole(as_lists(part, column, pc.ascii_split_whitespace))
        if isinstance(part, Treebank):
            heads, labels = items(lists), pa.nulls(0, pa.string())
        else:
            heads, labels = _parse(part, lists)
        if relations and (replaces or labels.null_count == len(labels)):
            labels = _relations(part, relations, lists)
        check_items(
            part,
            lists,
            pc.equal(labels.fill_null(""), ""),
            lambda arc: f'"{arc}" has no relation. Write "head:label", or give the relations with {fix}.',
        )
        return like(lists, pa.StructArray.from_arrays([heads, labels], fields=list(ARC)))

    return pa.chunked_array(map(read, in_slices(sheet)), ARCS)


def _parse(sheet: Sheet, lists: pa.Array) -> tuple[pa.Array, pa.Array]:
    heads, labels = _halves(items(lists))
    check_items(
        sheet,
        lists,
        pc.or_(pc.invert(pc.ascii_is_decimal(heads)), pc.greater(pc.binary_length(heads), 9)).fill_null(True),
        lambda arc: (
            f'"{arc}" isn\'t an arc. Write the head\'s number and the relation, as in "2:nsubj" or "0:root".'
        ),
    )
    heads = heads.cast(pa.int32())
    check_items(
        sheet,
        lists,
        pc.greater(heads, spread(lists, lengths(lists))),
        lambda arc: f'the head of "{arc}" is outside the sentence. Heads count from 1, and the root\'s is 0.',
    )
    return heads, labels


def _halves(arcs: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Heads and relations as text, from "head:label", pairs or records."""
    if pa.types.is_struct(arcs.type):
        names = (match_name(wanted, arcs.type.names) for wanted in (["head"], ["label", *_RELATION_NAMES]))
        heads, labels = (
            _texts(pc.struct_field(arcs, name) if name else pa.nulls(len(arcs))) for name in names
        )
        return heads, labels
    if pa.types.is_list(arcs.type) and not pa.types.is_nested(arcs.type.value_type):
        arcs = pc.binary_join(like(arcs, to_strings(items(arcs))), ":")
    # Few arcs are distinct, so each is taken apart once.
    encoded = _texts(arcs).dictionary_encode()
    halves = pc.extract_regex(
        encoded.dictionary, r"(?s)^\s*(?P<head>[^:]*?)(?:\.0+)?\s*(?::\s*(?P<label>.*?))?\s*$"
    )
    heads, labels = (pc.struct_field(halves, name) for name in ("head", "label"))
    labels = pc.if_else(pc.equal(labels, ""), None, labels)
    return heads.take(encoded.indices), labels.take(encoded.indices)


def _texts(values: pa.Array) -> pa.Array:
    return pa.nulls(len(values), pa.string()) if pa.types.is_nested(values.type) else to_strings(values)


def _relations(sheet: Sheet, column: str, heads: pa.Array) -> pa.Array:
    relations = whole(as_string_lists(sheet, column))
    if (row := first_true(pc.not_equal(lengths(heads), lengths(relations)))) is not None:
        raise sheet.error(
            row,
            f'there are {lengths(heads)[row]} heads, but "{column}" has {lengths(relations)[row]} relations. '
            "Give one of each for every word.",
        )
    return items(relations)
