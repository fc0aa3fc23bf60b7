"""What the user is told while a provider is asked: how much and why, what failed, and how to continue."""

import shlex
from collections.abc import Mapping
from typing import Any

from evallake.ingest.progress import command_line, log
from evallake.warehouse.lake.records import Run


def log_what_is_asked(
    label: str, asked: int, distinct: int, reasons: Mapping[str, int], *, has_repeats: bool, has_copies: bool
) -> None:
    """Log how many of the `distinct` inputs are asked for. `reasons` says how many for each reason."""
    why = ", and".join(
        f"{'' if count == asked else f' {count:,}'} because {reason}"
        for reason, count in reasons.items()
        if count > 0
    )
    reused = f" The lake has answers to {distinct - asked:,}." if asked < distinct else ""
    copies = " Equal inputs are counted once." if has_copies else ""
    wanted = f"{asked:,} of {distinct:,} {'samples' if has_repeats else 'inputs'}"
    log.info("%s: asking for %s%s.%s", label, wanted, why and f",{why}", reused + copies)


def why_not_stored(last_run: Run | None, fingerprint: str, details: Mapping[str, Any]) -> str:
    """Say why the lake has no answer, naming the provider's details that changed since its last run."""
    if last_run is None or last_run.fingerprint == fingerprint:
        return "no answer is stored"
    before = last_run.provider_details
    changed = sorted(key for key in before.keys() | details.keys() if before.get(key) != details.get(key))
    return f"no answer is stored, as the provider has changed since its last run ({', '.join(changed)})"


def warn_of_failures(name: str, failed: int, *, is_proven: bool, asks_once: bool) -> None:
    """Warn that some examples ended in a transient failure, and say how to ask for them again."""
    if asks_once:
        advice = "The protocol keeps the first answer to each, so only --force asks again, and for all."
    else:
        advice = f"The same command{'' if is_proven else ' with --reuse'} asks for just those again."
    log.warning("%s: %s of the examples ended in an error or a time-out. %s", name, f"{failed:,}", advice)


def warn_how_to_continue(name: str, stored: int, *, is_proven: bool, was_forced: bool) -> None:
    """Warn that a run was stopped with `stored` new answers, and give the command or call that continues it."""
    # A run that stored nothing has superseded no older answer, so it is repeated as it was.
    needs_reuse = stored and not is_proven
    if arguments := command_line.get():
        kept = [argument for argument in arguments if not (stored and argument == "--force")]
        if needs_reuse and "--reuse" not in kept:
            kept.append("--reuse")
        how = f"run: {shlex.join(['evallake', *kept])}"
    else:
        changes = []
        if needs_reuse:
            changes.append("reuse=True")
        if stored and was_forced:
            changes.append("force=False")
        how = "repeat the call" + (f" with {' and '.join(changes)}." if changes else ".")
    log.warning("%s was stopped, and its %s new answers are kept. To continue, %s", name, f"{stored:,}", how)


def warn_that_answers_are_kept(name: str, stored: int, *, is_proven: bool, was_forced: bool) -> None:
    """Warn that a run was refused with `stored` new answers, and say how to use them once the cause is mended."""
    reuse, no_force = ("--reuse", "no --force") if command_line.get() else ("reuse=True", "force=False")
    needs = [] if is_proven else [reuse]
    if was_forced:
        needs.append(no_force)
    log.warning(
        "%s was not saved, but its %s new answers are kept. Once you have dealt with the error, "
        "they are scored without asking again%s.",
        name,
        f"{stored:,}",
        f" if you give {' and '.join(needs)}" if needs else "",
    )
