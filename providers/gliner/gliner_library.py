"""The library `gliner`, which finds entities."""

import json
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evallake.ingest.errors import InputError
from evallake.providers.gliner.library import Library, position_limit
from evallake.providers.gliner.merging import Found, Mention
from evallake.providers.hf.guards import refuse_code, refuse_missing_weights
from evallake.providers.hf.snapshot import SETTINGS, Snapshot, resolve

_CONFIG = "gliner_config.json"
# These kinds of checkpoint fetch a second model, or answer in another shape.
_OTHER_KINDS = ("labels_encoder", "labels_decoder", "relations_layer")


class GlinerLibrary(Library):
    distribution = "gliner"

    @cached_property
    def config(self) -> dict[str, Any]:
        if not (config := self.snapshot.read_json(_CONFIG)):
            raise InputError(f"{self.options.model} has no {_CONFIG}, so it is not a checkpoint of gliner.")
        if key := next(filter(config.get, _OTHER_KINDS), None):
            raise InputError(f"{self.options.model} has a {key}. Name a GLiNER model with a single encoder.")
        return config

    @cached_property
    def backbone(self) -> Snapshot | None:
        """A pinned copy of the encoder, if the checkpoint lacks its tokenizer or config.

        gliner would otherwise fetch it unpinned.
        """
        if self.config.get("encoder_config") and self.snapshot.read_json("tokenizer_config.json"):
            return None
        return resolve(str(self.config.get("model_name", "")))

    def describe(self) -> dict[str, Any]:
        return {"backbone": self.backbone and f"{self.config['model_name']}@{self.backbone.revision}"}

    def load(self) -> None:
        folder = self.snapshot.download()
        for source in filter(None, (self.snapshot, self.backbone)):
            refuse_code(
                self.options.model, source.read_json("config.json"), source.read_json("tokenizer_config.json")
            )
        refuse_code(self.options.model, self.config.get("encoder_config") or {})
        self.model = self._from_files(folder)
        refuse_missing_weights(self.options.model, self.model.model, folder)
        processor = self.model.data_processor
        self.tokenizer = processor.transformer_tokenizer
        self.split = processor.words_splitter = self.splitter_over(processor.words_splitter)
        [prompt], _ = processor.prepare_inputs([[]], list(self.labels))
        self.prompt_tokens = sum(self.token_counts(prompt)) + self.tokenizer.num_special_tokens_to_add()
        positions = position_limit(self.model.config.encoder_config)
        self.most_tokens = min(self.tokenizer.model_max_length, positions)
        self.most_words = self.model.config.max_len

    def find(self, texts: list[str]) -> list[Found]:
        results = self.model.inference(
            texts, list(self.labels), threshold=self.options.threshold, batch_size=len(texts)
        )
        return [
            Found([Mention(each["start"], each["end"], each["label"], each["score"]) for each in result])
            for result in results
        ]

    def _from_files(self, folder: Path) -> Any:
        from gliner import GLiNER

        if self.backbone is None:
            return GLiNER.from_pretrained(str(folder), local_files_only=True)
        # gliner takes the backbone's place from the config alone, so it is shown one that names the pinned copy.
        with TemporaryDirectory(prefix="evallake-gliner-") as name:
            for path in folder.iterdir():
                if path.name != _CONFIG:
                    Path(name, path.name).symlink_to(path)
            config = {**self.config, "model_name": str(self.backbone.fetch(SETTINGS))}
            Path(name, _CONFIG).write_text(json.dumps(config), encoding="utf-8")
            return GLiNER.from_pretrained(name, local_files_only=True)
