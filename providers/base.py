"""What a provider is, and what it may return."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from time import perf_counter
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from evallake.ingest.errors import EvallakeError, InputError
from evallake.ingest.options import parse_options
from evallake.providers.usage import Usage

# It needs pyarrow, which a provider's own Python environment may lack.
if TYPE_CHECKING:
    from evallake.ingest.readers.features import Features

T = TypeVar("T")
# Makes one pass over all the inputs, and returns how many items of each kind came out.
CountingPass = Callable[[], Mapping[str, int]]


class ProviderError(EvallakeError):
    """No further call could succeed (a wrong key, a model that won't load), so the run stops."""


class BudgetError(ProviderError):
    """The user's budget allows no further call."""


@dataclass(frozen=True)
class Failure:
    """Stands in for the output of an input that failed. It counts against the provider and is shown."""

    message: str
    kind: Literal["error", "timeout", "rejected", "invalid"] = "error"
    # A server's transient failure. It says nothing about the model, so it leaves the run unfinished.
    is_outage: bool = False

    def __post_init__(self) -> None:
        if self.is_outage and self.kind not in TRANSIENT_FAILURES:
            raise InputError(
                f'An outage is an "error" or a "timeout". "{self.kind}" is what a model made of the input.'
            )

    @property
    def storable(self) -> str:
        """The message, short and without the lone surrogates that Parquet can't hold."""
        return self.message[:2000].encode(errors="replace").decode()


# The kinds of failure that may be an outage's doing. The others are what the provider made of the input.
TRANSIENT_FAILURES = ("error", "timeout")


@dataclass(frozen=True)
class Detailed:
    """An output or a Failure, with facts that are stored beside it as JSON, and the calls that were billed for it.

    Detailed("positive", {"confidence": 0.9}, Usage(prompt_tokens=120, completion_tokens=2))
    """

    value: Any
    details: Mapping[str, Any] = field(default_factory=dict)
    usage: Usage | Sequence[Usage] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.details, Mapping):
            raise InputError(f"The details of an answer are a dict, and not {type(self.details).__name__}.")
        calls = billed_calls(self)
        if not isinstance(calls, list | tuple) or not all(isinstance(call, Usage) for call in calls):
            raise InputError("The usage of an answer is an evallake.Usage, or a list with one for each call.")


def billed_calls(answer: Any) -> Sequence[Usage]:
    """The usage of each call that a raw answer was billed for."""
    usage = answer.usage if isinstance(answer, Detailed) else ()
    return [usage] if isinstance(usage, Usage) else usage


def transient_failure(answer: Any) -> Failure | None:
    """The error or time-out that a raw answer is, if it is one."""
    value = answer.value if isinstance(answer, Detailed) else answer
    return value if isinstance(value, Failure) and value.kind in TRANSIENT_FAILURES else None


# Details that are counted and shown beside the score, so that nothing is cut in silence.
INPUT_TRUNCATED = {"input_truncated": True}
OUTPUT_CUT = {"finish_reason": "length"}
# The key of a list with the type of each entity or relation that has no place in the input: false positives.
INVENTED = "invented"
# On each input that was never asked, because a protocol ended the run.
RUN_STOPPED = {"run_stopped": True}


@dataclass(frozen=True)
class Request:
    """What a provider's factory is given."""

    task: str
    # The provider as the user named it, and the part of that after `hf:` or `openai:`.
    name: str
    target: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    features: "Features | None" = None

    def parse(self, declared: type[T]) -> T:
        """The options, checked and converted to the dataclass `declared`."""
        return parse_options(declared, self.options, f"option of {self.name}")


