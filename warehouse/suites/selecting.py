"""Which suites a call of `evallake run` means, and whether the call makes sense."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from evallake.ingest.errors import EvallakeError, InputError, unknown_name
from evallake.ingest.parts.dataset import SUPPLIED_QUESTIONS
from evallake.providers.building import build_provider
from evallake.providers.prompting import NoColumnsError
from evallake.warehouse.cluster import choose_cluster
from evallake.warehouse.runs.saved import is_saved, saved_source
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.suites.measuring import ANY_DATASET, Choices, why_unavailable


@dataclass(frozen=True)
class Selection:
    runnable: list[Suite] = field(default_factory=list)
    # With the reason. A suite is skipped under `all`, and refused where it was asked for by name.
    skipped: dict[str, str] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)


def select_suites(suites: Mapping[str, Suite], names: Sequence[str], choices: Choices) -> Selection:
    """Sort the suites that `names` mean into those that can run and those that can't, with the reasons."""
    for name in names:
        if name != "all" and name not in suites:
            raise unknown_name("suite", name, [*suites, "all"])
    if "all" in names:
        wanted = list(suites.values())
    elif names:
        wanted = [suites[name] for name in dict.fromkeys(names)]
    else:
        wanted = [suite for suite in suites.values() if _runs_by_default(suite, choices)]
    check_choices(suites, wanted, choices, is_all="all" in names)
    selection = Selection()
    for suite in wanted:
        try:
            reason = why_unavailable(suite, choices)
            if reason is None:
                _check_providers(suite, choices)
        except EvallakeError as error:
            # A mistake on the command line stops everything. One in a suite's declaration stops that suite.
            if isinstance(error, InputError) and (choices.providers or choices.options or len(wanted) == 1):
                raise
            selection.refused[suite.name] = str(error)
            continue
        if reason is None:
            selection.runnable.append(suite)
        else:
            (selection.refused if suite.name in names else selection.skipped)[suite.name] = reason
    return selection


def check_choices(
    suites: Mapping[str, Suite], wanted: Sequence[Suite], choices: Choices, is_all: bool = False
) -> None:
    """Raise InputError if the choices make no sense for the wanted suites. No provider is built."""
    if choices.limit is not None and choices.limit < 1:
        raise InputError("--limit must be 1 or more.")
    choose_cluster(choices.cluster, choices.workers)
    if choices.providers and (is_all or len({suite.provider_task for suite in wanted}) > 1):
        raise InputError(
            "A provider answers one task, so --provider can't go with --suite all, or with suites of "
            f"several tasks. Name one with --suite: {', '.join(suite.name for suite in wanted)}."
        )
    _check_roots(suites, wanted, choices)
    _check_questions(wanted, choices)


def _runs_by_default(suite: Suite, choices: Choices) -> bool:
    """Whether `evallake run` with no `--suite` runs it: only if it needs no download and no decision."""
    if suite.provider_needs_download or (suite.dataset.needs_download and not _has_own_copy(suite, choices)):
        return False
    # A suite with no default provider is the likeliest to be meant by --provider.
    if choices.providers and suite.provider is None:
        return True
    try:
        return why_unavailable(suite, Choices(accept_non_commercial=choices.accept_non_commercial)) is None
    except InputError:
        # A mistake in its declaration is reported as this suite's failure.
        return True


def _has_own_copy(suite: Suite, choices: Choices) -> bool:
    """Whether `--dataset-root NAME=PATH` names a copy for this suite in particular."""
    return ANY_DATASET not in choices.dataset_roots and choices.local_copy(suite) is not None


def _check_providers(suite: Suite, choices: Choices) -> None:
    """Raise InputError for a mistake in a provider's name or options, before any suite runs."""
    for provider, options in choices.providers_for(suite):
        if suite.measurer:
            suite.measurer.check(provider, options)
        elif is_saved(provider):
            saved_source(provider, options)
        else:
            # The data isn't at hand yet, so a prompt's columns are checked when the suite runs.
            with suppress(NoColumnsError):
                build_provider(provider, suite.task, options)


def _check_questions(wanted: Sequence[Suite], choices: Choices) -> None:
    """Raise InputError if the file of `--questions` doesn't fit, or no suite would use it."""
    details = [choices.with_questions(suite).dataset.details() for suite in wanted]
    if choices.questions and not any(SUPPLIED_QUESTIONS in each for each in details):
        raise InputError("--questions is for the Laya suites, and none of these suites takes its wordings.")


def _check_roots(suites: Mapping[str, Suite], wanted: Sequence[Suite], choices: Choices) -> None:
    """Raise InputError if a `--dataset-root` names no dataset, could mean several, or doesn't exist."""
    known = {*suites, *(suite.dataset.name for suite in suites.values())}
    for suite in suites.values():
        known.update(*suite.source_names.values())
    for name in choices.dataset_roots:
        if name != ANY_DATASET and name.casefold() not in map(str.casefold, known):
            raise unknown_name("dataset", name, known)
    datasets = sorted({suite.dataset.name for suite in wanted})
    # Suites of parts each look for their own sources in the folder.
    are_of_parts = all(suite.parts for suite in wanted)
    if ANY_DATASET in choices.dataset_roots and len(datasets) > 1 and not are_of_parts:
        raise InputError(
            f"Say which dataset the copy is, with --dataset-root NAME=PATH: {', '.join(datasets)}."
        )
    sources = [copy for suite in wanted for copy in choices.source_copies(suite).values()]
    for copy in filter(None, [*map(choices.local_copy, wanted), *sources]):
        if not copy.exists():
            raise InputError(f"--dataset-root: {copy} doesn't exist.")
