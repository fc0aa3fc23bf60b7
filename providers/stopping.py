"""JevBench's rule for ending a run, which leaves the rest of it unattempted."""

from collections.abc import Sequence
from typing import Any

from evallake.ingest.progress import log
from evallake.providers.base import (
    RUN_STOPPED,
    BudgetError,
    Detailed,
    Failure,
    Provider,
    ProviderError,
    Wrapper,
    transient_failure,
)
from evallake.providers.harness import describe_error

_ERRORS_IN_A_ROW = 3


class StopsEarly(Wrapper):
    """Ends the run at a refused key, a rate limit or three errors in a row. A rejected input is no error."""

    def __init__(self, inner: Provider) -> None:
        super().__init__(inner)
        self._errors, self._has_answered, self._has_stopped = 0, False, False

    def predict(self, inputs: Sequence[Any]) -> Sequence[Any]:
        if self._has_stopped:
            return [Detailed(None, RUN_STOPPED)] * len(inputs)
        started = self.clock()
        try:
            outputs = self.inner.predict(inputs)
        except ProviderError as error:
            # A run that never had an answer measured nothing, and is not worth a place in the lake.
            if not self._has_answered or isinstance(error, BudgetError):
                raise
            self._stop(message := describe_error(error))
            return [Detailed(Failure(message), {"seconds": self.clock() - started})] * len(inputs)
        if failure := transient_failure(outputs[0]):
            self._errors += 1
            if self._errors == _ERRORS_IN_A_ROW:
                self._stop(f"{_ERRORS_IN_A_ROW} calls in a row failed. The last: {failure.message}")
        else:
            self._errors, self._has_answered = 0, True
        return outputs

    def _stop(self, reason: str) -> None:
        log.warning("The run ends here, and the remaining tasks stay unattempted. %s", reason)
        self._has_stopped = True
