"""`dohnuts:`: a checkpoint of Dohnuts. Its package rejects an input that is too long, and needs a GPU."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from evallake.ingest.errors import InputError
from evallake.providers.base import Provider, ProviderError, Request
from evallake.providers.decisions.packaged import PackagedDecider, PackageOptions

PUBLISHED = "PsiACE/Dohnuts-0.1.0-0.8B"
# Its authors state no commit. The package checks the weights against the digest in dohnuts.json.
_PUBLISHED_WEIGHTS = "196be33a0282537bcd821e2115643b352d0ad2a0bbaf7b242a1b7fe5bd96cfdf"


@dataclass(frozen=True)
class DohnutsOptions(PackageOptions):
    # The package has no others.
    dtype: Literal["bfloat16"] = "bfloat16"
    device: Literal["cuda"] = "cuda"


class Dohnuts(PackagedDecider[DohnutsOptions]):
    declared = DohnutsOptions
    package = "dohnuts"
    module_file = "predictor.py"
    how_to_install = (
        "needs the package dohnuts. Install it from github.com/PsiACE/dohnuts in an environment of its own, "
        "and name that with --option python=PATH."
    )
    files = ("dohnuts.json", "adapter.safetensors")
    takes_images = True

    def open(self, folder: Path) -> Any:
        import torch

        weights = self.snapshot.read_json(self.files[0]).get("weights_sha256")
        if self.name.casefold() == PUBLISHED.casefold() and weights != _PUBLISHED_WEIGHTS:
            raise InputError(
                f"{PUBLISHED} no longer holds the weights of Dohnuts 0.1.0. To run what it holds, "
                f"name dohnuts:{PUBLISHED}@{self.snapshot.revision}."
            )
        if not torch.cuda.is_available():
            raise ProviderError("Dohnuts needs a GPU, through CUDA or ROCm, and torch finds none.")
        from dohnuts.predictor import Predictor

        return Predictor.from_checkpoint(folder)


def build(request: Request) -> Provider:
    return Dohnuts(request.target.strip() or PUBLISHED, request)
