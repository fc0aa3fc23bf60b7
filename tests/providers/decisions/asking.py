"""Requests, and ways to put them to a model."""

import json
from contextlib import contextmanager

from evallake.providers.building import build_provider
from evallake.providers.decisions.base import decider_of
from evallake.providers.harness import answer, loaded

QUESTION = {"type": "choice", "instructions": "Which?", "criteria": {"z": None, "a": "first"}}
ANSWER = {"type": "choice", "probabilities": {"z": 0.25, "a": 0.75}}
# In the words that the tiny tokenizers know.
EACH_TYPE = {
    "who": {
        "type": "choice",
        "instructions": "who sat ?",
        "criteria": {"dog": "a dog", "cat": None, "cat_mat": None},
    },
    "sat": {"type": "noul", "instructions": "the cat sat ?"},
    "ran": {
        "type": "noul",
        "instructions": "who ran ?",
        "criteria": {"true": "Jane ran", "false": "Doe sat"},
    },
    "when": {"type": "score", "instructions": "who ran ?", "criteria": ["first", "in a mat", "last"]},
}


def decision(case, name="q", state="hello", image=None, question=QUESTION):
    texts = {"state": json.dumps(state), "question": json.dumps(question)}
    return {"case": case, "image": image, "question_id": name, **texts}


def outputs(model, inputs, **options):
    provider, found = build_provider(model, "decision", options), {}
    with loaded(provider, "the model"):
        for batch in answer(provider, inputs):
            found.update(zip(batch.positions, batch.outputs, strict=True))
    return [found[at] for at in range(len(inputs))]


@contextmanager
def opened(model, **options):
    decider = decider_of(build_provider(model, "decision", options))
    with loaded(decider, "the model"):
        yield decider


def logits(response):
    return [logit for each in response["answers"].values() for logit in each["logits"].values()]


def shares(response):
    return [
        share
        for each in response["answers"].values()
        for share in (each["probabilities"].values() if "probabilities" in each else [each["noul"]])
    ]
