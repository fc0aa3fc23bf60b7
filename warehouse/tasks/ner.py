"""Named entities, or chunks, marked by a prefixed tag on each token."""

from dataclasses import dataclass, field, replace
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.readers.arrays import first_item
from evallake.ingest.readers.tokens.tags import MASKED, EntityTagReader, rename_tag, respell
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.departures import settle_auto
from evallake.warehouse.tasks.label_maps import abbreviation, check_map, check_overlap, item_labels
from evallake.warehouse.tasks.masking import Masked, without_masked
from evallake.warehouse.tasks.redaction import MATCH_COLUMNS

Scheme = Literal["auto", "IOB1", "IOB2", "IOE1", "IOE2", "IOBES", "BIO", "BIOES", "BILOU", "BILUO", "BMES"]

_USUAL_NAMES: dict[str, Scheme] = {"BIO": "IOB2", "BIOES": "IOBES", "BILUO": "BILOU"}
_PREFIXES: dict[Scheme, str] = {
    "IOB2": "OBI",
    "IOE2": "OIE",
    "IOBES": "OBIES",
    "BILOU": "OBILU",
    "BMES": "OBMES",
    "IOB1": "OBI",
    "IOE1": "OIE",
}
_SAMPLE_SENTENCES = 1000


@dataclass(frozen=True)
class EntityScoring:
    # "strict" drops the entities that break `scheme`. "seqeval" reads any string as that scorer does.
    mode: Literal["default", "strict", "seqeval"] = "default"
    scheme: Scheme | None = "auto"
    label_map: dict[str, str] = field(default_factory=dict)
    masked: Masked = "auto"


def settle(examples: pa.Table, options: EntityScoring) -> EntityScoring:
    options = settle_auto(options, masked="skipped")
    _check_types(examples, options)
    if options.mode != "strict":
        if options.scheme not in ("auto", None):
            raise InputError(
                f"scheme={options.scheme} has no effect outside strict mode. Add --scoring mode=strict to drop "
                "the entities that break it, or leave the scheme out."
            )
        return replace(options, scheme=None)
    examples = without_masked(examples, options)
    scheme = _USUAL_NAMES.get(options.scheme or "auto", options.scheme or "auto")
    if scheme == "auto":
        scheme = detect_scheme(examples["gold"])
    _check_prefixes(examples, "gold", scheme, {})
    _check_prefixes(examples, "prediction", scheme, _renames(options))
    return replace(options, scheme=scheme)


def _check_types(examples: pa.Table, options: EntityScoring) -> None:
    renames = options.label_map
    for part in (examples.slice(0, _SAMPLE_SENTENCES), examples):
        gold, predicted = (item_labels(part[side]) for side in ("gold", "prediction"))
        if not renames and not _types(gold).isdisjoint(_types(predicted)):
            return
    # The reader has already named the gold's tags that were no entity tags, such as numbers.
    names = {old: new for old, new in renames.items() if not old.lstrip("-").isdecimal()}
    check_map(names, {"O", *gold, *_types(gold)}, {"O", *predicted, *_types(predicted)})
    ours, theirs = _types(gold), _types({rename_tag(tag, renames) for tag in predicted})
    # One wrong type in a few sentences is a mistake. Two sets of types are two tag sets.
    is_other_set = min(len(ours), len(theirs)) > 1 or abbreviation(ours, theirs) is not None
    check_overlap({old: new for old, new in renames.items() if old == new}, ours, theirs, is_other_set)


def _renames(options: EntityScoring) -> dict[str, str]:
    """Return the label map, with a predicted -100 as `O`: at a position that is scored, it names no entity."""
    return {MASKED: "O", **options.label_map} if options.masked == "skipped" else options.label_map


def _types(tags: set[str]) -> set[str]:
    return {tag[2:] for tag in tags if tag[1:2] == "-"}


def detect_scheme(gold: pa.ChunkedArray) -> Scheme:
    tags = pc.list_flatten(gold)
    prefixes = {tag[0] for tag in tags.unique().to_pylist()}
    scheme = max(_PREFIXES, key=lambda name: len(prefixes & set(_PREFIXES[name])))
    if "I" in prefixes and scheme == "IOB2" and _only_separates(tags[1:], tags[:-1], tags[0].as_py(), "B"):
        return "IOB1"
    if "I" in prefixes and scheme == "IOE2" and _only_separates(tags[:-1], tags[1:], tags[-1].as_py(), "E"):
        return "IOE1"
    return scheme


def _only_separates(tags: pa.ChunkedArray, neighbours: pa.ChunkedArray, outermost: str, prefix: str) -> bool:
    """Whether the prefix stands only between two entities of one type."""
    is_marked = pc.starts_with(tags, prefix)
    types = (pc.utf8_slice_codeunits(side.filter(is_marked), 1) for side in (tags, neighbours))
    is_beside_nothing = pc.any(pc.equal(neighbours.filter(is_marked), "O")).as_py()
    return (
        not outermost.startswith(prefix)
        and not is_beside_nothing
        and pc.all(pc.equal(*types), min_count=0).as_py()
    )


def _check_prefixes(examples: pa.Table, side: str, scheme: Scheme, renames: dict[str, str]) -> None:
    tags = pc.list_flatten(examples[side])
    foreign = [
        tag for tag in tags.unique().to_pylist() if rename_tag(tag, renames)[0] not in _PREFIXES[scheme]
    ]
    if foreign and (found := first_item(examples[side], pc.equal(tags, foreign[0]))):
        raise InputError(
            f'The {side} has the tag "{foreign[0]}" in sentence {examples["example_index"][found[0]].as_py() + 1:,}, '
            f"token {found[1] + 1}, but {scheme} has no such prefix. Name the right one with --scoring scheme=NAME, "
            "or leave out mode=strict to score across schemes."
        )


def observe(chunk: pa.Table, options: EntityScoring) -> pa.Table:
    chunk = without_masked(chunk, options)
    has_masked = pc.any(pc.equal(pc.list_flatten(chunk["prediction"]), MASKED)).as_py()
    if not options.label_map and not has_masked:
        return chunk
    renamed = respell(chunk["prediction"], lambda tag: rename_tag(tag, _renames(options)))
    return chunk.set_column(chunk.column_names.index("prediction"), "prediction", renamed)


TASK = Task(
    name="ner",
    summary="Entities or chunks from prefixed tags, by precision, recall and F1",
    reader=EntityTagReader,
    scorer="ner",
    headline="f1",
    options=EntityScoring,
    settle=settle,
    observe=observe,
    # Most tags are O and cost next to nothing, so a smaller chunk would spend its time being planned.
    chunk_bytes=16_000_000,
    layout=Layout(
        columns=MATCH_COLUMNS,
        class_heading="type",
        explanation="An entity is right when its first token, last token and type all match.",
    ),
)
