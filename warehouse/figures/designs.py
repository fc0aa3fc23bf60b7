"""The six figures: which runs each is about, and which of their numbers it shows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from evallake.ingest.parts.base import Part
from evallake.ingest.parts.declarations import APPLICATIONS, COLAB, LANGUAGES, VISION
from evallake.warehouse.comparing.changes import agreement
from evallake.warehouse.figures.lineup import Design, Lineup, NoDataError, Value, parts_in
from evallake.warehouse.results.snapshot import Section
from evallake.warehouse.suites.measuring import Choices, reproducing_command

PUBLIC_TASKS = 231
_PARTS = {part.name: part for part in (*APPLICATIONS, *COLAB, *LANGUAGES, *VISION)}
_TYPES = {"choice": "Choice", "noul": "Yes or no", "score": "Score"}
OUTCOMES = {
    "both_correct": "Both right",
    "run_only_correct": "Only the model",
    "reference_only_correct": "Only the reference",
    "both_wrong": "Both wrong",
}
_TYPED, _BANKING, _STAND_IN = "colab/typed_decisions", "apps/jev.banking77_full", "colab/en.banking77_full"
APPLICATION_NAMES = {
    "apps/jev.ag_news": "AG News topics",
    "apps/jev.emotion": "Emotion",
    _BANKING: "BANKING77 intents",
    "apps/app.support_triage": "Support triage",
    "apps/app.email_spam": "Email spam",
    "apps/app.phishing": "Phishing",
    "apps/app.guardrails_jailbreak": "Jailbreak guardrail",
    "apps/app.moderation_toxicity": "Toxicity moderation",
    "apps/app.rag_relevance": "Passage relevance",
    "apps/app.model_routing_domain": "Model routing",
    _TYPED: "Typed decisions",
}
VISION_NAMES = {
    "vision/aokvqa": "A-OKVQA",
    "vision/scienceqa": "ScienceQA (images)",
    "vision/vqav2_yesno": "VQAv2 (yes/no)",
}
# Each panel's cases: how their names begin, and their numbers of questions.
_CASES = {
    "Text: different questions about one record": ("distinct_text", (1, 5, 10, 50)),
    "One image": ("vision_protocol_image", (1, 3)),
}
_MOST_SINGLE_LANGUAGES = 5


@dataclass(frozen=True)
class Family:
    """One test in several languages. `name` is its slice of `suite_set`, and begins its parts' names."""

    name: str
    task: str
    candidates: int

    @property
    def parts(self) -> dict[str, Part]:
        """By language."""
        return {
            name[len(self.name) + 1 :]: part for name, part in _PARTS.items() if name.startswith(self.name)
        }

    def languages_in(self, *sections: Section) -> list[str]:
        names = set[str]().union(*map(parts_in, sections))
        return sorted(language for language, part in self.parts.items() if part.name in names)


FAMILIES = (
    Family("massive51", "MASSIVE sweep", 20),
    Family("colab/massive_intent", "MASSIVE intent", 20),
    Family("colab/massive_scenario", "MASSIVE scenario", 18),
    Family("colab/xnli", "XNLI", 3),
)
_LANGUAGE_PARTS = {part.name for family in FAMILIES for part in family.parts.values()}


def _jevbench(lineup: Lineup) -> Iterator[Value]:
    claims = "jevbench" if lineup.lead.example_count == PUBLIC_TASKS else ""
    yield from lineup.task("Overall", ("all", "all", "accuracy"), (claims, "All"))
    for name, task in _TYPES.items():
        yield from lineup.task(task, ("type", name, "accuracy"))
    for tier in ("Easy", "Standard", "Hard"):
        yield from lineup.task(tier, ("tier", tier.lower(), "accuracy"), (claims, tier))


def _applications(lineup: Lineup) -> Iterator[Value]:
    for name, task in APPLICATION_NAMES.items():
        values = _part(
            lineup, name, task, ("laya_colab", task) if name == _TYPED else ("laya_applications", name)
        )
        yield from values or (_part(lineup, _STAND_IN, "BANKING77, Colab rows") if name == _BANKING else ())


