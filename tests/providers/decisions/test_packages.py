"""The real package laya on a tiny checkpoint. Laya Vision and Dohnuts are stand-ins with their interfaces."""

import json
import socket
import sys
import threading
from importlib.util import find_spec

import pytest
from PIL import Image

from evallake.ingest.errors import InputError, UnavailableError
from evallake.providers.base import ProviderError
from evallake.providers.building import build_provider
from evallake.providers.decisions import dohnuts
from tests.providers.decisions.asking import EACH_TYPE, decision, opened, outputs, shares
from tests.providers.hf import tiny
from tests.providers.hf.conftest import one_thread  # noqa: F401

LIMIT = 96


@pytest.fixture
def checkpoint(tmp_path):
    pytest.importorskip("laya")
    from laya.common import DecisionModel
    from safetensors.torch import save_file

    tokenizer, folder = tiny.wordpiece(), tmp_path / "tiny-laya"
    encoder = tiny.untrained("BertModel", vocab_size=len(tokenizer), **tiny.SMALL)
    tokenizer.save_pretrained(folder / "tokenizer")
    encoder.config.save_pretrained(folder / "encoder")
    save_file(DecisionModel(encoder, head_layers=1, n_act=1).state_dict(), folder / "model.safetensors")
    settings = {
        "encoder": "tiny",
        "head_layers": 1,
        "max_len": LIMIT,
        "head_max_len": 72,
        "temperature": [2] * 3,
    }
    (folder / "rl_agent_config.json").write_text(json.dumps(settings))
    return folder


def test_laya_answers_as_its_package_does_and_with_logits(checkpoint):
    import laya
    import torch

    with opened(f"laya:{checkpoint}") as decider:
        response = decider.decide({"note": "the cat sat"}, EACH_TYPE)
    assert shares(response) == shares(laya.load(str(checkpoint)).predict({"note": "the cat sat"}, EACH_TYPE))
    for name in ("who", "when"):
        answer = response["answers"][name]
        tempered = (torch.tensor([*answer["logits"].values()]) / 2).softmax(0).tolist()
        assert dict(zip(answer["logits"], tempered, strict=True)) == pytest.approx(
            answer["probabilities"], abs=1e-4
        )


def test_a_state_is_rejected_exactly_when_laya_would_cut_it(checkpoint):
    cases = [decision(str(words), state="cat " * words) for words in range(LIMIT - 20, LIMIT)]
    allowed = outputs(f"laya:{checkpoint}", cases, truncate=True)
    is_cut = [each.details["usage"]["state_tokens_dropped"] > 0 for each in allowed]
    assert set(is_cut) == {False, True}
    assert ["input_truncated" in each.details for each in allowed] == is_cut
    assert [
        getattr(each.value, "kind", "") == "rejected" for each in outputs(f"laya:{checkpoint}", cases)
    ] == is_cut


@pytest.mark.parametrize(
    "question",
    [
        {"instructions": "who ?", "criteria": ["cat " * 49, "a"]},
        {"instructions": "who " * 70, "criteria": ["cat", "a"]},
        {"instructions": "who ?", "criteria": [f"{word} {'cat ' * 9}" for word in tiny.WORDS[:7]]},
    ],
)
def test_a_shortened_question_is_shown(checkpoint, question):
    (found,) = outputs(f"laya:{checkpoint}", [decision("1", question={"type": "choice", **question})])
    assert found.details["input_truncated"] and "probabilities" in found.value


def test_the_cuts_of_an_agent_that_the_user_loaded_are_shown(checkpoint):
    import laya

    found = outputs(laya.load(str(checkpoint)), [decision("1"), decision("2", state="cat " * LIMIT)])
    assert ["input_truncated" in each.details for each in found] == [False, True]


def test_a_checkpoint_goes_by_its_own_name(checkpoint):
    with pytest.raises(InputError, match="English"):
        build_provider("laya:", "decision", {})
    with pytest.raises(InputError, match="rl_agent_config"):
        build_provider(f"laya:{checkpoint.parent}", "decision", {})
    pinned = build_provider("laya:convaiinnovations/laya-multilingual", "decision", {}).describe()
    assert pinned["revision"] == "052592a15d198d9ad47da779604259b10b47b7aa"
    english = build_provider(f"laya:convaiinnovations/laya@{'a' * 40}", "decision", {}).describe()
    assert (english["model"], english["revision"]) == ("convaiinnovations/laya", "a" * 40)


