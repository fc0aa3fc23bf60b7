"""What the heads that embed whole texts share: pooling, as sentence-transformers saved it."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from evallake.ingest.errors import InputError
from evallake.providers.base import Request
from evallake.providers.hf.encoder import EncoderHead
from evallake.providers.hf.origins import Checkpoint
from evallake.providers.hf.snapshot import Snapshot
from evallake.providers.hf.text import OptionsT, Row

if TYPE_CHECKING:
    from numpy import ndarray

# Their plain class has a decoder too, and wants an input for it.
_T5_FAMILY = ("t5", "mt5", "umt5")
_POOLINGS = {"mean": "pooling_mode_mean_tokens", "cls": "pooling_mode_cls_token"}


class SentenceHead(EncoderHead[OptionsT]):
    # Part of every name: whatever head a checkpoint has, only its encoder is used.
    architectures = ("",)

    def __init__(self, origin: Checkpoint, request: Request) -> None:
        super().__init__(origin, request)
        self.pooling = _pooling(origin.snapshot)

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "pooling": self.pooling}

    def auto_class(self) -> str:
        is_t5 = self.origin.config.get("model_type") in _T5_FAMILY
        return "AutoModelForTextEncoding" if is_t5 else "AutoModel"

    def vectors(self, rows: Sequence[Row]) -> list["ndarray"]:
        return self.logits(rows)

    def _forward(self, rows: Sequence[Row]) -> list["ndarray"]:
        """Each text's vector, of length 1. Normalising makes a sum over the tokens equal to their mean."""
        from torch.nn.functional import normalize

        batch = self.padded(rows)
        states = self.checked(self.model(**batch).last_hidden_state)
        pooled = (
            states[:, 0] if self.pooling == "cls" else (states * batch["attention_mask"][..., None]).sum(1)
        )
        return list(normalize(pooled).cpu().numpy())


def _pooling(snapshot: Snapshot) -> str:
    """The pooling that sentence-transformers saved, or the mean for a plain encoder."""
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
