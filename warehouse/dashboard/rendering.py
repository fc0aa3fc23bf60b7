"""Renders the templates, and wraps them with the styles, the scripts, Vega and the charts' specifications."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from evallake.ingest.cache import cache_folder
from evallake.ingest.digests import file_digest, value_digest
from evallake.warehouse.dashboard.boards import BINS, Board
from evallake.warehouse.dashboard.metrics import Metric, spelled
from evallake.warehouse.dashboard.theme import assign_styles
from evallake.warehouse.lake.atomic import write_text
from evallake.warehouse.results import tables, wording
from evallake.warehouse.results.snapshot import Snapshot
from evallake.warehouse.tasks import get_task
from evallake.warehouse.templates import counted

PUBLISHED = "published"
# What `edition_of` says of somebody else's file, and of a page from before editions were stated.
FOREIGN, UNSTATED = "foreign", "unstated"
_PACKAGE = Path(__file__).parent
# They share one scope, in this order.
_SCRIPTS = ("elements.js", "marking.js", "examples.js", "charts.js", "main.js")
_GENERATOR, _EDITION = '<meta name="generator" content="evallake">', '<meta name="edition" content="'


class Body(NamedTuple):
    html: Markup
    # "dashboard", "aggregates" for one without text, or `PUBLISHED`.
    edition: str


def body(snapshot: Snapshot, boards: Sequence[Board], edition: str) -> Body:
    """Render every view. As a side effect, making the links fills each board's `filters`."""
    names = ([wording.system_name(system.section) for system in board.systems] for board in boards)
    context = {"snapshot": snapshot, "boards": boards, "edition": edition, "styles": assign_styles(names)}
    return Body(Markup(_environment().get_template("body.html").render(context)), edition)


def page(body: Body, examples: Mapping[str, tuple[str, Any]] | None = None) -> str:
    """Render the whole HTML file. `examples` has, by board, the JSON of its examples and its filters."""
    templates = _environment()
    assert templates.loader
    style, *scripts = (templates.loader.get_source(templates, name)[0] for name in ("page.css", *_SCRIPTS))
    script, (bundle, charts) = "\n".join(scripts), _vega()
    return templates.get_template("page.html").render(
        body=body,
        style=style,
        script=script,
        bundle=bundle,
        charts=charts,
        allowed_scripts=" ".join(map(_csp_hash, (bundle, script))),
        examples=examples or {},
    )


def edition_of(path: Path) -> str | None:
    """Return a file's edition, or None if it is absent or empty.

    Only its opening lines are read, which no example's text can reach.
    """
    if not path.is_file():
        return None
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        opening = file.read(1000).split("\n")[:6]
    if _GENERATOR not in opening:
        return FOREIGN if "".join(opening).strip() else None
    stated = (line.removeprefix(_EDITION).removesuffix('">') for line in opening if line.startswith(_EDITION))
    return next(stated, UNSTATED)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PACKAGE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        extensions=["jinja2.ext.do"],
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "counted": counted,
        "number": "{:,}".format,
        "spelled": spelled,
        "inert": _escape_for_script,
    }
    # Cases whose names differ only in a number are one workload at several sizes.
    environment.filters["family"] = lambda case: re.sub(r"\d+", "N", case, count=1)
    environment.globals |= {
        "BINS": BINS,
        "Metric": Metric,
        "get_task": get_task,
        "tables": tables,
        "wording": wording,
    }
    return environment


def _escape_for_script(data: str) -> Markup:
    """Escape `<` in JSON, where `</script>` or `<!--` inside a string would end or swallow the element."""
    return Markup(data.replace("<", "\\u003c"))


@cache
def _vega() -> tuple[str, str]:
    """Return Vega's bundle and the charts' specifications, cached on disk, since building them takes seconds."""
    sources = (file_digest(_PACKAGE / name) for name in ("charts.py", "theme.py"))
    key = value_digest([version("altair"), version("vl-convert-python"), *sources])
    path = cache_folder("dashboard") / f"{key[:16]}.json"
    if not path.exists():
        import altair
        import vl_convert

        from evallake.warehouse.dashboard.charts import specifications

        vega_lite = altair.VEGALITE_VERSION.rpartition(".")[0]
        bundle = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;", vega_lite)
        write_text(path, json.dumps([bundle, json.dumps(specifications(), sort_keys=True)]))
    bundle, charts = json.loads(path.read_bytes())
    return bundle, charts


def _csp_hash(script: str) -> str:
    """Return the script's hash for the page's content security policy, which lets no other script run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
