"""The documents that a retriever searches, and the best of them under some scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.digests import value_digest
from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.readers.retrieval.collection import read_corpus
from evallake.providers.base import Request

if TYPE_CHECKING:
    from numpy import ndarray


@dataclass(frozen=True)
class SearchOptions:
    # A file or a query. By default, the corpus of the BEIR folder that the gold is in.
    corpus: str | None = None
    # How many documents are returned for each query.
    depth: int = 1000

    def __post_init__(self) -> None:
        if self.depth < 1:
            raise InputError(f'The option "depth" can\'t be {self.depth}: the least is 1.')


class Corpus:
    """The documents to search. They are read on first use, since options are checked before files are fetched."""

    def __init__(self, request: Request, options: SearchOptions) -> None:
        self.provider = request.name
        self.given = options.corpus or (request.features.corpus if request.features else None)

    @cached_property
    def documents(self) -> pa.Table:
        if not self.given:
            raise InputError(
                f"{self.provider} needs documents to search. Give a BEIR folder as the gold, or add "
                "--option corpus=FILE, a table with the columns id and text."
            )
        return read_corpus(Source(self.given))

    @cached_property
    def texts(self) -> dict[str, str]:
        """Each document's text by its id, in the file's order."""
        return dict(zip(*self.documents.to_pydict().values(), strict=True))

    @cached_property
    def digest(self) -> str:
        """A digest of the ids and texts, whichever file and format they are in."""
        return value_digest(list(map(value_digest, self.texts.items())))

    @cached_property
    def _id_ranks(self) -> "ndarray":
        ranks: ndarray = pc.rank(self.documents["id"]).to_numpy()
        return ranks

    def best(self, scores: "ndarray", depth: int, floor: float = float("-inf")) -> dict[str, float]:
        """The top documents of those above `floor`. A tie at the last place is broken as the scorer would."""
        import numpy as np

        if not np.isfinite(scores).all():
            raise ArithmeticError("The scores are NaN or infinite. In float16, try --option dtype=float32.")
        depth = min(depth, len(scores))
        rivals = np.flatnonzero((scores >= np.partition(scores, -depth)[-depth]) & (scores > floor))
        order = rivals[np.lexsort((self._id_ranks[rivals], scores[rivals]))[::-1][:depth]]
        ids = self.documents["id"].take(order).to_pylist()
        return dict(zip(ids, scores[order].tolist(), strict=True))
