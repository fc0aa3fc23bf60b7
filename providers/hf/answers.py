"""Extractive question answering: the best span of the context, over as many windows as it takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from evallake.providers.base import INPUT_TRUNCATED, Detailed, Failure
from evallake.providers.hf.encoder import EncoderHead, Window, WindowOptions, body_of, windows

if TYPE_CHECKING:
    from numpy import ndarray


@dataclass(frozen=True)
class AnswerOptions(WindowOptions):
    max_answer_tokens: int = 30
    # For models trained on SQuAD 2.0, which point at the first token when the context holds no answer.
    allow_no_answer: bool = False


class AnswerHead(EncoderHead[AnswerOptions]):
    declared = AnswerOptions
    architectures = ("QuestionAnswering",)
    needs_offsets = True

    def text_of(self, input: Mapping[str, str]) -> str:
        return f"{input['question']} {input['context']}"

    def logits_of(self, output: Any) -> Any:
        import torch

        return torch.stack([output.start_logits, output.end_logits], dim=-1)

    def run(self, inputs: Sequence[Mapping[str, str]]) -> Sequence[Any]:
        prepared = [self._prepared(input["question"], input["context"]) for input in inputs]
        usable = [each for each in prepared if not isinstance(each, Failure)]
        logits = iter(self.logits([window.row for parts, _, _ in usable for window in parts]))
        outputs: list[Any] = []
        for input, each in zip(inputs, prepared, strict=True):
            if isinstance(each, Failure):
                outputs.append(each)
                continue
            parts, offsets, is_cut = each
            span = self._best_span(parts, [next(logits) for _ in parts])
            answer = input["context"][offsets[span[0]][0] : offsets[span[1]][1]].strip() if span else ""
            outputs.append(Detailed(answer, INPUT_TRUNCATED) if is_cut else answer)
        return outputs

    def _prepared(
        self, question: str, context: str
    ) -> tuple[list[Window], list[tuple[int, int]], bool] | Failure:
        """The windows, each token's offsets, and whether the question was cut to leave half a window free."""
        # Models that pad on the left, such as XLNet, are trained with the context first.
        side = int(self.tokenizer.padding_side == "right")
        pair = ([question], [context]) if side else ([context], [question])
        encoded = self.tokenizer(*pair, return_offsets_mapping=True)
        (row,), offsets = self.rows(encoded), encoded["offset_mapping"][0]
        asked, body = body_of(encoded, 0, 1 - side), body_of(encoded, 0, side)
        length = len(row["input_ids"])
        excess = min(length - len(body) - self.limit // 2, len(asked)) if length > self.limit else 0
        if excess > 0 and not self.options.truncate:
            return self.too_long(len(asked), "question", self.limit // 2 - (length - len(body) - len(asked)))
        if excess > 0:
            row = {name: ids[: asked.stop - excess] + ids[asked.stop :] for name, ids in row.items()}
            offsets = offsets[: asked.stop - excess] + offsets[asked.stop :]
            body = range(body.start - excess, body.stop - excess) if side else body
        return windows(row, body, self.limit, self.options.stride) if body else [], offsets, excess > 0

    def _best_span(self, parts: list[Window], logits: list["ndarray"]) -> tuple[int, int] | None:
        """Its first and last token. A span scores its start logit plus its end logit."""
        if not parts:
            return None
        spans = [self._best_in(part, found) for part, found in zip(parts, logits, strict=True)]
        score, first, last = max(spans, key=lambda span: span[0])
        if self.options.allow_no_answer:
            at = 0 if self.tokenizer.padding_side == "right" else -1
            if min(found[at].sum() for found in logits) > score:
                return None
        return first, last

    def _best_in(self, part: Window, logits: "ndarray") -> tuple[float, int, int]:
        import numpy as np

        starts, ends = logits[part.offset : part.offset + len(part.shown)].T
        longest = min(self.options.max_answer_tokens, len(ends))
        ends = np.pad(ends, (0, longest - 1), constant_values=-np.inf)
        scores = starts[:, None] + np.lib.stride_tricks.sliding_window_view(ends, longest)
        first, more = divmod(int(scores.argmax()), longest)
        return float(scores[first, more]), part.shown[first], part.shown[first + more]
