"""The harness alone: with a provider that does nothing, a whole process must handle 50,000 examples a second."""

import json
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Case, evallake

_EXAMPLES = 250_000
_RATE = 50_000
_TEXT = "Ada wrote to Bob about the new plan number {}"
# The gold of each task, and what the provider returns for each input.
_TASKS = {
    "classification": ("yes", "'yes'"),
    "ner": (["B-PER", "O", "O", "B-PER", *"OOOOOO"], "['O'] * 10"),
    "redaction": ([{"start": 0, "end": 3, "type": "person"}], "[]"),
}
_SCRIPT = """
import evallake
from idle_{task} import predict
evallake.evaluate(predict, "{task}.jsonl", task="{task}", options={options}, save={save!r})
"""


def _write(folder: Path, task: str) -> None:
    label, output = _TASKS[task]
    (folder / f"idle_{task}.py").write_text(f"def predict(inputs):\n    return [{output}] * len(inputs)\n")
    with (folder / f"{task}.jsonl").open("w") as file:
        for number in range(_EXAMPLES):
            print(json.dumps({"id": number, "text": _TEXT.format(number), "label": label}), file=file)


def cases(folder: Path) -> Iterator[Case]:
    for task in _TASKS:
        # The financial floor is a model of its own, and no part of the harness.
        options = {"floor": "false"} if task == "redaction" else {}
        flags = [f"--option={name}={value}" for name, value in options.items()]
        for save in (None, "idle"):
            call = (
                "evaluate",
                task,
                "--gold",
                f"{task}.jsonl",
                "--provider",
                f"idle_{task}.py:predict",
                *flags,
            )
            commands = {
                "CLI": evallake(*call, *(["--save", save] if save else [])),
                "Python": (sys.executable, "-c", _SCRIPT.format(task=task, options=options, save=save)),
            }
            for way, command in commands.items():
                yield Case(
                    name=f"idle provider, {_EXAMPLES:,} of {task}, {way}{', saved' if save else ''}",
                    ours=command,
                    peer=(sys.executable, "-S", "-c", f"import time; time.sleep({_EXAMPLES / _RATE})"),
                    peer_name=f"a wait of 1 s per {_RATE:,} examples",
                    target=1,
                    prepare=partial(_write, folder, task),
                    reset=partial(shutil.rmtree, folder / "lake", ignore_errors=True),
                )
