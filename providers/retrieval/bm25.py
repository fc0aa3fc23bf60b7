"""`bm25`: Lucene's variant of BM25, by the package bm25s."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from evallake.ingest.errors import InputError, unknown_name
from evallake.providers.base import Provider, Request, library_versions
from evallake.providers.retrieval.corpus import Corpus, SearchOptions


@dataclass(frozen=True)
class Bm25Options(SearchOptions):
    k1: float = 1.5
    b: float = 0.75
    # Each is a language, or "none".
    stemmer: str = "english"
    stopwords: str = "english"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.k1 < 0 or not 0 <= self.b <= 1:
            raise InputError('The option "k1" takes a number from 0 up, and "b" one from 0 to 1.')


class Bm25(Provider):
    def __init__(self, request: Request) -> None:
        self.options = request.parse(Bm25Options)
        self.corpus = Corpus(request, self.options)

    def describe(self) -> dict[str, Any]:
        libraries = library_versions("bm25s", "PyStemmer")
        return {**asdict(self.options), "corpus": self.corpus.digest, "libraries": libraries}

    def load(self) -> None:
        import bm25s
        import Stemmer

        language = self.options.stemmer
        if language not in (known := ["none", *Stemmer.algorithms()]):
            raise unknown_name("stemmer", language, known)
        self.stemmer = None if language == "none" else Stemmer.Stemmer(language)
        texts = list(self.corpus.texts.values())
        try:
            words = self._words(texts)
        except ValueError as error:
            raise InputError(f'The option "stopwords" takes a language or "none". {error}') from None
        if not any(words):
            raise InputError(f"The documents of {self.corpus.given} hold no word to search for.")
        self.index = bm25s.BM25(k1=self.options.k1, b=self.options.b, method="lucene")
        self.index.index(words, show_progress=False)

    def predict(self, inputs: Sequence[str]) -> list[dict[str, float]]:
        """Each query's top documents. One that has none of the query's words isn't retrieved."""
        return [
            self.corpus.best(self.index.get_scores(words), self.options.depth, floor=0) if words else {}
            for words in self._words(inputs)
        ]

    def _words(self, texts: Sequence[str]) -> list[list[str]]:
        import bm25s

        stopwords = None if self.options.stopwords == "none" else self.options.stopwords
        words: list[list[str]] = bm25s.tokenize(
            list(texts), stopwords=stopwords, stemmer=self.stemmer, return_ids=False, show_progress=False
        )
        return words
