"""Mentions to be clustered by what they refer to. An example is one mention."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import Column, as_keys, as_nested, as_text, first_true, loosely
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.files.source import Source
from evallake.ingest.readers.arrays import lengths, whole
from evallake.ingest.readers.base import Examples, Role
from evallake.ingest.readers.documents import DocumentReader, with_column
from evallake.ingest.readers.ids import unique_ids
from evallake.ingest.readers.items import ItemReader, item_sheet
from evallake.ingest.readers.spans import TYPE_NAMES, VALUE_NAMES

MENTION = pa.struct([(name, pa.string()) for name in ("text", "type", "context", "language")])
# Each language is a corpus of its own. A mention that is linked to nothing has no identity.
IDENTITY = pa.struct([("identity", pa.string()), ("language", pa.string())])

_CONTEXT_CHARACTERS = 100
_LIST_NAMES = ("entities", "mentions")


class ClusterReader(DocumentReader):
    """Reads a table with a row per mention, or documents that list their mentions, as RED^FM's do."""

    input_type, gold_type, prediction_type = MENTION, IDENTITY, pa.string()
    id_names = ("id", "mention_id", "doc_id", "docid", "example_id")
    text_names = ("text", "surfaceform", "mention")
    label_names = ("label", "uri", "identity")
    prediction_names = ("prediction", "cluster", "cluster_id")

    def sheet(self, source: Source, role: Role) -> Sheet:
        sheet = super().sheet(source, role)
        chosen = filter(None, [self.columns.prediction, self.columns.label])
        column = sheet.find(*_LIST_NAMES, *chosen, *self.prediction_names, *self.label_names)
        if column and pa.types.is_list((lists := as_nested(sheet, column)).type):
            return self._one_row_per_mention(sheet, column, lists)
        # Mentions of one document share its id, so that is no id of theirs.
        shared = sheet.find("doc_id", "docid")
        return (
            replace(sheet, table=sheet.table.drop_columns([shared]))
            if shared and not self.columns.id
            else sheet
        )

    def examples_from(self, sheet: Sheet) -> Examples:
        if not len(sheet) or not sheet.find("is_empty"):
            return super().examples_from(sheet)
        kept = pc.indices_nonzero(pc.invert(sheet.table["is_empty"]))
        examples = super().examples_from(sheet.take(kept))
        empty_uris = pc.sum(pc.equal(pc.struct_field(examples.gold, "identity"), "")).as_py() or 0
        notes = {"empty_mentions_dropped": len(sheet) - len(kept), "mentions_with_an_empty_uri": empty_uris}
        return replace(examples, notes=notes)

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        identities = _names(sheet, column)
        is_unlinked = pc.equal(identities, "None")
        linked = identities
        if pc.any(is_unlinked).as_py():
            linked = pc.if_else(is_unlinked, None, identities)
            if sheet.find("boundaries"):
                # RED^FM's layout, which has empty uris besides. The option `empty_uri` says what they are.
                linked = pc.if_else(pc.equal(as_text(sheet, column), ""), "", linked)
        return pa.StructArray.from_arrays([whole(linked), _languages(sheet)], fields=list(IDENTITY))

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        return _names(sheet, column)

    def input_values(self, sheet: Sheet) -> Column | None:
        if (texts := super().input_values(sheet)) is None:
            return None
        others = [_optional(sheet, name) for name in MENTION.names[1:]]
        return pa.StructArray.from_arrays(
            [whole(texts), *others], fields=list(MENTION), mask=whole(texts.is_null())
        )

    def read_columns(self, sheet: Sheet) -> list[str | None]:
        return [*super().read_columns(sheet), sheet.find("context"), "is_empty"]

    def _one_row_per_mention(self, documents: Sheet, column: str, lists: Column) -> Sheet:
        owners, items = whole(pc.list_parent_indices(lists)), pc.list_flatten(lists)
        if pa.types.is_struct(items.type):
            mentions = self._with_surfaces(
                item_sheet(documents, column, lists, "a list of mentions"), documents, owners
            )
        else:
            mentions = replace(documents.take(owners), table=pa.table({column: items}))
        table = mentions.table
        ranks = pc.subtract(pa.arange(1, len(owners) + 1), pc.index_in(owners, value_set=owners))
        if id_column := self.id_column(documents):
            ids = unique_ids(documents, id_column).take(owners)
            table = with_column(
                table, self.columns.id or "id", pc.binary_join_element_wise(ids, ranks.cast(pa.string()), "#")
            )
        for name in filter(None, map(documents.find, ("language", *self.columns.by))):
            table = with_column(table, name, documents.table[name].take(owners))
        if (clusters := documents.find(self.columns.prediction or "prediction")) and clusters != column:
            table = with_column(table, clusters, self._clusters_of_mentions(documents, clusters, lists))
        return replace(mentions, table=table)

    def _clusters_of_mentions(self, documents: Sheet, column: str, mentions: Column) -> Column:
        """Read a column in which each document lists a cluster for each of its mentions."""
        clusters = as_nested(documents, column)
        is_list = pa.types.is_list(clusters.type)
        at = first_true(pc.not_equal(lengths(clusters), lengths(mentions))) if is_list else 0
        if at is not None:
            raise documents.error(at, f'"{column}" must be a list with a cluster for each mention.')
        return pc.list_flatten(clusters)

    def _with_surfaces(self, mentions: Sheet, documents: Sheet, owners: pa.Array) -> Sheet:
        """Adds what a provider is given: each mention's text and type, and the text around it."""
        fields, table = ItemReader(self.columns), mentions.table
        for name, usual in (("text", VALUE_NAMES), ("type", TYPE_NAMES[:4])):
            if column := fields.find_field(mentions, name, usual):
                table = with_column(table, name, table[column])
        if not fields.find_offsets(mentions):
            return replace(mentions, table=table)
        starts, ends = fields.offsets(mentions, allow_empty=True)
        table = with_column(table, "is_empty", pc.equal(starts, ends))
        text_column = documents.find(self.columns.text, "text")
        if text_column and self.predictions_from == "provider":
            texts = as_text(documents, text_column).fill_null("").to_pylist()
            spans = list(zip(owners.to_pylist(), starts.to_pylist(), ends.to_pylist(), strict=True))
            for name, margin in ((self.columns.text or "text", 0), ("context", _CONTEXT_CHARACTERS)):
                cut = [texts[owner][max(0, start - margin) : end + margin] for owner, start, end in spans]
                table = with_column(table, name, pa.array(cut, pa.string()))
        return replace(mentions, table=table)


def _names(sheet: Sheet, column: str) -> Column:
    """Identities, clusters, types or languages, in NFC."""
    names = as_keys(sheet, column)
    return (
        names if pc.all(pc.string_is_ascii(names), min_count=0).as_py() else pc.utf8_normalize(names, "NFC")
    )


def _languages(sheet: Sheet) -> pa.Array:
    """Read the languages, refusing two that look alike. Each is a corpus of its own, so a slip would split one."""
    languages = _optional(sheet, "language")
    spellings: dict[str, str] = {}
    for language in languages.unique().drop_null().to_pylist():
        if (usual := spellings.setdefault(loosely(language), language)) != language:
            problem = f'the language "{language}" looks like "{usual}" above. Spell them alike, or apart.'
            raise sheet.error(pc.index(languages, language).as_py(), problem)
    return languages


def _optional(sheet: Sheet, name: str) -> pa.Array:
    column = sheet.find(name)
    if column is None:
        return pa.nulls(len(sheet), pa.string())
    return whole((as_text if name == "context" else _names)(sheet, column))
