"""Chooses the numbers of one figure: only those that can be compared with each other."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace

from evallake.warehouse.figures.results import Results
from evallake.warehouse.figures.systems import System, Systems, model_options, published_system
from evallake.warehouse.results.snapshot import Section
from evallake.warehouse.suites.measuring import Choices, reproducing_command

# A number's `slice_by`, `slice` and `metric`.
Place = tuple[str, str, str]
HARDWARE = ("processor", "cores", "memory", "threads")
_MOST_MEASURED = 4
# The published systems that a model card is first compared with, by how their names begin.
_LISTED_FIRST = ("Jev ", "Laya multilingual", "Laya Vision", "Dohnuts")
_OUTCOMES_SOURCE = "JevBench's outcomes file, counted on the same task ids."


@dataclass(frozen=True, kw_only=True)
class Value:
    """One plotted number. It is of a `section`, or has a published `source`, or both if it was counted here."""

    system: System
    metric: str
    value: float
    n: int
    ci_low: float | None = None
    ci_high: float | None = None
    section: Section | None = None
    source: str = ""
    # The values of one task stand under one heading, and the tasks of one panel share an axis.
    task: str = ""
    panel: str = ""
    is_subset: bool = False
    # In place of the task's name and size.
    heading: str = ""


@dataclass(frozen=True, kw_only=True)
class Design:
    """What a figure is drawn from. Its words are in the template `captions.txt.jinja`."""

    # The suite whose run would supply it, and what its data is called.
    suite: str
    data: str
    is_about: Callable[[Section], bool]
    values: Callable[["Lineup"], Iterable[Value]]
    # The protocol under which its values can be compared, for chart-data.csv.
    scope: str
    # How many systems fit.
    room: int = 5
    # Whether each value pairs a system with the model.
    is_paired: bool = False


class NoDataError(Exception):
    """A figure can't be drawn. `command` would supply what it lacks."""

    def __init__(self, reason: str, command: str) -> None:
        super().__init__(f"{reason} Run: {command}")
        self.reason, self.command = reason, command


