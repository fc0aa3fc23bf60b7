"""What `compare` returns."""

from typing import Any

from evallake.warehouse.comparing.blocks import as_markdown, as_text
from evallake.warehouse.comparing.findings import Findings
from evallake.warehouse.comparing.verdicts import gate_lines
from evallake.warehouse.comparing.wording import comparison_blocks


class Comparison(Findings):
    """The findings about two runs, which can be printed as text or Markdown."""

    def __repr__(self) -> str:
        return f"Comparison({self.baseline.run_id!r}, {self.candidate.run_id!r})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """What a notebook shows."""
        printer.text(str(self))

    def __str__(self) -> str:
        return as_text(comparison_blocks(self, is_public=False))

    def to_markdown(self) -> str:
        title = "no regression found" if self.passed else "the gate fails"
        return as_markdown(title, comparison_blocks(self, is_public=True))

    def gate_lines(self) -> list[str]:
        return gate_lines(self)
