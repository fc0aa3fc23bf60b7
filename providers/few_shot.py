"""A benchmark's prompt: a template, and the same few solved examples before each question."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from glob import escape, glob
from itertools import groupby
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple

from evallake.ingest.digests import value_digest
from evallake.ingest.errors import InputError, unknown_name
from evallake.ingest.files.cells import parse_cell
from evallake.ingest.files.source import Source
from evallake.ingest.readers.benchmarks import RepliesReader
from evallake.ingest.readers.choices import ChoicesReader
from evallake.ingest.readers.examples import Columns
from evallake.providers.base import ProviderError, Request
from evallake.providers.prompting import PLACEHOLDER, columns_in, fill, split_columns

Turns = list[dict[str, str]]
# The options whose effect `FewShot.describe` states.
PROMPT_OPTIONS = ("prompt", "prompt_file", "system", "shots", "shots_file")
# BBH's files of shots open with a canary, above such a line.
_HEADER = re.compile(r"\A[^\n]*\n-{5,}\n")


@dataclass(frozen=True)
class ShotOptions:
    prompt: str | None = None
    prompt_file: str | None = None
    system: str | None = None
    # How many of the first rows of `shots_file` are shown. By default, all.
    shots: int | None = field(default=None, metadata={"least": 0})
    # Examples in the gold's format, or a `.txt` file of shots that are written out. It may name a `{task}`.
    shots_file: str | None = None


class Shot(NamedTuple):
    question: str
    answer: str


class FewShot:
    """Builds each question's prompt. `default` is the template, unless the options give one."""

    def __init__(self, request: Request, options: ShotOptions, default: str) -> None:
        self.options, self.features = options, request.features
        self.has_choices = request.task == "multiplechoice"
        if options.prompt and options.prompt_file:
            raise InputError('Give the option "prompt" or "prompt_file", not both.')
        if (options.shots or 0) < 0:
            raise InputError('The option "shots" can\'t be negative.')
        self.template = (
            Source(options.prompt_file).text if options.prompt_file else options.prompt
        ) or default
        self.shots_file = "" if options.shots == 0 else options.shots_file or ""
        self.is_written = self.shots_file.endswith(".txt")
        self.names = ["text", "question", *filter(None, [self.features.text if self.features else None])]
        self.feature_columns = self._columns(request)

    @property
    def is_lettered(self) -> bool:
        """Whether the prompt lists the choices, so that an answer is a letter."""
        return self.has_choices and "{choices}" in self.template

    def describe(self) -> dict[str, Any]:
        """The template and a digest of the shots. The shots are example text, which is never published."""
        shots = {"shots": self.options.shots, "shots_digest": value_digest(list(self._shots.values()))}
        return {
            "prompt": self.template,
            "system": self.options.system or None,
            **(shots if self._shots else {}),
        }

    def answers(self, given: Mapping[str, Any]) -> Sequence[str]:
        """What a model would say for each choice."""
        if not self.is_lettered:
            return list(given["choices"])
        if len(given["choices"]) > len(ascii_uppercase):
            raise ValueError(f"There are {len(given['choices'])} choices, and only 26 letters.")
        return ascii_uppercase[: len(given["choices"])]

    def turns(self, given: Any, columns: Mapping[str, str]) -> Turns:
        """The chat for one question: the system prompt, the shots and the question."""
        question, shots = self._question(given, columns), self._shots_for(columns)
        turns = [{"role": "system", "content": self.options.system}] if self.options.system else []
        if isinstance(shots, str):
            return [*turns, {"role": "user", "content": f"{shots}\n\n{question}"}]
        for shot in [each for each in shots if each.question != question][: self.options.shots]:
            turns += [
                {"role": "user", "content": shot.question},
                {"role": "assistant", "content": shot.answer},
            ]
        return [*turns, {"role": "user", "content": question}]

    def batches(self, inputs: Sequence[Any], size: int) -> Iterator[list[int]]:
        """Group the positions by their shots, and sort them by question, so that a batch shares a long prefix."""
        split = [split_columns(given) for given in inputs]
        keys = [(fill(self.shots_file, columns), self._question(given, columns)) for given, columns in split]
        for _, alike in groupby(sorted(range(len(keys)), key=keys.__getitem__), lambda at: keys[at][0]):
            positions = list(alike)
            yield from (positions[start : start + size] for start in range(0, len(positions), size))

    def _columns(self, request: Request) -> list[str] | None:
        own = [*self.names, *(["choices"] if self.has_choices else [])]
        columns = columns_in(self.template + self.shots_file, request, own)
        known = [*own, *(self.features.others if self.features else ())]
        for name in PLACEHOLDER.findall(self.template + self.shots_file):
            if name not in known:
                raise unknown_name("placeholder of the prompt", name, known)
        if self.features and not any(f"{{{name}}}" in self.template for name in (*own, *(columns or ()))):
            raise InputError("The prompt has no place for the input. Put {text} where it belongs.")
        return columns

    def _question(self, given: Any, columns: Mapping[str, str]) -> str:
        fields = dict.fromkeys(self.names, given["question"] if self.has_choices else given)
        if self.has_choices:
            listed = zip(ascii_uppercase, given["choices"], strict=False)
            fields["choices"] = "\n".join(f"{letter}. {text}" for letter, text in listed)
        return fill(self.template, {**columns, **fields})

    def _shots_for(self, columns: Mapping[str, str]) -> Sequence[Shot] | str:
        if not self.shots_file:
            return ()
        if (file := Path(fill(self.shots_file, columns))) not in self._shots:
            raise ProviderError(f"The file of shots {file} doesn't exist.")
        return self._shots[file]

    @cached_property
    def _shots(self) -> dict[Path, Sequence[Shot] | str]:
        """The shots of each file that `shots_file` matches."""
        if not self.shots_file:
            if self.options.shots:
                raise InputError("Say where the shots come from, with --option shots_file=PATH.")
            return {}
        if not (files := sorted(glob(PLACEHOLDER.sub("*", escape(self.shots_file))))):  # noqa: PTH207
            raise InputError(f"The file of shots {self.shots_file} doesn't exist.")
        return {Path(file): self._written(file) if self.is_written else self._rows(file) for file in files}

    def _written(self, file: str) -> str:
        if self.options.shots:
            raise InputError(f'The shots in {file} are written out, so "shots" can only be 0 or left out.')
        return _HEADER.sub("", Source(file).text.replace("\r\n", "\n")).strip()

    def _rows(self, file: str) -> list[Shot]:
        """Read a file's shots, and one spare to replace a shot that is the question itself."""
        columns = replace(self.features.columns, id=None, by=(), group=None) if self.features else Columns()
        reader = (ChoicesReader if self.has_choices else RepliesReader)(columns)
        examples = reader.examples(
            [Source(file, reading=self.features.sheet.reading if self.features else None)]
        )
        count = self.options.shots or len(examples)
        if examples.inputs is None or examples.inputs[: count + 1].null_count:
            raise InputError(f"Shots need inputs, and {file} lacks {reader.input_columns}.")
        if len(examples) < count:
            raise InputError(f"{count:,} shots were asked for, and {file} has {len(examples):,} examples.")
        used = [name for name in self.feature_columns or () if f"{{{name}}}" in self.template]
        if missing := [name for name in used if name not in examples.columns]:
            raise InputError(f'The prompt uses the column "{missing[0]}", which {file} lacks.')
        shots = []
        for at in range(min(count + 1, len(examples))):
            given, gold = examples.inputs[at].as_py(), examples.gold[at].as_py()
            question = self._question(
                given, {name: examples.columns[name][at].as_py() or "" for name in used}
            )
            shots.append(Shot(question, self.answers(given)[gold["choice"]] if self.has_choices else gold[0]))
        return shots


def as_plain_text(turns: Turns) -> str:
    """Join a chat's turns, for a model without a chat template.

    Each shot is its question, a space, its answer and a blank line.
    """
    forms = {"system": "{}\n\n", "user": "{}", "assistant": " {}\n\n"}
    return "".join(
        forms[turn["role"]].format(
            turn["content"].rstrip("\n") if turn["role"] == "system" else turn["content"]
        )
        for turn in turns
    )


def stop_strings(option: str | None) -> list[str]:
    """Read the option `stop`: one string, or a JSON list of them."""
    listed = parse_cell(option)
    stops = listed if isinstance(listed, list) else [option] if option else []
    if not all(stop and isinstance(stop, str) for stop in stops):
        raise InputError(
            'The option "stop" takes a text, or a list of texts such as ["Question:", "\\n\\n"].'
        )
    return stops


def before_stops(text: str, stops: Sequence[str]) -> str:
    return text[: min((text.index(stop) for stop in stops if stop in text), default=len(text))]
