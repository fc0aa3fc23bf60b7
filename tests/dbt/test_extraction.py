"""`extraction`: counts by hand, a plain reference, the forms in which records are kept, and what is published."""

import csv
import dataclasses
import datetime
import decimal
import enum
import hashlib
import json
import random
import sys
from collections import Counter
from itertools import permutations
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pydantic
import pytest

import evallake
from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Columns
from evallake.ingest.readers.record_replies import find_record
from evallake.warehouse.observations.records.matching import _assigned
from evallake.warehouse.tasks.extraction import TASK
from tests.projects import rows
from tests.providers.mock_server import mock_server
from tests.references import assert_every_figure, match_figures

PEN, INK = {"sku": "pen", "price": 1.5}, {"sku": "ink", "price": 11}
INVOICE = {"vendor": {"name": "Acme"}, "total": 12.5, "items": [PEN, INK]}
BIG = 2**64 + 1


def read(gold, predictions=None, **columns):
    """The stored gold and predictions."""
    reader = TASK.reader(Columns(**columns), predictions_from="gold" if predictions is None else "file")
    examples = reader.examples([Source(gold, "the gold")])
    found = reader.predictions(None if predictions is None else Source(predictions, "the replies"), examples)
    return examples.gold.to_pylist(), found.values.to_pylist()


def observed(gold, prediction, **scoring):
    """True positives, false positives and false negatives, without the SQL."""
    table = pa.table(read([{"label": gold, "prediction": prediction}]), names=["gold", "prediction"])
    [row] = TASK.observe(table, TASK.settle(table, TASK.parse_scoring(scoring))).to_pylist()
    shared = len(row["shared_paths"])
    return shared, len(row["predicted_paths"]) - shared, len(row["gold_paths"]) - shared


