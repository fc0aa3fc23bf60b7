"""What a task declares: how its files are read, which dbt models score it, and how it is shown."""

import dataclasses
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.options import NoOptions, parse_options
from evallake.ingest.readers.base import Reader

# Field metadata for what `Task.settle` works out for `Task.observe`. It is stored with the run, but is
# neither a setting in the signature nor a column of the dbt source.
DERIVED = {"derived": True}
# Ends the signature of a run to which one of `Task.caveats` applies.
NOT_COMPARABLE = "not-comparable"


@dataclass(frozen=True)
class Layout:
    """A task's tables on the results page. With no `columns`, the page lists every overall metric."""

    # Heading to metric name. Each slice's table has these columns.
    columns: Mapping[str, str] = field(default_factory=dict)
    # Row label to a prefix of those names, where the same columns are scored under several criteria.
    # Slices are shown under the first.
    criteria: Mapping[str, str] = field(default_factory=lambda: {"all": ""})
    # What a class is called. None where classes are example text, which is never published.
    class_heading: str | None = "class"
    # What to print beside classes that are ids.
    class_names: Mapping[str, str] = field(default_factory=dict)
    explanation: str = ""
    # A pattern for `slice_by` to the columns of its table, here and in a printed report. With none, it has no table.
    slice_columns: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # Metrics that the page shows as plain numbers rather than as percentages.
    plain: tuple[str, ...] = ()
    # Whether a prediction is a judge's verdict. It is then neither right nor wrong, and the calls were the judge's.
    is_judged: bool = False

    def columns_of(self, slice_by: str) -> Mapping[str, str] | None:
        return next((each for name, each in self.slice_columns.items() if fnmatchcase(slice_by, name)), None)


def _unobserved(chunk: pa.Table, options: Any) -> pa.Table:
    return chunk


