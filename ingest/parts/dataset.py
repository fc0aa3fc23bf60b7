"""A dataset made of parts, which passes the gate and is pinned as all of its sources together."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from evallake.ingest.datasets import DIGEST_PREFIX, Dataset
from evallake.ingest.digests import value_digest
from evallake.ingest.errors import UnavailableError
from evallake.ingest.parts.base import Part, Table
from evallake.ingest.parts.questions import Wordings, shipped_wordings, supplied_wordings, wordings_digest

# Raise this when a builder changes what it makes. Every pin changes with it.
_BUILDERS_VERSION = 1
# The key of `details` that holds the digest of a user's wordings.
SUPPLIED_QUESTIONS = "supplied_questions"


@dataclass(frozen=True, kw_only=True)
class PartsDataset(Dataset):
    """The cases of several parts. Its pin covers their sources' pins, the parts and the questions.

    It has no files or licences of its own.
    """

    parts: tuple[Part, ...]
    # The datasets that the parts read, by name. It may hold others too.
    known: Mapping[str, Dataset] = field(hash=False, repr=False)
    # The user's wordings of the questions, in place of those that ship.
    supplied: Wordings | None = field(default=None, hash=False, repr=False)
    pin: str = field(init=False)
    files: tuple[str, ...] = field(default=(), init=False)
    corpus_licence: str = field(default="", init=False)
    toolkit_licence: str = field(default="", init=False)
    credit: str = field(default="", init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "pin", self.pin_with(self.supplied_digest))

    @cached_property
    def parts_to_build(self) -> list[Part]:
        """The parts, and those whose random draws come before theirs."""
        return list({each.name: each for part in self.parts for each in part.with_earlier}.values())

    @cached_property
    def tables(self) -> dict[str, list[Table]]:
        """The tables that are read, by the name of their source."""
        tables: dict[str, list[Table]] = {}
        for table in dict.fromkeys(table for part in self.parts_to_build for table in self.tables_of(part)):
            tables.setdefault(table.dataset, []).append(table)
        return tables

    def tables_of(self, part: Part) -> list[Table]:
        """The part's tables, each with its files spelled out."""
        return [replace(table, files=table.files or self.known[table.dataset].files) for table in part.tables]

    @property
    def source_names(self) -> dict[str, list[str]]:
        """For each source, its own name and the usual folder names of its original layouts."""
        return {
            name: list(
                dict.fromkeys([name, *(t.original_layout.folder for t in tables if t.original_layout)])
            )
            for name, tables in self.tables.items()
        }

    @property
    def sources(self) -> list[Dataset]:
        return [self.known[name] for name in self.tables]

    @cached_property
    def wordings(self) -> Wordings:
        return self.supplied or shipped_wordings(
            dict.fromkeys(p.wording for p in self.parts_to_build if p.wording)
        )

    @property
    def supplied_digest(self) -> str:
        return wordings_digest(self.supplied) if self.supplied else ""

    def pin_with(self, supplied_digest: str) -> str:
        """The pin with a user's wordings of this digest, or with our own if it is empty."""
        parts = [
            [part.name, part.cases, part.seed, [t.files for t in self.tables_of(part)]] for part in self.parts
        ]
        sources = [[source.repo, source.pin] for source in self.sources]
        questions = supplied_digest or wordings_digest(self.wordings)
        return DIGEST_PREFIX + value_digest([_BUILDERS_VERSION, parts, sources, questions])

    def with_questions(self, file: Path) -> "PartsDataset":
        return replace(self, supplied=supplied_wordings(file, self.wordings) or None)

    def completed(self, declared: Mapping[str, Dataset]) -> "PartsDataset":
        """This dataset with what the user has recorded about its sources.

        A dataset of `declared` that has another credit is the user's own, and only shares a name.
        """
        ours = {each.name: each.credit for each in self.sources}
        same = {name: each for name, each in declared.items() if each.credit == ours.get(name)}
        return replace(self, known={**self.known, **same}) if same else self

    @property
    def is_non_commercial(self) -> bool:
        return any(source.is_non_commercial for source in self.sources)

    def pass_gate(self, accept_non_commercial: bool) -> None:
        # An unverified licence is reported before a non-commercial one, since no flag lifts it.
        for accepted in dict.fromkeys((True, accept_non_commercial)):
            for source in self.sources:
                try:
                    source.pass_gate(accepted)
                except UnavailableError as error:
                    raise UnavailableError(f"{self._why_needed(source)}{error}") from None

    def require_pin(self) -> None:
        for source in self.sources:
            source.require_pin()

    def details(self) -> dict[str, str]:
        details = {"sources": ". ".join(map(_describe, self.sources))}
        if self.supplied:
            return details | {SUPPLIED_QUESTIONS: self.supplied_digest}
        own = {"questions": "worded by evallake, and not as Laya words them"}
        return details | (own if self.wordings else {})

    def _why_needed(self, source: Dataset) -> str:
        """The sentence that tells the user why a refused source is read at all."""
        reader = next(
            part for part in self.parts_to_build if any(t.dataset == source.name for t in part.tables)
        )
        if reader not in self.parts:
            return f"Its random draws go on from those of {reader.name}, which reads {source.name}. "
        if len(self.parts) > 1:
            return f"It needs all its parts, and {reader.name} reads {source.name}. "
        return ""


def _describe(source: Dataset) -> str:
    licence = source.corpus_licence
    if source.licence_source:
        licence += f", verified by the publisher of this page at {source.licence_source}"
    return f"{source.repo} at {source.pin}; {licence}; {source.credit}"
