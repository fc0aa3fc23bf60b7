import base64
import hashlib
import ipaddress
import json
import re
from collections import Counter

import pytest
from stdnum import iban, isbn, luhn
from stdnum.de import idnr
from stdnum.us import ssn

from evallake.warehouse.suites.shipped import shipped
from generators import pii, values

TYPES = {
    *("api_key", "aws_key", "credit_card", "date_of_birth", "email", "iban", "ip", "jwt", "national_id"),
    *("person_name", "phone", "postal_address", "secret", "ssn"),
}
DOCUMENTATION_NETWORKS = ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32")
DRAMA_NUMBERS = re.compile(
    r"1?(\d{3})?55501\d\d"
    r"|(44|440|0)(2079460|1614960|7700900|1632960)\d{3}"
    r"|(0049|49|490|0)((3023125|6990009|4066969|2214710|8999998)\d{3}|(17139200|176040690)\d\d)"
)


@pytest.fixture(scope="module")
def documents():
    return [json.loads(line) for line in pii.PATH.read_bytes().splitlines()]


def planted(documents, kind):
    found = {span["value"] for document in documents for span in document["label"] if span["type"] == kind}
    assert found
    return found


def compact(value):
    return re.sub(r"\W", "", value).upper()


def test_committed_bytes_are_the_generators():
    assert pii.PATH.read_bytes() == pii.generate()


def test_pin_is_the_digest_of_the_committed_bytes():
    assert (
        f"sha256:{hashlib.sha256(pii.PATH.read_bytes()).hexdigest()}"
        == shipped().datasets["evallake-pii"].pin
    )


def test_spans_are_disjoint_and_slice_to_their_values(documents):
    for document in documents:
        previous_end = 0
        for span in document["label"]:
            assert previous_end <= span["start"] < span["end"]
            assert document["text"][span["start"] : span["end"]] == span["value"]
            previous_end = span["end"]


def test_documents_differ_in_more_than_their_values(documents):
    def wording(document):
        text = document["text"]
        for span in document["label"]:
            text = text.replace(span["value"], "")
        return re.sub(r"\S*\d\S*", "", text)

    assert len({document["id"] for document in documents}) == len(documents) >= 600
    assert len({wording(document) for document in documents}) == len(documents)


def test_no_slot_is_left_unfilled(documents):
    assert not [document["id"] for document in documents if re.search(r'\{[^"]', document["text"])]


@pytest.mark.parametrize("language", ["en", "de"])
def test_each_language_has_every_type_and_clean_documents_of_every_genre(documents, language):
    own = [document for document in documents if document["language"] == language]
    counts = Counter(span["type"] for document in own for span in document["label"])
    assert set(counts) == TYPES
    assert min(counts.values()) >= 20
    assert {document["genre"] for document in own if not document["label"]} == {"mail", "form", "log", "chat"}


def test_clean_documents_hold_look_alikes_and_no_unlabelled_value(documents):
    clean = "\n".join(document["text"] for document in documents if not document["label"])
    books = re.findall(r"978-\d-\d+-\d+-\d\b", clean)
    assert books and all(map(isbn.is_valid, books))
    for look_alike in (r"\b\d{9}\b", r"\b\d\.\d\.\d\.\d\d\b", r"\b[0-9a-f]{40}\b", r"\b17\d{11}\b"):
        assert re.search(look_alike, clean)
    assert not {
        span["value"] for document in documents for span in document["label"] if span["value"] in clean
    }


def test_mail_and_ip_addresses_are_reserved(documents):
    for address in planted(documents, "email"):
        assert re.search(r"[@. ]example\.(com|org|net)$|\.example$", address)
    for address in map(ipaddress.ip_address, planted(documents, "ip")):
        assert any(address in ipaddress.ip_network(network) for network in DOCUMENTATION_NETWORKS)


def test_phone_numbers_are_set_aside_for_fiction(documents):
    for number in planted(documents, "phone"):
        assert DRAMA_NUMBERS.fullmatch(compact(number.partition("ext.")[0])), number


def test_cards_and_ibans_are_the_published_examples_copied_rightly(documents):
    assert set(map(compact, planted(documents, "credit_card"))) <= set(values.CARDS)
    assert set(map(compact, planted(documents, "iban"))) <= set(values.IBANS)
    assert all(map(luhn.is_valid, values.CARDS))
    assert all(iban.is_valid(value, check_country=False) for value in values.IBANS)


def test_identity_numbers_belong_to_nobody(documents):
    assert set(filter(ssn.is_valid, map(compact, planted(documents, "ssn")))) <= {"123456789"}
    specimens = {"T22000129", "L01X00T47", "C01X00T47", "65170839J003"}
    for number in set(map(compact, planted(documents, "national_id"))) - specimens:
        assert number.startswith("QQ") or (number.isdecimal() and not idnr.is_valid(number))


def test_keys_and_secrets_say_that_they_are_examples(documents):
    for kind in ("api_key", "aws_key", "jwt", "secret"):
        for value in planted(documents, kind):
            assert re.search("example|beispiel", value, re.IGNORECASE)
    for token in planted(documents, "jwt"):
        assert json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["iss"] == "example.com"
