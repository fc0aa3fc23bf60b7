"""A description changes with whatever can change a raw answer, and with nothing else."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import pytest

import evallake
from evallake.providers.base import Wrapper
from evallake.providers.building import build_provider
from evallake.providers.python_files import code_files

SERVER = {"base_url": "http://127.0.0.1:1/v1"}
CHAT = ("openai:m", "classification", {**SERVER, "labels": "a,b"})
SPEECH = ("openai:m", "speechrecognition", SERVER)
PAGES = ("openai:m", "parse", SERVER)
RELATIONS = ("relation.llm", "relation_extraction", SERVER)
DECISIONS = ("systemone:m", "decision", SERVER)
CASCADE = ("disambiguation.cascade", "disambiguation", {})
PDFIUM = ("parser.pdfium", "parse", {})
RULES = ("redaction.hybrid_rule", "redaction", {})
CLIENT = {"concurrency": 9, "timeout": 5, "retries": 0, "api-key-env": "OTHER"}


def identity(provider, task="classification", options=None):
    return json.dumps(build_provider(provider, task, options or {}).describe(), sort_keys=True)


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)


def run_python(*arguments, path=(), seed=0):
    search = os.pathsep.join([*path, str(Path(evallake.__file__).parents[1])])
    variables = os.environ | {"PYTHONPATH": search, "PYTHONHASHSEED": str(seed)}
    return subprocess.check_output([sys.executable, "-B", *arguments], env=variables, text=True).strip()


@pytest.mark.parametrize(
    ("built", "options"),
    [
        (CHAT, CLIENT | {"truncate": True, "reply_pattern": "x", "reply_parser": "read.py:read"}),
        (CHAT, {"labels": ["a", "b"], "temperature": "0", "base_url": "http://127.0.0.1:1/v1/"}),
        (CHAT, {"labels": [], "labels_file": "labels.txt", "target_language": "German"}),
        (SPEECH, CLIENT),
        (PAGES, CLIENT | {"truncate": True, "dpi": "200"}),
        (RELATIONS, CLIENT | {"model": "gpt-4o-mini"}),
        (DECISIONS, {"timeout": 5, "api_key_env": "OTHER"}),
        (PDFIUM, {"workers": 1, "timeout": 5, "memory_mib": 999}),
        (RULES, {"floor": False}),
    ],
)
def test_options_that_change_no_raw_answer_are_left_out(built, options):
    write({"read.py": "def read(reply, text): return reply", "labels.txt": "a\nb\n"})
    name, task, usual = built
    assert identity(name, task, usual | options) == identity(*built)


@pytest.mark.parametrize(
    ("built", "changes"),
    [
        (CHAT, {"system": "s", "labels": "a,c", "prompt": "{text}", "temperature": 1, "max_tokens": 5}),
        (CHAT, {"extra_body": {"seed": 1}, "base_url": "http://127.0.0.1:2/v1"}),
        (SPEECH, {"language": "de", "prompt": "p"}),
        (PAGES, {"dpi": 99, "prompt": "", "max_tokens": 5}),
        (RELATIONS, {"model": "other", "labels": "P17", "max_mentions": 3, "truncate": True}),
        (DECISIONS, {"images": True, "base_url": "http://127.0.0.1:2"}),
        (CASCADE, {"aliases": "a=b"}),
        (RULES, {"phone_regions": "NZ"}),
    ],
)
def test_each_option_that_matters_is_covered(built, changes):
    name, task, usual = built
    found = {identity(name, task, usual | {key: value}) for key, value in changes.items()}
    assert len(found - {identity(*built)}) == len(changes)


def test_providers_and_their_targets_differ():
    assert identity("openai:n", *CHAT[1:]) != identity(*CHAT)
    assert identity("systemone:n", *DECISIONS[1:]) != identity(*DECISIONS)
    assert identity("parser.pdfplumber", "parse") != identity(*PDFIUM)
    pytest.importorskip("spacy")
    assert identity("spacy:blank:en", "ner") != identity("spacy:blank:de", "ner")
    assert identity("spacy:blank:en", "ner") != identity("spacy:blank:en", "ner", {"labels": "PER"})


class Constant(evallake.Provider):
    is_proven = True

    def describe(self):
        return {}


class OtherConstant(Constant):
    pass


def test_only_a_local_provider_of_ours_is_proven_and_only_users_code_sees_paths():
    def flags(provider, task="classification", options=None):
        wrapped = Wrapper(build_provider(provider, task, options or {}))
        return wrapped.is_proven, wrapped.sees_paths

    write({"m.py": "f = sorted"})
    assert {flags(*each) for each in (CASCADE, PDFIUM, RULES)} == {(True, False)}
    assert {flags(*each) for each in (CHAT, SPEECH, PAGES, RELATIONS, DECISIONS)} == {(False, False)}
    assert {flags(each) for each in ("m.py:f", lambda texts: texts, Constant())} == {(False, True)}


def test_a_subclass_gets_its_name_and_options():
    assert identity(Constant()) == identity(Constant()) != identity(OtherConstant())
    assert identity(Constant(), options={"a": 1}) != identity(Constant())


def test_a_file_is_known_by_its_content_its_object_and_its_options():
    code = "def f(texts, timeout=1): return texts\ng = f\n"
    write({"m.py": code, "other/n.py": code})
    assert identity("m.py:f") == identity("./m.py:f") == identity("other/n.py:f") != identity("m.py:g")
    assert identity("m.py:f", options={"batch_size": "8"}) == identity("m.py:f", options={"batch_size": 8})
    assert identity("m.py:f", options={"timeout": 2}) != identity("m.py:f")


def test_two_environments_differ():
    write({"m.py": "f = sorted"})
    pythons = (sys.executable, Path(sys.executable).parents[1])
    assert len({identity("m.py:f", options={"python": python}) for python in pythons}) == 2


@pytest.mark.parametrize(
    ("setup", "statement"),
    [
        ("", "from identity_lib.rules import ANSWER"),
        ("", "from identity_lib import rules; ANSWER = rules.ANSWER"),
        ("import importlib", "ANSWER = importlib.import_module('identity_lib.rules').ANSWER"),
        ("import sys; sys.path.insert(0, 'lib')", "from identity_lib.rules import ANSWER"),
    ],
)
@pytest.mark.parametrize("package", [{}, {"lib/identity_lib/__init__.py": ""}])
def test_a_module_elsewhere_on_the_path_is_covered_and_imported_afresh(
    monkeypatch, setup, statement, package
):
    def answer_and_identity(answer):
        write({"lib/identity_lib/words.py": f"ANSWER = {answer!r}"})
        return build_provider("app/m.py:f", "classification", {}).predict(["x"]), identity("app/m.py:f")

    write({"app/m.py": f"{setup}\ndef f(texts):\n    {statement}\n    return [ANSWER]\n", **package})
    write({"lib/identity_lib/rules.py": "from .words import ANSWER"})
    monkeypatch.setattr(sys, "path", [*sys.path] if "sys.path" in setup else ["lib", *sys.path])
    monkeypatch.setattr(sys, "path_importer_cache", {})
    try:
        first, second = answer_and_identity("a"), answer_and_identity("b")
        assert (first[0], second[0]) == (["a"], ["b"]) and first[1] != second[1]
        write({"lib/identity_lib/unused.py": ""})
        assert answer_and_identity("a") == first
        assert list(code_files(Path("app/m.py").resolve())) == [Path("app/m.py").resolve()]
    finally:
        for name in [name for name in sys.modules if name.startswith("identity_lib")]:
            del sys.modules[name]


PRINT = "import json; from evallake.providers.building import build_provider as build\n" + (
    "print(json.dumps(build({}, 'classification', {{}}).describe(), sort_keys=True))\n"
)


def test_a_file_has_one_fingerprint_whatever_the_process_has_imported():
    write({"m.py": "import json, pytest\ndef f(texts):\n    import shared\n", "extra.py": ""})
    write({"one/shared.py": "A = 1", "two/shared.py": "A = 1", "site-packages/shared.py": "A = 1"})
    show = PRINT.format("'m.py:f'")
    first = run_python("-c", show, path=["one"])
    assert run_python("-c", "import extra, shared\n" + show, path=["two"], seed=1) == first
    installed = run_python("-c", show, path=["site-packages"])
    write({"site-packages/shared.py": "A = 2"})
    assert run_python("-c", show, path=["site-packages"]) == installed != first


SCRIPT = """
import helper
WORDS = {"good", "fine", "nice"}
def is_good(text):
    return text in WORDS or text in {"a", "b", "c"}
