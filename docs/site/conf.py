"""Sphinx's settings for `make docs`. The source is the whole repository, so links work as they do on its host."""

import sys
import tomllib
from pathlib import Path

from pygments.lexers import SqlJinjaLexer, TextLexer
from sphinx.application import Sphinx

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE))

project = "evallake"
release = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"][
    "version"
]

extensions = ["myst_parser", "navigation"]
root_doc = "docs/index"
source_suffix = {".md": "markdown"}
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/**", "examples/*/README.md"]
# Sphinx would otherwise walk through the environments and the site itself.
exclude_patterns = [".*", "site"]
myst_heading_anchors = 4
# They would turn `--flag` into a dash.
smartquotes = False
highlight_language = "text"

html_theme = "furo"
html_title = f"evallake {release}"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_copy_source = html_show_copyright = html_use_index = False


def setup(app: Sphinx) -> None:
    app.add_lexer("sql", SqlJinjaLexer)
    app.add_lexer("csv", TextLexer)
