"""Runs one suite's provider over its dataset."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from evallake.ingest.acquisition import Acquired, acquire, fetch_shots
from evallake.ingest.datasets import Dataset
from evallake.ingest.errors import InputError, UnavailableError
from evallake.ingest.extras import require_extra
from evallake.ingest.files.source import Source
from evallake.ingest.parts.composite import Composite
from evallake.ingest.parts.locating import AcquiredParts, acquire_parts, copy_names
from evallake.ingest.progress import noting
from evallake.ingest.readers.base import Examples, Reader
from evallake.providers.building import is_proven
from evallake.providers.credentials import refuse_secrets
from evallake.providers.registry import find_registration, provider_name
from evallake.warehouse.cluster import choose_cluster
from evallake.warehouse.lake.records import Origin, Run
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.runs.asking import Asking, Reuse
from evallake.warehouse.runs.calling import Live
from evallake.warehouse.runs.gold import Gold
from evallake.warehouse.runs.saved import is_saved, saved_draft, saved_source
from evallake.warehouse.runs.writer import Recorded, save
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.suites.machine_paths import from_current_folder
from evallake.warehouse.tasks import get_task

ANY_DATASET = "*"


@dataclass(frozen=True)
class Choices:
    """What the user chose for this call, over what the suites declare."""

    providers: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    limit: int | None = None
    # By the name of a dataset or of a suite, or under ANY_DATASET.
    dataset_roots: Mapping[str, str] = field(default_factory=dict)
    accept_non_commercial: bool = False
    reuse: bool = False
    force: bool = False
    tags: Mapping[str, str] = field(default_factory=dict)
    keep_failures: bool = False
    # A Dask scheduler's address, or a number of local worker processes.
    cluster: str | None = None
    workers: int | None = None
    # A file of wordings, for suites of parts.
    questions: str | None = None

    def providers_for(self, suite: Suite) -> list[tuple[Any, dict[str, Any]]]:
        """Each provider with its options. A suite's own options belong to its own provider."""
        if not self.providers and suite.provider is None:
            raise UnavailableError(
                f'The suite "{suite.name}" has no default provider. Name one with --provider.'
            )
        return [
            (provider, {**(suite.options if provider == suite.provider else {}), **self.options})
            for provider in dict.fromkeys(self.providers) or [suite.provider]
        ]

    def local_copy(self, suite: Suite) -> Path | None:
        return self._root(suite.dataset.name, suite.name, suite.part_of or "", ANY_DATASET)

    def source_copies(self, suite: Suite) -> dict[str, Path]:
        """Those given for single sources of a suite of parts."""
        names = copy_names(suite.dataset) if isinstance(suite.dataset, Composite) else {}
        return {source: root for source in names if (root := self._root(*names[source]))}

    def dataset_of(self, suite: Suite) -> Dataset:
        if self.questions and isinstance(suite.dataset, Composite):
            return suite.dataset.reworded(Path(self.questions))
        return suite.dataset

    def _root(self, *names: str) -> Path | None:
        roots = {name.casefold(): root for name, root in self.dataset_roots.items()}
        return next(
            (Path(roots[key]).expanduser() for name in names if (key := name.casefold()) in roots), None
        )


def check_available(suite: Suite, choices: Choices) -> None:
    """Raise UnavailableError if the user must supply something first. Touches neither data nor model."""
    suite.dataset.pass_gate(choices.accept_non_commercial)
    if not choices.local_copy(suite):
        suite.dataset.require_pin()
    for provider, options in choices.providers_for(suite):
        # Dagster records a call's options, even where the suite builds no provider.
        refuse_secrets(provider_name(provider), options)
        # With the option `python`, it is the other environment that needs the extra.
        is_named = isinstance(provider, str) and not is_saved(provider) and "python" not in options
        if (
            is_named
            and (registration := find_registration(provider, suite.provider_task))
            and registration.extra
        ):
            require_extra(registration.extra, provider)


def obstacle(suite: Suite, choices: Choices) -> str | None:
    try:
        check_available(suite, choices)
    except UnavailableError as error:
        return str(error)
    return None


def hindrance(suite: Suite, choices: Choices) -> str | None:
    """An obstacle, or a mistake in the suite's declaration, for callers that only describe the suite."""
    try:
        return obstacle(suite, choices)
    except InputError as error:
        return str(error)


def acquire_for(suite: Suite, choices: Choices) -> Acquired:
    dataset, copy = choices.dataset_of(suite), choices.local_copy(suite)
    if isinstance(dataset, Composite):
        return acquire_parts(dataset, choices.source_copies(suite), copy, choices.accept_non_commercial)
    return acquire(dataset, copy, choices.accept_non_commercial)


