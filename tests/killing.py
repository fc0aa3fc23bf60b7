"""Runs commands in forks of one warm process, and sends each SIGKILL at a chosen event.

It reads one JSON request a line, [arguments, phase, number], and answers with the exit status and how
many events of each phase were reached. An event is a call of the provider or a change to a file.
"""

import gc
import json
import os
import re
import signal
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path

BATCH_SIZE = 4
_CHANGES = ("open", "os.rename", "os.link", "os.remove")
_PHASES = {
    "predicting": r"calls\.log|lake/(answers|predictions|timings|runs)/",
    "scoring": r"lake/scores/|lake/\.?warehouse\.duckdb|/evallake-\w+/target/run_results",
    "publishing": r"lake/snapshots/|^docs/",
}
# What a command imports as it goes, which takes longer than its work. The forks inherit them.
_IMPORTS = ["evallake.api.evaluating", "evallake.api.housekeeping", "evallake.cli", "pandas"]
_IMPORTS_OF_RUN = ["altair", "dagster_dbt", "evallake.api.running", "evallake.dagster_project.materializing"]


def _phase_of(event, arguments):
    if event not in _CHANGES:
        return None
    path = str(arguments[0]).removeprefix(f"{Path.cwd()}/")
    if event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR) and "run_results" not in path:
        return None
    return next((phase for phase, pattern in _PHASES.items() if re.search(pattern, path)), None)


def _run(arguments, phase, number, report):
    from evallake.cli import main

    seen = Counter()

    def count(event, arguments):
        if found := _phase_of(event, arguments):
            seen[found] += 1
            os.write(report, f"{found}\n".encode())
            if (found, seen[found]) == (phase, number):
                os.kill(os.getpid(), signal.SIGKILL)

    os.dup2(2, 1)
    sys.addaudithook(count)
    os._exit(main(arguments))


def serve():
    from evallake.warehouse.runs import checkpoints

    # Each batch is stored as soon as it is answered, and on the thread that asked.
    checkpoints.CHECKPOINT_SECONDS = -1
    checkpoints.Checkpoints._watch = lambda self: None
    for line in sys.stdin:
        arguments, phase, number = json.loads(line)
        for module in _IMPORTS + (_IMPORTS_OF_RUN if arguments[0] == "run" else []):
            import_module(module)
        gc.freeze()
        events, report = os.pipe()
        if not (child := os.fork()):
            _run(arguments, phase, number, report)
        os.close(report)
        with os.fdopen(events) as file:
            seen = Counter(file.read().split())
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        print(json.dumps([status, seen]), flush=True)


if __name__ == "__main__":
    serve()
