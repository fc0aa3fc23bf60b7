"""Carries evallake's own errors through Dagster as plain messages."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from evallake.ingest.errors import EvallakeError


@contextmanager
def as_failure() -> Iterator[None]:
    try:
        yield
    except (EvallakeError, OSError) as error:
        raise dg.Failure(str(error), allow_retries=False) from None


def failure_message(event: dg.DagsterEvent, result: dg.ExecuteInProcessResult) -> str:
    """Our own message as it is. Anything else is a fault, so it keeps its traceback."""
    failure = event.step_failure_data
    if failure.user_failure_data and failure.user_failure_data.description:
        return failure.user_failure_data.description
    if failure.error and failure.error.cls_name == "DagsterAssetCheckFailedError":
        return " ".join(
            f"The check {check.check_name} failed. {check.description}"
            for check in result.get_asset_check_evaluations()
            if not check.passed and check.asset_key.path[-1] == event.step_key
        )
    return failure.error.to_string() if failure.error else "The step failed."
