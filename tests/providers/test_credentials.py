import pytest

import evallake
from evallake.providers.credentials import masked, refuse_secrets
from tests.projects import declare, rows

SECRET = "Zq8ExampleExampleExample42"
DATA = [{"text": "a", "label": "a"}]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("hf_token", SECRET),
        ("accessToken", SECRET),
        ("aws_secret_access_key", SECRET),
        ("db", f"postgresql://ann:{SECRET}@db.invalid/x"),
        ("db", f"redis://:a/{SECRET}@db.invalid"),
        ("db", f"host=db.invalid password={SECRET}"),
        ("repo", f"git+https://{SECRET}@host.invalid/x"),
        ("weights", f"https://host.invalid/m.bin?v=1&X-Amz-Signature={SECRET}"),
        ("headers", f'{{"x-api-key": "{SECRET}"}}'),
        ("extra_body", {"auth": {"password": SECRET}}),
        ("header", f"Authorization: Bearer {SECRET}"),
        ("key", f"sk-proj-{SECRET}"),
        ("hub", f"hf_{SECRET}"),
    ],
)
def test_a_secret_is_refused_without_being_repeated(name, value):
    with pytest.raises(evallake.InputError, match="published") as refusal:
        evallake.evaluate(lambda texts, **_: texts, DATA, task="classification", options={name: value})
    assert SECRET not in f"{refusal.value} {masked(name, value)}"


def test_ordinary_options_pass(monkeypatch):
    monkeypatch.setenv("SORT_KEY", "positive")
    options = {
        "labels": {"password": "secret", "api key": "api_key"},
        "classes": "positive,negative",
        "pad_token": "<pad>",
        "max_tokens": 5,
        "spans_key": "sc",
        "model": "sk-legal-bert-base-uncased@main",
        "url": "http://127.0.0.1:8000/models/a@b?version=2",
        "store": "abfss://models@account.invalid/x",
        "prompt": 'Reply like {"token": "word"}: {text}',
        "extra_body": '{"schema": {"properties": {"token": {"type": "string"}}}}',
    }
    refuse_secrets("hf:lab/model@main", options)
    assert {name: masked(name, value) for name, value in options.items()} == options


def test_a_variables_secret_is_refused_under_any_name(monkeypatch, cli):
    monkeypatch.setenv("DB_PASSWORD", SECRET)
    declare("towns")
    said = cli("run", "--suite", "towns", "--option", f"login=ann/{SECRET}", status=2)
    assert "published" in said and SECRET not in said


def test_an_address_in_an_error_loses_its_password():
    def fail(texts):
        raise OSError(f"no route to https://ann:{SECRET}@host.invalid/x?key={SECRET}")

    evallake.evaluate(fail, DATA, task="classification", save="a", keep_failures=True)
    assert rows("select error from predictions") == [
        ("OSError: no route to https://[hidden]@host.invalid/x?[hidden]",)
    ]
