"""What a decision model is."""

from collections.abc import Callable, Collection, Mapping
from time import perf_counter
from typing import Any, TypeVar

from evallake.providers.base import Failure, ProviderError
from evallake.providers.devices import synchronize_started
from evallake.providers.harness import describe_error, failure_of

# Unless a model takes fewer. An input with more is rejected, never cut.
TOKEN_LIMIT = 4096

T = TypeVar("T")
# `type`, `instructions` and `criteria`. The order of the criteria is part of the input.
Question = Mapping[str, Any]
# `answers`, by the questions' names, and optionally `usage`. An answer may have `logits`, by label.
Response = Mapping[str, Any]


class Decider:
    """Answers all the questions about one state in one call. Constructing one is cheap."""

    # Whether a state may hold a decoded PIL image under "image". It is settled once `load` has run.
    takes_images = False
    # False for a model that can answer only about an image.
    takes_text = True
    # Whether the `usage` of a response is what a server charges for.
    is_billed = False
    # As on a Provider.
    neutral_options: Collection[str] = ()

    def describe(self) -> dict[str, Any]:
        """Everything that could change an answer, as JSON values and with no secret."""
        raise NotImplementedError

    def load(self) -> None:
        """Do the slow set-up. It is timed apart from the calls."""

    def predict(self, state: Any, questions: Mapping[str, Question]) -> Response:
        """Raise ValueError to reject the input, and ProviderError to end the run."""
        raise NotImplementedError

    def synchronize(self) -> None:
        """Wait until the GPU has finished, so that a clock may be read."""
        synchronize_started()

    def close(self) -> None:
        """Release what `load` took."""

    def beside(self, function: Callable[..., T], *arguments: Any) -> T:
        """`function(decider, *arguments)`, run in the process that holds the model.

        That is where a clock or a memory counter must be read. In another Python environment, the
        function is imported by its name, and its arguments and result are pickled.
        """
        return function(self, *arguments)


def timed_call(
    decider: Decider, state: Any, questions: Mapping[str, Question]
) -> tuple[Response | Failure, float]:
    """One call, never repeated, and the seconds that it took whether or not it failed."""
    outcome: Response | Failure
    started = perf_counter()
    try:
        outcome = decider.predict(state, questions)
        decider.synchronize()
    except ProviderError:
        raise
    except (Exception, SystemExit) as error:
        seconds = perf_counter() - started
        if isinstance(error, ValueError):
            return Failure(describe_error(error), "rejected"), seconds
        return failure_of(error), seconds
    return outcome, perf_counter() - started