class Lineup:
    """A figure's `values`, and who was left out of it. Raises NoDataError if it would be empty."""

    def __init__(self, design: Design, results: Results, systems: Systems) -> None:
        self.design, self.results, self.systems = design, results, systems
        sections = sorted(
            filter(design.is_about, results.sections), key=lambda s: s.committed_at, reverse=True
        )
        runs: dict[System, list[Section]] = {}
        for section in sorted(sections, key=_preference):
            runs.setdefault(systems.of(section), []).append(section)
        # A system that the user set against the model is not the model, unless there is no other.
        order = sorted(runs, key=lambda system: (system != systems.model, system.name in systems.against))
        if not order or systems.model not in (None, order[0]):
            raise self.lacking(
                f"{f'{systems.model.label} has' if systems.model else 'There is'} no run of {design.data}."
            )
        self.model, self.lead = order[0], runs[order[0]][0]
        self.runs = {
            system: runs[system] for system in order if system == self.model or systems.admits(system)
        }
        # The systems that a task leaves out, as their numbers can't be compared with the first one's.
        self.unlike: dict[System, None] = {}
        self._figures = {
            (section.key, (each.slice_by, each.slice, each.metric)): each
            for section in sections
            for each in (*section.metrics, *section.claimed_outcomes)
            if each.value is not None
        }
        self.values, self.crowded_out = self._fit_to_room(list(design.values(self)))
        # Each system that is drawn, with its runs that are. A published one has none.
        self.drawn: dict[System, list[Section]] = {self.model: [self.lead]} if design.is_paired else {}
        for value in sorted(self.values, key=lambda value: value.system.is_published):
            own = self.drawn.setdefault(value.system, [])
            if (
                value.section
                and not value.system.is_published
                and value.section.key not in {s.key for s in own}
            ):
                own.append(value.section)

    @property
    def scope(self) -> str:
        *_, device, is_server = machine(self.lead)
        native = f"{'cpu' if device == 'cpu' else 'gpu'}_native"
        return self.design.scope.format(api="client_server" if is_server else native)

    def lacking(self, reason: str) -> NoDataError:
        """Return a NoDataError with this reason, and the command that would supply the data."""
        suite, model = self.results.suites[self.design.suite], self.systems.model
        if model is None or model.origin == "saved":
            return NoDataError(reason, reproducing_command(suite, Choices(), model and "PROVIDER"))
        own = next(each for each in self.results.sections if self.systems.of(each) == model)
        return NoDataError(
            reason, reproducing_command(suite, Choices(options=model_options(own)), own.provider)
        )

    def task(
        self, name: str, place: Place, claim: tuple[str, str] = ("", ""), cases: int = 0, suite: str = ""
    ) -> list[Value]:
        """The measured values at `place`, in any suite or in one, and then other people's.

        `claim` is a suite and a column of claims. They are for all of the task's `cases`, so a subset gets none.
        """
        if not (values := self._measured(place, suite)) or not (first := values[0].section):
            return []
        # A limit may be above a part's size, and then cuts nothing.
        is_subset = (first.row_limit or cases) < cases if cases else first.is_subset
        if first is self.lead:
            values += (
                replace(each, metric=place[2]) for each in self.outcomes(*place[:2], "reference_accuracy")
            )
        counted = {value.system for value in values}
        claimed = () if is_subset else self.claimed(*claim, place[2], values[0].n)
        values += (value for value in claimed if value.system not in counted)
        return [replace(value, task=name, is_subset=is_subset) for value in values]

    def value(self, system: System, section: Section, place: Place, source: str = "") -> Value | None:
        if not (figure := self._figures.get((section.key, place))):
            return None
        numbers = figure.model_dump(include={"metric", "value", "n", "ci_low", "ci_high"})
        return Value(system=system, section=section, source=source, **numbers)

    def outcomes(self, slice_by: str, name: str, metric: str) -> Iterator[Value]:
        """Yield the values of published systems on the examples of the model's run."""
        for key, system in self.results.references(self.lead).items():
            place = ("published", key) if slice_by == "all" else (f"{slice_by}/published", f"{name}/{key}")
            if value := self.value(system, self.lead, (*place, metric), _OUTCOMES_SOURCE):
                yield value

    def claimed(self, suite: str, column: str, metric: str, n: int) -> Iterator[Value]:
        """The claims that have `column`, whose cells are such as `.425` and `48/72`."""
        for claim in self.results.claims:
            if claim.suite == suite and column in claim.figures:
                above, _, below = claim.figures[column].partition("/")
                value, source = float(above) / float(below or 1), f"{claim.source}. {claim.note}".strip()
                yield Value(
                    system=published_system(claim.system), metric=metric, value=value, n=n, source=source
                )

    def _measured(self, place: Place, suite: str) -> list[Value]:
        """Each system's best value of the same test as the first one's. A chosen model must have one."""
        values: list[Value] = []
        wanted = None
        for system, sections in self.runs.items():
            found: dict[Hashable, Value] = {}
            for section in sorted(sections, key=lambda each: -len(parts_at(each, place))):
                if suite in ("", section.suite) and (value := self.value(system, section, place)):
                    found.setdefault(_comparability_key(section, place, value.n), value)
            if not found and system == self.systems.model:
                return []
            alike = [test for test in found if self.lead.task != "latency" or test == machine(self.lead)]
            if (wanted := wanted or next(iter(alike), None)) in found:
                values.append(found[wanted])
            elif found:
                self.unlike[system] = None
        return values

    def _fit_to_room(self, values: list[Value]) -> tuple[list[Value], list[System]]:
        """The values of the systems that fit, and the other systems. A task with only claims is left out."""
        present, room = dict.fromkeys(value.system for value in values), self.design.room
        ours = [system for system in self.runs if system in present]
        theirs = [system for system in present if system.is_published and self.systems.admits(system)]
        kept = wanted = ours + sorted(theirs, key=_prominence)
        if not self.systems.against:
            kept = [system for system in wanted if system not in ours[max(_MOST_MEASURED, room - 2) :]][:room]
        values = [value for value in values if value.system in kept]
        if not (tasks := list(dict.fromkeys((value.panel, value.task) for value in values if value.section))):
            raise self.lacking("The runs that there are have no value for it.")
        values = [value for value in values if (value.panel, value.task) in tasks]
        values.sort(key=lambda value: (tasks.index((value.panel, value.task)), kept.index(value.system)))
        return values, [system for system in wanted if system not in kept]


def parts_in(section: Section) -> set[str]:
    return {figure.slice for figure in section.metrics if figure.slice_by == "suite"}


def parts_at(section: Section, place: Place) -> frozenset[str]:
    """The parts that a mean over parts is of."""
    names = parts_in(section) if place[0] == "suite_set" else ()
    return frozenset(name for name in names if name.startswith(place[1]))


def machine(section: Section) -> tuple[Hashable, ...]:
    """Return the hardware and API that a timing depends on.

    A provider that states no device is on the CPU, since torch would have named a GPU.
    """
    device = section.conditions.get("device", "not stated").replace("not stated", "cpu")
    return *map(section.conditions.get, HARDWARE), device, section.provider.startswith("systemone:")


def _comparability_key(section: Section, place: Place, n: int) -> Hashable:
    """Return a key that is equal for values that can be compared.

    Examples are taken from a pinned dataset in its order, so equal counts mean the same examples.
    """
    if section.task == "latency":
        return machine(section)
    return n, section.supplied_questions, parts_at(section, place), str(section.scoring.get("bins"))


def _preference(section: Section) -> tuple[bool, ...]:
    """Return a sort key with the best section first. A default provider is a baseline, so others come before it."""
    is_reworded = bool(section.supplied_questions)
    return (
        not section.is_comparable,
        section.is_subset,
        section.is_default,
        not section.is_verified,
        is_reworded,
    )


def _prominence(system: System) -> int:
    return next(
        (at for at, start in enumerate(_LISTED_FIRST) if system.name.startswith(start)), len(_LISTED_FIRST)
    )
