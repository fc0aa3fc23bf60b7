"""Rewrites the generated parts of docs/reference.md from the code and the dbt project."""

import argparse
import dataclasses
import inspect
import re
import typing
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

import yaml

import evallake
from evallake.cli import build_parser
from evallake.ingest.options import required_type
from evallake.warehouse.scoring.relations import PUBLIC
from evallake.warehouse.tasks import TASK_NAMES, get_task
from evallake.warehouse.tasks.base import Task

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/reference.md"
_TYPES = {
    bool: "`true`, `false`",
    int: "A whole number",
    float: "A number",
    tuple: "A list: `a,b`",
    dict: "Pairs: `a=x,b=y`",
}


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    """A table whose cells are Markdown already, unlike those of the results page."""
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def commands() -> Iterator[str]:
    (subcommands,) = (
        each for each in build_parser()._actions if isinstance(each, argparse._SubParsersAction)
    )
    for name, command in sorted(subcommands.choices.items()):
        yield f"### evallake {name}\n\n{command.description}"
        arguments = [action for action in command._actions if action.dest not in ("help", "lake")]
        if arguments:
            yield table(["Argument", "Meaning"], [[_usage(each), _meaning(each)] for each in arguments])


def _usage(action: argparse.Action) -> str:
    value = action.metavar or action.dest.upper()
    values = {0: "", "?": f"[{value}]", None: value}.get(action.nargs, f"{value}...")
    return f"`{' '.join([*action.option_strings, values]).strip()}`"


def _meaning(action: argparse.Action) -> str:
    parts = [(action.help or "").replace("%%", "%")]
    if action.choices:
        parts.append("one of " + ", ".join(f"`{choice}`" for choice in action.choices))
    if action.required and action.option_strings:
        parts.append("required")
    return "; ".join(filter(None, parts))


def tasks() -> Iterator[str]:
    for task in map(get_task, sorted(TASK_NAMES)):
        yield f"### {task.name}\n\n[{task.summary}]({page_of(task.name)})."
        early_stop = "" if task.why_no_early_stop else " It can [stop early](comparing.md#stop-early)."
        yield f"Headline: `{task.headline}`. dbt source: `{task.scorer}`.{early_stop}"
        if task.settings:
            yield table(["`--scoring`", "Takes", "Default"], _scoring_options(task))


def page_of(task: str) -> str:
    """A link to the page that docs/index.md lists for a task, and to the task's heading if it has one."""
    index = (ROOT / "docs/index.md").read_text(encoding="utf-8")
    found = re.search(rf"^- \[[^\]]+\]\((tasks/[^)]+)\).*`{task}`", index, re.MULTILINE)
    if not found:
        return "index.md#tasks"
    has_heading = f"\n## {task}\n" in (ROOT / "docs" / found[1]).read_text(encoding="utf-8")
    return f"{found[1]}#{task}" if has_heading else found[1]


def _scoring_options(task: Task) -> Iterator[list[str]]:
    hints = typing.get_type_hints(task.options)
    for option in dataclasses.fields(task.options):
        if option.name in task.settings:
            yield [f"`{option.name}`", _takes(required_type(hints[option.name])), _default(option.default)]


def _takes(hint: Any) -> str:
    if typing.get_origin(hint) is Literal:
        return ", ".join(f"`{choice}`" for choice in typing.get_args(hint))
    return _TYPES.get(typing.get_origin(hint) or hint, "Text")


def _default(value: Any) -> str:
    if value in (dataclasses.MISSING, None, (), ""):
        return ""
    if isinstance(value, tuple):
        return f"`{','.join(map(str, value))}`"
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


def providers() -> Iterator[str]:
    listed = sorted(evallake.catalog("providers").to_pylist(), key=lambda row: row["provider"].lower())
    rows = [[f"`{row['provider']}`", row["summary"], row["tasks"], row["extra"]] for row in listed]
    yield table(["Provider", "Is", "Tasks", "Extra"], rows)


def relations() -> Iterator[str]:
    schemas = (yaml.safe_load(file.read_bytes()) for file in (ROOT / "dbt/models").rglob("*.yml"))
    models = {model["name"]: model for schema in schemas for model in schema.get("models", [])}
    for name in sorted(PUBLIC):
        yield f"### {name}\n\n{models[name]['description']}"
        if name == "latest_runs":
            continue  # Its description says that it has the columns of `runs`.
        columns = [
            [f"`{column['name']}`", column["description"].strip()] for column in models[name]["columns"]
        ]
        yield table(["Column", "Meaning"], columns)


def functions() -> Iterator[str]:
    for name in evallake.__all__:
        if inspect.isfunction(function := getattr(evallake, name)):
            signature = inspect.signature(function)
            bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
            call = f"evallake.{name}{inspect.Signature(bare)}"
            yield f"### evallake.{name}\n\n`{call}`\n\n{inspect.getdoc(function) or ''}"


_PARTS = {part.__name__: part for part in (commands, tasks, providers, relations, functions)}


def filled(page: str) -> str:
    """The page, with fresh text between each `<!-- generated: PART -->` and its `<!-- end -->`."""
    return re.sub(
        r"(<!-- generated: (\w+) -->).*?(<!-- end -->)",
        lambda part: "\n\n".join([part[1], *_PARTS[part[2]](), part[3]]),
        page,
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    PAGE.write_text(filled(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
