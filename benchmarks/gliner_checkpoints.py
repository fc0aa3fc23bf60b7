"""GLiNER's real architectures over a real small encoder, trained just long enough to find some mentions."""

import random
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_STEPS, _BATCH = 60, 4

# Each has `text`, and `label`: a list of spans with `start`, `end` and `type`.
Documents = Sequence[dict[str, Any]]


def train_gliner(documents: Documents, labels: Mapping[str, str], folder: Path) -> None:
    import torch
    from gliner import GLiNER, GLiNERConfig

    torch.manual_seed(0)
    model = GLiNER.from_config(GLiNERConfig(model_name=ENCODER, dropout=0))
    collate = model.data_collator_class(
        model.config, data_processor=model.data_processor, prepare_labels=True
    )
    words_for = {kind: words for words, kind in labels.items()}

    def row(document: dict[str, Any]) -> dict[str, Any]:
        [words], [starts], [ends] = model.prepare_inputs([document["text"]])
        ner = [
            (starts.index(span["start"]), ends.index(span["end"]), words_for[span["type"]])
            for span in document["label"]
            if span["start"] in starts and span["end"] in ends and span["type"] in words_for
        ]
        return {"tokenized_text": words, "ner": ner}

    def loss(batch: Documents) -> Any:
        return model(**collate(list(map(row, batch)), entity_types=[list(labels)] * len(batch))).loss

    _train(model, loss, documents)
    model.save_pretrained(folder, safe_serialization=True)


def train_gliner2(documents: Documents, labels: Mapping[str, str], folder: Path) -> None:
    import torch
    from gliner2 import AutoExtractor, ExtractorConfig

    torch.manual_seed(0)
    model = AutoExtractor.from_config(ExtractorConfig(model_name=ENCODER))
    model.processor.sampling_config.synthetic_entity_label_prob = 0

    def row(document: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        text, spans = document["text"], document["label"]
        found = {
            words: [text[span["start"] : span["end"]] for span in spans if span["type"] == kind]
            for words, kind in labels.items()
        }
        return text, {"entities": found}

    def loss(batch: Documents) -> Any:
        prepared = model.processor.collate_fn_train(list(map(row, batch)), ignore_missing_entities=True)
        return model(prepared)["total_loss"]

    _train(model, loss, documents)
    model.save_pretrained(str(folder))


def _train(model: Any, loss: Callable[[Documents], Any], documents: Documents) -> None:
    import torch

    random.seed(0)
    shortest = sorted(documents, key=lambda document: len(document["text"]))[: _STEPS * _BATCH // 2]
    optimizer = torch.optim.Adam(model.train().parameters(), lr=3e-4)
    for _ in range(_STEPS):
        optimizer.zero_grad()
        loss(random.sample(shortest, _BATCH)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
