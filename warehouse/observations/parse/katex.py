"""Where KaTeX and the browser that runs it are."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

from evallake.ingest.errors import UnavailableError
from evallake.ingest.extras import require_extra

# The release inside the djangocms-katex that pyproject.toml pins. Only its static files are used.
KATEX_VERSION = "0.16.40"
PAGE = Path(__file__).with_name("equation.html")
BROWSER_SETTING = "EVALLAKE_CHROMIUM"
_BROWSER_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")


def katex_folder() -> Path:
    require_extra("math", "Rendering equations")
    package = find_spec("djangocms_katex")
    assert package and package.origin
    return Path(package.origin).parent / "static/djangocms_katex/vendor/katex"


def find_browser() -> str:
    if chosen := os.environ.get(BROWSER_SETTING):
        if found := shutil.which(Path(chosen).expanduser()):
            return found
        raise UnavailableError(f'{BROWSER_SETTING} is "{chosen}", which is no program. Correct or unset it.')
    if found := next(filter(None, map(shutil.which, _BROWSER_NAMES)), None):
        return found
    raise UnavailableError(
        f"Rendering equations needs Chromium. Put it on the PATH, or give its path in {BROWSER_SETTING}."
    )
