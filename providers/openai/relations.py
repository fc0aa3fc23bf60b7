"""`relation.llm`, and `openai:MODEL` for relations: the model names numbered mentions and their predicate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from evallake.ingest.errors import InputError
from evallake.ingest.predicates import PREDICATES, predicate_id
from evallake.providers.base import INPUT_TRUNCATED, Detailed, Failure, Provider, Request
from evallake.providers.openai.provider import ChatProvider, PromptOptions

DEFAULT_MODEL = "gpt-4o-mini"


@dataclass(frozen=True)
class RelationOptions(PromptOptions):
    # A document with more is a failure, unless `truncate` asks for only its first ones to be shown.
    max_mentions: int = 100

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_mentions < 2:
            raise InputError('The option "max_mentions" takes a number from 2 up.')


class RelationExtractor(ChatProvider):
    declared = RelationOptions
    options: RelationOptions

    def describe(self) -> dict[str, Any]:
        """Adds `truncate`, which here also decides whether a document with too many mentions is sent."""
        return {
            **super().describe(),
            "max_mentions": self.options.max_mentions,
            "truncate": bool(self.options.truncate),
        }

    def scoring(self) -> Mapping[str, Any]:
        return {"predicates": tuple(self.labels)}

    def offered(self, labels: Sequence[str]) -> list[str]:
        """The predicates that the prompt lists: by name, even where the user gave an id."""
        return list(dict.fromkeys(PREDICATES.get(predicate_id(each), each) for each in labels or PREDICATES))

    def ask(self, given: Mapping[str, Any], columns: Mapping[str, str]) -> Any:
        mentions = given["mentions"] or ()
        if len(mentions) < 2:
            return []
        limit = self.options.max_mentions
        if len(mentions) > limit and not self.options.truncate:
            return Failure(
                f"The document has {len(mentions):,} mentions, and the limit is {limit:,}. Raise --option "
                "max_mentions, or show the model only the first ones with --option truncate=true.",
                "rejected",
            )
        return super().ask(self._as_shown(given), columns)

    def read_one(self, given: Mapping[str, Any], answer: Any) -> Any:
        answer = super().read_one(self._as_shown(given), answer)
        if isinstance(answer, Detailed) and len(given["mentions"] or ()) > self.options.max_mentions:
            return replace(answer, details={**answer.details, **INPUT_TRUNCATED})
        return answer

    def _as_shown(self, document: Mapping[str, Any]) -> dict[str, Any]:
        """The document with only the mentions that the prompt numbers: the first ones, in reading order."""
        mentions = sorted(document["mentions"] or (), key=lambda mention: (mention["start"], mention["end"]))
        return {**document, "mentions": mentions[: self.options.max_mentions]}


def build(request: Request) -> Provider:
    options = dict(request.options)
    if not (model := str(options.pop("model", DEFAULT_MODEL)).strip()):
        raise InputError(f"Name the model, as in --option model={DEFAULT_MODEL}.")
    return RelationExtractor(replace(request, target=model, options=options))
