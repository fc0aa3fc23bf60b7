"""Figure 03: accuracy across languages."""

from collections.abc import Iterator
from dataclasses import dataclass

from evallake.ingest.parts.base import Part
from evallake.ingest.parts.declarations import COLAB, LANGUAGES
from evallake.warehouse.figures.captions import counted
from evallake.warehouse.figures.content import Panel, Plate, Row
from evallake.warehouse.figures.lineup import Lineup, same_examples
from evallake.warehouse.figures.parts import conditions, having, is_whole, part_row, parts_in
from evallake.warehouse.figures.results import Results
from evallake.warehouse.figures.systems import Cast
from evallake.warehouse.results.snapshot import Section

# In each family.
_MOST_SINGLE = 5
_ABOVE = "languages_above_15_percent"


@dataclass(frozen=True)
class _Family:
    """One test in several languages. `name` is its slice of `suite_set`."""

    name: str
    task: str
    candidates: int
    suite: str
    # The claims' columns for the mean over all its languages, and for English.
    mean_column: str
    english_column: str = ""

    @property
    def parts(self) -> dict[str, Part]:
        """By language."""
        parts = (part for part in (*LANGUAGES, *COLAB) if part.name.startswith(self.name))
        return {part.name[len(self.name) + 1 :]: part for part in parts}

    def languages_in(self, section: Section) -> tuple[str, ...]:
        names = parts_in(section)
        return tuple(language for language, part in self.parts.items() if part.name in names)


_SWEEP = _Family("massive51", "MASSIVE sweep", 20, "laya_languages", "Mean accuracy")
_FAMILIES = (
    _SWEEP,
    *(
        _Family(f"colab/{name}", task, candidates, "laya_colab", f"{task}: all", f"{task}: English")
        for name, task, candidates in (
            ("massive_intent", "MASSIVE intent", 20),
            ("massive_scenario", "MASSIVE scenario", 18),
            ("xnli", "XNLI", 3),
        )
    ),
)


def multilingual(results: Results, cast: Cast) -> Plate:
    names = {part.name for family in _FAMILIES for part in family.parts.values()}
    lineup = Lineup(results, cast, _SWEEP.suite, having(results.sections, names))
    lineup.model("MASSIVE or XNLI")
    means = {family: _mean_row(lineup, family) for family in _FAMILIES}
    single = {family: list(_single_rows(lineup, family, mean)) for family, mean in means.items()}
    rows = [row for family, mean in means.items() for row in (mean, *single[family][:_MOST_SINGLE])]
    rows = lineup.fitted([Panel("", rows)], room=5)[0].rows
    covered = {family: languages for family in _FAMILIES if (languages := _languages(lineup, family))}
    notes = [
        " ".join(_coverage(family, languages) for family, languages in covered.items()),
        *_remarks(lineup, means[_SWEEP], sum(len(each[_MOST_SINGLE:]) for each in single.values())),
        *conditions(rows),
    ]
    if absent := [family.task for family in _FAMILIES if family not in covered]:
        notes[0] += f" Not run: {'; '.join(absent)}."
    # XNLI and MASSIVE spell Chinese differently.
    count = len({language.replace("zh-CN", "zh") for languages in covered.values() for language in languages})
    return Plate(
        title="Languages: accuracy",
        extent=f"in {counted(count, 'language')}",
        panels=_in_two_columns(rows),
        notes=[*notes, *lineup.omissions("their languages, examples or wordings differ")],
        scope="published_multilingual_protocol",
    )


def _in_two_columns(rows: list[Row]) -> list[Panel]:
    half = (len(rows) + 1) // 2
    return [Panel("", column) for column in (rows[:half], rows[half:]) if column]


def _mean_row(lineup: Lineup, family: _Family) -> Row:
    values = lineup.measured(
        ("suite_set", family.name, "mean_accuracy"),
        basis=lambda section, figure: (*same_examples(section, figure), family.languages_in(section)),
        among=lambda sections: sorted(sections, key=lambda each: -len(family.languages_in(each))),
    )
    if not (values and values[0].section):
        return Row(family.task, "", [])
    languages, n = family.languages_in(values[0].section), values[0].n or 0
    is_uncut = is_whole(values[0], family.parts["en"])
    note = f"{len(languages)} of {len(family.parts)} languages, n = {n:,}" + ", a subset" * (not is_uncut)
    if is_uncut and len(languages) == len(family.parts):
        values += lineup.published(family.suite, family.mean_column, "mean_accuracy", n)
    return Row(f"{family.task}: mean", note, values)


def _single_rows(lineup: Lineup, family: _Family, mean: Row) -> Iterator[Row]:
    """A mean over all the languages speaks for them. Otherwise each is shown, English first."""
    section = mean.values[0].section if mean.values else None
    if section and len(family.languages_in(section)) == len(family.parts):
        return
    for language in sorted(family.parts, key=lambda language: language != "en"):
        claim = (family.suite, family.english_column) if language == "en" else None
        row = part_row(lineup, family.parts[language], f"{family.task}: {language}", "accuracy", claim)
        if row.values:
            yield row


def _languages(lineup: Lineup, family: _Family) -> list[str]:
    systems = [lineup.cast.model] if lineup.cast.model else lineup.drawn
    runs = (run for system in systems for run in lineup.runs.get(system, []))
    return sorted({language for run in runs for language in family.languages_in(run)})


def _coverage(family: _Family, languages: list[str]) -> str:
    total = len(family.parts)
    which = f"{len(languages)} of {total} languages ({', '.join(languages)})"
    which = f"all {total} languages" if len(languages) == total else which
    return f"{family.task}, with {family.candidates} candidates: {which}."


def _remarks(lineup: Lineup, sweep: Row, undrawn: int) -> Iterator[str]:
    yield (
        "The sweep asks for the intent of 100 utterances a language. The others have 300, and are different tests. "
        "A published mean stands only beside a mean over all the same languages."
    )
    counts = {
        value.system: figure.value
        for value in sweep.values
        if value.section and (figure := lineup.figure(value.section, ("suite_set", _SWEEP.name, _ABOVE)))
    }
    if any(not value.section for value in sweep.values):
        claimed = lineup.published(_SWEEP.suite, "Languages above 0.15", _ABOVE, len(_SWEEP.parts))
        counts |= {value.system: value.value for value in claimed}
    if listed := [f"{counts[system]:.0f} for {system.label}" for system in lineup.drawn if system in counts]:
        yield f"Languages above 15% in the sweep's mean: {'; '.join(listed)}."
    if undrawn:
        yield f"Not drawn singly: {counted(undrawn, 'more language')}. A suite of these parts has their mean."
