"""Runs one suite's provider over its dataset."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evallake.ingest.acquisition import Acquired, fetch_shots
from evallake.ingest.errors import InputError, UnavailableError
from evallake.ingest.extras import require_extra
from evallake.ingest.progress import noting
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
    """The options of one `evallake run`. They take precedence over what the suites declare."""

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
        """The copy of the suite's dataset that `--dataset-root` names, if any."""
        return self._root(suite.dataset.name, suite.name, suite.part_of or "", ANY_DATASET)

    def source_copies(self, suite: Suite) -> dict[str, Path]:
        """The local copies that the user named for single datasets that the suite's parts read."""
        roots = {source: self._root(*names) for source, names in suite.source_names.items()}
        return {source: root for source, root in roots.items() if root}

    def with_questions(self, suite: Suite) -> Suite:
        """The suite with the wordings of `--questions`, if any were given."""
        return suite.with_questions(Path(self.questions)) if self.questions else suite

    def _root(self, *names: str) -> Path | None:
        """The `--dataset-root` of the first of `names` that has one, in any letter case."""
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


def why_unavailable(suite: Suite, choices: Choices) -> str | None:
    """What the user must supply before the suite can run, or None."""
    try:
        check_available(suite, choices)
    except UnavailableError as error:
        return str(error)
    return None


def why_not_runnable(suite: Suite, choices: Choices) -> str | None:
    """As `why_unavailable`, but a mistake in the suite's declaration is returned too, not raised."""
    try:
        return why_unavailable(suite, choices)
    except InputError as error:
        return str(error)


def acquire_for(suite: Suite, choices: Choices) -> Acquired:
    """Get the suite's files, from the local copies that the user named or else from their repositories."""
    return choices.with_questions(suite).acquire(
        choices.local_copy(suite), choices.source_copies(suite), choices.accept_non_commercial
    )


def measure(
    lake: Lake,
    suite: Suite,
    choices: Choices,
    provider: Any,
    options: Mapping[str, Any],
    is_last: bool = True,
) -> Recorded:
    """Run the provider on the suite and save the run. Of several providers, the last gets the suite's name."""
    acquired = acquire_for(suite, choices)
    suite, task = choices.with_questions(suite), get_task(suite.task)
    reader = task.reader(suite.columns, task.parse_scoring(suite.scoring))
    with noting() as notes:
        examples = suite.read_examples(reader, acquired, choices.limit)
    origin = Origin(
        name=suite.name,
        suite=suite.name,
        dataset=suite.dataset.name,
        pin=suite.dataset.pin,
        revision=acquired.revision,
        is_verified=acquired.is_verified,
        dataset_details=suite.dataset.details(),
        row_limit=choices.limit,
        command=reproducing_command(suite, choices, provider),
        tags=dict(choices.tags),
    )
    # A suite's `reuse` applies to its own provider only.
    may_reuse = choices.reuse or (suite.reuse and provider == suite.provider)
    if suite.measurer:
        must_measure = choices.force or not (
            may_reuse or is_saved(provider) or is_proven(provider, suite.provider_task)
        )
        return suite.measurer.record(lake, examples, provider, options, origin, must_measure)
    gold, cluster = Gold(task, reader, examples, notes), choose_cluster(choices.cluster, choices.workers)
    if is_saved(provider):
        draft = saved_draft(gold, saved_source(provider, options, suite.reading))
        draft.cluster = cluster
        return Recorded(save(lake, origin, draft, choices.force, is_last), len(examples))
    prompted = {**_prompt_options(suite, choices, provider, options, acquired.root), **options}
    live = Live.build(gold.repeated(suite.repeats), provider, prompted, cluster)
    if suite.wrap_provider:
        live = replace(live, provider=suite.wrap_provider(live.provider))
    asking = Asking(live, lake, suite.name, Reuse(may_reuse, choices.force, choices.keep_failures))
    with asking.draft() as draft:
        # The suite's own prompting is in the fingerprint. As an option it would name a file of this machine.
        stated = {
            name: value for name, value in draft.options.items() if name in options or name not in prompted
        }
        draft = replace(draft, options=stated)
        return Recorded(save(lake, origin, draft, choices.force, is_last), asking.asked_count)


def _prompt_options(
    suite: Suite, choices: Choices, provider: Any, options: Mapping[str, Any], root: Path
) -> dict[str, Any]:
    """The options that prompt a language model as the suite declares. Other providers get none."""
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
    """The command that repeats this measurement, as the page shows it."""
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
    words += ["--questions", "FILE"] if choices.questions and suite.parts else []
    words += ["--accept-non-commercial"] if suite.dataset.is_non_commercial else []
    return shlex.join(map(from_current_folder, words))


def was_default(run: Run) -> bool:
    """Whether a run used the provider and options that its suite had then. Its command names no others."""
    return not {"--provider", "--option"} & set(shlex.split(run.command or ""))
