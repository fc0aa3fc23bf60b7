"""Does what a page says, block by block, in the current folder."""

import io
import os
import re
import shlex
import subprocess
import sys
import tomllib
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path

import pytest

import evallake
from evallake.cli import build_parser
from evallake.warehouse.suites.config import read_page_settings
from evallake.warehouse.suites.registry import load_registry
from tests.docs.pages import ROOT
from tests.projects import install

# What is parsed but not run, and why. Anything else that a page says is run.
NOT_RUN = {
    r"^(\S*pip|python -m venv) ": "It installs packages.",
    r"^make |python -m benchmarks": "It installs packages, or runs the tests or the benchmarks.",
    r"://(?!127\.0\.0\.1:\d{5}\b)": "It names a server of the reader's.",
    r"openai:(?!stand-in|.*://127\.0\.0\.1)": "It calls a hosted service.",
    r"^(dask|python \.\./stand_in\.py) ": "It starts a server that runs until it is stopped.",
    r"--suite (all|scifact|laya_languages|stamps_as_choices)\b|pose\.py": "It needs many or real datasets.",
    r"--suite (jevbench|latency|massive51)(?!.*--provider)|massive51_de_": "It downloads the default encoder.",
    r"hf:HuggingFaceTB/|laya-vision:|\.gliner": "It needs trained weights.",
    r"hf:\S+-MiniLM-L6-v2": "It needs a trained retriever.",
    r"\bspark_df\b": "It needs Spark NLP.",
}
# Extras that the tests may be run without.
_NEEDED = {r"hf:|transformers": "torch", "rapidocr": "rapidocr"}
_NOT_CODE = ("text", "json", "csv", "")
_SHELL_SYNTAX = re.compile(r"[$|&<>*;]")


class Reader:
    def __init__(self, cli, monkeypatch, names):
        self.cli, self.monkeypatch, self.names = cli, monkeypatch, {"evallake": evallake, **names}
        # The modules for want of which some code was not run.
        self.lacked = set()
        # What the last block of code wrote to stdout.
        self.printed = ""
        config = Path("evallake.toml")
        self.config = config.read_text() if config.exists() else ""
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)

    def can_run(self, code):
        if any(re.search(pattern, code) for pattern in NOT_RUN):
            return False
        lacking = {
            name for pattern, name in _NEEDED.items() if re.search(pattern, code) and not find_spec(name)
        }
        self.lacked |= lacking
        return not lacking

    def follow(self, block):
        if block.file:
            self.write(block)
        if block.commands is not None:
            self.type_commands(block.commands)
        elif block.language == "python":
            code = compile(block.code, "the block", "exec")
            if self.can_run(block.code):
                self.names["__file__"] = str(Path(block.file or "page.py").absolute())
                with redirect_stdout(io.StringIO()) as printed:
                    exec(code, self.names)
                self.printed = printed.getvalue()
        elif block.language == "output":
            pattern = ".*".join(r"\s+".join(map(re.escape, part.split())) for part in block.code.split("..."))
            assert re.search(pattern, self.printed, re.DOTALL), f"{block.code}\nis not in:\n{self.printed}"
        elif block.language == "sql" and not block.file:
            assert evallake.sql(block.code).num_rows, f"No rows from:\n{block.code}"
        elif block.language == "toml":
            self.configure(block)
        else:
            assert block.file or block.language in _NOT_CODE, f"Nothing runs a block of {block.language}."

    def write(self, block):
        Path(block.file).parent.mkdir(parents=True, exist_ok=True)
        Path(block.file).write_text(block.code, encoding="utf-8")

    def configure(self, block):
        if project := tomllib.loads(block.code).get("project"):
            install(Path(), project["name"], project["entry-points"], self.monkeypatch)
            return
        Path("evallake.toml").write_text(self.config + block.code, encoding="utf-8")
        # A file with an unpinned dataset loads only after the page's own `evallake pin`.
        if all("pin" in dataset for dataset in tomllib.loads(block.code).get("datasets", {}).values()):
            read_page_settings(load_registry().suites)

    def type_commands(self, commands):
        is_prepared, self.printed = True, ""
        for command in commands:
            words = shlex.split(command, comments=True)
            if "evallake" in words and not command.startswith("for "):
                self.parse(words)
            if not (is_prepared and self.can_run(command)):
                # The commands after a setting that was left out would go to some default server.
                is_prepared &= words[0] != "export"
            elif words[0] == "export":
                for setting in words[1:]:
                    self.monkeypatch.setenv(*setting.split("=", 1))
            elif words[0] == "evallake" and not _SHELL_SYNTAX.search(re.sub(r"\".*?\"|'.*?'", "", command)):
                printed = self.failing(words[1:]) if command.endswith("# exits 1") else self.cli(*words[1:])
                self.printed += printed
                assert words[1] != "sql" or len(printed.splitlines()) > 2, f"No rows from: {command}"
            else:
                self.in_a_shell(command)

    def failing(self, arguments):
        with redirect_stdout(io.StringIO()) as printed:
            self.cli(*arguments, status=1)
        return printed.getvalue()

    def parse(self, words):
        if any(not re.match(r"\w+=", word) for word in words[: words.index("evallake")]):
            return
        arguments = words[words.index("evallake") + 1 :]
        end = next((at for at, word in enumerate(arguments) if word in (">", "|", "&", "&&")), None)
        try:
            build_parser().parse_args(arguments[:end])
        except SystemExit as stop:
            if stop.code:
                pytest.fail(f"The parser refuses: {shlex.join(words)}")

    def in_a_shell(self, command):
        script = f'evallake() {{ {shlex.quote(sys.executable)} -m evallake "$@"; }}\n{command}'
        done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], capture_output=True, text=True)
        assert done.returncode == 0, f"{command}\n{done.stderr[-3000:]}"
        self.printed += done.stdout
