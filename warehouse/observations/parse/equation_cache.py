"""Caches renderings between calls, so that a browser starts only for equations not seen before."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from evallake.ingest.cache import cache_folder
from evallake.ingest.digests import value_digest
from evallake.ingest.errors import UnavailableError
from evallake.ingest.progress import log
from evallake.warehouse.observations.parse.browser import Browser
from evallake.warehouse.observations.parse.glyphs import Rendering
from evallake.warehouse.observations.parse.katex import KATEX_VERSION, PAGE, find_browser, katex_folder

Render = Callable[[Collection[str]], dict[str, Rendering]]

_TRIAL_SECONDS = 60


def require_renderer() -> None:
    """Raise UnavailableError unless KaTeX and a browser are there, and have been seen to work together."""
    katex, browser = katex_folder(), Path(find_browser())
    # The comment makes the equation new to the cache, and so tried again, whenever either has changed.
    trial = f"x % {value_digest([str(katex), str(browser), browser.stat().st_mtime_ns])}"
    with cached_renderer(_TRIAL_SECONDS) as render:
        if not render([trial]):
            raise UnavailableError(f"{browser} renders no equation. Repair it.")


@contextmanager
def cached_renderer(seconds: float) -> Iterator[Render]:
    """Yield a function from equations to their renderings. Those that take over `seconds` are left out."""
    name = f"katex-{KATEX_VERSION}-{value_digest(PAGE.read_text(encoding='utf-8'))[:12]}.sqlite"
    with closing(_open(cache_folder("equations") / name)) as cache, closing(Browser(seconds)) as browser:

        def render(equations: Collection[str]) -> dict[str, Rendering]:
            query = "select rendering from equations where source = ?"
            found = {text: row[0] for text in equations if (row := cache.execute(query, [text]).fetchone())}
            for batch in browser.render(sorted(set(equations) - found.keys())):
                # A cache that is read-only or full only makes the next call slower.
                with suppress(sqlite3.OperationalError), cache:
                    cache.executemany("insert or replace into equations values (?, ?)", batch.items())
                found |= batch
            return {text: Rendering(**json.loads(stored)) for text, stored in found.items()}

        yield render


def _open(path: Path | None) -> sqlite3.Connection:
    try:
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
        cache = sqlite3.connect(path or ":memory:", timeout=60)
        cache.execute("create table if not exists equations (source text primary key, rendering text)")
    except (OSError, sqlite3.Error) as error:
        log.warning("The equation cache %s can't be used (%s). Delete it to have it made again.", path, error)
        return _open(None)
    return cache
