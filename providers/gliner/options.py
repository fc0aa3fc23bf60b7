"""The options of the GLiNER providers."""

from dataclasses import dataclass

from evallake.ingest.errors import InputError
from evallake.providers.gliner.labels import RELATIONS

# Past about this many tokens, the models return well-formed results that cover only the start of the text.
SAFE_TOKENS = 1024


@dataclass(frozen=True)
class Options:
    # REPO, REPO@SHA or a folder. This and `labels` get their defaults from the provider's name and task.
    model: str
    labels: tuple[str, ...]
    threshold: float = 0.5
    chunk_tokens: int = SAFE_TOKENS
    overlap_tokens: int = 128
    split_cjk: bool = True
    device: str = "auto"
    # The most tokens in a batch, labels and padding included. By default it follows the device.
    batch_tokens: int | None = None
    onednn: bool = True

    def __post_init__(self) -> None:
        if not 0 < self.threshold < 1:
            raise InputError(f'The option "threshold" can\'t be {self.threshold}: it lies between 0 and 1.')
        for name in ("chunk_tokens", "overlap_tokens", "batch_tokens"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise InputError(f'The option "{name}" can\'t be {value}: the least is 1.')


@dataclass(frozen=True)
class FusedOptions(Options):
    relations: tuple[str, ...] = RELATIONS