def test_counts_by_hand():
    replies = [
        '{"items": [{"price": 11.0, "sku": "ink"}, {"sku": "pen", "price": 1.50}], "total": 12.50,'
        ' "vendor": {"name": "Acme", "city": null}}',
        INVOICE | {"total": 13, "iban": "DE1"},
        f"Here it is:\n```json\n{json.dumps(INVOICE | {'items': [INK | {'price': 1.5}]})}\n```",
        "I can't read this invoice.",
        None,
        [INVOICE],
    ]
    data = [{"label": INVOICE, "prediction": reply, "half": at // 3} for at, reply in enumerate(replies)]
    report = evallake.evaluate(data=data, task="extraction", by="half", save="by_hand")
    tp, fp, fn = 6 + 5 + 3, 0 + 2 + 1, 0 + 1 + 3 + 3 * 6
    assert report.overall == pytest.approx(
        {
            "tp": tp,
            "fp": fp,
            "fn": fn,
            "record_accuracy": 1 / 6,
            "valid": 3 / 6,
        }
        | {"precision": 14 / 17, "recall": 14 / 36, "f1": 28 / 53}
    )
    fields = {path: (each["tp"], each["fp"], each["fn"]) for path, each in report.per_class.items()}
    assert set(fields) == {"vendor.name", "total", "iban", "items[].sku", "items[].price"}
    assert (fields["vendor.name"], fields["total"], fields["iban"]) == ((3, 0, 3), (2, 1, 4), (0, 1, 0))
    assert report.counts == {"missing_predictions": 1}
    assert rows("select value from metrics where slice_by = 'half' and metric = 'valid' order by slice") == [
        (1,),
        (0,),
    ]
    outcomes = rows("select score, is_correct, loss, prediction from outcomes order by example_index")
    assert [each[:3] for each in outcomes] == [
        *((1, True, 0), (10 / 13, False, 3), (6 / 10, False, 4)),
        *[(0, False, 6)] * 3,
    ]
    assert outcomes[3][3] == replies[3]
    for name in ("export.csv", "export.jsonl", "export.parquet"):
        evallake.export("by_hand", name)
        assert read(name) == read(data) == read(data, name)
    assert (
        evallake.rescore("by_hand", scoring={"tolerance": "total=0.5", "ignore": "iban"}).overall["fp"] == 1
    )


def test_with_nothing_to_find_only_a_record_is_right():
    data = [{"label": {"a": None}, "prediction": reply} for reply in ("{}", "Nothing.")]
    overall = evallake.evaluate(data=data, task="extraction", save="empty").overall
    assert (overall["f1"], overall["record_accuracy"], overall["valid"]) == (None, 0.5, 0.5)
    assert rows("select score, is_correct from outcomes order by example_index") == [(1, True), (0, False)]


RIGHT, WRONG = (1, 0, 0), (0, 1, 1)


@pytest.mark.parametrize(
    ("gold", "predicted", "scoring", "expected"),
    [
        *((None, empty, {}, (0, 0, 0)) for empty in ([], {}, " ", [None], {"b": []}, float("nan"))),
        (None, 0, {}, (0, 1, 0)),
        (False, None, {}, (0, 0, 1)),
        (12.5, "12.50", {}, RIGHT),
        ("12.50", 12.5, {}, RIGHT),
        (12.5, "12.50", {"strict_types": True}, WRONG),
        ("1.10", "1.1", {}, WRONG),
        ("12", "12", {"fold": "a"}, RIGHT),
        (7, "007", {}, WRONG),
        (True, 1, {}, WRONG),
        (True, "TRUE", {}, RIGHT),
        (BIG, BIG - 1, {}, WRONG),
        (BIG, str(BIG), {}, RIGHT),
        (10**23, 1e23, {}, RIGHT),
        (10**40, 10**40 + 2, {"tolerance": "a=1"}, WRONG),
        ("é", "e\u0301", {}, RIGHT),
        ("Straße 1", " STRASSE  1", {}, WRONG),
        ({"b": "Straße 1"}, {"b": " STRASSE  1"}, {"fold": "a"}, RIGHT),
        ("x", ["x"], {}, WRONG),
        ({"b.c": 1}, {"b": {"c": 1}}, {}, WRONG),
        ({"b.c": "X"}, {"b.c": "x"}, {"fold": 'a."b.c"'}, RIGHT),
        (["x", "x", "y"], ["y", "x", "y"], {}, (2, 1, 1)),
        ([PEN], [PEN, PEN], {}, (2, 2, 0)),
        ([PEN, INK], [PEN | {"price": 11}, INK | {"price": 1.5}], {}, (2, 2, 2)),
        ([1, 2, 3], [None, 2, 1], {"ordered": "a"}, (1, 1, 2)),
        (1.1, 1.09, {"tolerance": "a=0.01"}, RIGHT),
        (1.1, 1.089, {"tolerance": "a=0.01"}, WRONG),
        ("-200", "-202.0", {"tolerance": "*=1%"}, RIGHT),
        ({"b": 1, "c": 1}, {"b": 2, "c": 2}, {"tolerance": "a.b=0,a=5"}, (1, 1, 1)),
        ([1, 2], [2, 3], {"tolerance": "a=1"}, (2, 0, 0)),
        ("2024-02-01", "01/02/2024", {"dates": "a=dmy"}, RIGHT),
        ("2024-02-01", "01/02/2024", {"dates": "a=mdy"}, WRONG),
        ("2024-02-01", "February 1st, 2024 10:30", {"dates": "a=dmy"}, RIGHT),
        ("2024-01-01", "January 2024", {"dates": "a=dmy"}, WRONG),
        ([PEN], [INK | {"price": 1.5}], {"ignore": "*.sku"}, RIGHT),
    ],
)
def test_each_rule(gold, predicted, scoring, expected):
    assert observed({"a": gold}, {"a": predicted}, **scoring) == expected


def leaves(value, path=""):
    if isinstance(value, dict):
        return [leaf for key, item in value.items() for leaf in leaves(item, f"{path}.{key}".lstrip("."))]
    if isinstance(value, list):
        return [leaf for item in value for leaf in leaves(item, f"{path}[]")]
    return [] if value is None else [path]


def most_shared(gold, found):
    """The reference, which tries every way of pairing two lists."""
    if isinstance(gold, dict) and isinstance(found, dict):
        return sum(most_shared(item, found.get(key)) for key, item in gold.items())
    if isinstance(gold, list) and isinstance(found, list):
        orders = permutations(found + [None] * (len(gold) - len(found)), len(gold))
        return max(sum(map(most_shared, gold, order)) for order in orders)
    return int(gold is not None and gold == found and isinstance(gold, bool) == isinstance(found, bool))


def random_record(rng, depth=0):
    def scalar():
        return rng.choice([1, 1.0, 2.5, "x", True, None])

    record = {key: scalar() for key in rng.sample("abc", rng.randint(1, 3))}
    record["tags"] = rng.choice([scalar(), [scalar() for _ in range(rng.randint(0, 3))]])
    if depth < 2:
        record["items"] = [random_record(rng, depth + 1) for _ in range(rng.randint(0, 4 - 2 * depth))]
        record["d"] = {"e": scalar()}
    return record


def shuffled(value, rng):
    if isinstance(value, dict):
        return {key: shuffled(value[key], rng) for key in rng.sample(list(value), len(value))}
    return (
        [shuffled(item, rng) for item in rng.sample(value, len(value))] if isinstance(value, list) else value
    )


def test_random_records_equal_a_plain_reference_in_any_order():
    rng = random.Random(0)
    pairs = [(random_record(rng), random_record(rng)) for _ in range(150)]
    pairs += [(gold, shuffled(gold, rng)) for gold, _ in pairs[:20]]
    data = [{"label": shuffled(gold, rng), "prediction": shuffled(found, rng)} for gold, found in pairs * 3]
    report = evallake.evaluate(data=data, task="extraction", save="random")
    scores = [Counter() for _ in data]
    for at, statistic, path, value in rows(
        "select example_index, statistic, class, value from example_scores"
    ):
        scores[at][statistic, path] = value
    assert scores == scores[: len(pairs)] * 3
    for (gold, found), score in zip(pairs, scores, strict=False):
        tp, fp, fn = (
            Counter({path: value for (name, path), value in score.items() if name == wanted})
            for wanted in ("tp", "fp", "fn")
        )
        assert tp.total() == most_shared(gold, found)
        assert (tp + fn, tp + fp) == (Counter(leaves(gold)), Counter(leaves(found)))
    shared = 3 * sum(most_shared(*pair) for pair in pairs)
    in_gold, in_found = (3 * len(leaves(list(side))) for side in zip(*pairs, strict=True))
    expected = match_figures(shared, in_found - shared, in_gold - shared)
    assert_every_figure(report.overall, expected | {"record_accuracy": 20 / 170, "valid": 1})


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('Sure!\n```JSON\n{"a": 1}\n```\nOr else {"a": null}.', {"a": 1}),
        ('```\n{"a": 0}\n```\nNo, rather:\n```json\n{"a": 1}', {"a": 1}),
        ('```json\n{"a": "```"}\n```', {"a": "```"}),
        ('<think>Perhaps {"a": 0}.</think> {"a": 1}', {"a": 1}),
        ('First {"a": 0}, by [1] and \\frac{1}{2}. So: {"a": "}"}, and not {this}.', {"a": "}"}),
        ('{"a": "</think>"}', {"a": "</think>"}),
        ('The items: [ {"a": 1}, {"a": 2} ]', [{"a": 1}, {"a": 2}]),
        ("```json\n{}\n```", {}),
        ('<think>Perhaps {"a": 0}', None),
        ('{"b": {"a": 1}, "c": [{"a": 1}, {"a', None),
        ('Draft: {"a": 0}. Final: {"a": 1,}', None),
        ('{"a": 1}, "b": {"a": 1}}', None),
        ('{b: {"a": 1}}', None),
        *((broken, None) for broken in ("{'a': 1}", '{"a": NaN}', "42", '"a"', "See [1].")),
    ],
)
def test_the_record_in_a_reply_is_found_and_never_repaired(reply, expected):
    assert find_record(reply) == expected