@dataclass(frozen=True)
class Task:
    name: str
    summary: str
    reader: type[Reader]
    # Names the dbt source `<scorer>` and the models `<scorer>_statistics`, `_sums` and `_metrics`.
    scorer: str
    headline: str
    # A setting as the signature spells it, to the metric that takes the headline's place under it.
    headline_under: Mapping[str, str] = field(default_factory=dict)
    # The metric that an example's own score is, where one example has no headline.
    example_metric: str | None = None
    # The task whose providers answer this one, if it has none of its own.
    answered_by: str | None = None
    # A frozen dataclass of the `--scoring` options. Each field is also a column of the dbt source.
    options: type = NoOptions
    # Given a whole run's examples, checks that they can be scored and makes the choices left to "auto".
    # What it returns is stored with the run and stated in the signature.
    settle: Callable[[pa.Table, Any], Any] = lambda examples, options: options
    # Given a new run's metrics and its settled options, raises if the run is no valid measurement.
    accept: Callable[[pa.Table, Any], object] = lambda metrics, options: None
    # Given a run's examples and its scoring options, the position of each row whose prediction is past the
    # task's limit, with the reason. `settle` refuses such a row, so a live run makes it a failure first.
    too_long: Callable[[pa.Table, Any], Mapping[int, str]] = lambda examples, options: {}
    # Adds or replaces columns of a chunk, for what SQL has no means to see. It may run on several threads.
    observe: Callable[[pa.Table, Any], pa.Table] = _unobserved
    # Raises UnavailableError if this machine lacks what `observe` needs under these settled options.
    require: Callable[[Any], object] = lambda options: None
    # Roughly how much gold and prediction is scored at once. None where examples can't be scored apart.
    chunk_bytes: int | None = 4_000_000
    # Whether these options ask for a statistic that depends on other examples, and so for one chunk.
    needs_whole_run: Callable[[Any], bool] = lambda options: False
    # Shortens a gold or a prediction to what `compare` shows in a narrow column.
    brief: Callable[[Any], Any] = lambda value: value
    # DuckDB takes 2,048 rows at a step, however long they are. This caps a step for SQL that inflates a row.
    batch_bytes: int | None = None
    # Inputs are files, so a run is identified by their content rather than by where they lie.
    input_is_path: bool = False
    # A field of the input that may name a file, whose content then identifies the run too.
    path_field: str | None = None
    # A field of the gold that is part of the question, so that an answer means nothing under another value of it.
    asked_field: str | None = None
    # Whether these options follow a protocol that asks for each answer once, in series and timed. Such a
    # run keeps its failures, and stays in one process.
    asks_once: Callable[[Any], bool] = lambda options: False
    # Why an example can't have several samples. Empty if it can.
    why_no_repeats: str = ""
    # Why `--against` can't test the headline, which must be a mean of independent examples' scores from 0 to 1.
    why_no_early_stop: str = (
        "It is computed from sums over all the examples, and is no mean of their own scores."
    )
    layout: Layout = field(default_factory=Layout)
    # A setting as the signature spells it, to why figures scored under it can't be compared with others.
    caveats: Mapping[str, str] = field(default_factory=dict)
    # SQL over a run's stored columns. Examples for which it is equal are resampled
    # together. Where it is null, an example stands alone.
    resampling_unit: str = "null"
    # A metric's name, or a pattern such as "*", to why resampling gives it no valid interval or test.
    not_resampled: Mapping[str, str] = field(default_factory=dict)
    # Metrics whose model states an interval for independent examples. Under `--group` they are resampled instead.
    resampled_in_groups: tuple[str, ...] = ()
    # An error's name, or a pattern, to the most that it can be. Its interval ends there.
    ceilings: Mapping[str, float] = field(default_factory=dict)
    # A setting that each provider has its own value of, to a pattern for the only metrics that it moves.
    # `compare` leaves those out where the setting differs, instead of refusing the runs. With an empty pattern, all
    # the metrics stay comparable, and the runs share a leaderboard.
    own_settings: Mapping[str, str] = field(default_factory=dict)

    @property
    def settings(self) -> list[str]:
        """The names of the `--scoring` options."""
        return [option.name for option in dataclasses.fields(self.options) if option.metadata != DERIVED]

    @property
    def has_observer(self) -> bool:
        return self.observe is not _unobserved

    def parse_scoring(self, given: Mapping[str, Any]) -> Any:
        return parse_options(self.options, given, f"scoring option of {self.name}")

    def stated(self, options: Any) -> dict[str, Any]:
        """Return the settings that differ from their defaults.

        A default that follows another option is left out, so that it can change with that option.
        """
        stated = {name: getattr(options, name) for name in self.settings}
        whole = self.options(**stated)
        for name in reversed(self.settings):
            others = {other: value for other, value in stated.items() if other != name}
            with suppress(InputError):
                stated = others if self.options(**others) == whole else stated
        return stated

    def spelled(self, scoring: Mapping[str, Any]) -> dict[str, str]:
        """Return the settings among a run's `scoring` as the signature spells them. An old run may lack some."""
        return {name: _spell(scoring[name]) for name in self.settings if name in scoring}

    def signature(self, options: Any) -> str:
        """Spell every setting that moves the task's numbers, as in `translation|tokenize:13a|lowercase:false`."""
        parts = [self.name, *self._signature_parts(vars(options))]
        if self.caveat(vars(options)):
            parts.append(NOT_COMPARABLE)
        return "|".join(parts)

    def why_not_resampled(self, metric: str) -> str:
        """Return why the metric isn't resampled, or "" if it is."""
        return next((why for name, why in self.not_resampled.items() if fnmatchcase(metric, name)), "")

    def ceiling(self, metric: str) -> float | None:
        return next((most for name, most in self.ceilings.items() if fnmatchcase(metric, name)), None)

    def headline_for(self, scoring: Mapping[str, Any]) -> str:
        """Return the metric that a run with these settled options is ranked and gated on."""
        parts = self._signature_parts(scoring)
        return next((name for part, name in self.headline_under.items() if part in parts), self.headline)

    def caveat(self, scoring: Mapping[str, Any]) -> str:
        """Return why a run with these settled options can't be compared with others, or "" if it can."""
        return " ".join(self.caveats[part] for part in self._signature_parts(scoring) if part in self.caveats)

    def _signature_parts(self, scoring: Mapping[str, Any]) -> list[str]:
        return [f"{name}:{value}" for name, value in self.spelled(scoring).items()]


def _spell(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in sorted(value.items())]
    if isinstance(value, list | tuple):
        return ",".join(value) or "none"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
