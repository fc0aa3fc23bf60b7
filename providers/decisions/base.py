"""The base class of providers for the task `decision`, which answer all the questions of a case in one call."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any

from evallake.ingest.errors import InputError
from evallake.providers.base import Failure, Provider, ProviderError, Wrapper
from evallake.providers.decisions.questions import READS_ONLY_TEXT, Question
from evallake.providers.decisions.responses import detailed_answer, served_by, usage_in
from evallake.providers.devices import synchronize_started
from evallake.providers.harness import describe_error, failure_of
from evallake.providers.hf.media import read_image
from evallake.providers.usage import Usage

# Unless a model takes fewer. An input with more is rejected, never cut.
TOKEN_LIMIT = 4096

# One input: `case`, `state` (JSON), `image` (a path or None), `question_id` and `question` (JSON).
Decision = Mapping[str, Any]
# `answers`, by the questions' names, and optionally `usage`. An answer may have `logits`, by label.
Response = Mapping[str, Any]


class Decider(Provider):
    """A provider whose batch is one case. A subclass writes `decide`.

    Calls are serial, and none is repeated or split, since their times are part of the result.
    """

    can_split = False
    # Whether a state may hold a decoded PIL image under "image". It is settled once `load` has run.
    takes_images = False
    # False for a model that can answer only about an image.
    takes_text = True
    # Whether the `usage` of a response is what a server charges for.
    is_billed = False

    def decide(self, state: Any, questions: Mapping[str, Question]) -> Response:
        """Answer every question about the state. Raise ValueError to reject it, and ProviderError to end the run."""
        raise NotImplementedError

    def batches(self, inputs: Sequence[Decision]) -> Iterable[Sequence[int]]:
        calls: dict[Any, list[int]] = {}
        asked: Counter[Any] = Counter()
        for at, decision in enumerate(inputs):
            case = (decision["case"], decision["state"], decision["image"])
            # A request holds each name once, so a name's second use belongs to a second call.
            asked[case, decision["question_id"]] += 1
            calls.setdefault((case, asked[case, decision["question_id"]]), []).append(at)
        return calls.values()

    def tolerates_cuts(self) -> bool:
        return False

    def predict(self, inputs: Sequence[Decision]) -> Sequence[Any]:
        if inputs[0]["image"] and not self.takes_images:
            return [Failure(READS_ONLY_TEXT, "rejected")] * len(inputs)
        questions = {decision["question_id"]: json.loads(decision["question"]) for decision in inputs}
        # A user's model may take questions out of the dict that it is given.
        names = list(questions)
        response, seconds = timed_call(self, _state(inputs[0]), questions)
        details = {"seconds": seconds, "usage": usage_in(response), **served_by(response)}
        answers = [detailed_answer(response, name, details) for name in names]
        if self.is_billed and details["usage"]:
            # One call answered them all, so only the first answer is billed.
            answers[0] = replace(answers[0], usage=Usage.reported(details["usage"]))
        return answers

    def synchronize(self) -> None:
        synchronize_started()


def decider_of(provider: Provider) -> Decider:
    """The decider under the wrappers that `build_provider` put around it."""
    while isinstance(provider, Wrapper):
        provider = provider.inner
    if not isinstance(provider, Decider):
        raise InputError("This needs a model with predict(state, questions), not a subclass of Provider.")
    return provider


def timed_call(
    decider: Decider, state: Any, questions: Mapping[str, Question]
) -> tuple[Response | Failure, float]:
    """Call `decide` once. Returns its response or failure, and the seconds that it took either way."""
    started = perf_counter()
    try:
        response = decider.decide(state, questions)
        decider.synchronize()
    except ProviderError:
        raise
    except (Exception, SystemExit) as error:
        seconds = perf_counter() - started
        if isinstance(error, ValueError):
            return Failure(describe_error(error), "rejected"), seconds
        return failure_of(error), seconds
    return response, perf_counter() - started


def _state(decision: Decision) -> Any:
    state = json.loads(decision["state"])
    if not decision["image"]:
        return state
    if not isinstance(state, dict):
        state = {"text": state} if state else {}
    return {**state, "image": read_image(decision["image"], "white")}
