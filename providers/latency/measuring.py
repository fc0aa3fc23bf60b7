"""Times one provider on the whole workload, in a process of its own."""

import dataclasses
import json
import os
from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from evallake.ingest.digests import value_digest
from evallake.providers.base import ProviderError
from evallake.providers.common_options import own_options
from evallake.providers.harness import loaded
from evallake.providers.latency.conditions import THREAD_VARIABLES, hardware, machine, split_threads
from evallake.providers.latency.protocol import Outcome, Row, prepare_torch, run_case, torch_conditions
from evallake.providers.workers.process import WorkerDied
from evallake.providers.workers.proxy import SubprocessProvider

FORMAT = 1

Cases = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """Raw samples with their circumstances. As JSON, it travels from a bare machine to a lake."""

    latency_format: int = FORMAT
    provider: str
    options: dict[str, Any]
    # The digest of the requests.
    workload: str
    # The provider's description, `machine`, and in `setup` a digest of all that was known before loading.
    details: dict[str, Any]
    conditions: dict[str, str]
    measured_at: datetime
    # Over the minute before it began. Other programs disturb a timing, and no lock holds them back.
    load_average: float | None = None
    cases: list[Outcome]
    timings: list[Row]

    def to_json(self) -> str:
        return json.dumps(
            dataclasses.asdict(self) | {"measured_at": self.measured_at.isoformat()}, default=str
        )


def workload_digest(cases: Cases) -> str:
    """A digest of the requests. It keeps the order of the questions and candidates, which is part of a request."""
    return value_digest(json.dumps(cases))[:16]


def measure(
    provider: str, options: Mapping[str, Any], cases: Cases, known_setups: Collection[str] = ()
) -> Measurement | str:
    """Time the provider. If its setup is one of `known_setups`, time nothing and return that setup's digest.

    A new process has its thread pools sized as asked, and holds no memory of the caller's or of other models.
    """
    threads, others = split_threads(options)
    load_average = os.getloadavg()[0] if hasattr(os, "getloadavg") else None
    variables = dict.fromkeys(THREAD_VARIABLES, str(threads))
    with closing(SubprocessProvider(provider, "decision", own_options(provider, others), variables)) as model:
        description, workload = model.describe(), workload_digest(cases)
        conditions = hardware() | {"threads": str(threads)}
        conditions |= {name: str(description.get(name) or "not stated") for name in ("device", "dtype")}
        details = json.loads(json.dumps({**description, "machine": machine()}, default=str))
        details["setup"] = value_digest([provider, dict(options), details, conditions, workload])[:16]
        if details["setup"] in known_setups:
            return str(details["setup"])
        is_on_gpu = conditions["device"].startswith("cuda")
        try:
            with loaded(model, provider) as loading:
                model.call(prepare_torch, threads)
                done = [model.call(run_case, name, case, is_on_gpu) for name, case in cases.items()]
                conditions |= model.call(torch_conditions)
        except WorkerDied as error:
            raise ProviderError(f"{provider} could not be timed, and nothing was kept. {error}") from None
    # A provider's file often loads its model while it is imported, so that counts as loading.
    load = {"case_name": "load", **loading._asdict(), "seconds": model.build_seconds + loading.seconds}
    return Measurement(
        provider=provider,
        options=dict(options),
        workload=workload,
        details=details,
        conditions=conditions,
        measured_at=datetime.now(UTC),
        load_average=load_average,
        cases=[outcome for outcome, _ in done],
        timings=[load, *(row for _, rows in done for row in rows)],
    )
