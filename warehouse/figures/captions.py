"""The words that every figure has: whose numbers these are, and what was run."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from evallake.warehouse.figures.content import Plate, System
from evallake.warehouse.figures.systems import short_digest
from evallake.warehouse.results.page import failed_or_missing, warnings
from evallake.warehouse.results.snapshot import Section
from evallake.warehouse.tasks import get_task

_ORIGINS = {"measured": "measured here", "saved": "answers saved elsewhere and scored here"}
_MOST_LISTED = 3


def subtitle(plate: Plate) -> str:
    if plate.subject:
        return f"The model is {plate.subject.system.label}, {plate.extent}"
    first, *others = (system.label for system, runs in plate.sections().items() if runs)
    also = f" and {others[0] if len(others) == 1 else f'{len(others)} other models'}" if others else ""
    return f"{first}{also}, {plate.extent}"


def notes(plate: Plate) -> list[str]:
    """The figure's own notes, after the key to its marks."""
    values = [] if plate.subject else [value for _, value in plate.values()]
    key = ["Whiskers are 95% intervals, where one is known."] * any(value.low is not None for value in values)
    if any(value.system.origin == "published" for value in values):
        key.insert(0, "Filled marks were scored here, and hollow ones were published by others.")
    return [" ".join(key)] * bool(key) + plate.notes


def flags(plate: Plate) -> list[str]:
    """As the results page has them."""
    sections = (section for runs in plate.sections().values() for section in runs)
    return list(dict.fromkeys(flag for section in sections for flag in warnings(section)))


def provenance(plate: Plate) -> list[str]:
    """A line for each system that was scored here, and one for each source of published numbers."""
    lines = [_checkpoint(system, runs) for system, runs in plate.sections().items() if runs]
    cited = dict.fromkeys((each.system.name, each.source) for _, each in plate.values() if each.source)
    sources: dict[str, dict[str, None]] = {}
    for name, source in cited:
        # One suite's note may only add a sentence to another's.
        fullest = max((other for _, other in cited if other.startswith(source)), key=len)
        sources.setdefault(fullest, {})[name] = None
    return lines + [
        f"Published, not measured here: {'; '.join(names)}. Source: {source}"
        for source, names in sources.items()
    ]


def _checkpoint(system: System, sections: Sequence[Section]) -> str:
    revision = sections[0].weights_revision
    dates = sorted({section.measured_at[:10] for section in sections})
    facts = [
        f"{_ORIGINS[system.origin]} on {' to '.join(dict.fromkeys([dates[0], dates[-1]]))}",
        f"revision {short_digest(revision)}" if revision else "no revision recorded",
        f"fingerprint {_few(short_digest(section.fingerprint) for section in sections)}",
        *_problems(sections),
    ]
    caveats = dict.fromkeys(caveat for section in sections for caveat in _caveats(section))
    return " ".join([f"{system.name}: {'; '.join(facts)}.", *caveats])


def _problems(sections: Sequence[Section]) -> Iterator[str]:
    counts = sum((Counter(section.counts) for section in sections), Counter[str]())
    unit = "cases" if sections[0].task == "latency" else "decisions"
    failed, size = sum(map(failed_or_missing, sections)), sum(each.example_count for each in sections)
    runs = "its run" if len(sections) == 1 else f"its {len(sections)} runs"
    yield f"{failed:,} failed, rejected or missing of the {size:,} {unit} in {runs}"
    if truncated := counts["inputs_truncated"]:
        yield f"{truncated:,} inputs truncated"


def _caveats(section: Section) -> Iterator[str]:
    if section.is_subset:
        yield f"Subset run, with --limit {section.row_limit}."
    if not section.is_verified:
        yield "Unverified copy: local data that can't be shown to be the pinned revision."
    if section.supplied_questions:
        yield f"Asked in supplied wordings, {section.supplied_questions[:8]}."
    if caveat := get_task(section.task).caveat(section.signature):
        yield caveat


def _few(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:_MOST_LISTED]) + ", …" * (len(distinct) > _MOST_LISTED)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
