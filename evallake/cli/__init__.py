"""The `evallake` command. Each subcommand passes its flags to its Python twin, and prints the result.

This package imports no heavy library until a command runs, so that `--help` is instant. That is why the flags
are declared here, and not read from the twins' signatures. A test holds the two together.
"""

import argparse
import gc
import io
import logging
import os
import sys
import threading
from collections.abc import Iterable, Sequence
from importlib import import_module

from evallake.cli import comparing, flags, housekeeping, publishing, querying, scoring, suites, timing
from evallake.ingest.errors import EvallakeError
from evallake.ingest.progress import command_line

# In the order of `--help`.
COMMANDS = {
    command.name: command
    for job in (
        (scoring.evaluate, scoring.show, scoring.rescore, scoring.judge, comparing.compare),
        (timing.throughput, timing.latency),
        (suites.run, suites.pin, suites.ui),
        (publishing.publish, publishing.dashboard, publishing.figures),
        (querying.list_, querying.sql, querying.dbt, querying.import_, querying.export),
        (housekeeping.tag, housekeeping.drop, housekeeping.erase, housekeeping.verify),
    )
    for command in job
}


def console() -> int:
    """Run `main` as the installed command, with the process-wide settings that a library must leave alone."""
    # Arrow's own allocator keeps what it has freed, which raises the peak by a tenth or more.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Imports and parsers make many objects and few cycles, and at exit nothing needs collecting.
    gc.set_threshold(200_000)
    # A label that the terminal's encoding lacks must not cost the report.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = main()
    gc.freeze()
    if status and any(thread.name.startswith("ThreadPoolExecutor") for thread in threading.enumerate()):
        # Python would wait for the requests that a stopped run left behind, which may hang for minutes.
        sys.stdout.flush()
        os._exit(status)
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status. A user's mistake gets a message, and no traceback."""
    words = sys.argv[1:] if argv is None else argv
    # Building only the parser of the command that was typed saves start-up time.
    first = [word for word in words[:1] if word in COMMANDS]
    given = vars(build_parser(first or COMMANDS).parse_args(_with_labels_attached(words)))
    command = COMMANDS[given.pop("command")]
    log = logging.getLogger("evallake")
    log.handlers, log.propagate = [logging.StreamHandler(sys.stderr)], False
    log.setLevel(logging.INFO)
    typed = command_line.set(tuple(words))
    status = 0
    try:
        status = command.run(given)
        sys.stdout.flush()
    except EvallakeError as error:
        print(f"error: {error}", file=sys.stderr)
        return error.exit_status
    except BrokenPipeError:
        # The reader has gone, as with `| head`. Python would otherwise report it again while exiting.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    finally:
        command_line.reset(typed)
    return status


def _with_labels_attached(argv: Sequence[str]) -> list[str]:
    """Rewrite `--label-map -100=O` as one word, since argparse would take `-100=O` for a flag."""
    joined: list[str] = []
    for word in argv:
        if joined[-1:] == ["--label-map"] and "=" in word and not word.startswith("--"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


class _Version(argparse.Action):
    """Prints the version. argparse's own action needs it in advance, which would slow every other command."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print("evallake", import_module("importlib.metadata").version("evallake"))
        parser.exit()


def build_parser(names: Iterable[str] = COMMANDS) -> argparse.ArgumentParser:
    """The parser of these commands. `--lake` may come before a command or among its flags."""
    parser = argparse.ArgumentParser(
        prog="evallake",
        description="Score models, keep what they said, and publish.",
        epilog="`evallake COMMAND --help` lists a command's flags.",
    )
    flags.LAKE.add_to(parser)
    parser.add_argument(
        "--version", action=_Version, nargs=0, default=argparse.SUPPRESS, help="prints the version"
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command", required=True)
    for name in names:
        description = COMMANDS[name].description
        subparser = subparsers.add_parser(name, help=description.split("\n\n")[0], description=description)
        COMMANDS[name].add_flags(subparser)
        flags.LAKE.add_to(subparser)
    return parser
