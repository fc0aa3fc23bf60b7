import json
import random
import re

import pytest
from stdnum import iban, numdb

from evallake.providers.building import build_provider
from evallake.providers.redaction.floor import merge_floor
from generators.values import CARDS, IBANS

CARD = "4111 1111 1111 1111"


def span(start, end, kind="model"):
    return {"start": start, "end": end, "type": kind}


def floor(text):
    return [(found["type"], text[found["start"] : found["end"]]) for found in merge_floor(text, [])]


def positions(spans):
    return {position for found in spans for position in range(found["start"], found["end"])}


def in_fours(value):
    return " ".join(re.findall(".{1,4}", value))


@pytest.mark.parametrize(
    ("before", "kind", "value", "after"),
    [
        ("", "ssn", "987-65-4320", "."),
        ("no. ", "ssn", "078 05 1120", ""),
        ("SSN", "ssn", "078051120", ""),
        ("", "ssn", "078\u201105\u20111120", ""),
        ("mistyped ", "credit_card", "4111 1111 1111 1112", " 12/28"),
        ("", "credit_card", "4111-1111-1111-1111", " 123"),
        ("", "credit_card", "4111\u00a01111\u00a01111\u00a01111", ""),
        ("row 12 ", "credit_card", CARD, ""),
        ("in 2025 ", "credit_card", CARD, ""),
        ("", "credit_card", CARD, " 2027"),
        ("1 ", "credit_card", "3782 822463 10005", " 1"),
        ("", "credit_card", "4222 2222 2222 2", ""),
        ("", "credit_card", "6205 5000 0000 0000 004", ""),
        ("", "credit_card", "41 11 11 11 11 11 11 11", ""),
        ("卡号", "credit_card", "４１１１１１１１１１１１１１１１", "です"),
        ("scan_", "credit_card", "4111111111111111", "_front.png"),
        ("", "iban", "XX00123456789012", " now"),
        ("", "iban", "DE89 37040044 0532013000", " 2024"),
        ("", "iban", "DE 89 3704 0044 0532 0130 00", " BIC"),
        ("", "iban", "DE89-3704-0044-0532-0130-00", ""),
        ("a digit short: ", "iban", "DE89 3704 0044 0532 0130 0", " a day ago"),
        ("a digit long: ", "iban", "DE89 3704 0044 0532 0130 001", " 7"),
        ("a group short: ", "iban", "FR14 2004 1010 0505 0001 3M02", " for rent"),
    ],
)
def test_floor_masks_the_value_and_no_more(before, kind, value, after):
    assert floor(before + value + after) == [(kind, value)]


@pytest.mark.parametrize(
    "text",
    [
        "000123456 666123456 900123456 123004567 123450000".replace(" ", ", "),
        "A078051120 and 0780511201",
        "ISBN 978-3-16-148410-0 or 9783161484100",
        "411111111111 and 41111111111111111111",
        "md5 de12a4f09c3b7e6d5a4f09c3b7e6d5a4",
        "2024-03-05 2024-03-06 123456",
        "FY24 2023 2024 2025",
        "DE12 will ship with 2024 part 1",
    ],
)
def test_floor_leaves_look_alikes(text):
    assert floor(text) == []


@pytest.mark.parametrize("after", [" with thanks", " ASAP", " 2024", " to 12 people", "\n1234 days"])
@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_spaced_iban_ends_where_its_country_says(after, case):
    for value in map(in_fours, map(case, IBANS)):
        assert floor(f"pay {value}{after}") == [("iban", value)]


def test_spaced_ibans_of_every_registered_country():
    rng = random.Random(0)
    alphabets = {"n": "0123456789", "a": "ABCXYZ", "c": "ABCXYZ0123"}
    countries = [(low, properties["bban"]) for _, low, _, properties, _ in numdb.get("iban").prefixes]
    assert len(countries) > 70
    for country, structure in countries * 10:
        parts = re.findall(r"(\d+)!(.)", structure)
        bban = "".join(rng.choice(alphabets[kind]) for count, kind in parts for _ in range(int(count)))
        value = iban.format(country + iban.calc_check_digits(f"{country}00{bban}") + bban)
        assert floor(f"{value} EACH 1000") == [("iban", value)]


def test_values_side_by_side_are_masked_apart():
    values = [("ssn", "078-05-1120"), ("credit_card", CARD), ("credit_card", "5555 5555 5555 4444")]
    values += [("iban", "BE68 5390 0754 7034"), ("credit_card", CARD), ("ssn", "219-09-9999")]
    assert floor(" ".join(value for _, value in values)) == values


def test_a_card_among_other_numbers_is_never_partly_masked():
    rng = random.Random(0)
    for _ in range(3000):
        card = rng.choice([card for card in CARDS if len(card) <= 16])
        card = rng.choice([card, in_fours(card)] if len(card) == 16 else [card])
        before, after = (
            " ".join(str(rng.randrange(10 ** rng.randint(1, 6))) for _ in range(rng.randint(0, 3)))
            for _ in range(2)
        )
        text = f"{before} {card} {after}"
        digits = {len(before) + 1 + offset for offset, character in enumerate(card) if character != " "}
        assert digits <= positions(merge_floor(text, [])), text


@pytest.mark.parametrize(
    ("given", "merged"),
    [
        ([span(0, 9)], [span(0, 9), span(9, 24, "credit_card")]),
        ([span(5, 24)], [span(5, 24)]),
        ([span(5, 9)], [span(5, 24, "credit_card")]),
        ([span(20, 28)], [span(5, 24, "credit_card"), span(24, 28)]),
        ([span(0, 28)], [span(0, 28)]),
        ([span(25, 28), span(0, 4)], [span(0, 4), span(5, 24, "credit_card"), span(25, 28)]),
    ],
    ids=["earlier part", "tie", "inside", "later part", "around", "apart"],
)
def test_merge_order(given, merged):
    assert merge_floor(f"card {CARD} now", given) == merged


def test_merge_masks_exactly_the_union_once():
    rng = random.Random(0)
    words = [CARD, "078-05-1120", "BE68 5390 0754 7034", "378282246310005", "pay", "12", "😬", "to"]
    for _ in range(2000):
        text = " ".join(rng.choices(words, k=rng.randint(1, 8)))
        given = [span(*sorted(rng.sample(range(len(text) + 1), 2))) for _ in range(rng.randint(0, 5))]
        untouched = json.dumps(given)
        merged = merge_floor(text, given)

        assert positions(merged) == positions(given) | positions(merge_floor(text, []))
        edges = [edge for found in merged for edge in (found["start"], found["end"])]
        assert edges == sorted(edges)
        assert all(found["start"] < found["end"] for found in merged)
        assert positions(merge_floor(text, merged)) == positions(merged)
        assert merge_floor(text, given[::-1]) == merged
        assert json.dumps(given) == untouched


def test_the_floor_is_merged_when_an_answer_is_read():
    def nothing(texts):
        return [[] for _ in texts]

    floored, bare = (build_provider(nothing, "redaction", {"floor": floor}) for floor in (True, False))
    assert floored.describe() == bare.describe() and floored.predict([CARD]) == [[]]
    (found,), unchanged = floored.read([CARD], [[]]), bare.read([CARD], [[]])
    assert [(each["start"], each["end"]) for each in found] == [(0, 19)] and unchanged == [[]]
