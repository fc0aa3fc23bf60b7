"""`laya:` and `laya-vision:`. Both packages cut inputs in silence, so the cuts are worked out here."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from evallake.ingest import extras
from evallake.ingest.errors import InputError
from evallake.providers.base import INPUT_TRUNCATED, Provider, ProviderError, Request
from evallake.providers.decisions.base import Response
from evallake.providers.decisions.packaged import PackagedDecider, PackageOptions
from evallake.providers.decisions.questions import Question, picture_of
from evallake.providers.hf.runtime import choose_device, require_device

MULTILINGUAL = "convaiinnovations/laya-multilingual"
VISION = "thaitea/laya-vision-smolvlm-256m"

# Whatever the checkpoint's budgets, the packages keep this much of each candidate.
_CANDIDATE_TOKENS = 48
_NO_BUDGET = 10**9
# Measuring is part of a timed call, so it is done once for a question that comes again.
_MEASURED_QUESTIONS = 1024


@dataclass(frozen=True)
class LayaOptions(PackageOptions):
    # `auto` is bfloat16 on CUDA, as in the published figures, and otherwise float32.
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"
    device: str = "auto"
    # Lets the package cut an input that is over the checkpoint's limit. It is counted and shown.
    truncate: bool = False


class Size(NamedTuple):
    """How much room a question takes, before the state's text is added."""

    tokens: int
    # Whether its instructions or candidates lose words, to fit their own share of the limit.
    is_shortened: bool


class Laya(PackagedDecider[LayaOptions]):
    declared = LayaOptions
    package = "laya"
    module_file = "agent.py"
    how_to_install = extras.how_to_install("laya")
    files: ClassVar[tuple[str, ...]] = (
        "rl_agent_config.json",
        "model.safetensors",
        "tokenizer/*",
        "encoder/*",
    )
    pins: ClassVar[Mapping[str, str]] = {MULTILINGUAL: "052592a15d198d9ad47da779604259b10b47b7aa"}
    # The package's defaults for the whole input and for its question, and what it puts before a candidate.
    budgets: ClassVar[dict[str, int]] = {"max_len": 512, "head_max_len": 192}
    bullet = " "

    def __init__(self, target: str, request: Request) -> None:
        super().__init__(target, request)
        self.device = choose_device(self.options.device)
        usual = "bfloat16" if self.device.startswith("cuda") else "float32"
        self.dtype = usual if self.options.dtype == "auto" else self.options.dtype

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "device": self.device, "dtype": self.dtype}

    def load(self) -> None:
        # The package would fall back on the CPU, and the run would be labelled wrongly.
        require_device(self.device)
        super().load()
        if not self.device.startswith(self.agent.device.type):
            raise ProviderError(f"{self.name} doesn't fit on {self.device}. Try --option device=cpu.")
        self.limit, self.share = (self.agent.cfg.get(name, usual) for name, usual in self.budgets.items())
        self.size = lru_cache(_MEASURED_QUESTIONS)(self._measure)

    def open(self, folder: Path) -> Any:
        import torch
        from laya.agent import Agent

        agent = Agent(str(folder), device=self.device)
        agent.dtype, agent.amp_enabled = getattr(torch, self.dtype), self.dtype != "float32"
        self.tokenizer = agent.tok
        return agent

    def decide(self, state: Any, questions: Mapping[str, Question]) -> Response:
        picture = picture_of(state)
        sizes = {
            name: self.size(json.dumps(each), picture and picture.size) for name, each in questions.items()
        }
        text = self._count(self.text_of(state))
        longest = text + max(size.tokens for size in sizes.values())
        if longest > self.limit and not self.options.truncate:
            raise ValueError(
                f"The state with a question has {longest:,} tokens, and {self.name} takes {self.limit:,}. "
                "To cut such inputs on purpose, add --option truncate=true."
            )
        response = super().decide(state, questions)
        for name, size in sizes.items():
            if size.is_shortened or text + size.tokens > self.limit:
                response["answers"][name].update(INPUT_TRUNCATED)
        return response

    def text_of(self, state: Any) -> str:
        from laya.common import serialize_state

        return str(serialize_state(state).replace(self.tokenizer.mask_token, " "))

    def sequence(self, question: Any, share: int, picture_size: tuple[int, int] | None) -> list[int]:
        """The package's own tokens for the question with an empty state."""
        from laya.common import build_sequence

        return list(build_sequence(self.tokenizer, "", question, _NO_BUDGET, share)[0])

    def _measure(self, text: str, picture_size: tuple[int, int] | None) -> Size:
        from laya.common import render_options

        question = self.agent._to_internal({"instructions": "", **json.loads(text)})
        lengths = [self._count(self.bullet + option) for option in render_options(question)]
        lost = sum(max(0, length - _CANDIDATE_TOKENS) for length in lengths)
        whole = len(self.sequence(question, _NO_BUDGET, picture_size)) + lost
        return Size(whole, len(self.sequence(question, self.share, picture_size)) < whole)

    def _count(self, text: str) -> int:
        return len(self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])


