"""`--option budget=SUM`: asks only for what the rest of the sum will pay for."""

import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from evallake.providers.base import BudgetError, Detailed, Failure, Provider, Wrapper, billed_calls
from evallake.providers.usage import Billing, Usage

# Sums of cents are not exact in binary.
_ROUNDING = 1e-9


class Budgeted(Wrapper):
    """Ends a run before it exceeds its budget.

    A call's cost is known only afterwards, so each input is assumed to cost as much as the most expensive so
    far.
    """

    def __init__(self, inner: Provider, billing: Billing) -> None:
        super().__init__(inner)
        assert billing.budget is not None
        self.billing, self.budget = billing, billing.budget
        self._spent, self._is_cost_unknown = 0.0, False
        # None until an input was billed.
        self._highest_cost: float | None = None
        self._lock = threading.Lock()

    def charge(self, answers: Iterable[Any]) -> None:
        """Count answers against the budget: new ones, and the stored ones that the run reuses."""
        for calls in filter(None, map(billed_calls, answers)):
            self._charge(calls)

    def batches(self, inputs: Sequence[Any]) -> Iterable[Sequence[int]]:
        return self._within_budget(self.inner.batches(inputs)) if self.can_split else super().batches(inputs)

    def may_start(self, in_flight: int) -> bool:
        return in_flight < self._affordable() and self.inner.may_start(in_flight)

    def predict(self, inputs: Sequence[Any]) -> Sequence[Any]:
        if not self.can_split:
            self._require_one_more()
        self.charge(answers := list(self.inner.predict(inputs)))
        # Later answers without usage may have come from a cache, or been billed with another of their batch.
        if self._highest_cost is None and any(map(_took_a_call, answers)):
            self._is_cost_unknown = True
        return answers

    def _within_budget(self, batches: Iterable[Sequence[int]]) -> Iterator[Sequence[int]]:
        """Cut each batch, as it comes up, to what the budget allows.

        Concurrent calls get one input each, so that `may_start` can count them.
        """
        for batch in batches:
            while len(batch):
                self._require_one_more()
                size = 1 if self.concurrency > 1 else max(1, int(min(self._affordable(), len(batch))))
                yield batch[:size]
                batch = batch[size:]

    def _charge(self, calls: Sequence[Usage]) -> None:
        costs = [self.billing.priced(call).cost for call in calls]
        with self._lock:
            self._is_cost_unknown |= None in costs
            self._spent += (cost := sum(filter(None, costs)))
            self._highest_cost = max(self._highest_cost or 0, cost)

    def _affordable(self) -> float:
        """How many more inputs the rest of the budget pays for."""
        left = self.budget - self._spent
        if self._highest_cost is None:
            return 1 if left > 0 else 0
        return math.floor(left / self._highest_cost + _ROUNDING) if self._highest_cost else math.inf

    def _require_one_more(self) -> None:
        if self._is_cost_unknown:
            raise BudgetError(
                "The budget can't be kept, because a call's cost is unknown. Where a server states tokens and no "
                "cost, add --option prompt_price=... --option completion_price=..., for a million tokens each. "
                "Your own function must return its usage, in an evallake.Detailed."
            )
        if self._affordable() < 1:
            raise BudgetError(
                f"The run has cost {self._spent:.6g}, and one more input could take it past its budget of "
                f"{self.budget:g}. It is unfinished. Raise --option budget to continue it."
            )


def _took_a_call(answer: Any) -> bool:
    """Whether an answer must have been billed.

    A failure may be free, and an empty list may be for an input that had nothing to ask about.
    """
    value = answer.value if isinstance(answer, Detailed) else answer
    return not isinstance(value, Failure) and not (isinstance(value, list) and not value)