def _languages(lineup: Lineup) -> Iterator[Value]:
    """Yield the mean over a test's languages if the run has them all, and else a few single ones, English first."""
    for family in FAMILIES:
        parts, place = family.parts, ("suite_set", family.name, "mean_accuracy")
        claim = (
            ("laya_colab", f"{family.task}: all")
            if family != FAMILIES[0]
            else ("laya_languages", "Mean accuracy")
        )
        means = lineup.task(f"{family.task}: mean", place, claim, parts["en"].cases)
        if means and means[0].section and len(family.languages_in(means[0].section)) == len(parts):
            yield from means
            continue
        yield from (value for value in means if value.section)
        claims = {"en": ("laya_colab", f"{family.task}: English")}
        singly = (
            _part(lineup, parts[language].name, f"{family.task}: {language}", claims.get(language, ("", "")))
            for language in sorted(parts, key=lambda language: language != "en")
        )
        yield from (
            value for values in list(filter(None, singly))[:_MOST_SINGLE_LANGUAGES] for value in values
        )


def _vision(lineup: Lineup) -> Iterator[Value]:
    sections = (each for each in lineup.results.sections if not parts_in(each) & VISION_NAMES.keys())
    suites = dict.fromkeys(each.suite for each in sections if each.has_images)
    for metric, column, panel in (
        ("accuracy", "accuracy", "Accuracy"),
        ("ece", "ECE", "ECE, lower is better"),
    ):
        tasks = [
            _part(lineup, name, task, ("vision_decisions", f"{name} {column}"), metric)
            for name, task in VISION_NAMES.items()
        ]
        tasks += [lineup.task(suite, ("all", "all", metric), suite=suite) for suite in suites]
        yield from (replace(value, panel=panel) for values in tasks for value in values)


def _latency(lineup: Lineup) -> list[Value]:
    values = [
        replace(value, panel=panel, is_subset=False, heading=f"{count} question{'s' if count > 1 else ''}")
        for panel, (prefix, counts) in _CASES.items()
        for count in counts
        for value in lineup.task(f"{prefix}_{count}q", ("case", f"{prefix}_{count}q", "p50_seconds"))
    ]
    if values and not any(value.system == lineup.model for value in values):
        raise lineup.lacking(f"{lineup.model.label} has no timed call of the cases that are drawn.")
    return values


def _agreement(lineup: Lineup) -> Iterator[Value]:
    """Yield how the model's outcomes pair with each other system's. Two measured runs must both be in the lake."""
    results, ours = lineup.results, lineup.results.run_of(lineup.lead)
    values = [value for metric in OUTCOMES for value in lineup.outcomes("all", "all", metric)]
    for rival in lineup.task("", ("all", "all", "accuracy")):
        is_rival = rival.system != lineup.model and not rival.source
        if ours and is_rival and (theirs := rival.section and results.run_of(rival.section)):
            counts = agreement(results.scores, theirs, ours)
            if counts.pop("pairs") == rival.n:
                values += (
                    replace(rival, metric=name, value=n, ci_low=None, ci_high=None)
                    for name, n in counts.items()
                )
    if not any(lineup.systems.admits(value.system) for value in values):
        reason = f"{lineup.model.label} can be paired with no published outcomes, nor with another run in this lake."
        raise NoDataError(reason, reproducing_command(results.suites["jevbench"], Choices(), "PROVIDER"))
    for value in sorted(values, key=lambda value: value.system.is_published):
        yield replace(value, task=value.system.label)


def _part(
    lineup: Lineup, name: str, task: str, claim: tuple[str, str] = ("", ""), metric: str = "accuracy"
) -> list[Value]:
    return lineup.task(task, ("suite", name, metric), claim, _PARTS[name].cases)


_JEVBENCH = Design(
    suite="jevbench",
    data="JevBench",
    is_about=lambda section: section.suite == "jevbench",
    values=_jevbench,
    scope="identical_public_ids",
    room=6,
)
DESIGNS = {
    "01_jevbench": _JEVBENCH,
    "02_applications": Design(
        suite="laya_applications",
        data="Laya's applications",
        is_about=lambda section: bool(parts_in(section) & {*APPLICATION_NAMES, _STAND_IN}),
        values=_applications,
        scope="published_application_protocol",
    ),
    "03_multilingual": Design(
        suite="laya_languages",
        data="MASSIVE or XNLI",
        is_about=lambda section: bool(parts_in(section) & _LANGUAGE_PARTS),
        values=_languages,
        scope="published_multilingual_protocol",
    ),
    "04_vision": Design(
        suite="vision_decisions",
        data="questions about images",
        is_about=lambda section: section.has_images or bool(parts_in(section) & VISION_NAMES.keys()),
        values=_vision,
        scope="local_same_ids",
    ),
    "05_latency": Design(
        suite="latency",
        data="the latency suite",
        is_about=lambda section: section.suite == "latency",
        values=_latency,
        scope="warm_same_{api}_api",
    ),
    "06_agreement": replace(_JEVBENCH, values=_agreement, room=10, is_paired=True),
}
