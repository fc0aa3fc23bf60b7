"""Benchmarks under `hf:`: the likelihood of each choice, and generated replies."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evallake.ingest.errors import InputError
from evallake.providers import replies
from evallake.providers.base import INPUT_TRUNCATED, Detailed, Failure, Request
from evallake.providers.few_shot import (
    PROMPT_OPTIONS,
    FewShot,
    ShotOptions,
    as_plain_text,
    before_stops,
    stop_strings,
)
from evallake.providers.hf import packing
from evallake.providers.hf.continuations import Branch, Continuations
from evallake.providers.hf.generation import GenerationHead, GenerationOptions
from evallake.providers.hf.options import TextOptions
from evallake.providers.hf.origins import Checkpoint, Origin
from evallake.providers.hf.packing import Tokens
from evallake.providers.hf.runtime import choose_device
from evallake.providers.hf.text import Row, TextHead
from evallake.providers.prompting import split_columns

_QUESTIONS_AT_ONCE = 64
_REPLIES_AT_ONCE = 32
# Of prompts and replies, beyond what they share. Each new token attends over all of them.
_CPU_PACKED_TOKENS = 6144
# The settings of a checkpoint or a user under which a token is simply the likeliest.
_PLAIN_DECODING = {"num_beams": 1, "repetition_penalty": 1}
_NO_PLAIN_DECODING = (
    *("no_repeat_ngram_size", "min_length", "min_new_tokens", "bad_words_ids", "sequence_bias"),
    *("suppress_tokens", "begin_suppress_tokens", "forced_bos_token_id", "forced_eos_token_id"),
)


@dataclass(frozen=True)
class ChoiceOptions(ShotOptions, TextOptions):
    chat_template: bool = False
    # Also score each choice with no question before it, for `accuracy_mutual_info`.
    unconditional: bool = False


@dataclass(frozen=True)
class ReplyOptions(ShotOptions, GenerationOptions):
    # None, which a judge has, uses the template if there is one.
    chat_template: bool | None = False
    stop: str | None = None
    # At 0 the likeliest token is taken.
    temperature: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.temperature < 0:
            raise InputError('The option "temperature" can\'t be negative.')


class FewShotHead(TextHead[Any]):
    few_shot: FewShot
    neutral_options = PROMPT_OPTIONS
    takes_text_features = True

    def __init__(self, origin: Origin, request: Request) -> None:
        # A CPU is no quicker in 16 bits, where a log-likelihood is off in its second digit.
        if (
            isinstance(origin, Checkpoint)
            and choose_device(str(request.options.get("device", "auto"))) == "cpu"
        ):
            origin.defaults["dtype"] = "float32"
        super().__init__(origin, request)

    def describe(self) -> dict[str, Any]:
        others = {key: value for key, value in super().describe().items() if key not in PROMPT_OPTIONS}
        return others | self.few_shot.describe()

    def uses_chat(self) -> bool:
        if self.options.chat_template is None:
            return bool(self.tokenizer.chat_template)
        if self.options.chat_template and not self.tokenizer.chat_template:
            raise InputError(
                f"{self.origin.name} has no chat template. Leave out --option chat_template=true."
            )
        return bool(self.options.chat_template)

    def rendered(self, turns: list[dict[str, str]]) -> str:
        return self.chat(turns, add_generation_prompt=True) if self.uses_chat() else as_plain_text(turns)


class ChoiceHead(FewShotHead):
    """An answer is each choice's summed log-probability, as lm-evaluation-harness computes it."""

    declared = ChoiceOptions
    architectures = ("CausalLM", "ConditionalGeneration")

    def __init__(self, origin: Origin, request: Request) -> None:
        super().__init__(origin, request)
        self.few_shot = FewShot(request, self.options, "Question: {question}\nAnswer:")
        self.feature_columns = self.few_shot.feature_columns

    def prepare(self) -> None:
        super().prepare()
        self.is_chat = self.uses_chat()
        self.continuations = Continuations(
            self.origin.name, self.model, self.tokenizer, self.options.batch_tokens
        )
        self.undo.callback(delattr, self, "continuations")

    def batches(self, inputs: Sequence[Any]) -> Iterable[Sequence[int]]:
        return self.few_shot.batches(inputs, self.options.batch_size or _QUESTIONS_AT_ONCE)

    def run(self, inputs: Sequence[Any]) -> Sequence[Any]:
        questions = [self._branches(*split_columns(given)) for given in inputs]
        usable = [each for each in questions if not isinstance(each, Failure)]
        scores = iter(self._likelihoods([branch for branches, _ in usable for branch in branches]))
        answers: list[Any] = []
        for given, each in zip(inputs, questions, strict=True):
            if isinstance(each, Failure):
                answers.append(each)
                continue
            answer = {"scores": [next(scores) for _ in each[0]], "is_lettered": self.few_shot.is_lettered}
            if self.options.unconditional:
                alone = self._encoded("", split_columns(given)[0])
                answer["unconditional"] = [some[0] for some in self.continuations.score([], alone)]
            answers.append(Detailed(answer, INPUT_TRUNCATED) if each[1] else answer)
        return answers

    def _likelihoods(self, branches: Sequence[Branch]) -> list[float]:
        start = packing.shared_start([each.question for each in branches])
        rest = [Branch(each.question[len(start) :], each.endings) for each in branches]
        return [some[0] for some in self.continuations.score(start, rest, keeps_state=True)] if rest else []

    def _branches(
        self, given: Mapping[str, Any], columns: Mapping[str, str]
    ) -> tuple[list[Branch], bool] | Failure:
        """The tokens to score for each choice, and whether any was cut on its left.

        The last token is only predicted, so it doesn't count towards the limit.
        """
        branches = self._encoded(self.rendered(self.few_shot.turns(given, columns)), given)
        if not all(each.endings[0] for each in branches):
            return Failure("A choice has no token of its own, so it has no likelihood.", "rejected")
        longest = max(len(each.question) + len(each.endings[0]) - 1 for each in branches)
        if longest <= self.limit:
            return branches, False
        if not self.options.truncate or any(len(each.endings[0]) > self.limit for each in branches):
            return self.too_long(longest, "prompt with its longest choice")
        return [
            Branch(each.question[len(each.endings[0]) - self.limit - 1 :], each.endings) for each in branches
        ], True

    def _encoded(self, prompt: str, given: Mapping[str, Any]) -> list[Branch]:
        """A choice's tokens are those that it adds to the prompt's, when the two are tokenised as one text."""
        context, space = prompt.rstrip(), "" if self.is_chat else " "
        texts = [context, *(prompt + space + answer for answer in self.few_shot.answers(given))]
        has_specials = bool(context) and not self.is_chat
        question, *wholes = self.tokenizer(texts, add_special_tokens=has_specials)["input_ids"]
        opening = self.tokenizer.bos_token_id
        nothing = [self.tokenizer.eos_token_id if opening is None else opening]
        return [Branch(question or nothing, [whole[len(question) :]]) for whole in wholes]


