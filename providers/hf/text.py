"""What the heads that read text share: the tokenizer, the length limit and padding."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, ClassVar, TypeVar

from evallake.ingest.errors import InputError
from evallake.providers.base import Failure
from evallake.providers.hf.head import Head
from evallake.providers.hf.options import TextOptions

OptionsT = TypeVar("OptionsT", bound=TextOptions)
# One unpadded input of the model: `input_ids`, and whatever else the tokenizer gives for each token.
Row = dict[str, list[int]]

# For a model that states no limit. Attention's cost grows with the square of the length.
_UNSTATED_LIMIT = 4096
# A tokenizer that knows no limit states an enormous one.
_BELIEVABLE_LIMIT = 10**8
_TODAY = datetime(2025, 1, 1)
# The date is written into the template, since newer transformers give a template no function of ours.
_CLOCK = re.compile(r"""\bstrftime_now\(\s*(["'])(.*?)\1\s*\)""")
_MEASURED_AT_ONCE = 1000
_MEASURED_CHARACTERS = 50_000


class TextHead(Head[OptionsT]):
    libraries = ("tokenizers",)
    needs_offsets: ClassVar[bool] = False

    def prepare(self) -> None:
        self.tokenizer = self.origin.part("tokenizer", self.options)
        # Without its files, transformers builds a tokenizer that reads every word as unknown.
        if len(self.tokenizer) <= len(self.tokenizer.added_tokens_decoder) + 1:
            raise InputError(
                f"{self.origin.name} has no tokenizer files. Save them there with tokenizer.save_pretrained."
            )
        if self.needs_offsets and not self.tokenizer.is_fast:
            raise InputError(
                f"{self.task} needs character offsets, which {self.origin.name}'s tokenizer lacks."
            )
        self.limit = self._length_limit()

    def text_of(self, input: Any) -> str:
        """The text that an input's length is judged by."""
        return str(input)

    def lengths(self, inputs: Sequence[Any]) -> Sequence[int]:
        found = []
        for start in range(0, len(inputs), _MEASURED_AT_ONCE):
            some = inputs[start : start + _MEASURED_AT_ONCE]
            texts = [self.text_of(input)[:_MEASURED_CHARACTERS] for input in some]
            found += [len(ids) for ids in self.tokenizer(texts, return_attention_mask=False)["input_ids"]]
        return found

    def chat(self, turns: list[dict[str, str]], **settings: Any) -> str:
        """Apply the chat template, with a fixed date. Some state today's, which would change the answers daily."""
        template = _CLOCK.sub(lambda call: repr(_TODAY.strftime(call[2])), self.tokenizer.get_chat_template())
        return str(
            self.tokenizer.apply_chat_template(turns, chat_template=template, tokenize=False, **settings)
        )

    def rows(self, encoded: Any) -> list[Row]:
        names = [name for name in self.tokenizer.model_input_names if name in encoded]
        return [{name: encoded[name][at] for name in names} for at in range(len(encoded["input_ids"]))]

    def fitted(self, texts: Sequence[str], **settings: Any) -> tuple[list[Row | None], list[int]]:
        """Each text's row and its whole length. Past the limit a row is cut if that was asked for, or None."""
        rows: list[Row | None] = []
        lengths = []
        for text, row in zip(texts, self.rows(self.tokenizer(list(texts), **settings)), strict=True):
            lengths.append(len(row["input_ids"]))
            if lengths[-1] <= self.limit:
                rows.append(row)
            elif self.options.truncate:
                rows += self.rows(self.tokenizer([text], truncation=True, max_length=self.limit, **settings))
            else:
                rows.append(None)
        return rows, lengths

    def padded(self, rows: Sequence[Row], *, left: bool = False) -> dict[str, Any]:
        import numpy as np
        import torch

        longest = max(len(row["input_ids"]) for row in rows)
        tensors = {}
        for name in rows[0]:
            filler = (self.tokenizer.pad_token_id or 0) if name == "input_ids" else 0
            values = np.full((len(rows), longest), filler, np.int64)
            for line, row in zip(values, rows, strict=True):
                start = longest - len(row[name]) if left else 0
                line[start : start + len(row[name])] = row[name]
            tensors[name] = torch.from_numpy(values).to(self.model.device)
        return tensors

    def too_long(self, length: int, what: str = "text", limit: int | None = None) -> Failure:
        return Failure(
            f"The {what} has {length:,} tokens, and {self.origin.name} takes {limit or self.limit:,}. "
            "To cut such inputs on purpose, add --option truncate=true.",
            "rejected",
        )

    def positions(self) -> int | None:
        """How many positions the model has embeddings for."""
        table = getattr(getattr(self.model.base_model, "embeddings", None), "position_embeddings", None)
        # RoBERTa and its kin number their positions from just after the padding index.
        if (padding := getattr(table, "padding_idx", None)) is not None:
            return int(table.weight.shape[0] - padding - 1)  # type: ignore[union-attr]
        stated = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        return stated if stated and stated > 0 else None

    def _length_limit(self) -> int:
        positions, asked = self.positions(), self.options.max_length
        if asked and positions and asked > positions:
            raise InputError(
                f"max_length can't be {asked:,}: {self.origin.name} has {positions:,} positions."
            )
        if asked and asked <= self.tokenizer.num_special_tokens_to_add(pair=True) + 1:
            raise InputError(f"max_length can't be {asked}: that leaves no room for the text.")
        stated = [n for n in (positions, self.tokenizer.model_max_length) if n and n < _BELIEVABLE_LIMIT]
        return int(asked or min(stated, default=_UNSTATED_LIMIT))