def write_csv(name, table):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows(table)
    return name


def write_lines(name, values):
    Path(name).write_text("".join(json.dumps(value) + "\n" for value in values))
    return name


def test_no_kind_of_file_changes_a_value():
    """In one Arrow column, these would be rounded, turned into text or put in lists."""
    records = [
        {"a": BIG, "b": "x", "c": True},
        {"a": 2**53 + 1, "b": ["x"], "c": 1},
        {"a": 0.5, "b": {"d": 1}},
    ]
    texts = list(map(json.dumps, records))
    data = [{"id": at, "label": record, "prediction": record} for at, record in enumerate(records)]
    Path("rows.json").write_text(json.dumps(data, indent=1))
    for gold in (
        data,
        write_lines("rows.jsonl", data),
        "rows.json",
        {"label": records, "prediction": texts},
        write_csv("json.csv", [("label", "prediction"), *zip(texts, texts, strict=True)]),
        write_csv("pandas.csv", [("label", "prediction"), *zip(records, records, strict=True)]),
    ):
        assert read(gold) == (texts, texts)
    Path("by_id.json").write_text(json.dumps(dict(reversed(list(enumerate(records))))))
    for predictions in (records, [texts[0], *records[1:]], "by_id.json", write_lines("bare.jsonl", records)):
        assert read([{"id": row["id"], "label": row["label"]} for row in data], predictions)[1] == texts
    nested = write_lines("nested.jsonl", [{"row": row} for row in data])
    assert read(nested, label="row.label", prediction="row.prediction") == (texts, texts)


