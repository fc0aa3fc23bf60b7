"""Carries evallake's log, progress and errors into Dagster's event log, in the launchpad's words."""

import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dagster as dg

from evallake.dagster_project.settings import Settings
from evallake.ingest.errors import EvallakeError
from evallake.ingest.progress import log, logging_progress

# The tag of a Dagster run that `evallake run` made. Its user has flags and a terminal, and no launchpad.
COMMAND_TAG = "evallake/command"
_COMMAND_OR_FLAG = re.compile(
    r"`evallake [^`]*`|(?<![\w-])--(?P<no>no-)?(?P<flag>suite all|[a-z][a-z-]*)(?: (?P<pair>\w+=[^\s,]*(?<!\.)))?"
)
_ARGUMENT = re.compile(r"\b(reuse|force)=True\b")
_SELECTIONS = {"suite all": "all suites", "suite": "a suite's job"}


def is_command(context: dg.AssetExecutionContext | dg.OpExecutionContext) -> bool:
    return COMMAND_TAG in context.run.tags


def for_this_user(context: dg.AssetExecutionContext | dg.OpExecutionContext, message: str) -> str:
    """Return the message with flags if `evallake run` started this run, and else with the launchpad's settings."""
    return message if is_command(context) else with_settings_for_flags(message)


def with_settings_for_flags(message: str) -> str:
    """Put the launchpad's setting in place of each flag or argument of `run`. A quoted command stays as it is."""

    def setting(found: re.Match[str]) -> str:
        if (flag := found["flag"] or "") in _SELECTIONS:
            return _SELECTIONS[flag]
        singular = flag.replace("-", "_")
        name = next((name for name in (singular, f"{singular}s") if name in Settings.model_fields), None)
        if name is None:
            return found[0]
        if found["pair"]:
            return f"`{name}: {{{found['pair'].replace('=', ': ', 1)}}}`"
        if Settings.model_fields[name].annotation is bool:
            return f"`{name}: {'false' if found['no'] else 'true'}`"
        return f"`{name}`"

    return _COMMAND_OR_FLAG.sub(setting, _ARGUMENT.sub(r"--\1", message))


class _EventLogHandler(logging.Handler):
    def __init__(self, event_log: logging.Logger) -> None:
        super().__init__()
        self.event_log = event_log

    def emit(self, record: logging.LogRecord) -> None:
        self.event_log.log(record.levelno, with_settings_for_flags(record.getMessage()))


@contextmanager
def reporting(context: dg.AssetExecutionContext | dg.OpExecutionContext) -> Iterator[None]:
    """Wrap a step's work: send its log to the event log, and turn evallake's errors into plain failures."""
    with ExitStack() as stack:
        if not is_command(context):
            log.addHandler(handler := _EventLogHandler(context.log))
            stack.callback(log.removeHandler, handler)
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.INFO)
            stack.enter_context(logging_progress())
        try:
            yield
        except (EvallakeError, OSError) as error:
            raise dg.Failure(for_this_user(context, str(error)), allow_retries=False) from None