class LayaVision(Laya):
    module_file = "vlm.py"
    how_to_install = (
        "needs the fork github.com/r33drichards/laya-vision, which is also imported as laya. Install it at "
        "86ccec115ef3d72d1851168fc9b7194e8dbed35a in an environment of its own, and name that with "
        "--option python=PATH."
    )
    files = ("vlm_agent_config.json", "*.safetensors", "processor/*", "backbone/*")
    pins: ClassVar[Mapping[str, str]] = {VISION: "a2653db2831b9b03b875a6558618feda833b7ff0"}
    budgets: ClassVar[dict[str, int]] = {"max_len": 1024, "head_max_len": 256}
    bullet = "- "
    takes_images = True

    def open(self, folder: Path) -> Any:
        from laya.vlm import VLMAgent

        agent = VLMAgent(
            str(folder), device=self.device, dtype="bf16" if self.dtype == "bfloat16" else "fp32"
        )
        self.tokenizer = agent.processor.tokenizer
        self.prefix = lru_cache(_MEASURED_QUESTIONS)(self._prefix)
        return agent

    def text_of(self, state: Any) -> str:
        from laya.common import serialize_state

        if not isinstance(state, dict):
            return str(serialize_state(state))
        # The package would open these as paths, so a dataset could make it read any picture on the machine.
        if state.get("images") or (state.get("image") is not None and picture_of(state) is None):
            raise ValueError('Laya Vision takes one decoded picture under "image", and no field "images".')
        rest = {key: value for key, value in state.items() if key not in ("image", "images")}
        return str(serialize_state(rest)) if rest else ""

    def sequence(self, question: Any, share: int, picture_size: tuple[int, int] | None) -> list[int]:
        from laya.vlm import build_vlm_inputs

        prefix = self.prefix(picture_size)
        return list(
            build_vlm_inputs(self.agent.processor, "", question, _NO_BUDGET, share, prefix=prefix)["ids"]
        )

    def _prefix(self, picture_size: tuple[int, int] | None) -> dict[str, Any]:
        """The tokens that stand for a picture of this size, without its pixels."""
        from laya.vlm import vlm_prefix
        from PIL import Image

        prefix = vlm_prefix(self.agent.processor, [Image.new("RGB", picture_size)] if picture_size else [])
        return {**dict.fromkeys(prefix), "ids": prefix["ids"], "n_images": prefix["n_images"]}


def build(request: Request) -> Provider:
    if not request.target.strip():
        raise InputError(
            f"Name the checkpoint: laya:{MULTILINGUAL}, or laya:convaiinnovations/laya for the English one."
        )
    return Laya(request.target.strip(), request)


def build_vision(request: Request) -> Provider:
    return LayaVision(request.target.strip() or VISION, request)
