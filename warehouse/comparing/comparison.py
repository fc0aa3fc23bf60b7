"""What `compare` returns."""

from typing import Any

from evallake.warehouse.comparing.findings import Findings
from evallake.warehouse.comparing.wording import as_markdown, as_text


class Comparison(Findings):
    """The findings, which also print themselves."""

    def __repr__(self) -> str:
        return f"Comparison({self.baseline.run_id!r}, {self.candidate.run_id!r})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """What a notebook shows."""
        printer.text(str(self))

    def __str__(self) -> str:
        return as_text(self)

    def to_markdown(self) -> str:
        return as_markdown(self)
