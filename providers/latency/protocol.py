"""Makes and times the calls of one case. It runs in the model's process, whose clock and memory it reads."""

import gc
import math
import sys
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from time import perf_counter
from typing import Any

from evallake.providers.base import Failure, Provider
from evallake.providers.decisions.base import Decider, decider_of, timed_call
from evallake.providers.decisions.responses import answer_in, usage_in
from evallake.providers.latency.resources import TorchDevice, open_gauges, reset_torch_memory, sampling

WARM_UPS = 3
REPETITIONS = 20
# A model that times out would otherwise take hours to say so.
_FAILURES_IN_A_ROW = 3
_DISTRIBUTIONS = ("noul", "probabilities", "probs")

Row = dict[str, Any]


@dataclass
class Outcome:
    """How a case went, apart from its timings."""

    name: str
    skipped: str | None = None
    # The kind and the message of its first failed call.
    failure: str | None = None
    error: str | None = None
    usage: dict[str, float] | None = None


@dataclass
class _Calls:
    decider: Decider
    questions: Mapping[str, Any]
    outcome: Outcome
    rows: list[Row] = field(default_factory=list)
    failures_in_a_row: int = 0

    def make(self, phase: str, states: Sequence[Any], phase_if_failed: str) -> list[tuple[float, Row]]:
        """One call for each state. Returns their rows, each with the `perf_counter` at its end."""
        made = []
        for repetition, state in enumerate(states):
            if self.failures_in_a_row == _FAILURES_IN_A_ROW:
                break
            # A model that takes something out of a request must not find the next one smaller.
            request = (dict(state) if isinstance(state, dict) else state, dict(self.questions))
            self.decider.synchronize()
            response, seconds = timed_call(self.decider, *request)
            row = {
                "case_name": self.outcome.name,
                "phase": phase if self._is_answered(response) else phase_if_failed,
                "repetition": repetition,
                "seconds": seconds,
                "items": len(self.questions),
            }
            made.append((perf_counter(), row))
            self.rows.append(row)
        return made

    def _is_answered(self, response: Any) -> bool:
        for name in self.questions:
            if failure := _fault(answer_in(response, name), name):
                self.failures_in_a_row += 1
                if self.outcome.failure is None:
                    self.outcome.failure, self.outcome.error = failure.kind, failure.storable
                return False
        self.failures_in_a_row = 0
        self.outcome.usage = self.outcome.usage or usage_in(response)
        return True


def _fault(answer: Any, name: str) -> Failure | None:
    """A Failure unless the answer holds probabilities: an empty one must not count as a fast call."""
    if isinstance(answer, Failure):
        return answer
    values = answer
    if isinstance(answer, Mapping):
        values = next((answer[key] for key in _DISTRIBUTIONS if answer.get(key) is not None), answer)
    values = values.values() if isinstance(values, Mapping) else values
    try:
        numbers: list[Any] = (
            [values] if isinstance(values, Real) or getattr(values, "ndim", 1) == 0 else list(values)
        )
        if numbers and all(map(math.isfinite, numbers)):
            return None
    except TypeError:
        pass
    return Failure(f'The answer to the question "{name}" holds no finite probabilities.', "invalid")


def run_case(
    provider: Provider, name: str, case: Mapping[str, Any], is_on_gpu: bool
) -> tuple[Outcome, list[Row]]:
    """Time the case, or skip it if the model can't read its state."""
    decider = decider_of(provider)
    if not (decider.takes_images if _has_image(case) else decider.takes_text):
        reason = f"the model reads only {'text' if _has_image(case) else 'images'}"
        print(f"Skipping {name}: {reason}.", file=sys.stderr)
        row = {"case_name": name, "phase": "skipped", "items": len(case["questions"])}
        return Outcome(name, skipped=reason), [row]
    print(f"Timing {name}.", file=sys.stderr)
    return time_case(decider, name, case, is_on_gpu)


def time_case(
    decider: Decider, name: str, case: Mapping[str, Any], is_on_gpu: bool
) -> tuple[Outcome, list[Row]]:
    """Make the case's cold, warm-up and timed calls. Returns how it went, and its rows of `timings`."""
    calls = _Calls(decider, case["questions"], Outcome(name))
    # A full collection over all that torch imported takes 0.25 s, and would fall into whichever call came next.
    gc.collect()
    gc.freeze()
    reset_torch_memory()
    if "order" in case:
        calls.make("warmup", case["states"], "unanswered_warmup")
        states = [case["states"][which] for which in case["order"]]
    else:
        state = _with_picture(case["state"]) if _has_image(case) else case["state"]
        calls.make("cold", [state], "unanswered_warmup")
        calls.make("warmup", [state] * WARM_UPS, "unanswered_warmup")
        states = [state] * REPETITIONS
    # Only now, because a model may move to its device in its first call.
    device = TorchDevice.in_use()
    with open_gauges(device, is_on_gpu) as gauges, sampling(gauges) as readings:
        timed = calls.make("timed", states, "unanswered")
    memory, moments = device.memory() if device else {}, [moment for moment, _ in readings]
    for ended, row in timed:
        row |= readings[bisect_right(moments, ended) - 1][1] | memory
    sampled = [
        {"case_name": name, "phase": "reading", "repetition": number, **reading}
        for number, (_, reading) in enumerate(readings if timed else [])
    ]
    return calls.outcome, calls.rows + sampled


def _has_image(case: Mapping[str, Any]) -> bool:
    return isinstance(state := case.get("state"), dict) and "image" in state


def _with_picture(state: Mapping[str, Any]) -> dict[str, Any]:
    from PIL import Image

    drawing = state["image"]
    square = drawing["square"]
    picture = Image.new(drawing["mode"], tuple(drawing["size"]), tuple(drawing["background"]))
    picture.paste(Image.new("RGB", tuple(square["size"]), tuple(square["rgb"])), tuple(square["top_left"]))
    return {**state, "image": picture}


def prepare_torch(_: Provider, threads: int) -> None:
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)
        torch.manual_seed(0)


def torch_conditions(_: Provider) -> dict[str, str]:
    """The threads and the device that torch really used, which a provider may have changed."""
    if (torch := sys.modules.get("torch")) is None:
        return {}
    found = {"threads": str(torch.get_num_threads())}
    return found | ({"device": device.name} if (device := TorchDevice.in_use()) else {})
