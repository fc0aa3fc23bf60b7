"""The options that every head takes. A head adds its own in a subclass."""

from dataclasses import dataclass, fields

from evallake.ingest.errors import InputError
from evallake.providers.hf.runtime import Dtype


@dataclass(frozen=True)
class Options:
    dtype: Dtype = "auto"
    device: str = "auto"
    trust_remote_code: bool = False
    # The most tokens in a batch, padding included. By default it follows the device and the model's size.
    batch_tokens: int | None = None
    # The most inputs in a batch.
    batch_size: int | None = None
    onednn: bool = True

    def __post_init__(self) -> None:
        for field in fields(self):
            value, least = getattr(self, field.name), field.metadata.get("least", 1)
            if type(value) is int and value < least:
                raise InputError(f'The option "{field.name}" can\'t be {value}: the least is {least}.')


@dataclass(frozen=True)
class TextOptions(Options):
    # The most tokens that the model is given at once. By default, all that it can take.
    max_length: int | None = None
    truncate: bool = False