def test_a_typed_table_has_nulls_for_absent_keys():
    records = [{"a": 1, "items": [{"b": 0.5}]}, {"c": datetime.date(2024, 2, 1), "items": [{"d": "x"}]}]
    pq.write_table(pa.table({"label": records, "prediction": records}), "typed.parquet")
    texts = ['{"a": 1, "items": [{"b": 0.5}]}', '{"c": "2024-02-01", "items": [{"d": "x"}]}']
    assert read("typed.parquet") == (texts, texts)


def test_rows_may_be_the_records():
    gold = write_csv(
        "gold.csv", [("id", "text", "total", "tags"), ("a", "One", "1.50", '["x"]'), ("b", "Two", "", "")]
    )
    found = [{"id": "b", "total": 2, "iban": "DE1"}, {"id": "a", "total": 1.5}]
    assert read(gold, found, label="*") == (
        ['{"tags": ["x"], "total": 1.5}', "{}"],
        ['{"total": 1.5}', '{"iban": "DE1", "total": 2}'],
    )
    own_keys = [{"id": "INV-1", "label": "paid"}]
    assert read([{"label": own_keys[0]}], own_keys)[1] == ['{"id": "INV-1", "label": "paid"}']
    with pytest.raises(InputError, match=r'no column "prediction".*--predicted-col'):
        read([{"label": INVOICE}], [{"total": 1, "output": json.dumps(INVOICE)}])


def test_two_tables_may_spell_a_value_differently():
    names = ("total", "is_paid", "code")
    gold = write_csv("gold.csv", [names, ("12.50", "TRUE", "007.0"), ("8", "FALSE", "1e5")])
    found = write_csv("found.csv", [names, ("12.5", "True", "7.0"), ("8.0", "false", "1E5")])
    report = evallake.evaluate(data=gold, predictions=found, task="extraction", label_col="*")
    assert [report.per_class[name]["f1"] for name in names] == [1, 1, 0]


@pytest.mark.parametrize(
    ("column", "cell", "label", "message"),
    [
        ("vendor.name", "Acme", "*", "is one key, but the prediction nests it"),
        ("total", "12,50", "*", "its prediction is a number"),
        ("total", "12.50", None, r"give it '\*' if each row is itself a record"),
    ],
)
def test_a_flat_gold_that_could_never_match_is_refused(column, cell, label, message):
    gold = write_csv("gold.csv", [("id", column), ("a", cell)])
    with pytest.raises(InputError, match=message):
        read(gold, [{"id": "a", "prediction": INVOICE}], label=label)


def test_pythons_spelling_is_no_json_in_a_reply():
    replies = ["{'a': 1}", '{"a": 1,}']
    gold = [{"label": {"a": 1}}] * 2
    assert read(gold, replies)[1] == replies
    assert read(gold, write_csv("replies.csv", [["prediction"], *zip(replies)]))[1] == replies


