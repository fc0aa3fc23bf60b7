"""`hf:` for decisions: the way to score candidates follows from the checkpoint."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from evallake.ingest.errors import InputError
from evallake.providers.base import Provider, Request
from evallake.providers.decisions.entailment import Entailment
from evallake.providers.decisions.heads import DecisionHead, DecisionOptions, Method
from evallake.providers.decisions.likelihood import Likelihood
from evallake.providers.decisions.pictures import Pictures
from evallake.providers.decisions.similarity import Similarity
from evallake.providers.hf.origins import Checkpoint

_HEADS: dict[str, Callable[[Checkpoint, Request], DecisionHead[Any]]] = {
    "similarity": Similarity,
    "entailment": Entailment,
    "likelihood": Likelihood,
    "image": Pictures,
}
# By the end of the architecture's name. The first that fits is taken.
_METHODS: dict[str, Method] = {
    r"ForImageClassification\w*": "image",
    "ForSequenceClassification": "entailment",
    "ForCausalLM|LMHeadModel": "likelihood",
    "ForMaskedLM|ForPreTraining|Model": "similarity",
}


def build(request: Request) -> Provider:
    checkpoint = Checkpoint(request.target)
    # In 16 bits a logit is off in its second digit, and calibration is measured from it.
    checkpoint.defaults["dtype"] = "float32"
    asked = {name: value for name, value in request.options.items() if name == "method"}
    method = replace(request, options=asked).parse(DecisionOptions).method
    method = _method(checkpoint) if method == "auto" else method
    return _HEADS[method](checkpoint, replace(request, options={**request.options, "method": method}))


def _method(checkpoint: Checkpoint) -> Method:
    architecture = next(iter(checkpoint.config.get("architectures") or ()), "model of no stated architecture")
    for ending, method in _METHODS.items():
        if re.search(f"({ending})$", architecture):
            # Some sentence encoders are language models underneath.
            return "similarity" if method == "likelihood" and _is_sentence_encoder(checkpoint) else method
    raise InputError(
        f"{checkpoint.name} is a {architecture}. Decisions need a sentence encoder, an NLI model, a causal "
        f"language model or an image classifier. If it is one, add --option method={'|'.join(_HEADS)}."
    )


def _is_sentence_encoder(checkpoint: Checkpoint) -> bool:
    return (checkpoint.snapshot.fetch(["modules.json"], quiet=True) / "modules.json").is_file()
