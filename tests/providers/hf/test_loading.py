import json
import subprocess
import sys
from pathlib import Path

import pytest

import evallake
from evallake.ingest.errors import InputError
from evallake.providers.base import ProviderError
from evallake.providers.building import build_provider
from evallake.providers.hf.head import Head
from tests.providers.hf import tiny

ROWS = [{"text": text, "label": "xyz"[at % 3]} for at, text in enumerate(tiny.sentences(30))]


def describe(folder, **options):
    return build_provider(f"hf:{folder}", "classification", options).describe()


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


def test_describing_imports_neither_torch_nor_transformers(tmp_path):
    folder = tiny.classifier(tmp_path / "model")
    edit_config(folder, dtype=None)
    code = (
        "import json, sys; from evallake.providers.building import build_provider;"
        f"print(json.dumps(build_provider({f'hf:{folder}'!r}, 'classification', {{}}).describe()));"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    root = Path(evallake.__file__).parent.parent
    found = json.loads(
        subprocess.run([sys.executable, "-c", code], cwd=root, capture_output=True, check=True).stdout
    )
    assert found == describe(folder)
    assert found["dtype"] == "float32"
    assert found["revision"].startswith("sha256:")
    assert {"torch", "transformers", "tokenizers"} == set(found["libraries"])


def test_the_device_chosen_without_torch_is_the_one_torch_would_use(tmp_path):
    import torch

    assert describe(tiny.classifier(tmp_path))["device"] == ("cuda" if torch.cuda.is_available() else "cpu")


def test_a_checkpoint_is_known_by_its_content_and_its_options_by_their_values(tmp_path):
    folder = tiny.classifier(tmp_path / "model")
    usual, small = describe(folder), describe(folder, batch_size=2)
    moved = folder.rename(tmp_path / "moved")
    assert describe(moved, dtype="float32") == usual != small
    assert describe(moved, **{"batch-size": "2"}) == small
    assert build_provider(f"hf:{moved}", "classification", {}).is_proven


def test_a_run_is_reused_until_the_weights_change(tmp_path, monkeypatch):
    folder, loads, load = tiny.classifier(tmp_path / "model"), [], Head.load
    monkeypatch.setattr(Head, "load", lambda self: loads.append(load(self)))
    for _ in range(2):
        evallake.evaluate(f"hf:{folder}", ROWS, task="classification", save="tiny")
        (folder / "optimizer.pt").write_text("no part of the model")
    assert len(loads) == 1
    tiny.classifier(folder, initializer_range=2.0)
    edit_config(folder, initializer_range=1.0)
    evallake.evaluate(f"hf:{folder}", ROWS, task="classification", save="tiny")
    assert len(loads) == 2


@pytest.mark.parametrize(("asked", "used"), [("auto", "bfloat16"), ("float32", "float32")])
def test_the_default_dtype_is_the_checkpoints(tmp_path, asked, used):
    import torch
    from transformers import BertForSequenceClassification

    folder = tiny.classifier(tmp_path)
    BertForSequenceClassification.from_pretrained(folder, dtype=torch.bfloat16).save_pretrained(
        folder / "half"
    )
    provider = build_provider(
        f"hf:{tiny.save(folder / 'half', tiny.wordpiece())}", "classification", {"dtype": asked}
    )
    provider.load()
    assert (provider.describe()["dtype"], provider.inner.model.dtype) == (used, getattr(torch, used))
    assert provider.predict(["the cat"])[0].value in "xyz"
    provider.close()


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        ("BertModel", "lacks classifier.bias"),
        ("BertForTokenClassification", "is a BertForTokenClassification"),
    ],
)
def test_a_checkpoint_with_another_head_is_refused(tmp_path, predict, kind, reason):
    with pytest.raises(InputError, match=reason):
        predict("classification", tiny.classifier(tmp_path, kind), ["the cat"])


def test_a_model_with_one_score_is_refused(tmp_path, predict):
    with pytest.raises(InputError, match="single score"):
        predict("classification", tiny.classifier(tmp_path, id2label={0: "similar"}), ["the cat"])


@pytest.mark.parametrize(
    ("lost", "reason"),
    [
        ("tokenizer*", "no tokenizer files"),
        ("config.json", "no config.json"),
        ("model.*", "neither model.safe"),
    ],
)
def test_an_incomplete_folder_is_refused(tmp_path, predict, lost, reason):
    for path in tiny.classifier(tmp_path).glob(lost):
        path.unlink()
    with pytest.raises(InputError, match=reason):
        predict("classification", tmp_path, ["the cat"])


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"device": "gpu"}, "give auto, cpu, cuda"),
        ({"batch_tokens": 0}, "the least is 1"),
        ({"max_length": 33}, "has 32 positions"),
        ({"max_length": 2}, "no room"),
        ({"truncat": True}, 'Did you mean "truncate"'),
    ],
)
def test_bad_options_are_named(tmp_path, predict, options, reason):
    with pytest.raises(InputError, match=reason):
        predict("classification", tiny.classifier(tmp_path), ["the cat"], **options)


def test_an_absent_device_stops_the_run(tmp_path, predict):
    with pytest.raises(ProviderError, match="can't use the device cuda:99"):
        predict("classification", tiny.classifier(tmp_path), ["the cat"], device="cuda:99")


def test_a_models_own_code_runs_only_when_trusted(tmp_path, predict, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    folder, mark = tiny.classifier(tmp_path / "model"), tmp_path / "ran"
    (folder / "own.py").write_text(
        "from transformers import BertConfig, BertForSequenceClassification\n"
        f"open({str(mark)!r}, 'w').close()\n"
        "class OwnConfig(BertConfig):\n    model_type = 'own'\n"
        "class Own(BertForSequenceClassification):\n    config_class = OwnConfig\n"
    )
    classes = {"AutoConfig": "own.OwnConfig", "AutoModelForSequenceClassification": "own.Own"}
    edit_config(folder, model_type="own", architectures=["Own"], auto_map=classes)
    with pytest.raises(InputError, match="trust_remote_code=true"):
        predict("classification", folder, ["the cat"])
    assert not mark.exists()
    assert predict("classification", folder, ["the cat"], trust_remote_code=True)[0].value in "xyz"
    assert mark.exists()


def test_a_pipeline_is_scored_like_its_checkpoint_and_left_as_it_was(tmp_path):
    from transformers import pipeline

    folder = tiny.classifier(tmp_path / "model")
    classify = pipeline("text-classification", str(folder))
    rows = [{**row, "label": classify(row["text"])[0]["label"]} for row in ROWS]
    classify.model.train()
    report = evallake.evaluate(classify, [*rows, {"text": "cat " * 40, "label": "x"}], task="classification")
    assert (report.overall["accuracy"], report.counts) == (30 / 31, {"failures_rejected": 1})
    assert classify.model.training
    assert not any("forward" in vars(module) for module in classify.model.modules())
    before = build_provider(classify, "classification", {}).describe()
    classify.model.classifier.bias.data += 1
    assert build_provider(classify, "classification", {}).describe() != before
    with pytest.raises(InputError, match="ner needs a model for TokenClassification"):
        build_provider(classify, "ner", {})
    with pytest.raises(InputError, match="has its dtype and device already"):
        build_provider(classify, "classification", {"dtype": "bfloat16"})
