"""The Jinja templates of the published Markdown and of the figures' captions."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from evallake.warehouse import markdown


class Markdown(str):
    """Text that is markup already."""

    __slots__ = ()


def render(name: str, **context: Any) -> str:
    """A Markdown page. Whatever its template prints is escaped, unless that is `Markdown`."""
    return re.sub(r"\n{3,}", "\n\n", _environment().get_template(name).render(context)).strip() + "\n"


def paragraphs(name: str, variables: Iterable[str], /, **context: Any) -> dict[str, list[str]]:
    """The plain text that a template sets each of `variables` to, split at blank lines."""
    module = _environment().overlay(finalize=None).get_template(name).make_module(context)
    texts = {variable: re.split(r"\n\s*\n", getattr(module, variable)) for variable in variables}
    return {key: [" ".join(each.split()) for each in text if each.strip()] for key, text in texts.items()}


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markdown) else markdown.text(value),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "markup": Markdown,
        "code": lambda value: Markdown(markdown.code(value)),
        "table": lambda each: Markdown(markdown.table(each.headings, each.rows, each.text_columns)),
        "number": "{:,}".format,
        "counted": counted,
        "apply": lambda value, function: function(value),
        "spaced": lambda name: name.replace("_", " "),
        # As GitHub names a heading.
        "anchor": lambda heading: Markdown(re.sub(r"[^\w-]", "", heading.lower())),
    }
    return environment


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
