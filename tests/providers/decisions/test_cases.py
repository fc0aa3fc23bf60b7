import json

import numpy as np
import pytest
from PIL import Image

from evallake.ingest.errors import InputError
from evallake.providers.base import Failure, Wrapper
from evallake.providers.building import build_provider
from tests.providers.decisions.asking import ANSWER, QUESTION, decision, outputs


def respond(state, questions):
    return {
        "answers": dict.fromkeys(questions, ANSWER),
        "usage": {"input_tokens": np.int64(3), "x": object()},
    }


class Recorder:
    def __init__(self, error=None):
        self.calls, self.error = [], error

    def predict(self, state, questions):
        self.calls.append((state, questions))
        if self.error:
            raise self.error
        return respond(state, questions)


def test_a_case_is_one_call_with_its_order_kept():
    model = Recorder()
    state = {"z": 1, "a": 2}
    found = outputs(model, [decision("1", "y", state), decision("2"), decision("1", "x", state)])
    assert json.dumps(model.calls) == json.dumps(
        [[state, {"y": QUESTION, "x": QUESTION}], ["hello", {"q": QUESTION}]]
    )
    assert [each.value for each in found] == [ANSWER] * 3
    assert json.loads(json.dumps(found[0].details))["usage"] == {"input_tokens": 3}


@pytest.mark.parametrize(
    ("error", "kind"), [(ValueError("long"), "rejected"), (OSError(), "error"), (TimeoutError(), "timeout")]
)
def test_a_failed_call_is_timed_and_neither_repeated_nor_split(error, kind):
    model = Recorder(error)
    found = outputs(model, [decision("1", "x"), decision("1", "y")])
    assert len(model.calls) == 1
    assert [(each.value.kind, "seconds" in each.details) for each in found] == [(kind, True)] * 2


def test_a_wrapper_keeps_a_batch_whole():
    assert not Wrapper(build_provider(respond, "decision", {})).can_split


@pytest.mark.parametrize(
    "model",
    [
        respond,
        lambda state, questions=None: respond(state, questions),
        lambda *arguments: respond(*arguments),
        lambda state, questions: respond(state, questions)["answers"],
        lambda requests: [respond(**request) for request in requests],
        lambda requests, scale=1: (respond(**request) for request in requests),
    ],
)
def test_functions_of_either_shape(model):
    assert outputs(model, [decision("1")])[0].value == ANSWER


def test_options_are_keywords():
    def model(state, questions, name):
        return {"answers": {name: ANSWER}}

    answered, skipped = outputs(model, [decision("1", "x"), decision("1", "y")], name="x")
    assert (answered.value, skipped.value.kind) == (ANSWER, "invalid")
    with pytest.raises(InputError, match="the options other"):
        outputs(model, [], other="x")


@pytest.mark.parametrize("model", [Recorder, 3, lambda: None])
def test_what_is_no_model_is_refused(model):
    with pytest.raises(InputError, match="state, questions"):
        build_provider(model, "decision", {})


def test_an_image_arrives_decoded_or_is_rejected(tmp_path):
    Image.new("RGB", (3, 2)).save(path := str(tmp_path / "a.png"))
    model = Recorder()
    outputs(model, [decision("1", state={"note": "x"}, image=path)])
    assert (model.calls[0][0]["note"], model.calls[0][0]["image"].size) == ("x", (3, 2))
    model.takes_images = False
    (found,) = outputs(model, [decision("1", image=path)])
    assert isinstance(found, Failure) and found.kind == "rejected"
