"""`hf:` for retrieval: a checkpoint that sentence-transformers runs, as an encoder or as a reranker."""

import json
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from evallake.ingest.acquisition import content_digest
from evallake.ingest.errors import InputError
from evallake.providers.base import Provider, Request, library_versions
from evallake.providers.hf.batching import TokenBudget
from evallake.providers.hf.head import default_budget, quiet_transformers, without_gc
from evallake.providers.hf.onednn import use_onednn
from evallake.providers.hf.options import Options
from evallake.providers.hf.origins import Checkpoint
from evallake.providers.hf.runtime import require_device
from evallake.providers.retrieval.corpus import Corpus, SearchOptions
from evallake.providers.retrieval.dense import DenseRetriever, Embedded
from evallake.providers.retrieval.reranking import Reranker
from evallake.providers.usage import Usage


@dataclass(frozen=True)
class ModelOptions(Options, SearchOptions):
    # Longer texts are cut, and counted. By default, the length that the checkpoint states.
    max_length: int | None = None


@dataclass(frozen=True)
class EncoderOptions(ModelOptions):
    # By default, the checkpoint's own prompts.
    query_prefix: str | None = None
    document_prefix: str | None = None


@dataclass(frozen=True)
class RerankerOptions(ModelOptions):
    # A retriever, or `files:RUN`. Its top `depth` documents are the candidates.
    first_stage: str = "bm25"
    depth: int = 100


class _SentenceModel:
    """A sentence-transformers model with its own pooling and length limit, and our batching."""

    library_class: str

    def __init__(self, origin: Checkpoint, options: ModelOptions) -> None:
        self.origin, self.options, self.undo = origin, options, ExitStack()
        listing = origin.snapshot.fetch(["modules.json"], quiet=True) / "modules.json"
        modules = json.loads(listing.read_bytes()) if listing.is_file() else []
        self.module_files = [f"{module['path']}/*" for module in modules if module["path"]]
        # The library takes the code in a local folder on trust.
        foreign = [each["type"] for each in modules if not each["type"].startswith("sentence_transformers.")]
        if foreign and not options.trust_remote_code:
            raise InputError(
                f"{origin.name} needs to run Python code of its own ({foreign[0]}). "
                "Read that code, and if you trust it, add --option trust_remote_code=true."
            )
        self.identity = origin.describe(options)
        if isinstance(folder := origin.snapshot.source, Path):
            # A folder's revision covers only the files at its top.
            paths = (path for pattern in self.module_files for path in folder.glob(pattern) if path.is_file())
            self.identity["modules"] = content_digest(folder, [str(p.relative_to(folder)) for p in paths])

    def describe(self) -> dict[str, Any]:
        stated = {
            name: value for name, value in vars(self.options).items() if name not in ("corpus", "depth")
        }
        libraries = library_versions("sentence-transformers", "torch", "transformers", "tokenizers")
        return {**stated, **self.identity, "libraries": libraries}

    def load(self) -> None:
        with without_gc():
            import sentence_transformers

            require_device(self.identity["device"])
            self.undo.enter_context(quiet_transformers())
            if self.module_files:
                self.origin.snapshot.fetch(self.module_files, quiet=True)
            self.model = getattr(sentence_transformers, self.library_class)(
                str(self.origin.snapshot.download(with_code=self.options.trust_remote_code)),
                device=self.identity["device"],
                trust_remote_code=self.options.trust_remote_code,
                model_kwargs={"dtype": self.identity["dtype"]},
            )
        self.undo.callback(delattr, self, "model")
        self.model.max_seq_length = self._length_limit()
        if self.options.onednn:
            use_onednn(self.model, self.undo)
        self.budget: TokenBudget = default_budget(self.model, self.options)

    def close(self) -> None:
        self.undo.close()

    def run(self, call: Callable[..., Any], items: Sequence[Any], whole_texts: Sequence[Any]) -> Embedded:
        """`call` over batches of like length. `whole_texts` are the items as the tokenizer will see them."""
        limit = self.model.max_seq_length
        lengths = [len(ids) for ids in self.model.tokenizer(list(whole_texts), verbose=False)["input_ids"]]
        outputs = self.budget.map(
            lambda batch: list(call(batch, batch_size=len(batch), show_progress_bar=False)),
            items,
            [min(length, limit) for length in lengths],
        )
        return Embedded(np.array(outputs, np.float32), np.array(lengths) > limit)

    def _length_limit(self) -> int:
        asked, positions = self.options.max_length, self.origin.config.get("max_position_embeddings")
        if asked and positions and asked > positions:
            raise InputError(
                f"max_length can't be {asked:,}: {self.origin.name} has {positions:,} positions."
            )
        return int(asked or self.model.max_seq_length)


class SentenceEncoder(_SentenceModel):
    library_class = "SentenceTransformer"
    options: EncoderOptions

    def __init__(self, origin: Checkpoint, options: EncoderOptions) -> None:
        super().__init__(origin, options)
        self.billed: list[Usage] = []

    def embed(self, texts: Sequence[str], are_queries: bool) -> Embedded:
        encode = self.model.encode_query if are_queries else self.model.encode_document
        prefix = self.options.query_prefix if are_queries else self.options.document_prefix
        if prefix is None:
            names = ["query"] if are_queries else ["document", "passage", "corpus"]
            prefix = next(
                filter(None, map(self.model.prompts.get, [*names, self.model.default_prompt_name])), ""
            )
        return self.run(partial(encode, prompt=prefix), texts, [prefix + text for text in texts])

    def still_gives(self, text: str, vector: np.ndarray) -> bool:
        return True

    def similarity(self, queries: np.ndarray, documents: np.ndarray) -> np.ndarray:
        return np.asarray(self.model.similarity(queries, documents))


class CrossEncoder(_SentenceModel):
    library_class = "CrossEncoder"

    def load(self) -> None:
        super().load()
        if self.model.num_labels != 1:
            raise InputError(
                f"{self.origin.name} has {self.model.num_labels} outputs, and a reranker gives one score."
            )

    def score(self, query: str, documents: Sequence[str]) -> tuple[np.ndarray, bool]:
        """The logits, which a sigmoid would saturate into ties, and whether a pair was cut."""
        from torch.nn import Identity

        pairs = [(query, document) for document in documents]
        logits, is_cut = self.run(partial(self.model.predict, activation_fn=Identity()), pairs, pairs)
        return logits, bool(is_cut.any())


def build(request: Request) -> Provider:
    origin = Checkpoint(request.target)
    is_classifier = any(
        name.endswith("ForSequenceClassification") for name in origin.config.get("architectures") or ()
    )
    stated = origin.snapshot.read_json("config_sentence_transformers.json").get("model_type")
    kind = stated or ("CrossEncoder" if is_classifier else "SentenceTransformer")
    if kind == "CrossEncoder":
        reranking = request.parse(RerankerOptions)
        return Reranker(CrossEncoder(origin, reranking), request, reranking, reranking.first_stage)
    if kind != "SentenceTransformer":
        raise InputError(
            f"{origin.name} is a {kind}, and hf: runs dense encoders and cross-encoders. Call it from a function."
        )
    options = request.parse(EncoderOptions)
    return DenseRetriever(SentenceEncoder(origin, options), Corpus(request, options), options.depth, ())
