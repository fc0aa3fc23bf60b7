"""The commands' flags, held to the parameters of their Python twins."""

import inspect
import re
import subprocess
import sys

import pytest

import evallake
from evallake.cli import COMMANDS, main

TWINS = {name: name for name in COMMANDS if name != "ui"}
TWINS |= {"import": "import_logs", "list": "catalog", "latency": "score_latency"}
# Flags that choose how the result is printed or what the exit status is, and `latency`'s for taking samples.
ONLY_FLAGS = {
    "*": {"as_json", "as_markdown", "fail_on_regression"},
    "sql": {"format"},
    "list": {"format"},
    "latency": {"provider", "options", "out"},
}
ONLY_PARAMETERS = {"run": {"raise_on_failure"}, "tag": {"more"}}


def parameters_of(command):
    return inspect.signature(getattr(evallake, TWINS[command])).parameters


@pytest.mark.parametrize("name", TWINS)
def test_a_command_has_a_flag_for_each_parameter_of_its_twin_and_no_other(name):
    flags = {flag.dest for flag in COMMANDS[name].flags}
    own = flags & (ONLY_FLAGS["*"] | ONLY_FLAGS.get(name, set()))
    assert flags - own == parameters_of(name).keys() - ONLY_PARAMETERS.get(name, set()) - {"lake"}
    assert own <= inspect.signature(COMMANDS[name].function).parameters.keys()


@pytest.mark.parametrize("name", TWINS)
def test_a_default_that_the_help_states_is_the_twins(name):
    parameters = parameters_of(name)
    for flag in COMMANDS[name].flags:
        stated = re.search(r"\(default: (.*)\)", flag.settings["help"])
        default = parameters[flag.dest].default if flag.dest in parameters else None
        if stated and isinstance(default, str | int | float):
            assert stated[1] == str(default)


@pytest.mark.parametrize("name", [name for name in evallake.__all__ if name.islower()])
def test_a_functions_docstring_explains_each_parameter(name):
    function = getattr(evallake, name)
    named = set(re.findall(r"`(\w+)", function.__doc__))
    assert inspect.signature(function).parameters.keys() - named - {"lake"} == set()


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    printed = capsys.readouterr().out
    assert all(spelling in printed for flag in COMMANDS[name].flags for spelling in (*flag.names, "--lake"))


def test_only_the_flags_that_were_given_reach_the_twin(monkeypatch, cli):
    calls = []
    monkeypatch.setitem(vars(evallake), "publish", lambda **given: calls.append(given))
    cli("publish")
    cli("--lake", "before", "publish", "--no-carry-forward")
    cli("--lake", "before", "publish", "--lake", "after")
    assert calls == [{}, {"lake": "before", "carry_forward": False}, {"lake": "after"}]


def test_a_report_stands_for_its_run():
    report = evallake.evaluate(data=[{"label": "a", "prediction": "a"}], task="classification", save="one")
    assert len(evallake.export(report, "one.jsonl").read_text().splitlines()) == 1
    assert report.run_id in evallake.dashboard(runs=report).read_text(encoding="utf-8")


def test_latency_needs_a_provider_or_samples(cli):
    assert "Give --provider" in cli("latency", status=2)


def test_help_imports_no_heavy_library():
    code = "import sys, evallake.cli; evallake.cli.build_parser().format_help(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"duckdb", "pyarrow", "numpy", "evallake.api"} & set(loaded.split())