class Provider:
    """A model that turns inputs into raw outputs. It never sees the gold.

    Constructing one is cheap, because answers that are already in the lake are found and read without `load`.
    Timing, storage, and finding the input that made a batch raise belong to the caller.
    """

    batch_size = 32
    # How many batches may be in `predict` at once, each on its own thread.
    concurrency = 1
    # Whether a batch that raises may be tried again in halves.
    can_split = True
    # Set by a model that reads a table. Each input is then a dict, a row of `Features.table` of these.
    feature_columns: Sequence[str] | None = None
    # Whether those columns come as text, as they stand in the file.
    takes_text_features = False
    # Options that `build_provider` leaves out of the description: they can't change a raw answer, or
    # `describe` states their effect under another name.
    neutral_options: Collection[str] = ()
    # Whether the same description proves the same answers. `build_provider` settles this and the next.
    is_proven = False
    # Whether answers are drawn at random, so that even a built-in provider proves nothing about them.
    is_sampled = False
    # Whether an answer may depend on an input file's name, and not only on its content.
    sees_paths = True

    def describe(self) -> dict[str, Any]:
        """Everything that could change a raw answer, and nothing else: weights, dtype, library versions.

        It is hashed into the fingerprint and stored in the lake, so it holds JSON values and no secret.
        `build_provider` adds the provider's name and options.
        """
        raise NotImplementedError

    def load(self) -> None:
        """Do the slow set-up. It is timed apart from the calls."""

    def batches(self, inputs: Sequence[Any]) -> Iterable[Sequence[int]]:
        """Group the positions of `inputs` into calls, in any order. Each position appears once."""
        return (
            range(i, min(i + self.batch_size, len(inputs))) for i in range(0, len(inputs), self.batch_size)
        )

    def may_start(self, in_flight: int) -> bool:
        """Whether one more batch may join those in `predict`. It is asked only where `concurrency` is above 1."""
        return in_flight < self.concurrency

    def has_default_batches(self) -> bool:
        """Whether the batch size was left at its default, so that a saved run may use smaller ones for slow calls."""
        return type(self).batches is Provider.batches and self.batch_size == Provider.batch_size

    def tolerates_cuts(self) -> bool:
        """Whether a saved run may cut batches that the provider formed itself, once one has proved slow."""
        return False

    def predict(self, inputs: Sequence[Any]) -> Sequence[Any]:
        """Return one raw answer per input, in order: a value that JSON can hold, `Detailed` or `Failure`."""
        raise NotImplementedError

    def read(self, inputs: Sequence[Any], answers: Sequence[Any]) -> Sequence[Any]:
        """Turn raw answers into outputs, one for each. It is cheap, calls no model and needs no `load`.

        The answers may have been stored as JSON by another run. So what only changes their reading belongs
        here and not in `describe`, and changing it costs no call.
        """
        return answers

    def scoring(self) -> Mapping[str, Any]:
        """Scoring options that only the provider knows, such as which predicates it can answer with."""
        return {}

    def scored_columns(self) -> tuple[str, ...]:
        """Which of the model's own output columns `predict` returns, where it has several."""
        return ("prediction",)

    def counting_pass(self, inputs: Sequence[Any]) -> AbstractContextManager[CountingPass] | None:
        """A pass over all inputs for `throughput`, from an engine such as Spark that holds the data itself.

        With None, the provider is timed through `predict`.
        """
        return None

    def synchronize(self) -> None:
        """Wait until the device has finished what `predict` queued, so that a clock may be read."""

    def clock(self) -> float:
        """Seconds, for timing calls. For a provider in another process, it stands still while data travels."""
        return perf_counter()

    def close(self) -> None:
        """Release what `load` took."""


class Wrapper(Provider):
    """Passes everything on to another provider. A subclass overrides what it changes."""

    def __init__(self, inner: Provider) -> None:
        self.inner = inner
        self.batch_size = inner.batch_size
        self.concurrency = inner.concurrency
        self.can_split = self.can_split and inner.can_split
        self.feature_columns, self.takes_text_features = inner.feature_columns, inner.takes_text_features
        self.neutral_options = inner.neutral_options
        self.is_proven, self.sees_paths = inner.is_proven, inner.sees_paths

    def describe(self) -> dict[str, Any]:
        return self.inner.describe()

    def load(self) -> None:
        self.inner.load()
        # A provider may settle these only once it has its model.
        self.batch_size, self.concurrency = self.inner.batch_size, self.inner.concurrency

    def batches(self, inputs: Sequence[Any]) -> Iterable[Sequence[int]]:
        return self.inner.batches(inputs)

    def may_start(self, in_flight: int) -> bool:
        return self.inner.may_start(in_flight)

    def has_default_batches(self) -> bool:
        return type(self).batches is Wrapper.batches and self.inner.has_default_batches()

    def tolerates_cuts(self) -> bool:
        return self.inner.tolerates_cuts()

    def predict(self, inputs: Sequence[Any]) -> Sequence[Any]:
        return self.inner.predict(inputs)

    def read(self, inputs: Sequence[Any], answers: Sequence[Any]) -> Sequence[Any]:
        return self.inner.read(inputs, answers)

    def scoring(self) -> Mapping[str, Any]:
        return self.inner.scoring()

    def scored_columns(self) -> tuple[str, ...]:
        return self.inner.scored_columns()

    def counting_pass(self, inputs: Sequence[Any]) -> AbstractContextManager[CountingPass] | None:
        return self.inner.counting_pass(inputs)

    def synchronize(self) -> None:
        self.inner.synchronize()

    def clock(self) -> float:
        return self.inner.clock()

    def close(self) -> None:
        self.inner.close()


def library_versions(*distributions: str) -> dict[str, str]:
    from importlib.metadata import version

    return {name: version(name) for name in distributions}
