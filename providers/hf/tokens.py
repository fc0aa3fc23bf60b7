"""What the token classification heads share: a label for every token of a text of any length."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from evallake.ingest.errors import InputError
from evallake.providers.hf.encoder import EncoderHead, Window, WindowOptions, body_of, windows

OUTSIDE = "O"
# The prefixes of BIO, BIOES, BILOU and BMES.
_PREFIXES = set("BIESLUM")


@dataclass(frozen=True)
class TokenOptions(WindowOptions):
    # From the model's labels, or their types, to the gold's. An empty name or `O` drops the label.
    label_map: dict[str, str] = field(default_factory=dict)


class Label(NamedTuple):
    prefix: str
    type: str

    @classmethod
    def parse(cls, name: str) -> "Label":
        if name in _PREFIXES:
            return cls(name, "")
        return cls(name[0], name[2:]) if name[:1] in _PREFIXES and name[1:2] == "-" else cls("", name)

    def __str__(self) -> str:
        return "-".join(filter(None, self))

    @property
    def opens(self) -> bool:
        return self.prefix in ("B", "S", "U")

    @property
    def closes(self) -> bool:
        return self.prefix in ("E", "L", "S", "U")


class Piece(NamedTuple):
    """A token of the text. `word` is the tokenizer's number for its word, and `label` a class number."""

    word: int
    start: int
    end: int
    label: int


class TokenHead(EncoderHead[TokenOptions]):
    declared = TokenOptions
    architectures = ("TokenClassification",)
    needs_offsets = True

    def prepare(self) -> None:
        names = self.labels()
        self._refuse_unknown_labels(names)
        self.own_labels = [Label.parse(name) for name in names]
        self.mapped_labels = [_mapped(name, self.label_map(names)) for name in names]
        super().prepare()

    def label_map(self, names: list[str]) -> Mapping[str, str]:
        return self.options.label_map

    def pieces(self, texts: list[Any], **settings: Any) -> list[list[Piece]]:
        encoded = self.tokenizer(texts, return_offsets_mapping=True, **settings)
        bodies = [body_of(encoded, at) for at in range(len(texts))]
        cut = [
            windows(row, body, self.limit, self.options.stride) if body else []
            for row, body in zip(self.rows(encoded), bodies, strict=True)
        ]
        logits = iter(self.logits([window.row for parts in cut for window in parts]))
        found = []
        for at, (body, parts) in enumerate(zip(bodies, cut, strict=True)):
            labels = _stitched(parts, [next(logits).argmax(-1).tolist() for _ in parts])
            words, offsets = encoded.word_ids(at), encoded["offset_mapping"][at]
            found.append(
                [
                    Piece(words[i], offsets[i][0], offsets[i][1], label)
                    for i, label in zip(body, labels, strict=True)
                ]
            )
        return found

    def _refuse_unknown_labels(self, names: list[str]) -> None:
        types = {Label.parse(name).type or name for name in names}
        if unknown := sorted(self.options.label_map.keys() - types - set(names)):
            raise InputError(
                f"label_map names {', '.join(unknown)}, but the labels of {self.origin.name} are "
                f"{', '.join(sorted(types))}."
            )


def _mapped(name: str, label_map: Mapping[str, str]) -> Label:
    if name in label_map:
        return Label.parse(label_map[name].strip() or OUTSIDE)
    label = Label.parse(name)
    kind = label_map.get(label.type, label.type).strip()
    return Label("", OUTSIDE) if label.type and kind in ("", OUTSIDE) else Label(label.prefix, kind)


def _stitched(parts: list[Window], labels: list[list[int]]) -> list[int]:
    """Join the windows' labels. Of an overlap, each window keeps the half in which it has more context."""
    if not parts:
        return []
    seams = [(left.shown.stop + right.shown.start) // 2 for left, right in pairwise(parts)]
    kept = pairwise([parts[0].shown.start, *seams, parts[-1].shown.stop])
    found = []
    for part, these, (start, stop) in zip(parts, labels, kept, strict=True):
        shift = part.offset - part.shown.start
        found += these[start + shift : stop + shift]
    return found


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """The offsets without the white space that some tokenizers count into a token."""
    part = text[start:end]
    start += len(part) - len(part.lstrip())
    return start, start + len(part.strip())
