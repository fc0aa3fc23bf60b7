"""Text from text: translation, summarization, spelling correction and replies that hold a record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evallake.ingest.errors import InputError
from evallake.providers import replies
from evallake.providers.base import INPUT_TRUNCATED, OUTPUT_CUT, Detailed, Failure, Request
from evallake.providers.hf.decoding import (
    DecodingOptions,
    StragglerWatch,
    decoding,
    keep_cross_attention,
    stated_length,
)
from evallake.providers.hf.languages import declared_task, set_languages
from evallake.providers.hf.options import TextOptions
from evallake.providers.hf.origins import Origin
from evallake.providers.hf.text import Row, TextHead
from evallake.providers.prompting import columns_in, fill, split_columns

# A short input still has an output to hold in memory.
_LEAST_LENGTH = 64
# These count a prompt's padding as part of its text.
_SEE_PADDING = {"repetition_penalty": 1, "no_repeat_ngram_size": 0, "min_length": 0}


@dataclass(frozen=True)
class GenerationOptions(DecodingOptions, TextOptions):
    # What the model is given, with `{text}` where the input goes.
    prompt: str | None = None
    source_language: str | None = None
    target_language: str | None = None


class GenerationHead(TextHead[GenerationOptions]):
    declared = GenerationOptions
    architectures = ("ConditionalGeneration", "CausalLM")
    budget_factor = 4
    takes_text_features = True
    default_new_tokens = 512

    def __init__(self, origin: Origin, request: Request) -> None:
        super().__init__(origin, request)
        options, config = self.options, origin.config
        self.has_encoder = _has_encoder(config)
        self.choose_prompt(request)
        stated = [origin.generation_config, self.declared_task]
        self.decoding = decoding(options, *(map(stated_length, stated) if self.has_encoder else stated))
        positions = config.get("max_position_embeddings") or config.get("n_positions")
        room = positions and (positions - 1 if self.has_encoder else positions // 2)
        self.decoding.setdefault(
            "max_new_tokens", min(self.default_new_tokens, room or self.default_new_tokens)
        )

    def choose_prompt(self, request: Request) -> None:
        origin, options, config = self.origin, self.options, self.origin.config
        if options.prompt is not None and "{text}" not in options.prompt:
            raise InputError('The prompt needs {text} where the input goes, as in prompt="Correct: {text}".')
        self.feature_columns = columns_in(options.prompt or "", request, ["text"])
        if options.prompt is None and not self.has_encoder:
            raise InputError(
                f"{origin.name} has no encoder and decoder, so it must be a language model that is told what "
                'to do. Add --option prompt="...{text}", with {text} where the input goes.'
            )
        self.declared_task = declared_task(
            origin.name, config, self.task, options.source_language, options.target_language, options.prompt
        )
        self.prompt = (
            options.prompt or (self.declared_task.get("prefix") or config.get("prefix") or "") + "{text}"
        )

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "prompt": self.prompt, "decoding": self.decoding}

    def auto_class(self) -> str:
        return "AutoModelForSeq2SeqLM" if self.has_encoder else "AutoModelForCausalLM"

    def prepare(self) -> None:
        super().prepare()
        keep_cross_attention(self.model, self.undo)
        languages = (
            (None, None)
            if self.declared_task
            else (self.options.source_language, self.options.target_language)
        )
        self.arguments = self.decoding | set_languages(
            self.origin.name, self.model, self.tokenizer, *languages
        )
        stops = self.model.generation_config.eos_token_id
        self.stops = set(stops if isinstance(stops, list) else [stops])
        self.is_chat = self.uses_chat()
        self.starts_in_thought = not self.has_encoder and self._opens_thought()
        if not self.has_encoder:
            self._share_positions()

    def uses_chat(self) -> bool:
        return not self.has_encoder and bool(self.tokenizer.chat_template)

    def text_of(self, input: Any) -> str:
        text, columns = split_columns(input)
        return " ".join([text, *columns.values()])

    def lengths(self, inputs: Sequence[Any]) -> Sequence[int]:
        return [self._cost(length) for length in super().lengths(inputs)]

    def run(self, inputs: Sequence[Any]) -> Sequence[Any]:
        prepared = [self._row(*split_columns(given)) for given in inputs]
        rows = [each[0] for each in prepared if not isinstance(each, Failure)]
        generated = iter(self.budget.map(self._generate, rows, self._costs(rows)))
        return [
            each if isinstance(each, Failure) else self._output(next(generated), each[1]) for each in prepared
        ]

    def read(self, inputs: Sequence[Any], answers: Sequence[Any]) -> Sequence[Any]:
        return [replies.read(answer, str.strip) for answer in answers]

    def _opens_thought(self) -> bool:
        return replies.opens_thought(self._prompted("", {}))

    def _share_positions(self) -> None:
        """Divide a causal model's positions between the prompt and the output."""
        new_tokens = self.decoding["max_new_tokens"]
        self.limit = min(self.limit, (self.positions() or self.limit + new_tokens) - new_tokens)
        if self.limit < 1:
            raise InputError(f"max_new_tokens={new_tokens} leaves {self.origin.name} no room for the input.")
        if any(self.decoding.get(key, neutral) != neutral for key, neutral in _SEE_PADDING.items()):
            self.budget.items = 1

    def _cost(self, length: int) -> int:
        return int((length + _LEAST_LENGTH) * self.decoding["num_beams"])

    def _costs(self, rows: Sequence[Row]) -> Sequence[int]:
        return [self._cost(len(row["input_ids"])) for row in rows]

    def _row(self, text: str, columns: Mapping[str, str]) -> tuple[Row, bool] | Failure:
        """The row, and whether it was cut. Only the text is ever cut, never the prompt around it."""
        row = self._encoded(text, columns)
        if (length := len(row["input_ids"])) <= self.limit:
            return row, False
        if not self.options.truncate:
            return self.too_long(length)
        ids = self.tokenizer(text, add_special_tokens=False)["input_ids"]
        while (excess := len(row["input_ids"]) - self.limit) > 0:
            if not (ids := ids[:-excess]):
                return Failure(f"The prompt alone fills the {self.limit:,} tokens of the input.", "rejected")
            row = self._encoded(self.tokenizer.decode(ids), columns)
        return row, True

    def _prompted(self, text: str, columns: Mapping[str, str]) -> str:
        prompt = fill(self.prompt, {**columns, "text": text})
        return (
            self.chat([{"role": "user", "content": prompt}], add_generation_prompt=True)
            if self.is_chat
            else prompt
        )

    def _encoded(self, text: str, columns: Mapping[str, str]) -> Row:
        prompt = self._prompted(text, columns)
        ids = self.tokenizer(prompt, add_special_tokens=not self.is_chat)["input_ids"]
        return {"input_ids": ids, "attention_mask": [1] * len(ids)}

    def _generate(self, rows: list[Row]) -> list[list[int]]:
        batch = self.padded(rows, left=not self.has_encoder)
        watches = [StragglerWatch(self.stops)] if self.decoding["num_beams"] == 1 else []
        sequences = self.model.generate(
            **batch, **self.arguments, stopping_criteria=watches, return_dict_in_generate=False
        )
        outputs = list(sequences[:, 1 if self.has_encoder else batch["input_ids"].shape[1] :].tolist())
        stopped = [at for at, ids in enumerate(outputs) if self.stops.isdisjoint(ids)]
        if watches and 0 < len(stopped) < len(rows) and len(outputs[0]) < self.decoding["max_new_tokens"]:
            for at, ids in zip(stopped, self._generate([rows[at] for at in stopped]), strict=True):
                outputs[at] = ids
        return outputs

    def _text(self, ids: list[int]) -> tuple[str, bool]:
        """The text, and whether a stop string ended it."""
        return self.tokenizer.decode(ids, skip_special_tokens=True).strip(), False

    def _output(self, ids: list[int], is_input_cut: bool) -> Any:
        length = next((at + 1 for at, token in enumerate(ids) if token in self.stops), len(ids))
        text, is_stopped = self._text(ids[:length])
        # A stop token in the last place may have been forced there.
        is_cut = length >= self.decoding["max_new_tokens"] and not is_stopped
        details = {**(INPUT_TRUNCATED if is_input_cut else {}), **(OUTPUT_CUT if is_cut else {})}
        details |= replies.STARTS_IN_THOUGHT if self.starts_in_thought else {}
        return Detailed(text, details) if details else text


def _has_encoder(config: Mapping[str, Any]) -> bool:
    """Whether the model is an encoder-decoder.

    Its name doesn't tell: Gemma 3 is `ForConditionalGeneration` too, and is a causal model that takes images.
    """
    names = " ".join(config.get("architectures") or ())
    return bool(
        config.get("is_encoder_decoder", "ConditionalGeneration" in names and "text_config" not in config)
    )
