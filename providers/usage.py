"""What a billed call used, and what that costs."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

from evallake.ingest.errors import InputError

_PRICED_TOKENS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Usage:
    """One billed call. Whatever isn't known is None.

    `cached_tokens` are among the `prompt_tokens`, and `reasoning_tokens` among the `completion_tokens`.
    """

    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost: float | None = None

    def __post_init__(self) -> None:
        for name in (each.name for each in fields(self)):
            if (value := getattr(self, name)) is not None:
                if not _is_amount(value):
                    raise InputError(f"Usage's {name} takes a number from 0 up, or None, and not {value!r}.")
                object.__setattr__(self, name, float(value) if name == "cost" else int(value))

    @classmethod
    def reported(cls, usage: Any) -> "Usage":
        """Read the `usage` of a server's reply, in any of the spellings that servers use."""

        def first(*paths: str) -> Any:
            return next(filter(_is_amount, (_at(usage, path) for path in paths)), None)

        prompt, total = first("prompt_tokens", "input_tokens"), first("total_tokens")
        completion = first("completion_tokens", "output_tokens")
        reasoning = first("completion_tokens_details.reasoning_tokens", "reasoning_tokens")
        # Some servers bill the thoughts, and count them only in the total.
        if None not in (prompt, completion, total) and total > prompt + completion:
            completion, reasoning = total - prompt, reasoning or total - prompt - completion
        return cls(
            prompt_tokens=prompt,
            completion_tokens=completion,
            cached_tokens=first("prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens"),
            reasoning_tokens=reasoning,
            cost=first("cost"),
        )


@dataclass(frozen=True)
class Billing:
    """The options for prices and a budget, which every provider takes. Prices are for a million tokens."""

    prompt_price: float | None = None
    completion_price: float | None = None
    # Default: `prompt_price`.
    cached_price: float | None = None
    budget: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and value < 0:
                raise InputError(f'The option "{name}" can\'t be negative.')
        prices = (self.prompt_price, self.completion_price)
        if None in prices and (*prices, self.cached_price) != (None, None, None):
            raise InputError('A cost needs both the options "prompt_price" and "completion_price".')

    def priced(self, usage: Usage) -> Usage:
        """The usage with a cost computed from the prices, unless the server stated its own."""
        if usage.cost is not None or self.prompt_price is None or self.completion_price is None:
            return usage
        if usage.prompt_tokens is None or usage.completion_tokens is None:
            return usage
        cached = min(usage.cached_tokens or 0, usage.prompt_tokens)
        cost = (usage.prompt_tokens - cached) * self.prompt_price
        cost += cached * (self.prompt_price if self.cached_price is None else self.cached_price)
        return replace(usage, cost=(cost + usage.completion_tokens * self.completion_price) / _PRICED_TOKENS)


BILLING_OPTIONS = tuple(each.name for each in fields(Billing))


def _is_amount(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < 2**62


def _at(record: Any, path: str) -> Any:
    for key in path.split("."):
        record = record.get(key) if isinstance(record, Mapping) else None
    return record
