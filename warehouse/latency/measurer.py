"""How the latency suite gets its run: from the lake, from a file, or by timing the provider now."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from evallake.ingest.errors import InputError
from evallake.ingest.progress import log
from evallake.ingest.readers.base import Examples
from evallake.providers.building import build_provider
from evallake.providers.latency.conditions import split_threads
from evallake.providers.latency.measuring import Cases, Measurement, measure, workload_digest
from evallake.providers.registry import find_registration
from evallake.warehouse.lake.records import Origin
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.latency.files import is_measurement, read_measurement
from evallake.warehouse.latency.saving import save_measurement
from evallake.warehouse.machine import alone_on_the_machine
from evallake.warehouse.runs.saved import is_saved, saved_source
from evallake.warehouse.runs.writer import Recorded, save_again


class LatencyMeasurer:
    def check(self, provider: Any, options: Mapping[str, Any]) -> None:
        """Refuse a provider or options that can't be timed.

        A user's file isn't imported, since that might put a second copy of its model on the device.
        """
        if is_saved(provider):
            _saved(provider, options)
            return
        if "budget" in options:
            raise InputError("The latency suite makes every call of its protocol, so it can't keep a budget.")
        own_options = split_threads(options)[1]
        if find_registration(provider, "decision"):
            build_provider(provider, "decision", own_options)

    def record(
        self,
        lake: Lake,
        examples: Examples,
        provider: Any,
        options: Mapping[str, Any],
        origin: Origin,
        force: bool,
    ) -> Recorded:
        cases = _cases(examples)
        if is_saved(provider):
            saved = _saved(provider, options)
            if saved.workload != workload_digest(cases) or [case.name for case in saved.cases] != list(cases):
                raise InputError(
                    f"{provider} was measured on other requests than these, so it isn't the suite's result. "
                    "Score it with: evallake latency --samples FILE"
                )
            origin = replace(origin, command=_with_own_provider(origin.command or "", saved))
            return Recorded(save_measurement(lake, saved, origin, examples), len(examples))
        # A run in which a call failed is measured again, since the cause may have passed.
        reusable = {
            run.provider_details.get("setup", ""): run
            for run in ([] if force else lake.runs())
            if (run.suite, run.pin, run.revision, run.row_limit)
            == (origin.suite, origin.pin, origin.revision, origin.row_limit)
            and not run.counts.keys() & {"failures_error", "failures_timeout"}
        }
        with alone_on_the_machine():
            found = measure(provider, options, cases, list(reusable))
        if isinstance(found, str):
            run = reusable[found]
            log.info("%s: reusing this machine's run %s. --force measures again.", origin.name, run.run_id)
            return Recorded(save_again(lake, run), 0)
        if error := next(filter(None, (case.error for case in found.cases)), None):
            log.warning("%s: the first of the provider's failures was: %s", origin.name, error)
        return Recorded(save_measurement(lake, found, origin, examples), len(examples))


def _with_own_provider(command: str, saved: Measurement) -> str:
    """Put the provider that made a saved measurement in the file's place, so that the command measures again."""
    options = [
        word for key, value in sorted(saved.options.items()) for word in ("--option", f"{key}={value}")
    ]
    words = ([saved.provider, *options] if is_saved(word) else [word] for word in shlex.split(command))
    return shlex.join(chain.from_iterable(words))


def _cases(examples: Examples) -> Cases:
    assert examples.ids is not None and examples.inputs is not None
    return dict(zip(examples.ids.to_pylist(), map(json.loads, examples.inputs.to_pylist()), strict=True))


def _saved(provider: str, options: Mapping[str, Any]) -> Measurement:
    if not is_measurement(source := saved_source(provider, options)):
        raise InputError(
            f"The suite takes the file that `evallake latency --out` writes, which states its workload and "
            f"hardware. {source.name} doesn't. Score it with: evallake latency --samples {source.name}"
        )
    return read_measurement(source)
