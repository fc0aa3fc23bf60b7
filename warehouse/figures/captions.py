"""A figure's words, from the template `captions.txt.jinja`."""

from collections.abc import Iterator
from dataclasses import dataclass

from evallake.providers.latency.protocol import REPETITIONS, WARM_UPS
from evallake.warehouse.figures import designs
from evallake.warehouse.figures.lineup import HARDWARE, Lineup, Value, machine
from evallake.warehouse.figures.systems import short_digest
from evallake.warehouse.results.wording import caveats, failed_or_missing, warnings
from evallake.warehouse.templates import paragraphs


@dataclass(frozen=True)
class Caption:
    title: str
    subtitle: str
    # Warnings such as "SUBSET RUN", as the results page has them.
    flags: list[str]
    notes: list[str]
    # A line for each system that was scored here, and one for each source of published numbers.
    provenance: list[str]


def caption(name: str, figure: Lineup) -> Caption:
    drawn = [figure.systems.model] if figure.systems.model else figure.drawn
    runs = [run for system in drawn for run in figure.runs.get(system, [])]
    texts = paragraphs(
        "captions.txt.jinja",
        ("title", "subtitle", "notes", "provenance"),
        name=name,
        figure=figure,
        languages={family: family.languages_in(*runs) for family in designs.FAMILIES},
        above_15_percent=[
            value for value in _above_15_percent(figure) if value and value.system in figure.drawn
        ],
        designs=designs,
        **{each.__name__: each for each in (caveats, failed_or_missing, machine, short_digest)},
        HARDWARE=HARDWARE,
        REPETITIONS=REPETITIONS,
        WARM_UPS=WARM_UPS,
    )
    flags = dict.fromkeys(flag for runs in figure.drawn.values() for run in runs for flag in warnings(run))
    return Caption(texts["title"][0], texts["subtitle"][0], list(flags), texts["notes"], texts["provenance"])


def _above_15_percent(figure: Lineup) -> Iterator[Value | None]:
    """How many of the sweep's languages each system has above 15%, if its mean is drawn."""
    sweep, metric = designs.FAMILIES[0], "languages_above_15_percent"
    means = [value for value in figure.values if value.task == f"{sweep.task}: mean"]
    for value in means:
        if value.section:
            yield figure.value(value.system, value.section, ("suite_set", sweep.name, metric))
    if not all(value.section for value in means):
        yield from figure.claimed("laya_languages", "Languages above 0.15", metric, len(sweep.parts))
