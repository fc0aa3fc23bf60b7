"""A user's own Python as a decision model."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from evallake.ingest.errors import InputError
from evallake.providers.base import Request
from evallake.providers.decisions.base import Decider, Response
from evallake.providers.decisions.questions import Question


class Function(Decider):
    """A function of (state, questions). The options are its keyword arguments."""

    def __init__(self, function: Callable[..., Any], keywords: Mapping[str, Any], takes_images: bool) -> None:
        self.function, self.keywords, self.takes_images = function, keywords, takes_images

    def describe(self) -> dict[str, Any]:
        return {}

    def decide(self, state: Any, questions: Mapping[str, Question]) -> Response:
        response: Response = self.function(state, questions, **self.keywords)
        return response


class ListFunction(Function):
    """A function from a list of requests to a list of responses. It is given one request at a time."""

    def decide(self, state: Any, questions: Mapping[str, Question]) -> Response:
        responses = self.function([{"state": state, "questions": questions}], **self.keywords)
        if responses is None or isinstance(responses, str | Mapping) or len(found := list(responses)) != 1:
            raise TypeError(
                "A function that takes a list of requests returns a list with one response for each."
            )
        response: Response = found[0]
        return response


def as_decider(target: Any, request: Request) -> Decider:
    """Wrap a function, or an object's method `predict`, in whichever of the two ways its signature fits."""
    if type(target).__module__.startswith("transformers."):
        raise InputError(
            f"{request.name} has no predict(state, questions). Name its checkpoint as hf:FOLDER or hf:REPO."
        )
    function = getattr(target, "predict", target)
    if inspect.isclass(target) or not callable(function) or inspect.iscoroutinefunction(function):
        raise InputError(
            f"{request.name} is no decision model. Give an object (not its class) with a method "
            "predict(state, questions), or a function of (state, questions). Neither may be async."
        )
    kind = ListFunction if _takes_a_list(function, request) else Function
    decider = kind(function, request.options, getattr(target, "takes_images", True))
    decider.takes_text = getattr(target, "takes_text", True)
    return decider


def _takes_a_list(function: Callable[..., Any], request: Request) -> bool:
    try:
        signature = inspect.signature(function)
    except ValueError:
        # Compiled code may state no signature.
        return False
    fits_one, fits_two = (_fits(signature, count, request.options) for count in (1, 2))
    if not fits_one and not fits_two:
        given = f" and the options {', '.join(request.options)}" if request.options else ""
        raise InputError(f"{request.name} takes {signature}, so it can't be given (state, questions){given}.")
    if fits_one and fits_two:
        # (requests, temperature=1.0) fits both ways, as do (state, questions=None) and (*arguments).
        parameters = list(signature.parameters.values())
        is_open = any(each.kind is each.VAR_POSITIONAL for each in parameters)
        return not is_open and parameters[1].name != "questions"
    return fits_one


def _fits(signature: inspect.Signature, count: int, keywords: Mapping[str, Any]) -> bool:
    try:
        signature.bind(*[None] * count, **keywords)
    except TypeError:
        return False
    return True
