"""A provider named as `file.py:object`, and the modules beside it."""

import json
from pathlib import Path

import evallake
from evallake.cli import main

DATA = [{"text": "good", "label": "yes"}, {"text": "bad", "label": "no"}, {"text": "fine", "label": "yes"}]


def write_provider(folder, answer, helper="answers_beside"):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, f"{helper}.py").write_text(f"ANSWER = {answer!r}\n")
    Path(folder, "my.py").write_text(
        f"from {helper} import ANSWER\nf = lambda texts: [ANSWER] * len(texts)\n"
    )
    return f"{folder}/my.py:f"


def right(provider, **more):
    return round(3 * evallake.evaluate(provider, DATA, task="classification", **more).overall["accuracy"])


def test_each_provider_gets_its_own_neighbours():
    assert [right(write_provider("a", "yes")), right(write_provider("b", "no"))] == [2, 1]


def test_an_edited_neighbour_is_run_and_not_only_fingerprinted():
    found = [right(write_provider("a", answer, "evallake_answers"), save="run") for answer in ("yes", "no")]
    assert found == [2, 1]


def test_a_broken_file_in_a_package_that_is_not_imported_does_no_harm():
    provider = write_provider("a", "yes")
    Path("a/answers_beside").mkdir()
    Path("a/answers_beside/draft.py").write_text("print 'old'")
    assert right(provider) == 2


def test_a_key_in_an_error_reaches_neither_log_nor_lake(monkeypatch, caplog):
    monkeypatch.setenv("VENDOR_API_KEY", "example-key-123")

    def refused(texts):
        if "bad" in texts:
            raise OSError("401 for /v1?key=example-key-123")
        return ["yes"] * len(texts)

    right(refused, save="run")
    errors = evallake.sql("select error from predictions where error is not null")["error"].to_pylist()
    assert errors == ["OSError: 401 for /v1?key=$VENDOR_API_KEY"] and "example-key" not in caplog.text


def test_what_a_child_process_prints_stays_out_of_the_results(capfd):
    Path("my.py").write_text(
        "import os\nf = lambda texts: ['yes'] * (len(texts) + os.system('echo noise'))\n"
    )
    Path("gold.json").write_text(json.dumps(DATA))
    assert main(["evaluate", "classification", "--gold", "gold.json", "--provider", "my.py:f", "--json"]) == 0
    out, err = capfd.readouterr()
    assert json.loads(out)["task"] == "classification" and "noise" in err
