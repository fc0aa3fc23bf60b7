"""`disambiguation.embedding`: mentions whose texts a sentence encoder finds nearly the same."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from evallake.ingest.errors import InputError
from evallake.providers.base import INPUT_TRUNCATED, Detailed, Provider, Request
from evallake.providers.hf.options import TextOptions
from evallake.providers.hf.origins import Checkpoint
from evallake.providers.hf.runtime import Dtype
from evallake.providers.hf.snapshot import Snapshot
from evallake.providers.hf.text import Row, TextHead
from evallake.providers.knowledge.clustering import is_literal, normalise

if TYPE_CHECKING:
    from numpy import ndarray

_POOLINGS = {"mean": "pooling_mode_mean_tokens", "cls": "pooling_mode_cls_token"}
# How many vectors are compared with how many at once.
_TILE = 1024


@dataclass(frozen=True)
class EmbeddingOptions(TextOptions):
    model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    # The least cosine that joins two texts. A round figure, tuned on no data.
    threshold: float = 0.9
    dtype: Dtype = "float32"

    def __post_init__(self) -> None:
        if not 0 < self.threshold <= 1:
            raise InputError('The option "threshold" takes a cosine above 0, up to 1.')
        super().__post_init__()


class Embedding(TextHead[EmbeddingOptions]):
    declared = EmbeddingOptions
    # Part of every name: whatever head a checkpoint has, only its encoder is used.
    architectures = ("",)

    def __init__(self, origin: Checkpoint, request: Request) -> None:
        super().__init__(origin, request)
        self.pooling = _pooling(origin.snapshot)

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "pooling": self.pooling, "clustering": "nearest leader"}

    def auto_class(self) -> str:
        return "AutoModel"

    def run(self, inputs: Sequence[Mapping[str, Any]]) -> Sequence[Any]:
        keys = [normalise(mention["text"]) for mention in inputs]
        groups = defaultdict(list)
        for key, mention in zip(keys, inputs, strict=True):
            groups[key].append(mention)
        # The most frequent lead. Nothing depends on the order of the mentions.
        ordered = sorted(groups, key=lambda key: (-len(groups[key]), key))
        names = [key for key in ordered if key and not any(map(is_literal, groups[key]))]
        # The encoder tells cases apart, and the least spelling is the one with capitals.
        spellings = [min(mention["text"] for mention in groups[key]) for key in names]
        clusters = dict(zip(names, self._clusters(spellings), strict=True))
        apart = {key: len(names) + at for at, key in enumerate(ordered)}
        return [clusters.get(key, apart[key]) for key in keys]

    def _clusters(self, texts: Sequence[str]) -> list[Any]:
        import numpy as np

        lengths: list[int] = []
        encoded, vectors = [], []
        for start in range(0, len(texts), _TILE):
            rows, some_lengths = self.fitted(texts[start : start + _TILE])
            lengths += some_lengths
            encoded += [start + at for at, row in enumerate(rows) if row]
            fitting = [row for row in rows if row]
            vectors += self.budget.map(self._encode, fitting, [len(row["input_ids"]) for row in fitting])
        leaders = dict(zip(encoded, nearest_leaders(np.array(vectors), self.options.threshold), strict=True))
        return [self._output(leaders.get(at), length) for at, length in enumerate(lengths)]

    def _output(self, cluster: int | None, length: int) -> Any:
        if cluster is None:
            return self.too_long(length, "mention")
        return Detailed(cluster, INPUT_TRUNCATED) if length > self.limit else cluster

    def _encode(self, rows: Sequence[Row]) -> list["ndarray"]:
        """Vectors of length 1, for which a sum over the tokens is as good as their mean."""
        from torch.nn.functional import normalize

        batch = self.padded(rows)
        states = self.checked(self.model(**batch).last_hidden_state)
        pooled = (
            states[:, 0] if self.pooling == "cls" else (states * batch["attention_mask"][..., None]).sum(1)
        )
        return list(normalize(pooled).cpu().numpy())


def nearest_leaders(vectors: "ndarray", threshold: float) -> list[int]:
    """In order, each unit vector joins the nearest earlier leader that is near enough, or becomes one.

    Joining every near pair would chain unrelated names through those between them.
    """
    import numpy as np

    owners: list[int] = []
    leaders: list[int] = []
    for start in range(0, len(vectors), _TILE):
        block = vectors[start : start + _TILE]
        best, nearest = np.full(len(block), -np.inf), np.zeros(len(block), int)
        for first in range(0, len(leaders), _TILE):
            some = np.array(leaders[first : first + _TILE])
            cosines = block @ vectors[some].T
            is_nearer = (highest := cosines.max(1)) > best
            best[is_nearer], nearest[is_nearer] = highest[is_nearer], some[cosines.argmax(1)][is_nearer]
        for at, cosines in enumerate(block @ block.T):
            is_leader = best[at] < threshold
            owners.append(start + at if is_leader else int(nearest[at]))
            if is_leader:
                leaders.append(start + at)
                is_nearer = cosines > best
                best[is_nearer], nearest[is_nearer] = cosines[is_nearer], start + at
    return owners


def _pooling(snapshot: Snapshot) -> str:
    """As sentence-transformers saved it. A plain encoder's tokens are averaged."""
    listing = snapshot.fetch(["modules.json"], quiet=True) / "modules.json"
    modules = json.loads(listing.read_bytes()) if listing.is_file() else []
    folders = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
    if others := folders.keys() - {"Transformer", "Pooling", "Normalize"}:
        raise InputError(
            f"{snapshot.source} has a {min(others)} module, which is not supported. "
            "Name a sentence encoder that is a transformer and its pooling."
        )
    if "Pooling" not in folders:
        return "mean"
    stated = snapshot.read_json(f"{folders['Pooling']}/config.json")
    modes = [key for key, is_on in stated.items() if key.startswith("pooling_mode_") and is_on]
    for name, key in _POOLINGS.items():
        if modes == [key] or stated.get("pooling_mode") == name:
            return name
    raise InputError(f"{snapshot.source} states neither mean nor CLS pooling. Name an encoder that does.")


def build(request: Request) -> Provider:
    return Embedding(Checkpoint(request.parse(EmbeddingOptions).model), request)
