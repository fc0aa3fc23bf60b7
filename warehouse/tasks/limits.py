"""How long one example may be, so that no single one can use up the memory of a run."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column

Settle = Callable[[pa.Table, Any], Any]

# A prediction is held once for each of its references. The copies may add up to this many times the limit.
_COPIES = 4


@dataclass(frozen=True)
class Limit:
    """The longest text, and the longest list, that a gold or a prediction may hold."""

    text_bytes: int = 1_000_000
    list_items: int = 200_000

    def too_long(self, examples: pa.Table, options: Any = None) -> dict[int, str]:
        """Map the position of each row whose prediction is past the limit to the reason."""
        found = self._too_many_copies(examples) if _holds_references(examples) else {}
        return found | self._oversized(examples, "prediction")

    def check(self, examples: pa.Table) -> None:
        """Refuses the examples if a gold or a prediction is past the limit."""
        refuse_first(examples, self._oversized(examples, "gold") or self.too_long(examples))

    def before(self, settle: Settle) -> Settle:
        """Wrap a `Task.settle`, so that it checks the limit first."""

        def checked(examples: pa.Table, options: Any) -> Any:
            self.check(examples)
            return settle(examples, options)

        return checked

    def _oversized(self, examples: pa.Table, side: str) -> dict[int, str]:
        found: dict[int, str] = {}
        start = 0
        for chunk in examples[side].chunks:
            found |= {start + at: f"The {side} has {what}." for at, what in self._excesses(chunk)}
            start += len(chunk)
        return found

    def _excesses(self, values: pa.Array) -> Iterator[tuple[int, str]]:
        """The position of each value that is, or holds, too long a text or list."""
        if pa.types.is_string(values.type):
            for at, size in _above(pc.binary_length(values), self.text_bytes):
                yield at, f"a text of {size:,} bytes, which is past the limit of {self.text_bytes:,}"
        elif pa.types.is_struct(values.type):
            for field in values.flatten():
                yield from self._excesses(field)
        elif pa.types.is_list(values.type):
            if inside := list(self._excesses(values.flatten())):
                lengths = pc.list_value_length(values).fill_null(0)
                ends = pc.cumulative_sum(lengths).to_pylist()
                yield from ((bisect_right(ends, at), what) for at, what in inside)
            for at, size in _above(pc.list_value_length(values), self.list_items):
                yield at, f"a list of {size:,} items, which is past the limit of {self.list_items:,}"

    def _too_many_copies(self, examples: pa.Table) -> dict[int, str]:
        sizes, counts = pc.binary_length(examples["prediction"]), pc.list_value_length(examples["gold"])
        most = _COPIES * self.text_bytes
        return {
            at: f"The prediction has {sizes[at].as_py():,} bytes for each of {counts[at].as_py():,} references, "
            f"which is past the limit of {most:,} in all."
            for at, _ in _above(pc.multiply(sizes.cast(pa.int64()), counts), most)
        }


def refuse_first(examples: pa.Table, reasons: Mapping[int, str]) -> None:
    """Raises InputError for the first of the rows that `reasons` has, if any."""
    if reasons:
        at = min(reasons)
        raise InputError(
            f"Example {examples['example_index'][at].as_py() + 1:,} is too long to score. {reasons[at]} "
            "Split the example, or leave out the prediction if it is a runaway output."
        )


def _holds_references(examples: pa.Table) -> bool:
    return bool(examples["gold"].type == pa.list_(pa.string()) and examples["prediction"].type == pa.string())


def _above(sizes: Column, most: int) -> list[tuple[int, int]]:
    """The position and the size of each that is over `most`."""
    if (pc.max(sizes).as_py() or 0) <= most:
        return []
    positions = pc.indices_nonzero(pc.greater(sizes, most))
    return list(zip(positions.to_pylist(), sizes.take(positions).to_pylist(), strict=True))


USUAL_LIMIT = Limit()
