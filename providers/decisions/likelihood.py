"""Decisions by a causal language model: the candidate that it is likeliest to answer with."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from evallake.providers.decisions.heads import Scored, TextDecisionHead, TextDecisionOptions
from evallake.providers.decisions.questions import ParsedQuestion, state_text
from evallake.providers.hf.continuations import Branch, Continuations
from evallake.providers.hf.packing import Tokens

# Stands for the user's turn while the chat template is rendered.
_TURN = "EVALLAKE-TURN"


@dataclass(frozen=True)
class LikelihoodOptions(TextDecisionOptions):
    # Whether the tokenizer's chat template is used, where it has one.
    chat_template: bool = True
    # If false, each candidate has a forward pass of its own.
    share_state: bool = True


class Likelihood(TextDecisionHead[LikelihoodOptions]):
    """A logit is the log-probability that the answer begins with a candidate's name."""

    declared = LikelihoodOptions
    architectures = ("CausalLM", "ConditionalGeneration")

    def prepare(self) -> None:
        super().prepare()
        self._read_template()
        self.continuations = Continuations(
            self.origin.name, self.model, self.tokenizer, self.options.batch_tokens, self.options.share_state
        )
        self.undo.callback(delattr, self, "continuations")

    def score(self, state: Any, asked: Sequence[ParsedQuestion]) -> Scored:
        trunk, branches = self._prompts(state, asked)
        longest = max(len(each.question) + max(map(len, each.endings)) for each in branches)
        self.require_room(len(trunk) + longest, "The state with a question and its answer")
        logits = self.continuations.score(trunk, branches)
        return Scored(logits, {"input_tokens": len(trunk) + sum(len(each.question) for each in branches)})

    def _read_template(self) -> None:
        """The tokens before the state, after a question and after an answer."""
        tokenizer = self.tokenizer
        self.is_chat = bool(self.options.chat_template and tokenizer.chat_template)
        if self.is_chat:
            turns = [{"role": "user", "content": _TURN}]
            text = self.chat(turns, add_generation_prompt=True, enable_thinking=False)
            self.opening, self.cue = (
                tokenizer.encode(part, add_special_tokens=False) for part in text.split(_TURN)
            )
            self.ending = self._end_of_turn(turns)
        else:
            self.opening = [token for token in tokenizer.encode("a")[:1] if token == tokenizer.bos_token_id]
            self.cue = tokenizer.encode("\nAnswer:", add_special_tokens=False)
            self.ending = tokenizer.encode("a\n", add_special_tokens=False)[-1:]

    def _end_of_turn(self, turns: list[dict[str, str]]) -> Tokens:
        """The token that ends an answer, as a list. In many models it is not the tokenizer's end of text."""
        whole = self.chat([*turns, {"role": "assistant", "content": _TURN}])
        return list(
            self.tokenizer.encode(whole.rpartition(_TURN)[2].strip() or "\n", add_special_tokens=False)[:1]
        )

    def _prompts(self, state: Any, asked: Sequence[ParsedQuestion]) -> tuple[Tokens, list[Branch]]:
        space = "" if self.is_chat else " "
        names = [_names(question) for question in asked]
        texts = [state_text(state, with_only_key=True), *map(_question_text, asked, names)]
        texts += [space + name for some in names for name in some]
        tokens = iter(self.encoded(texts, add_special_tokens=False, return_attention_mask=False)["input_ids"])
        trunk = self.opening + next(tokens)
        questions = [next(tokens) + self.cue for _ in asked]
        return trunk, [
            Branch(question, self._told_apart([next(tokens) for _ in some]))
            for question, some in zip(questions, names, strict=True)
        ]

    def _told_apart(self, names: list[Tokens]) -> list[Tokens]:
        """A name would always beat a longer one that it begins, so then each is followed by the answer's end.

        Otherwise the end is left out: it would punish the names that a model likes to say more about.
        """
        is_nested = any(longer[: len(name)] == name for name, longer in pairwise(sorted(names)))
        return [name + self.ending for name in names] if is_nested or not all(names) else names


def _names(question: ParsedQuestion) -> list[str]:
    names = [each.name for each in question.candidates]
    if question.type == "noul":
        return [name.capitalize() for name in names]
    return names if len(set(names)) == len(names) else [each.label for each in question.candidates]


def _question_text(question: ParsedQuestion, names: Sequence[str]) -> str:
    described = [
        name if each.text.casefold() == name.casefold() else f"{name}: {each.description or each.name}"
        for name, each in zip(names, question.candidates, strict=True)
    ]
    options = "".join(f"\n- {text}" for text in described)
    return f"\n\nQuestion: {question.instructions}\nAnswer with one of:{options}"