def read_examples(suite: Suite, acquired: Acquired, limit: int | None) -> tuple[Reader, Examples]:
    task = get_task(suite.task)
    reader = task.reader(suite.columns, task.parse_scoring(suite.scoring))
    if isinstance(acquired, AcquiredParts):
        from evallake.ingest.parts.posing import posed_examples

        return reader, posed_examples(acquired.composite, acquired.places, limit)
    if suite.read:
        examples = suite.read(reader, acquired.root)
    else:
        places = (suite.dataset.place_in(acquired.root, file) for file in suite.dataset.files)
        examples = reader.examples([Source(acquired.root / place, reading=suite.reading) for place in places])
    return reader, examples if limit is None else _first_of_each(examples, limit)


def measure(
    lake: Lake,
    suite: Suite,
    choices: Choices,
    provider: Any,
    options: Mapping[str, Any],
    is_last: bool = True,
) -> Recorded:
    """Save the provider's run of the suite. Of several providers, the one that `is_last` gets the suite's name."""
    task, acquired = get_task(suite.task), acquire_for(suite, choices)
    with noting() as notes:
        reader, examples = read_examples(suite, acquired, choices.limit)
    dataset = acquired.composite if isinstance(acquired, AcquiredParts) else suite.dataset
    origin = Origin(
        name=suite.name,
        suite=suite.name,
        dataset=dataset.name,
        pin=dataset.pin,
        revision=acquired.revision,
        is_verified=acquired.is_verified,
        dataset_details=dataset.details(),
        row_limit=choices.limit,
        command=reproducing_command(suite, choices, provider),
        tags=dict(choices.tags),
    )
    # A suite vouches for its own provider only.
    is_trusted = choices.reuse or (suite.reuse and provider == suite.provider)
    if suite.measurer:
        is_afresh = choices.force or not (
            is_trusted or is_saved(provider) or is_proven(provider, suite.provider_task)
        )
        return suite.measurer.record(lake, examples, provider, options, origin, is_afresh)
    gold = Gold(task, reader, examples, notes)
    if is_saved(provider):
        draft = saved_draft(gold, saved_source(provider, options, suite.reading))
        return Recorded(save(lake, origin, draft, choices.force, is_last), len(examples))
    prompted = {**_prompting(suite, choices, provider, options, acquired.root), **options}
    live = Live.build(
        gold.repeated(suite.repeats), provider, prompted, choose_cluster(choices.cluster, choices.workers)
    )
    if suite.around:
        live = replace(live, provider=suite.around(live.provider))
    asking = Asking(live, lake, suite.name, Reuse(is_trusted, choices.force, choices.keep_failures))
    with asking.draft() as draft:
        # The suite's own prompting is in the fingerprint. As an option it would name a file of this machine.
        stated = {
            name: value for name, value in draft.options.items() if name in options or name not in prompted
        }
        draft = replace(draft, options=stated)
        return Recorded(save(lake, origin, draft, choices.force, is_last), asking.asked_count)


def _prompting(
    suite: Suite, choices: Choices, provider: Any, options: Mapping[str, Any], root: Path
) -> dict[str, Any]:
    """The options by which a model is asked as the suite declares. A function is given the bare inputs."""
    if (scheme := provider_name(provider).partition(":")[0]) not in ("hf", "openai"):
        return {}
    declared, dataset = dict(suite.prompting), suite.dataset
    if dataset.shots and "shots_file" not in options and str({**declared, **options}.get("shots")) != "0":
        if not choices.local_copy(suite):
            fetch_shots(dataset)
        declared["shots_file"] = str(root / dataset.place_in(root, dataset.shots))
    if "prompt_file" in options:
        declared.pop("prompt", None)
    if scheme == "openai":
        # A chat model ends its own turn, and a cap that suits a base model would cut its thoughts.
        declared.pop("max_new_tokens", None)
    return declared


def reproducing_command(suite: Suite, choices: Choices, provider: Any = None) -> str:
    words = ["evallake", "run", "--suite", suite.name]
    if provider is None and suite.provider is None:
        words += ["--provider", "PROVIDER"]
    elif provider is not None and provider != suite.provider:
        words += ["--provider", provider_name(provider)]
    for key, value in sorted(choices.options.items()):
        words += ["--option", f"{key}={value}"]
    words += ["--limit", str(choices.limit)] if choices.limit else []
    # The page is published, and the copy's place on this machine is of no use to its readers.
    words += ["--dataset-root", "PATH"] if choices.local_copy(suite) else []
    for source in choices.source_copies(suite):
        words += ["--dataset-root", f"{source}=PATH"]
    words += ["--questions", "FILE"] if choices.questions and isinstance(suite.dataset, Composite) else []
    words += ["--accept-non-commercial"] if suite.dataset.is_non_commercial else []
    return shlex.join(map(from_current_folder, words))


def was_default(run: Run) -> bool:
    """Whether a suite's run was of the provider and options that the suite had then, which its command omits."""
    return not {"--provider", "--option"} & set(shlex.split(run.command or ""))


def _first_of_each(examples: Examples, limit: int) -> Examples:
    """So that a subset still has every language, split or task."""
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
