"""The library `gliner2`, which finds entities and relations with a span or a boundary model."""

import hashlib
import json
from functools import cached_property, partial
from typing import Any

from evallake.ingest.errors import InputError
from evallake.providers.gliner.library import UNLIMITED, Library, position_limit
from evallake.providers.gliner.merging import Found, Mention, Relation
from evallake.providers.hf.guards import refuse_code

_ENCODER_CONFIG = "encoder_config/config.json"


class Gliner2Library(Library):
    distribution = "gliner2"

    @cached_property
    def encoder_config(self) -> dict[str, Any]:
        if not (config := self.snapshot.read_json(_ENCODER_CONFIG)):
            raise InputError(
                f"{self.options.model} has no {_ENCODER_CONFIG}, so it is not a checkpoint of gliner2."
            )
        return config

    def describe(self) -> dict[str, Any]:
        # A folder's revision covers only the files at its top.
        return {"encoder_config": hashlib.sha256(json.dumps(self.encoder_config).encode()).hexdigest()}

    def load(self) -> None:
        refuse_code(self.options.model, self.encoder_config, self.snapshot.read_json("tokenizer_config.json"))
        from gliner2 import AutoExtractor

        # Given a name and a revision, the library would take the tokenizer from the main branch.
        self.model = AutoExtractor.from_pretrained(str(self.snapshot.download()))
        self.schema = self._schema()
        processor = self.model.processor
        # By default, a text that can't be prepared is replaced with a dummy, in which nothing is found.
        processor.collate_fn_inference = partial(processor.collate_fn_inference, error_policy="raise")
        self.tokenizer = processor.tokenizer
        self.split = processor.word_splitter = self.splitter_over(processor.word_splitter)
        # Both limits allow for the full stop that is added to a text.
        self.prompt_tokens = len(processor.transform_record("", self.schema).input_ids)
        self.most_words = (self.model.config.max_len or UNLIMITED) - 1
        self.most_tokens = position_limit(self.model.encoder.config)

    def find(self, texts: list[str]) -> list[Found]:
        results = self.model.batch_extract(
            texts,
            self.schema,
            batch_size=len(texts),
            threshold=self.options.threshold,
            include_confidence=True,
            include_spans=True,
        )
        return list(map(_found, results))

    def _schema(self) -> Any:
        schema = self.model.create_schema().entities(list(self.labels))
        if not self.relations:
            return schema
        if not getattr(self.model, "enable_relations", True):
            raise InputError(f"{self.options.model} has no head for relations. Name a checkpoint with one.")
        return schema.relations(list(self.relations))


def _found(result: dict[str, Any]) -> Found:
    mentions = [
        Mention(*_bounds(span), label, span["confidence"])
        for label, spans in result.get("entities", {}).items()
        for span in spans
    ]
    relations = [
        Relation(_bounds(pair["head"]), label, _bounds(pair["tail"]))
        for label, pairs in result.get("relation_extraction", {}).items()
        for pair in pairs
    ]
    return Found(mentions, relations)


def _bounds(span: dict[str, Any]) -> tuple[int, int]:
    return span["start"], span["end"]
