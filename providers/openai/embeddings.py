"""`openai:MODEL` for retrieval: the vectors of a server's `/embeddings`."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evallake.ingest.errors import InputError
from evallake.ingest.parallel import threaded_map
from evallake.providers.base import Failure, Provider, ProviderError, Request
from evallake.providers.openai.client import NEUTRAL_OPTIONS
from evallake.providers.openai.connection import PROTOCOL_ERRORS, ChatOptions, Connection, off_protocol
from evallake.providers.outages import ServerUnavailable
from evallake.providers.retrieval.corpus import Corpus, SearchOptions
from evallake.providers.retrieval.dense import DenseRetriever, Embedded
from evallake.providers.usage import Usage

# Servers round differently from one call to the next. Another model's vector is nowhere near this close.
_SAME_VECTOR = 0.999
_REQUESTS_AT_ONCE = 4


@dataclass(frozen=True)
class EmbeddingOptions(ChatOptions, SearchOptions):
    query_prefix: str = ""
    document_prefix: str = ""
    # Longer texts are cut, and counted. By default they are sent whole.
    max_characters: int | None = None
    # The most texts in a request.
    batch_size: int = 32

    def __post_init__(self) -> None:
        ChatOptions.__post_init__(self)
        SearchOptions.__post_init__(self)
        if self.batch_size < 1 or (self.max_characters is not None and self.max_characters < 1):
            raise InputError('The options "batch_size" and "max_characters" take a whole number from 1 up.')
        for name in ("temperature", "max_tokens", "truncate"):
            if getattr(self, name) is not None:
                raise InputError(f'The option "{name}" is for a chat model. Embeddings take none.')


class ServedEncoder:
    def __init__(self, model: str, options: EmbeddingOptions) -> None:
        self.model, self.options, self.connection = model, options, Connection(model, options)
        self.billed: list[Usage] = []

    def describe(self) -> dict[str, Any]:
        sent = ("query_prefix", "document_prefix", "max_characters", "extra_body")
        server = {"model": self.model, "server": self.connection.address.url}
        return server | {name: getattr(self.options, name) for name in sent}

    def load(self) -> None:
        self.connection.open()

    def close(self) -> None:
        self.connection.close()

    def embed(self, texts: Sequence[str], are_queries: bool) -> Embedded:
        prefix = self.options.query_prefix if are_queries else self.options.document_prefix
        limit, size = self.options.max_characters, self.options.batch_size
        # OpenAI refuses an empty text.
        sent = [prefix + text[:limit] or " " for text in texts]
        batches = (sent[start : start + size] for start in range(0, len(sent), size))
        found = list(threaded_map(self._ask, batches, self.options.concurrency or _REQUESTS_AT_ONCE))
        for failure in (each for each in found if isinstance(each, Failure)):
            if not are_queries:
                raise ProviderError(
                    f"The corpus could not be embedded. {failure.message} If a document is too long, cut it with "
                    "--option max_characters=N. If the server was down, run again: finished blocks are kept."
                )
            raise (ServerUnavailable if failure.is_outage else ValueError)(failure.message)
        vectors = np.concatenate([each for each in found if not isinstance(each, Failure)])
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        is_cut = np.array([limit is not None and len(text) > limit for text in texts])
        return Embedded(vectors / np.where(lengths == 0, 1, lengths), is_cut)

    def still_gives(self, text: str, vector: np.ndarray) -> bool:
        """Whether the server still gives this vector for the document. Nothing else shows a change of model."""
        (fresh,) = self.embed([text], are_queries=False).vectors
        return fresh.shape == vector.shape and bool(fresh @ vector >= _SAME_VECTOR * (vector @ vector))

    def similarity(self, queries: np.ndarray, documents: np.ndarray) -> np.ndarray:
        return np.asarray(queries @ documents.T)

    def _ask(self, texts: list[str]) -> np.ndarray | Failure:
        def send(sdk: Any, decoding: dict[str, Any]) -> Any:
            return sdk.embeddings.with_raw_response.create(
                model=self.model, input=texts, extra_body=self.options.extra_body
            )

        if isinstance(reply := self.connection.ask(send, self.billed), Failure):
            return reply
        try:
            by_index = {item["index"]: _vector(item["embedding"]) for item in reply["data"]}
            vectors = np.stack([by_index[at] for at in range(len(texts))])
        except PROTOCOL_ERRORS as error:
            return off_protocol(error)
        return vectors if np.isfinite(vectors).all() else Failure("The server's vectors hold NaN.")


def _vector(embedding: str | list[float]) -> np.ndarray:
    """Decode one embedding. The library asks for base64, and some servers send numbers all the same."""
    if isinstance(embedding, str):
        return np.frombuffer(base64.b64decode(embedding), "<f4")
    return np.array(embedding, np.float32)


def build(request: Request) -> Provider:
    options = request.parse(EmbeddingOptions)
    encoder = ServedEncoder(request.target, options)
    return DenseRetriever(encoder, Corpus(request, options), options.depth, (*NEUTRAL_OPTIONS, "batch_size"))