class ReplyHead(FewShotHead, GenerationHead):
    """Generates replies. It packs the prompts where model and decoding allow it, and otherwise calls `generate`."""

    declared = ReplyOptions
    default_new_tokens = 256
    options: ReplyOptions

    def choose_prompt(self, request: Request) -> None:
        self.few_shot = FewShot(request, self.options, "{text}")
        self.feature_columns, self.prompt = self.few_shot.feature_columns, self.few_shot.template
        self.stop_strings, self.declared_task = stop_strings(self.options.stop), {}
        self.is_sampled = self.options.temperature > 0

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "stop": self.stop_strings}

    def prepare(self) -> None:
        super().prepare()
        settings = self.origin.generation_config | self.decoding
        self.prefix = None
        self.undo.callback(delattr, self, "prefix")
        is_plain = all(settings.get(key) in (None, plain) for key, plain in _PLAIN_DECODING.items())
        if is_plain and not self.has_encoder and not any(map(settings.get, _NO_PLAIN_DECODING)):
            self.prefix = Continuations(self.origin.name, self.model, self.tokenizer).prefix
        if self.prefix and self.model.device.type == "cpu":
            self.budget.tokens = self.options.batch_tokens or _CPU_PACKED_TOKENS
        if self.is_sampled:
            self.arguments |= {
                "do_sample": True,
                "temperature": self.options.temperature,
                "top_k": 0,
                "top_p": 1.0,
            }

    def batches(self, inputs: Sequence[Any]) -> Iterable[Sequence[int]]:
        return self.few_shot.batches(inputs, self.options.batch_size or _REPLIES_AT_ONCE)

    def tolerates_cuts(self) -> bool:
        """Batches are never cut, since a small one takes nearly as long as a large one."""
        return False

    def read(self, inputs: Sequence[Any], answers: Sequence[Any]) -> Sequence[Any]:
        return [replies.read(answer, str) for answer in answers]

    def _opens_thought(self) -> bool:
        return replies.opens_thought(self.rendered([{"role": "user", "content": self.prompt}]))

    def _prompted(self, text: str, columns: Mapping[str, str]) -> str:
        return self.rendered(self.few_shot.turns(text, columns))

    def _costs(self, rows: Sequence[Row]) -> Sequence[int]:
        if not self.prefix:
            return super()._costs(rows)
        prompts = [row["input_ids"] for row in rows]
        # Nothing is padded, so each costs the mean, and none is set apart for its length.
        own = sum(map(len, prompts)) // max(1, len(prompts)) - len(packing.shared_start(prompts))
        return [own + self.decoding["max_new_tokens"]] * len(prompts)

    def _generate(self, rows: list[Row]) -> list[Tokens]:
        if not self.prefix:
            return super()._generate(rows)
        return packing.generate(self.prefix, [row["input_ids"] for row in rows], self._choose, self._is_done)

    def _choose(self, logits: Any) -> Any:
        logits = self.checked(logits)
        if self.is_sampled:
            return (logits / self.options.temperature).softmax(-1).multinomial(1)[:, 0]
        return logits.argmax(-1)

    def _is_done(self, ids: Tokens) -> bool:
        if ids[-1] in self.stops or len(ids) >= self.decoding["max_new_tokens"]:
            return True
        # No token is shorter than a byte.
        tails = ((stop, self.tokenizer.decode(ids[-len(stop.encode()) - 1 :])) for stop in self.stop_strings)
        return any(stop in tail for stop, tail in tails)

    def _text(self, ids: Tokens) -> tuple[str, bool]:
        whole = self.tokenizer.decode(ids, skip_special_tokens=True)
        text = before_stops(whole, self.stop_strings)
        return text, text != whole