def predict(texts):
    import late
    return [helper.label(is_good(text)) for text in texts]
""" + PRINT.format("predict")


def test_a_function_has_one_fingerprint_until_what_it_uses_is_edited():
    def after(files, seed=0):
        write({"script.py": SCRIPT, "helper.py": "label = str", "late.py": ""} | files)
        return run_python("script.py", seed=seed)

    first = after({})
    assert after({"script.py": "import os\nUNUSED = 1\n\n" + SCRIPT}, seed=1) == first
    edits = [
        {"script.py": SCRIPT.replace("nice", "poor")},
        {"script.py": SCRIPT.replace(" or ", " and ")},
        {"helper.py": "label = repr"},
        {"late.py": "A = 1"},
    ]
    assert len({first, *map(after, edits)}) == 5


def answering(answer):
    return lambda texts: [answer] * len(texts)


def with_default(answer):
    return lambda texts, answer=answer: [answer] * len(texts)


def repeat(answer, texts):
    return [answer] * len(texts)


class Model:
    def __init__(self, answer):
        self.answer, self.calls, self.seen = answer, 0, []

    def __call__(self, texts):
        self.calls += 1
        self.seen.extend(texts)
        return [self.answer] * len(texts)


@pytest.mark.parametrize(
    "make", [answering, with_default, partial(partial, repeat), Model, lambda answer: Model(answer).__call__]
)
def test_plain_values_tell_functions_apart(make):
    values = ["1", 1, 1.5, None, ["a"], {"a": 1}, {"a": 2}, {"a"}, Path("a"), Model("a"), Model("b")]
    values += [answering("a"), answering("b"), {"a": 1}.get, {"a": 2}.get]
    assert len({identity(make(value)) for value in values}) == len(values)
    assert identity(make({"a": [1]})) == identity(make({"a": [1]}))


def test_two_lambdas_differ():
    assert identity(lambda texts: ["a"]) != identity(lambda texts: ["b"])


def test_what_a_function_changes_as_it_runs_is_left_out():
    calls, cache, count = [], {}, 0

    def predict(texts):
        nonlocal count
        count += 1
        calls.append(texts)
        cache[texts[0]] = "a"
        return ["a"]

    for target in (predict, Model("a")):
        before = identity(target)
        target(["x"])
        assert identity(target) == before


def test_a_function_is_seen_through_a_librarys_decorators():
    for decorate in (cache, contextmanager):
        assert identity(decorate(answering("a"))) == identity(decorate(answering("a")))
        assert identity(decorate(answering("a"))) != identity(decorate(answering("b")))


def test_an_object_that_cannot_be_examined_matches_nothing():
    nested = []
    for _ in range(5000):
        nested = [nested]
    assert identity(answering(nested)) != identity(answering(nested))


@pytest.mark.parametrize("read", [lambda self, path: "", lambda self, inputs, answers: []])
def test_a_faulty_read_of_a_subclass_is_named(read):
    provider = build_provider(type("Faulty", (Constant,), {"read": read})(), "classification", {})
    with pytest.raises(evallake.ProviderError, match=r"read\(inputs, answers\) of .*Faulty"):
        provider.read(["x"], ["a"])


def test_a_key_is_left_out(monkeypatch):
    def signed(api_key):
        return lambda texts: [api_key]

    assert identity(signed("first-0123456789")) == identity(signed("second-0123456789"))
    monkeypatch.setenv("OLD_KEY", "first-0123456789")
    monkeypatch.setenv("NEW_KEY", "second-0123456789")
    assert identity(answering("first-0123456789")) == identity(answering("second-0123456789"))


FIT = """
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier
steps = FunctionTransformer(lambda texts: texts), TfidfVectorizer(), DecisionTreeClassifier(random_state=0)
model = make_pipeline(*steps).fit(["good film", "bad film"], ["a", "b"])
"""


def test_an_estimator_is_known_by_its_state_also_inside_a_function():
    pytest.importorskip("sklearn")
    script = FIT + PRINT.format("model") + PRINT.format("lambda texts: model.predict(texts)")
    first = run_python("-c", script)
    assert (
        run_python("-c", script.replace("import json", "model.predict(['a']); import json"), seed=1) == first
    )
    other = run_python("-c", script.replace("bad", "poor"))
    assert len({*first.splitlines(), *other.splitlines()}) == 4
