"""Asks a provider of text for a verdict on each response, or on each pair in both orders."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evallake.ingest.digests import value_digest
from evallake.ingest.errors import InputError
from evallake.ingest.files.values import plain, to_text
from evallake.ingest.options import parse_options
from evallake.providers.base import (
    Detailed,
    Failure,
    Provider,
    Request,
    Wrapper,
    billed_calls,
    transient_failure,
)
from evallake.providers.judges import RESPONSES
from evallake.providers.judges.rubric import Rubric, prompt_for
from evallake.providers.prompting import split_columns
from evallake.providers.replies import CUT

_UNSEEN = Failure("The prompt was too long for the judge, which saw only a part of it.", "rejected")


@dataclass(frozen=True)
class _CutOptions:
    # Whether a reply that ended at its token cap is read. Its last verdict may be one that it went on to doubt.
    truncate: bool | None = None


class Judge(Wrapper):
    """Wraps a provider of text as a judge.

    One answer holds the replies in all the orders, so that a pair is stored, reused and billed as a whole.
    """

    def __init__(self, inner: Provider, request: Request) -> None:
        super().__init__(inner)
        named = request.options.get("rubric")
        self.name, self.rubric = request.name, Rubric.read(request.task, named and str(named))
        self.responses = RESPONSES[request.task]
        # A suite's options are checked once before its data is at hand.
        columns = request.features.others if request.features else ()
        self.template = self.rubric.template(columns) if request.features else self.rubric.text
        self.failures = [f"{name}_failure" for name in self.responses]
        self.feature_columns = [
            name for name in columns if name in self.failures or f"{{{name}}}" in self.template
        ]
        self.takes_text_features = True
        asked = parse_options(_CutOptions, {"truncate": request.options.get("truncate")}, "option")
        self.reads_cut_reply = bool(asked.truncate)

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "rubric": self.template}

    def scoring(self) -> Mapping[str, Any]:
        return {"judge": value_digest([self.name, self.template])[:8], **self.rubric.scoring()}

    def batches(self, inputs: Sequence[Any]) -> Iterable[Sequence[int]]:
        return self.inner.batches([self._prompt(given, 0) for given in inputs])

    def has_default_batches(self) -> bool:
        return self.inner.has_default_batches()

    def predict(self, inputs: Sequence[Any]) -> Sequence[Any]:
        """Ask for each verdict. An example without a response has nothing to judge, and its answer is None."""
        asked = [at for at, given in enumerate(inputs) if not any(map(given.get, self.failures))]
        answers = self._each_order(inputs, asked, lambda prompts, order: self.inner.predict(prompts))
        return [_together(answers[at]) if at in answers else None for at in range(len(inputs))]

    def read(self, inputs: Sequence[Any], answers: Sequence[Any]) -> Sequence[Any]:
        # A call that raised or timed out left a bare Failure.
        replied = [
            at
            for at, each in enumerate(answers)
            if isinstance(each, Detailed) and not isinstance(each.value, Failure)
        ]

        def read_order(prompts: list[str], order: int) -> Sequence[Any]:
            stored = (answers[at] for at in replied)
            return self.inner.read(
                prompts, [Detailed(each.value[order], each.details["orders"][order]) for each in stored]
            )

        read = self._each_order(inputs, replied, read_order)
        return [self._output(read[at]) if at in read else answer for at, answer in enumerate(answers)]

    def _each_order(
        self, inputs: Sequence[Any], chosen: Sequence[int], work: Callable[[list[str], int], Sequence[Any]]
    ) -> dict[int, list[Any]]:
        """For each chosen input, what `work` makes of its prompt in each order."""
        found: dict[int, list[Any]] = {at: [] for at in chosen}
        for order in range(len(self.responses) if chosen else 0):
            results = list(work([self._prompt(inputs[at], order) for at in chosen], order))
            if len(results) != len(chosen):
                raise InputError(f"The judge returned {len(results)} replies for {len(chosen)} prompts.")
            for at, result in zip(chosen, results, strict=True):
                found[at].append(result)
        return found

    def _prompt(self, given: Any, order: int) -> str:
        question, columns = split_columns(given)
        shown = [columns[name] for name in (self.responses[::-1] if order else self.responses)]
        values = {**columns, "question": question}
        return prompt_for(self.template, values | dict(zip(self.responses, shown, strict=True)))

    def _output(self, orders: Sequence[Any]) -> Detailed:
        whole = _together(orders)
        if isinstance(whole.value, Failure):
            return whole
        if any(details.get("input_truncated") for details in whole.details["orders"]):
            return Detailed(_UNSEEN, whole.details)
        is_cut = any(details.get("finish_reason") == "length" for details in whole.details["orders"])
        if is_cut and not self.reads_cut_reply:
            return Detailed(CUT, whole.details)
        replies = list(map(_as_reply, whole.value))
        return Detailed(replies if len(replies) > 1 else replies[0], whole.details)


def _together(orders: Sequence[Any]) -> Detailed:
    """Combine the orders' answers into one. It fails if any does, and is asked again if any would be."""
    parts = [each if isinstance(each, Detailed) else Detailed(each) for each in orders]
    failures = [
        *filter(None, map(transient_failure, parts)),
        *(each.value for each in parts if isinstance(each.value, Failure)),
    ]
    return Detailed(
        failures[0] if failures else [each.value for each in parts],
        {"orders": [each.details for each in parts]},
        [call for each in parts for call in billed_calls(each)],
    )


def _as_reply(value: Any) -> str | None:
    """A judge's answer as text. A function's number is written as a verdict, since no response dictated it."""
    if (value := plain(value)) is None:
        return None
    return f"[[{to_text(value)}]]" if isinstance(value, int | float) else to_text(value)
