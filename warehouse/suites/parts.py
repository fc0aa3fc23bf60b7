"""Suites made of parts. A part becomes a suite only when it is named, so that a hundred cost nothing."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, cast

from evallake.ingest.acquisition import Acquired
from evallake.ingest.datasets import Dataset
from evallake.ingest.errors import InputError, unknown_name
from evallake.ingest.parts.acquisition import AcquiredParts, acquire_parts
from evallake.ingest.parts.base import ORIGINAL_CASE, Part
from evallake.ingest.parts.dataset import PartsDataset
from evallake.ingest.parts.declarations import PARTS
from evallake.ingest.parts.examples import build_examples
from evallake.ingest.readers.base import Columns, Examples, Reader
from evallake.providers.decisions import DEFAULT_DECIDER
from evallake.warehouse.results.part_tables import parts_appendix
from evallake.warehouse.suites.base import Suite


@dataclass(frozen=True, kw_only=True)
class SuiteOfParts(Suite):
    """A suite whose examples are built from several public datasets.

    It is one run, not a run for each part: the flip rate pairs the answers of two parts, and the intervals
    resample a case together with its translations in other parts.
    """

    dataset: PartsDataset

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.dataset.parts

    @property
    def source_names(self) -> dict[str, list[str]]:
        return self.dataset.source_names

    def with_questions(self, file: Path) -> Suite:
        return replace(self, dataset=self.dataset.with_questions(file))

    def current_pin(self, supplied_questions: str) -> str:
        return self.dataset.pin_with(supplied_questions)

    def acquire(
        self, local_copy: Path | None, source_copies: Mapping[str, Path], accept_non_commercial: bool
    ) -> Acquired:
        return acquire_parts(self.dataset, source_copies, local_copy, accept_non_commercial)

    def read_examples(self, reader: Reader, acquired: Acquired, limit: int | None) -> Examples:
        return build_examples(self.dataset, cast(AcquiredParts, acquired).table_files, limit)


def suite_of_parts(
    name: str,
    parts: Sequence[Part],
    sources: Mapping[str, Dataset],
    provider: str | None = DEFAULT_DECIDER,
    **arguments: Any,
) -> Suite:
    """A suite that asks `parts`, and is scored by Laya's protocol. `arguments` are those of Suite."""
    return SuiteOfParts(
        name=name,
        task="decision",
        dataset=PartsDataset(name=name, parts=_with_originals(parts), known=sources),
        provider=provider,
        scoring={"protocol": "laya", "diagnostics": True},
        columns=Columns(group=ORIGINAL_CASE),
        caveat=" ".join(part.caveat for part in parts if part.caveat),
        appendix=parts_appendix,
        **arguments,
    )


def find_parts(patterns: Iterable[str]) -> list[Part]:
    """The parts with these names, in which `*` stands for any characters."""
    found = []
    for pattern in patterns:
        if not (matches := [part for name, part in PARTS.items() if fnmatchcase(name, pattern)]):
            raise _unknown_part(pattern)
        found += matches
    return list(dict.fromkeys(found))


def parts_of(suites: Iterable[Suite]) -> dict[str, tuple[Suite, Part]]:
    """Each part by its name, with the first suite that has it."""
    found: dict[str, tuple[Suite, Part]] = {}
    for suite in suites:
        for part in suite.parts:
            found.setdefault(part.name, (suite, part))
    return found


def with_parts(suites: Mapping[str, Suite], names: Iterable[str]) -> dict[str, Suite]:
    """The suites, each followed by those of its parts that are among `names`, as suites of their own."""
    wanted = set(names) - suites.keys()
    named = [each for name, each in parts_of(suites.values()).items() if name in wanted]
    found = {}
    for suite in suites.values():
        found[suite.name] = suite
        found |= {part.name: _suite_of_one_part(suite, part) for whole, part in named if whole is suite}
    return found


def with_checked_parts(suites: Mapping[str, Suite], names: Sequence[str]) -> dict[str, Suite]:
    """As `with_parts`, but a name that is neither a suite nor a part is an error."""
    found = with_parts(suites, names)
    for name in names:
        if name == "all" or name in found:
            continue
        if "/" in name or any(part.partition("/")[2] == name for part in PARTS):
            raise _unknown_part(name)
        raise unknown_name("suite", name, [*suites, "all"])
    return found


def _unknown_part(name: str) -> InputError:
    """The error for a mistyped part. Parts are too many to list, so it offers only the nearest."""
    nearest = difflib.get_close_matches(name, PARTS, n=1)
    hint = f' Did you mean "{nearest[0]}"?' if nearest else ""
    return InputError(f'Unknown part "{name}".{hint} `evallake list parts` shows them all.')


def _suite_of_one_part(whole: Suite, part: Part) -> Suite:
    description = f"A part of {whole.name}, run alone. It is not that suite's result."
    if part.repeats:
        description += (
            f" It asks {part.repeats.name} and then its first cases again, with the candidates shuffled."
        )
    return replace(
        whole,
        name=part.name,
        dataset=replace(cast(SuiteOfParts, whole).dataset, name=part.name, parts=_with_originals([part])),
        part_of=whole.name,
        description=description,
        caveat=part.caveat,
        claims=(),
    )


def _with_originals(parts: Sequence[Part]) -> tuple[Part, ...]:
    """The parts, with each one that repeats another preceded by that other."""
    return tuple(dict.fromkeys(each for part in parts for each in (part.repeats, part) if each))
