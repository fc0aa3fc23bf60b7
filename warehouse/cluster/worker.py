"""What runs on a worker: it checks that it would answer as the command's own process would, then answers."""

import json
import pickle
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import cloudpickle
import pyarrow as pa

from evallake.ingest.digests import file_digest
from evallake.ingest.errors import EvallakeError, InputError
from evallake.ingest.readers.features import Features
from evallake.providers.base import Provider
from evallake.providers.building import build_provider
from evallake.providers.harness import Timing, answer, describe_error, loaded
from evallake.providers.identity import BUILT_FROM
from evallake.warehouse.machine import sharing_the_machine


@dataclass(frozen=True)
class ProviderFile:
    """`path:name`, with the content of that file and of the modules beside it that it imports."""

    path: str
    name: str
    contents: Mapping[str, bytes]


@dataclass(frozen=True)
class Job:
    """What a worker needs to build the provider. It holds no environment variable, and so no key."""

    task: str
    name: str
    # A provider's name, a ProviderFile, or an object.
    provider: Any
    options: Mapping[str, Any]
    features: Features
    description: Mapping[str, Any]


@dataclass
class Loaded:
    provider: Provider
    # The load's timing, until a batch has carried it to the command.
    unreported: list[Timing]


@contextmanager
def load_provider(pickled_job: bytes) -> Iterator[Loaded]:
    job: Job = pickle.loads(pickled_job)
    with ExitStack() as stack:
        with sharing_the_machine():
            provider = _build(job, stack)
            _check_fingerprint(provider, job)
            loading = stack.enter_context(loaded(provider, job.name))
        yield Loaded(provider, [loading])


def answer_part(
    model: Loaded, positions: Sequence[int], inputs: pa.Array | pa.Table, files: Mapping[str, str]
) -> tuple[bytes, float]:
    """A pickled list of `Answered`, and the seconds that it took. `files` has each input file's digest."""
    _check_files(files)
    with sharing_the_machine():
        started = perf_counter()
        batches = [
            replace(
                batch, positions=[positions[at] for at in batch.positions], outputs=_off_gpu(batch.outputs)
            )
            for batch in answer(model.provider, inputs.to_pylist())
        ]
        seconds = perf_counter() - started
    batches[0].timings[:0], model.unreported = model.unreported, []
    try:
        return cloudpickle.dumps(batches), seconds
    except Exception as error:
        raise InputError(
            f"The provider's outputs can't be sent back from a worker ({describe_error(error)}). "
            "Return plain values, such as texts, numbers, lists and dicts."
        ) from None


def description_of(provider: Provider) -> dict[str, Any]:
    """The provider's description in JSON's types, so that two can be compared."""
    return dict(json.loads(json.dumps(provider.describe(), default=str)))


def _build(job: Job, stack: ExitStack) -> Provider:
    """Build the provider. If the worker has the same file, it uses its own copy, which may have data beside it."""
    if not isinstance(file := job.provider, ProviderFile):
        return build_provider(file, job.task, job.options, job.features)
    folder = Path(file.path).parent
    own = {folder / name: sent for name, sent in file.contents.items()}
    if all(path.is_file() and path.read_bytes() == sent for path, sent in own.items()):
        return build_provider(f"{file.path}:{file.name}", job.task, job.options, job.features)
    folder = Path(stack.enter_context(TemporaryDirectory(prefix="evallake-provider-"))).resolve()
    for name, content in file.contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    path = folder / Path(file.path).name
    provider = build_provider(f"{path}:{file.name}", job.task, job.options, job.features)
    # The copy's module has a name that the command lacks, and outputs may be of its classes.
    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get("__file__") == str(path):
            cloudpickle.register_pickle_by_value(module)
    return provider


def _off_gpu(outputs: list[Any]) -> list[Any]:
    """Move tensors to the CPU, since the command's machine may have no GPU."""
    torch = sys.modules.get("torch")
    return [each.cpu() if isinstance(each, torch.Tensor) else each for each in outputs] if torch else outputs


def _check_fingerprint(provider: Provider, job: Job) -> None:
    found, expected = description_of(provider), job.description
    # A pickled object brings its code and state along. Pickling can change the digest of either.
    ignored = set() if isinstance(job.provider, str | ProviderFile) else {BUILT_FROM, "state"}
    for key in sorted((found.keys() | expected.keys()) - ignored):
        if found.get(key) != expected.get(key):
            raise EvallakeError(
                f'A worker\'s provider has another fingerprint: "{key}" is {found.get(key)} there and '
                f"{expected.get(key)} here. Give both the same libraries, files and settings."
            )


def _check_files(files: Mapping[str, str]) -> None:
    """Stop the run if this worker lacks an input file, which would otherwise count against the provider."""
    for path, digest in files.items():
        if not Path(path).is_file() or file_digest(Path(path)) != digest:
            raise EvallakeError(
                f"A worker lacks the input {path}, or has another file there. "
                "Every machine needs the inputs at one path."
            )
