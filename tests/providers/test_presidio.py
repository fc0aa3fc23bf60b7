import socket
from importlib.util import find_spec

import pytest

import evallake
from evallake.providers.building import build_provider

pytestmark = pytest.mark.skipif(not find_spec("presidio_analyzer"), reason="needs the extra presidio")
TEXT = "😀 Jane Doe of Acme in Berlin: jane@example.com, not bob@example.zzz, at 192.0.2.7"


def gold(**values):
    spans = [(TEXT.index(value), TEXT.index(value) + len(value), kind) for kind, value in values.items()]
    return [
        {"text": TEXT, "label": [dict(zip(("start", "end", "type"), span, strict=True)) for span in spans]}
    ]


def evaluate(data, **options):
    return evallake.evaluate(
        "redaction.presidio", data, task="redaction", options={"floor": False, **options}
    )


@pytest.fixture(autouse=True)
def nothing_is_fetched(monkeypatch):
    """tldextract swallows a failed download, so attempts are recorded rather than only refused."""
    attempts = []

    def refuse(*args, **kwargs):
        attempts.append(args)
        raise OSError("This test has no network.")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr("spacy.cli.download", refuse)
    monkeypatch.setattr("tldextract.extract", refuse)
    yield
    assert not attempts


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    import spacy

    nlp, folder = spacy.blank("en"), tmp_path_factory.mktemp("pipeline")
    names = {"PERSON": "Jane Doe", "ORG": "Acme", "GPE": "Berlin"}
    nlp.add_pipe("entity_ruler").add_patterns([{"label": k, "pattern": name} for k, name in names.items()])
    nlp.to_disk(folder)
    return str(folder)


def test_types_are_the_corpus_s_and_the_url_inside_an_address_is_left_out(model):
    data = gold(person_name="Jane Doe", LOCATION="Berlin", email="jane@example.com", ip="192.0.2.7")
    report = evaluate([*data, {"text": "", "label": []}], model=model)
    assert report.overall["exact_type_f1"] == 1 and not report.counts


def test_options_choose_and_rename_types(model):
    chosen = {"entities": "LOCATION,EMAIL_ADDRESS", "label_map": "LOCATION=city"}
    data = gold(city="Berlin", email="jane@example.com")
    assert evaluate(data, model=model, **chosen).overall["exact_type_f1"] == 1
    assert evaluate(data, model=model, threshold=0.9, **chosen).overall["exact_type_recall"] == 0.5
    with pytest.raises(evallake.InputError, match="EMAIL_ADDRESS"):
        evaluate(data, model=model, entities="EMAIL_ADRESS")


def test_a_missing_model_is_an_error_with_the_command(cli):
    error = cli(
        "run", "--suite=redaction", "--provider=redaction.presidio", "--option=model=en_no_sm", status=1
    )
    assert "python -m spacy download en_no_sm" in error


def test_a_pipeline_that_finds_no_names_is_refused():
    with pytest.raises(evallake.InputError, match=r"doc\.ents"):
        evaluate(gold(), model="blank:en")


def test_describing_loads_nothing(model, monkeypatch):
    monkeypatch.delattr("spacy.load")
    assert build_provider("redaction.presidio", "redaction", {"model": model}).describe()["pipeline"]["state"]


@pytest.mark.skipif(not find_spec("en_core_web_sm"), reason="the spaCy model en_core_web_sm is not installed")
def test_the_default_model_finds_a_name():
    data = [{"text": "My name is Jane Doe.", "label": [{"start": 11, "end": 19, "type": "person_name"}]}]
    assert evaluate(data).overall["exact_type_f1"] == 1
