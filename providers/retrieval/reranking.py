"""A cross-encoder that scores a first stage's top documents again. Everything below them is dropped."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from evallake.ingest.digests import value_digest
from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.files.values import to_text
from evallake.ingest.readers.exports import is_export
from evallake.ingest.readers.feature_rows import INPUT
from evallake.ingest.readers.ids import unique_ids
from evallake.ingest.readers.retrieval.reader import RetrievalReader
from evallake.providers.base import INPUT_TRUNCATED, Detailed, Provider, ProviderError, Request
from evallake.providers.building import build_bare
from evallake.providers.retrieval.corpus import Corpus, SearchOptions

_SAVED = "files:"


class PairScorer(Protocol):
    def describe(self) -> dict[str, Any]: ...

    def load(self) -> None: ...

    def score(self, query: str, documents: Sequence[str]) -> tuple[np.ndarray, bool]:
        """A score for each document, and whether any of the pairs was cut."""

    def close(self) -> None: ...


class Reranker(Provider):
    # One query is many pairs, and an answer should be stored soon.
    batch_size = 1

    def __init__(
        self, scorer: PairScorer, request: Request, options: SearchOptions, first_stage: str
    ) -> None:
        self.scorer, self.depth, self.corpus = scorer, options.depth, Corpus(request, options)
        if first_stage.startswith(_SAVED):
            self.first: Provider = SavedStage(Source(first_stage.removeprefix(_SAVED)), request, self.depth)
        elif first_stage == "bm25" or first_stage.startswith("hf:"):
            given = {"corpus": options.corpus, "depth": self.depth}
            self.first = build_bare(first_stage, request.task, given, request.features)
        else:
            raise InputError('The option "first_stage" takes bm25, hf:MODEL, or files:RUN for a saved run.')
        self.feature_columns = self.first.feature_columns

    def describe(self) -> dict[str, Any]:
        stages = {"corpus": self.corpus.digest, "depth": self.depth, "first_stage": self.first.describe()}
        return self.scorer.describe() | stages

    def load(self) -> None:
        self.first.load()
        self.scorer.load()

    def predict(self, inputs: Sequence[Any]) -> list[Any]:
        found = self.first.predict(inputs)
        return [
            self._reranked(given[INPUT] if self.feature_columns else given, answer)
            for given, answer in zip(inputs, found, strict=True)
        ]

    def close(self) -> None:
        self.scorer.close()
        self.first.close()

    def _reranked(self, query: str, first: Any) -> Detailed:
        first = first if isinstance(first, Detailed) else Detailed(first)
        if not (ids := list(first.value or ())):
            return first
        if unknown := [each for each in ids if each not in self.corpus.texts]:
            raise ProviderError(f'The first stage retrieved "{unknown[0]}", which {self.corpus.given} lacks.')
        scores, is_cut = self.scorer.score(query, [self.corpus.texts[each] for each in ids])
        ranking = sorted(zip(scores.tolist(), ids, strict=True), reverse=True)
        details = {**first.details, **(INPUT_TRUNCATED if is_cut else {})}
        return replace(first, value={document: score for score, document in ranking}, details=details)


class SavedStage(Provider):
    """A saved run's top documents, by the id of the query."""

    def __init__(self, source: Source, request: Request, depth: int) -> None:
        features = request.features
        is_posed = features and features.inputs is not None and not features.inputs.null_count
        self.feature_columns = [features.id] if features and features.id and is_posed else None
        reader = RetrievalReader(predictions_from="file")
        if is_export(source):
            run = reader.examples([source])
            ids, rankings = run.ids, reader.predictions(None, run).values
        else:
            sheet = reader.load(source, "prediction")
            ids = unique_ids(sheet, reader.id_column(sheet) or sheet.require("query_id", flag="a header"))
            column = sheet.require(*reader.prediction_names, flag="a header")
            rankings = reader.predicted_values(sheet, column)
        assert ids is not None
        self.top = {
            query: [each["document"] for each in (ranking or [])[:depth]]
            for query, ranking in zip(ids.to_pylist(), rankings.to_pylist(), strict=True)
        }

    def describe(self) -> dict[str, Any]:
        if not self.feature_columns:
            raise InputError("A saved first stage needs queries that each have an id and a text.")
        return {"run": value_digest(self.top)}

    def predict(self, inputs: Sequence[Any]) -> list[list[str] | None]:
        """Each query's saved ranking. None for one that the run lacks, which counts as a missing prediction."""
        (key,) = self.feature_columns or ()
        return [self.top.get(to_text(given[key])) for given in inputs]
