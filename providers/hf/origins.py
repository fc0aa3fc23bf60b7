"""Where a head gets its model and preprocessors: a checkpoint, or a pipeline that the user has loaded."""

import hashlib
from contextlib import ExitStack
from functools import cached_property
from importlib import import_module
from typing import Any, Literal, Protocol

from evallake.ingest.errors import InputError
from evallake.providers.hf.options import Options
from evallake.providers.hf.runtime import choose_device, choose_dtype, require_device
from evallake.providers.hf.snapshot import Snapshot, resolve

Part = Literal["tokenizer", "image_processor", "feature_extractor"]
_AUTO_CLASSES = {
    "tokenizer": "AutoTokenizer",
    # Under its short name, transformers 5.16 demands torchvision, though it can work with Pillow alone.
    "image_processor": "models.auto.image_processing_auto.AutoImageProcessor",
    "feature_extractor": "AutoFeatureExtractor",
}
# Published checkpoints, such as wav2vec 2.0's, often leave these out. Inference never reads them.
_TRAINING_ONLY = ("masked_spec_embed", "mask_token", "num_batches_tracked")


class Origin(Protocol):
    """The source of a head's model and preprocessors."""

    name: str
    # Options that apply unless the user gives them.
    defaults: dict[str, Any]

    @property
    def config(self) -> dict[str, Any]: ...

    @property
    def generation_config(self) -> dict[str, Any]: ...

    def describe(self, options: Options) -> dict[str, Any]:
        """What identifies the model: at least `model`, `revision`, `dtype` and `device`."""

    def model(self, auto_class: str, options: Options, undo: ExitStack) -> Any:
        """The model, ready for inference. `undo` is closed when the run ends."""

    def part(self, part: Part, options: Options) -> Any: ...


class Checkpoint:
    """A model on the hub or in a folder."""

    def __init__(self, target: str) -> None:
        self.name = target
        self.defaults: dict[str, Any] = {}

    @cached_property
    def snapshot(self) -> Snapshot:
        return resolve(self.name)

    @cached_property
    def config(self) -> dict[str, Any]:
        if not (config := self.snapshot.read_json("config.json")):
            raise InputError(f"{self.name} has no config.json, so it is not a transformers model.")
        return config

    @cached_property
    def generation_config(self) -> dict[str, Any]:
        """The decoding settings, which older checkpoints keep in config.json."""
        return self.snapshot.read_json("generation_config.json") or self.config

    def describe(self, options: Options) -> dict[str, Any]:
        return {
            "model": self.snapshot.repository,
            "revision": self.snapshot.revision,
            "dtype": self._dtype(options),
            "device": choose_device(options.device),
        }

    def model(self, auto_class: str, options: Options, undo: ExitStack) -> Any:
        device = choose_device(options.device)
        require_device(device)
        model, report = self._load(auto_class, options, dtype=self._dtype(options), output_loading_info=True)
        # A masked language model has no pooler, and of a bare encoder only the tokens' vectors are read.
        unread = ("pooler.",) if auto_class == "AutoModel" else ()
        needed = (key for key in report["missing_keys"] if not key.startswith(unread))
        if missing := sorted(key for key in needed if not key.endswith(_TRAINING_ONLY)):
            raise InputError(
                f"{self.name} was not trained for this task: as {type(model).__name__} it lacks "
                f"{', '.join(missing[:4])}{' and more' if missing[4:] else ''}, which would be random. "
                "Name a checkpoint that was fine-tuned for it."
            )
        return model.to(device).eval()

    def part(self, part: Part, options: Options) -> Any:
        stated = (
            self.snapshot.read_json("tokenizer_config.json").get("tokenizer_class")
            if part == "tokenizer"
            else ""
        )
        # NLLB is an M2M100 with a tokenizer of its own, for which transformers 5.0 would load one without languages.
        return self._load("NllbTokenizer" if str(stated).startswith("Nllb") else _AUTO_CLASSES[part], options)

    def _dtype(self, options: Options) -> str:
        dtype = choose_dtype(options.dtype, self.config)
        return self.snapshot.weights_dtype() if dtype == "auto" else dtype

    def _load(self, auto_class: str, options: Options, **settings: Any) -> Any:
        module, _, name = f"transformers.{auto_class}".rpartition(".")
        load = getattr(import_module(module), name).from_pretrained
        folder = self.snapshot.download(with_code=options.trust_remote_code)
        try:
            return load(folder, trust_remote_code=options.trust_remote_code, **settings)
        except ValueError as error:
            if "trust_remote_code" in str(error):
                raise InputError(
                    f"{self.name} needs to run Python code of its own. "
                    "Read that code, and if you trust it, add --option trust_remote_code=true."
                ) from None
            if "Unrecognized configuration class" in str(error):
                raise InputError(
                    f"{self.name} is a {self.config.get('model_type')} model, which transformers can't load "
                    f"with {auto_class}. Name a checkpoint that was made for this task."
                ) from None
            raise


class GivenPipeline:
    """A pipeline that the user has loaded. Its model is neither moved nor converted, and is left as it was."""

    def __init__(self, pipeline: Any) -> None:
        self.pipeline = pipeline
        self.name = pipeline.model.name_or_path or type(pipeline.model).__name__
        asked = pipeline._preprocess_params
        self.defaults = {"truncate": bool(asked.get("truncation"))}
        if pipeline.task != "text-generation" and asked.get("max_length"):
            self.defaults["max_length"] = asked["max_length"]
        self.config = {**pipeline.model.config.to_dict(), "architectures": [type(pipeline.model).__name__]}
        stated = getattr(pipeline, "generation_config", None)
        self.generation_config = {**stated.to_diff_dict(), **pipeline._forward_params} if stated else {}

    def describe(self, options: Options) -> dict[str, Any]:
        if (options.dtype, options.device) != ("auto", "auto"):
            raise InputError(
                "A pipeline has its dtype and device already. Give them to pipeline(...) instead."
            )
        return {
            "model": self.name,
            "revision": getattr(self.pipeline.model.config, "_commit_hash", None),
            "weights": self._weights_digest(),
            "dtype": str(self.pipeline.model.dtype).removeprefix("torch."),
            "device": str(self.pipeline.model.device),
        }

    def _weights_digest(self) -> str:
        """A digest of the weights in memory, which may have been trained since they were loaded."""
        import torch

        digest = hashlib.sha256()
        for weight in self.pipeline.model.state_dict().values():
            if isinstance(weight, torch.Tensor) and not weight.is_meta:
                digest.update(weight.cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
        return f"sha256:{digest.hexdigest()}"

    def model(self, auto_class: str, options: Options, undo: ExitStack) -> Any:
        undo.callback(self.pipeline.model.train, self.pipeline.model.training)
        return self.pipeline.model.eval()

    def part(self, part: Part, options: Options) -> Any:
        if (found := getattr(self.pipeline, part, None)) is None:
            raise InputError(f"The pipeline has no {part.replace('_', ' ')}, which this task needs.")
        return found
