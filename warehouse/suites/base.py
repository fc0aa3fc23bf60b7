"""A suite: a task, a pinned dataset and a default provider."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import pyarrow as pa

from evallake.ingest.acquisition import Acquired, acquire
from evallake.ingest.datasets import Dataset
from evallake.ingest.errors import InputError
from evallake.ingest.files.reading import Reading
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Columns, Examples, Reader
from evallake.warehouse.comparing.gate import Gate
from evallake.warehouse.lake.records import Origin
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.runs.gold import check_repeats
from evallake.warehouse.runs.writer import Recorded
from evallake.warehouse.tasks import get_task

if TYPE_CHECKING:
    from evallake.ingest.parts.base import Part
    from evallake.providers.base import Provider
    from evallake.warehouse.results.appendix import Published
    from evallake.warehouse.results.snapshot import Appendix

# What takes the place of each of `evaluate`'s flags for reading the gold.
_KEYS = {
    "--id-col": "the dataset's `columns.id`",
    "--text-col": "the dataset's `columns.text`",
    "--label-col": "the dataset's `columns.label`",
    "--field": "the dataset's `fields`",
    "--label-map": "the dataset's `label_map`",
    "--reading": "the dataset's `reading`",
    "--encoding": "the dataset's `reading.encoding`",
    "--by": "the key `by`",
    "--group": "the key `group`",
    "--scoring": "the key `scoring`",
}


@dataclass(frozen=True, kw_only=True)
class Claim:
    """Somebody else's figures. They are shown apart from ours, as their source printed them."""

    system: str
    figures: Mapping[str, str]
    source: str
    note: str = ""


class Measurer(Protocol):
    """Makes the runs of a suite that calls its provider in a way of its own."""

    def check(self, provider: Any, options: Mapping[str, Any]) -> None:
        """Raise InputError for a mistake in the call, before any suite runs."""

    def record(
        self,
        lake: Lake,
        examples: Examples,
        provider: Any,
        options: Mapping[str, Any],
        origin: Origin,
        force: bool,
    ) -> Recorded:
        """Measure the provider and save the run. Without `force`, a matching stored run is used."""


@dataclass(frozen=True, kw_only=True)
class Suite:
    """A task, a pinned dataset and a default provider, which the CLI, Dagster and the page all know by name."""

    name: str
    task: str
    dataset: Dataset
    # None where the user has to name one. From Python it may be a function.
    provider: Any = None
    # Other registered providers that the page lists under "Not yet measured" until they have numbers.
    other_providers: tuple[str, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    # Options for every provider that is prompted, `hf:` or `openai:`, such as `prompt` and `shots`.
    prompting: Mapping[str, Any] = field(default_factory=dict)
    scoring: Mapping[str, Any] = field(default_factory=dict)
    columns: Columns = field(default_factory=Columns)
    reading: Reading = field(default_factory=Reading)
    description: str = ""
    # What a reader must know to judge its figures. The page shows it beside each headline.
    caveat: str = ""
    claims: tuple[Claim, ...] = ()
    # Reads the dataset's folder, where giving its files to the task's reader won't do.
    read: Callable[[Reader, Path], Examples] | None = None
    # Wraps a live provider, for a protocol's own rules of calling it.
    wrap_provider: "Callable[[Provider], Provider] | None" = None
    # Adds notes, tables and CSV exports to each of the suite's sections of the page.
    appendix: "Callable[[Published], Appendix] | None" = None
    measurer: Measurer | None = None
    # Keeps the suite out of a plain `evallake run`, although its dataset is at hand.
    provider_needs_download: bool = False
    # Use the lake's stored answers of the default provider, although it is a function or a server.
    reuse: bool = False
    # How many times each example is asked.
    repeats: int = 1
    # A run that is worse than the last published one fails a check and isn't published.
    fail_on_regression: bool | Gate = False
    # For a part that is run alone, the name of its suite.
    part_of: str | None = None

    def __post_init__(self) -> None:
        is_plain = re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", self.name)
        if self.name == "all" or not (is_plain or self.part_of):
            raise InputError(
                f'A suite can\'t be called "{self.name}". Start with a letter, and go on with letters, digits, _ or -.'
            )
        task = get_task(self.task)
        object.__setattr__(self, "task", task.name)
        task.parse_scoring(self.scoring)
        check_repeats(task, self.repeats)

    @property
    def gate(self) -> Gate | None:
        """The regression gate that a run must pass to be published, if there is one."""
        if isinstance(self.fail_on_regression, Gate):
            return self.fail_on_regression
        return Gate() if self.fail_on_regression else None

    @property
    def provider_task(self) -> str:
        """The task that the provider answers. For latency, that is `decision`."""
        return get_task(self.task).answered_by or self.task

    @property
    def slug(self) -> str:
        """The name as Dagster allows it, which starts the names of the suite's assets."""
        return re.sub(r"\W", "_", self.name)

    @property
    def parts(self) -> tuple["Part", ...]:
        """Those that it is made of. Only a `SuiteOfParts` has any."""
        return ()

    @property
    def source_names(self) -> dict[str, list[str]]:
        """For each dataset that its parts read, what `--dataset-root NAME=PATH` may call it."""
        return {}

    def with_questions(self, file: Path) -> "Suite":
        """The suite with its parts' questions worded as in `file`."""
        return self

    def current_pin(self, supplied_questions: str) -> str:
        """The pin that a run would get today, given the digest of the user's wordings if it had any."""
        return self.dataset.pin

    def acquire(
        self, local_copy: Path | None, source_copies: Mapping[str, Path], accept_non_commercial: bool
    ) -> Acquired:
        """Get the dataset's files. `source_copies` are local copies of datasets in `source_names`."""
        return acquire(self.dataset, local_copy, accept_non_commercial)

    def read_examples(self, reader: Reader, acquired: Acquired, limit: int | None) -> Examples:
        """Read the examples from the files that `acquire` returned."""
        if self.read:
            examples = self.read(reader, acquired.root)
        else:
            paths = (
                acquired.root / self.dataset.place_in(acquired.root, file) for file in self.dataset.files
            )
            with _naming_keys_for_flags():
                examples = reader.examples([Source(path, reading=self.reading) for path in paths])
        return examples if limit is None else _first_of_each_group(examples, limit)


@contextmanager
def _naming_keys_for_flags() -> Iterator[None]:
    """Add the suite's key for each flag that a reader's error advises, since `run` has none of those flags."""
    try:
        yield
    except InputError as error:
        flags = [flag for flag in dict.fromkeys(re.findall(r"--[a-z-]+", str(error))) if flag in _KEYS]
        if not flags:
            raise
        keys = ", and ".join(f"{flag} is {_KEYS[flag]}" for flag in flags)
        raise InputError(f"{error} In a suite, {keys}.") from None


def _first_of_each_group(examples: Examples, limit: int) -> Examples:
    """The first `limit` examples of each language, split or task, so that a subset still has them all."""
    column = next(
        (examples.slices[name] for name in ("language", "split", "task") if name in examples.slices), None
    )
    seen: Counter[str | None] = Counter()
    kept = []
    for index, group in enumerate([None] * len(examples) if column is None else column.to_pylist()):
        seen[group] += 1
        if seen[group] <= limit:
            kept.append(index)
    return examples.take(pa.array(kept, pa.int64()))
