"""A tag for each token: parts of speech, or the prefixed tags that mark entities."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import ClassVar

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError, unknown_name
from evallake.ingest.files.cells import Column, first_true, to_strings
from evallake.ingest.files.reading import advice
from evallake.ingest.files.sheet import Sheet, match_name
from evallake.ingest.readers.arrays import items, like, map_items
from evallake.ingest.readers.base import Examples, Role
from evallake.ingest.readers.tokens.alignment import Window
from evallake.ingest.readers.tokens.base import TokenReader
from evallake.ingest.readers.tokens.checks import check_one_layer
from evallake.ingest.readers.tokens.conll import ConllSheet
from evallake.ingest.readers.tokens.sentences import STRINGS, as_string_lists, check_items

ENTITY_TAG = re.compile(r"O|[BIESLUM](-.+)?", re.DOTALL)
# What Hugging Face's trainer puts at positions that have no label.
MASKED = "-100"
_PADDING = ("<pad>", "<PAD>", "[PAD]", "[CLS]", "[SEP]")
_TAG_FIELDS = ("upos", "xpos", "lemma", "feats", "deprel", "misc")
_SAMPLE_ROWS = 100
_TAG_NAMES = ("label", "labels", "tags", "tag", "gold")


class TagReader(TokenReader):
    """Reads a tag for each token.

    A prediction that was aligned to the gold has a null for each word that it lacks, and lists its other words
    last.
    """

    gold_type = prediction_type = STRINGS
    label_names: ClassVar[tuple[str, ...]] = (*_TAG_NAMES, "upos", "pos_tags", "pos")
    treebank_fields = ("upos",)

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        tags = self._tags(sheet, column, self.gold_tag)
        if sheet.reading.verbatim:
            return tags
        if _is_unannotated(tags):
            raise InputError(
                f'{sheet.name} has only "_" in column {column}, so that field isn\'t annotated. Name the column of '
                "tags with --label-col. CoNLL-U needs 10 columns on each line, with tabs between them."
            )
        head = tags[:_SAMPLE_ROWS]
        check_items(
            sheet,
            head,
            pc.is_in(pc.list_flatten(head), value_set=pa.array(_PADDING)),
            lambda tag: (
                f'"{tag}" marks padding, which would be scored as a tag. Write {MASKED} in its place.'
            ),
        )
        return tags

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        return self._tags(sheet, column, str)

    def gold_tag(self, tag: str) -> str:
        return self.columns.label_map.get(tag, tag)

    def scored_fields(self, role: Role) -> tuple[str, ...]:
        chosen = (role == "prediction" and self.columns.prediction) or self.columns.label
        field = match_name([chosen], _TAG_FIELDS) if chosen else self.treebank_fields[0]
        if field is None and role == "gold":
            raise unknown_name("CoNLL-U field", str(chosen), _TAG_FIELDS)
        return (field or self._predicted_field(),)

    def _predicted_field(self) -> str:
        """Return the default field, for a gold whose column isn't one of CoNLL-U. Refuse such a `--predicted-col`."""
        if self.columns.prediction:
            raise unknown_name("CoNLL-U field", self.columns.prediction, _TAG_FIELDS)
        return self.treebank_fields[0]

    def fitted_values(self, sheet: Sheet, column: str, examples: Examples) -> Column:
        """Read the predicted tags. If the gold was a ClassLabel, a number stands for the class of that number."""
        gold = examples.sheet
        label = gold.find(self.columns.label, *self.label_names)
        cells = sheet.table[column]
        names = gold.class_names.get(label or "")
        if names and pa.types.is_list(cells.type) and pa.types.is_integer(cells.type.value_type):
            numbered = {str(number): name for number, name in enumerate(names)}
            named = respell(as_string_lists(sheet, column), lambda tag: numbered.get(tag, tag))
            sheet = replace(sheet, table=pa.table({column: named}))
        return super().fitted_values(sheet, column, examples)

    def aligned_values(self, window: Window) -> pa.Array:
        indices, (field,) = window.arrangement(), self.scored_fields("prediction")
        return like(indices, items(window.system[field]).take(items(indices)))

    def find_problem(self, tag: str) -> str | None:
        return None if tag else "the tag is empty. Give every token one."

    def _tags(self, sheet: Sheet, column: str, rename: Callable[[str], str]) -> Column:
        lists = as_string_lists(sheet, column)
        is_text = pa.types.is_string(sheet.table[column].type)
        if is_text and sheet.unnamed:
            lists = _without_words(lists)

        def checked(spelled: str | None) -> str:
            tag = (spelled or "").strip()
            tag = rename(re.sub(r"^(-?\d+)\.0$", r"\1", tag) if sheet.untyped else tag)
            if problem := self.find_problem(tag) or (is_text and sheet.untyped and _commas_problem(tag)):
                is_bad = pc.is_in(pc.list_flatten(lists), value_set=pa.array([spelled], pa.string()))
                check_items(sheet, lists, is_bad, lambda _: problem)
            return tag

        return respell(lists, checked)