@pytest.mark.parametrize(
    ("gold", "prediction", "scoring", "message"),
    [
        ('{"a": 1', {}, {}, 'row 1: "label" holds no JSON object or list'),
        (5, {}, {}, "holds no JSON object or list"),
        (None, {}, {}, '"label" is empty'),
        ({"a": [1] * 2500, "b": [1] * 2501}, {}, {}, "5,001 items in its lists"),
        ({}, "x" * 1_000_001, {}, '"prediction" has 1,000,001 bytes'),
        ({}, {"x" * 1001: 1}, {}, "a path of over 1,000 characters"),
        ({}, "[" * 65 + "]" * 65, {}, "more than 64 levels"),
        ("[" * 100_000, {}, {}, "more than 64 levels"),
        (INVOICE, {}, {"fold": "items.sku"}, r'"items.sku", which no record has.*items\[\].sku'),
        (INVOICE, {}, {"tolerance": "total=-1"}, "a number such as 0.01 or 1%"),
        (INVOICE, {}, {"dates": "total=iso"}, "one of dmy, mdy, ymd"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_refused(gold, prediction, scoring, message):
    with pytest.raises(InputError, match=message):
        observed(gold, prediction, **scoring)


def test_ties_between_items_are_settled_as_scipy_settles_them(monkeypatch):
    rng = random.Random(0)
    tables = [[[rng.randrange(3) for _ in range(width)] for _ in range(4)] for width in (2, 4, 7) * 50]

    def pairings():
        return [_assigned(counts, [0, 1, 2, 3], list(range(len(counts[0])))) for counts in tables]

    usual = pairings()
    monkeypatch.setitem(sys.modules, "minilsap", None)
    assert pairings() == usual


def test_the_deepest_lists_and_a_long_one_are_matched():
    assert observed("[" * 64 + "1,2" + "]" * 64, "[" * 64 + "2,3" + "]" * 64) == (1, 1, 1)
    items = [{"sku": n // 2, "price": n, "unit": "kg"} for n in range(500)]
    assert observed(items, [item | {"price": -1} for item in items[:0:-1]]) == (998, 499, 502)


class Status(enum.Enum):
    PAID = "paid"


@dataclasses.dataclass
class Bill:
    total: decimal.Decimal
    due: datetime.date
    status: Status


class Model(pydantic.BaseModel):
    amount: decimal.Decimal = pydantic.Field(alias="total")
    due: datetime.date
    status: Status


def test_a_function_may_return_a_dict_a_dataclass_a_model_or_a_reply():
    gold = {"total": 12.5, "due": "2024-02-01", "status": "paid"}
    bill = Bill(decimal.Decimal("12.50"), datetime.date(2024, 2, 1), Status.PAID)
    outputs = [gold, bill, Model(**vars(bill)), f"So: {json.dumps(gold)}", "Sorry.", {"total": [1] * 5001}]
    data = [{"text": str(at), "label": gold} for at in range(len(outputs))]
    report = evallake.evaluate(lambda texts: [outputs[int(text)] for text in texts], data, task="extraction")
    assert (report.overall["tp"], report.overall["fp"], report.counts) == (12, 0, {"failures_invalid": 1})
    assert report.overall["valid"] == report.overall["record_accuracy"] == pytest.approx(4 / 6)


def test_a_server_is_sent_the_schema(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    schema = {"type": "object", "properties": {"total": {"type": "number"}, "iban": {"type": "string"}}}
    Path("schema.json").write_text(json.dumps(schema))
    data = [{"text": "Pay 12.50", "label": {"total": 12.5}}]
    with mock_server(lambda call: '<think>{"total": 1}</think>{"total": 12.50}') as (url, calls):

        def ask(**options):
            options |= {"base_url": url}
            return evallake.evaluate(
                "openai:mock-1", data, task="extraction", options=options, save="s", reuse=True
            )

        assert ask(schema="schema.json", extra_body='{"seed": 1}').overall["f1"] == 1
        stated = {"name": "record", "schema": schema, "strict": False}
        assert calls[0].body["response_format"] == {"type": "json_schema", "json_schema": stated}
        assert calls[0].body["seed"] == 1 and json.dumps(schema) in calls[0].prompt
        # Stored answers follow the schema's content, and not where it lies.
        ask(schema=schema, extra_body={"seed": 1})
        assert len(calls) == 1
        ask(labels="total,iban")
        assert "response_format" not in calls[1].body and "total, iban" in calls[1].prompt
        for options, message in [
            ({}, "must be told the fields"),
            ({"schema": '{"type": }'}, "isn't valid JSON"),
            ({"strict": True}, "is about a schema"),
        ]:
            with pytest.raises(InputError, match=message):
                ask(**options)


def test_a_suite_is_gated_and_publishes_no_path_that_only_a_reply_has(cli, without_dbt):
    gold = write_lines("gold.jsonl", [{"text": f"Zebulon {n}", "label": {"total": n}} for n in range(30)])
    Path("model.py").write_text(
        "def extract(texts, slip=0):\n"
        "    return [{'total': int(text[8:]) + int(slip), text[:7]: 1} for text in texts]\n"
    )
    Path("evallake.toml").write_text(f"""
        [datasets.invoices]
        files = ["{gold}"]
        pin = "sha256:{hashlib.sha256(Path(gold).read_bytes()).hexdigest()}"
        corpus_licence = "CC0-1.0"
        toolkit_licence = "MIT"
        credit = "Generated for this test"

        [suites.invoices]
        task = "extraction"
        dataset = "invoices"
        provider = "model.py:extract"
    """)
    cli("run", "--suite", "invoices")
    published = "".join(path.read_text() for path in Path("docs").rglob("*.*") if path.suffix != ".png")
    assert "| total " in published and "Zebulon" not in published
    cli(
        "evaluate",
        "extraction",
        "--gold",
        gold,
        "--provider",
        "model.py:extract",
        "--option",
        "slip=1",
        "--save",
        "worse",
    )
    comparison = evallake.compare("invoices", "worse", by="class")
    assert not comparison.passed
    summary = comparison.to_markdown()
    assert "total" in summary and "Zebulon" not in summary
