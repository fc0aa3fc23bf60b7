import json
from pathlib import Path

import pytest

import evallake

CARD = "4111 1111 1111 1111"
ROWS = [
    {"text": f"Ada {n} pays with {CARD}", "label": [[0, 3, "name"], [16, 35, "credit_card"]]}
    for n in range(10)
]


def names(texts):
    return [[{"start": 0, "end": 3, "type": "name"}] for _ in texts]


def test_the_floor_is_merged_only_on_request_and_under_a_live_provider():
    assert evallake.evaluate(names, ROWS, task="redaction").overall["exact_recall"] == 0.5
    floored = evallake.evaluate(names, ROWS, task="redaction", options={"floor": True})
    assert floored.overall["exact_type_recall"] == 1
    saved = [{"prediction": spans} for spans in names(ROWS)]
    assert evallake.evaluate(data=ROWS, predictions=saved, task="redaction").overall["exact_recall"] == 0.5


def test_a_provider_sees_only_texts():
    seen = []
    evallake.evaluate(lambda texts: seen.extend(texts) or names(texts), ROWS, task="redaction")
    assert seen == [row["text"] for row in ROWS]


@pytest.mark.parametrize(
    ("misbehave", "count"),
    [
        (lambda: 1 / 0, "failures_error"),
        (lambda: exit(0), "failures_error"),
        (lambda: "no list", "failures_invalid"),
        (lambda: [(0, 999, "name")], "failures_invalid"),
        (lambda: [{"start": 3, "end": 1, "type": "name"}], "failures_invalid"),
        (lambda: evallake.Failure("too long", "rejected"), "failures_rejected"),
        (lambda: None, "missing_predictions"),
    ],
)
def test_one_bad_document_loses_only_its_own_values(misbehave, count):
    def provider(texts):
        return [misbehave() if " 4 " in text else [(0, 3, "name")] for text in texts]

    report = evallake.evaluate(provider, ROWS, task="redaction", options={"floor": True})
    assert (report.overall["coverage_tp"], report.overall["coverage_fn"], report.counts) == (
        18,
        2,
        {count: 1},
    )


def test_outputs_that_are_too_few_are_never_shifted_onto_other_inputs():
    report = evallake.evaluate(
        lambda texts: names([t for t in texts if " 4 " not in t]), ROWS, task="redaction"
    )
    assert report.counts == {"failures_error": 1}


def test_a_provider_error_stops_the_run():
    def provider(texts):
        raise evallake.ProviderError("wrong key")

    with pytest.raises(evallake.ProviderError, match="wrong key"):
        evallake.evaluate(provider, ROWS, task="redaction")


def test_a_function_in_a_file_with_options_and_prints(cli):
    Path("gold.json").write_text(json.dumps(ROWS))
    Path("providers.py").write_text(
        "def find(texts, kind):\n    print('hi')\n    return [[(0, 3, kind)] for _ in texts]\n"
    )
    command = ["evaluate", "redaction", "--gold", "gold.json", "--json", "--provider"]
    assert (
        json.loads(cli(*command, "providers.py:find", "--option", "kind=name"))["overall"][
            "exact_type_precision"
        ]
        == 1
    )
    assert 'Did you mean "find"' in cli(*command, "providers.py:fnd", status=2)
    assert "options" in cli(*command, "providers.py:find", "--option", "knd=x", status=2)
    assert "environment variable" in cli(*command, "providers.py:find", "--option", "api_key=x", status=2)