def _is_unannotated(tags: Column) -> bool:
    """Whether every tag is `_`, which is how CoNLL's formats leave a field out."""
    parts = (tags[:_SAMPLE_ROWS], tags)
    return all(pc.all(pc.equal(pc.list_flatten(part), "_")).as_py() for part in parts)


def _without_words(lists: pa.ChunkedArray) -> pa.ChunkedArray:
    """The tags of `The/DT cat/NN`, as the Brown corpus and many taggers write a sentence."""
    for part in (lists[:_SAMPLE_ROWS], lists):
        if not pc.all(pc.match_substring_regex(pc.list_flatten(part), "./.")).as_py():
            return lists
    return map_items(lists, lambda words: pc.replace_substring_regex(words, "^.+/(.)", r"\1"))


def _commas_problem(tag: str) -> str | None:
    if not re.fullmatch(r"([A-Z][A-Z$-]*,)+([A-Z][A-Z$-]*)?", tag):
        return None
    return f'"{tag[:60]}" has a comma after a tag. Put spaces alone between tags, or write the list as JSON.'


def respell(lists: pa.ChunkedArray, spell: Callable[[str], str]) -> pa.ChunkedArray:
    """Replace each tag by `spell(tag)`, which is called once for each distinct tag, in order of first occurrence."""
    distinct = pc.list_flatten(lists).unique()
    spellings = pa.array(map(spell, distinct.to_pylist()), pa.string())
    if spellings.equals(distinct):
        return lists
    return map_items(lists, lambda tags: spellings.take(pc.index_in(tags, value_set=distinct)))


def rename_tag(tag: str, renames: Mapping[str, str]) -> str:
    """Rename the whole tag, or else the type after its prefix."""
    if tag in renames or tag[2:] not in renames:
        return renames.get(tag, tag)
    return "O" if renames[tag[2:]] == "O" else tag[:2] + renames[tag[2:]]


class EntityTagReader(TagReader):
    label_names = (*_TAG_NAMES, "ner_tags", "ner_tag", "ner", "chunk_tags")
    # Entities are read off neighbouring tags, so both sides must have the same tokens.
    aligns_treebanks = False
    treebank_fields = ("misc",)

    @property
    def _predicted_renames(self) -> Mapping[str, str]:
        return getattr(self.scoring, "label_map", {})

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        if isinstance(sheet, ConllSheet) and sheet.numbered and not self.columns.label:
            check_one_layer(sheet, column)
        return super().gold_values(sheet, column)

    def gold_tag(self, tag: str) -> str:
        """Rename a tag of the gold. One that is no entity tag, such as a number, also takes the predictions' map."""
        tag = rename_tag(tag, self.columns.label_map)
        return tag if ENTITY_TAG.fullmatch(tag) else self._predicted_renames.get(tag, tag)

    def find_problem(self, tag: str) -> str | None:
        if not tag or getattr(self.scoring, "mode", None) == "seqeval":
            return super().find_problem(tag)
        is_masked = tag == MASKED and getattr(self.scoring, "masked", None) != "scored"
        if is_masked or ENTITY_TAG.fullmatch(self._predicted_renames.get(tag, tag)):
            return None
        if re.fullmatch(r"(LABEL_)?-?\d+", tag):
            return (
                f'the tag "{tag}" is a number. Name each, as in --label-map {tag}=O, or score them as "pos".'
            )
        return (
            f'the tag "{tag[:60]}" is neither O nor a prefix (B, I, E, S, L, U or M), a hyphen and a type, as '
            f'in B-PER. Rename it, as in {advice("--label-map", tag[:60] + "=O")}, or use the task "pos" to '
            "score tags token by token."
        )

    def check_lone_tokens(self, sheet: Sheet, column: str) -> None:
        continues = pc.match_substring_regex(to_strings(sheet.table[column]), r"^\s*[IELM](-|$)")
        if len(sheet) > 1 and (row := first_true(continues)) is not None:
            raise sheet.error(
                row,
                "each row holds one tag, and this one continues an entity. "
                'Give a list for each sentence, or add a column "sentence_id" that says which rows make one.',
            )