def test_laya_serve_gives_the_same_answers_and_its_cuts_are_shown(checkpoint):
    uvicorn = pytest.importorskip("uvicorn")
    from laya.router import Router
    from laya.serve import create_app

    cases = [decision("1", name, "the cat sat", question=question) for name, question in EACH_TYPE.items()]
    cases += [decision("2", state="cat " * LIMIT), decision("3", question={"type": "choice", "criteria": {}})]
    router = Router(models={"tiny": str(checkpoint)}, device="cpu")
    server = uvicorn.Server(uvicorn.Config(create_app(router), log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            *served, cut, refused = outputs("systemone:tiny", cases, base_url=url)
        finally:
            server.should_exit = True
            thread.join()
    direct = outputs(f"laya:{checkpoint}", cases[:4])
    for field in ("probabilities", "noul"):
        assert [each.value.get(field) for each in served] == [each.value.get(field) for each in direct]
    assert (cut.details["input_truncated"], refused.value.kind) == (True, "rejected")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a package ahead of any other of its name, and returns a checkpoint's folder."""

    def run(package, modules, settings_file, settings):
        files = {f"{package}/{name}.py": text for name, text in {"__init__": "", **modules}.items()}
        files |= {f"{package}-0.dist-info/METADATA": f"Name: {package}\nVersion: 0"}
        for name, text in {**files, f"model/{settings_file}": json.dumps(settings)}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        monkeypatch.syspath_prepend(tmp_path)
        return tmp_path / "model"

    def forget():
        names = [name for name in sys.modules if name.partition(".")[0] in ("laya", "dohnuts")]
        return {name: sys.modules.pop(name) for name in names}

    real = forget()
    yield run
    forget()
    sys.modules.update(real)


SCORER = """
import torch

class Scorer:
    model = torch.nn.Identity()

    def predict(self, state, questions):
        self.model(torch.tensor([[1.0, 2.0, 9.0]] * len(questions)))
        answers = {name: {"noul": 0.5} for name in questions}
        return {"answers": answers, "usage": {"images": int("image" in state)}}
"""
PREDICTOR = """
class Predictor(Scorer):
    @classmethod
    def from_checkpoint(cls, directory, *, revision=None):
        assert (directory / "dohnuts.json").exists()
        return cls()
"""
VLM = """
from types import SimpleNamespace

class VLMAgent(Scorer):
    def __init__(self, folder, device, dtype):
        assert dtype == "fp32"
        self.device, self.cfg = torch.device(device), {"max_len": 70}
        self.processor = SimpleNamespace(tokenizer=lambda text, **_: {"input_ids": text.split()})

    _to_internal = staticmethod(dict)

def vlm_prefix(processor, images):
    return {"ids": [0] * 64 * len(images), "n_images": len(images)}

def build_vlm_inputs(processor, state, q, max_len, head_max_len, prefix):
    return {"ids": prefix["ids"] + q["instructions"].split()[:head_max_len]}
"""
COMMON = "from json import dumps as serialize_state\nrender_options = lambda question: ['no', 'yes']"


def image_case(folder, words):
    Image.new("RGB", (3, 2)).save(path := str(folder / "a.png"))
    return decision(str(words), state={"note": "x " * words}, image=path, question=EACH_TYPE["sat"])


def test_laya_vision_counts_the_image_towards_the_limit(install, tmp_path):
    folder = install("laya", {"vlm": SCORER + VLM, "common": COMMON}, "vlm_agent_config.json", {})
    path = decision("path", state={"image": "a.png"}, question=EACH_TYPE["sat"])
    cases = [image_case(tmp_path, 0), image_case(tmp_path, 5), path]
    fitting, *rejected = outputs(f"laya-vision:{folder}", cases, device="cpu")
    assert (fitting.value["logits"], fitting.details["usage"]) == ({"false": 1, "true": 2}, {"images": 1})
    assert [each.value.kind for each in rejected] == ["rejected"] * 2


def test_dohnuts_needs_a_gpu_and_its_published_weights(install, tmp_path, monkeypatch):
    folder = install("dohnuts", {"predictor": SCORER + PREDICTOR}, "dohnuts.json", {"weights_sha256": "0"})
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(ProviderError, match="GPU"):
        outputs(f"dohnuts:{folder}", [])
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    assert outputs(f"dohnuts:{folder}", [image_case(tmp_path, 1)])[0].value["logits"] == {
        "false": 1,
        "true": 2,
    }
    monkeypatch.setattr(dohnuts, "PUBLISHED", str(folder))
    with pytest.raises(InputError, match="no longer holds"):
        outputs("dohnuts:", [])


@pytest.mark.parametrize("provider", ["laya-vision:", "dohnuts:"])
def test_a_missing_package_says_how_to_get_it(provider):
    if find_spec("dohnuts"):
        pytest.skip("dohnuts is installed")
    with pytest.raises(UnavailableError, match="--option python="):
        build_provider(provider, "decision", {})
