"""LightOnOCR through transformers, decoded greedily, on a GPU where there is one."""

import io
from dataclasses import dataclass
from typing import Any

from evallake.ingest.errors import InputError
from evallake.providers.base import (
    OUTPUT_CUT,
    Detailed,
    Failure,
    Provider,
    ProviderError,
    Request,
    library_versions,
)
from evallake.providers.hf.runtime import Dtype, choose_device, choose_dtype, require_device, synchronize
from evallake.providers.hf.snapshot import resolve
from evallake.providers.parsers.engines import DEFAULT_DPI
from evallake.providers.parsers.pool import Limits
from evallake.providers.parsers.rendering import ImageParser


@dataclass(frozen=True)
class LightOnOptions:
    # REPO, REPO@SHA or a folder.
    model: str = "lightonai/LightOnOCR-1B-1025"
    device: str = "auto"
    dtype: Dtype = "auto"
    dpi: int = DEFAULT_DPI
    max_tokens: int = 4096
    # Scores a page that ended at the token cap as it stands, instead of counting it as a failure.
    truncate: bool = False

    def __post_init__(self) -> None:
        if self.max_tokens < 1:
            raise InputError('The option "max_tokens" takes a number from 1 up.')


class LightOnParser(ImageParser):
    def __init__(self, options: LightOnOptions) -> None:
        super().__init__(options.dpi, Limits(workers=1))
        self.options, self.device = options, choose_device(options.device)
        self.snapshot = resolve(options.model)
        stated = (
            {"dtype": "float32"} if self.device.startswith("mps") else self.snapshot.read_json("config.json")
        )
        self.dtype = choose_dtype(options.dtype, stated)

    def describe(self) -> dict[str, Any]:
        return {
            **super().describe(),
            "model": self.snapshot.repository,
            "revision": self.snapshot.revision,
            "device": self.device.partition(":")[0],
            "dtype": self.dtype,
            "max_tokens": self.options.max_tokens,
            "truncate": self.options.truncate,
            "libraries": library_versions("torch", "transformers"),
        }

    def load(self) -> None:
        require_device(self.device)
        folder = self.snapshot.download()
        from transformers import LightOnOcrForConditionalGeneration, LightOnOcrProcessor

        self.processor: Any = LightOnOcrProcessor.from_pretrained(folder)
        loaded: Any = LightOnOcrForConditionalGeneration.from_pretrained(
            folder, dtype=self.dtype, output_loading_info=True
        )
        model, report = loaded
        if missing := sorted(report["missing_keys"]):
            raise ProviderError(f"{self.options.model} is no whole LightOnOCR model: it lacks {missing[0]}.")
        self.model = model.to(self.device)
        super().load()

    def read_page(self, png: bytes) -> Detailed:
        from PIL import Image

        conversation = [
            {"role": "user", "content": [{"type": "image", "image": Image.open(io.BytesIO(png))}]}
        ]
        prompt = self.processor.apply_chat_template(
            conversation, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
        ).to(device=self.device, dtype=self.model.dtype)
        prompt_length, cap = prompt["input_ids"].shape[1], self.options.max_tokens
        # The token that ends the text is no part of it, so it doesn't count towards the cap.
        tokens = self.model.generate(**prompt, max_new_tokens=cap + 1, do_sample=False)[0, prompt_length:]
        endings = self.model.generation_config.eos_token_id
        is_cut = int(tokens[-1]) not in (endings if isinstance(endings, list) else [endings])
        text = self.processor.decode(tokens[:cap], skip_special_tokens=True)
        details = {"prompt_tokens": prompt_length, "completion_tokens": len(tokens)}
        details |= OUTPUT_CUT if is_cut else {}
        if is_cut and not self.options.truncate:
            advice = "Raise --option max_tokens, or score cut pages with --option truncate=true."
            failure = Failure(f"The text was cut at {cap:,} tokens. {advice}", "rejected")
            return Detailed(failure, {**details, "reply": text})
        return Detailed(text, details)

    def synchronize(self) -> None:
        synchronize(self.device)

    def close(self) -> None:
        super().close()
        self.model = self.processor = None


def build(request: Request) -> Provider:
    return LightOnParser(request.parse(LightOnOptions))
