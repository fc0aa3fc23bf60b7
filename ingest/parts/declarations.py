"""The parts of Laya's three benchmarks, and those of the questions about images."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from evallake.ingest.datasets import Dataset
from evallake.ingest.parts import applications, builders, pictures, sources
from evallake.ingest.parts.base import Case, Materials, Native, Part, Table

_MASSIVE = {"intent": (sources.MASSIVE_INTENT, 59), "scenario": (sources.MASSIVE_SCENARIO, 18)}


def _part(
    name: str,
    cases: int,
    wording: str | None,
    build: Callable[[Materials], Iterator[Case]],
    *tables: Dataset | Table,
    parallel: str | None = None,
) -> Part:
    whole = (each if isinstance(each, Table) else Table(each.name, each.files) for each in tables)
    return Part(name=name, cases=cases, wording=wording, build=build, tables=tuple(whole), parallel=parallel)


def _sharing_a_generator(*parts: Part) -> Iterator[Part]:
    earlier = None
    for part in parts:
        yield (earlier := replace(part, after=earlier))


def _state(label: str = "label", **columns: str) -> Callable[[Materials], Iterator[Case]]:
    return partial(builders.first_rows, state=columns, label=label)


def _massive(name: str, cases: int, wording: str, label: str, language: str) -> Part:
    dataset, labels = _MASSIVE[label]
    locale = language if "-" in language else f"{language}-[A-Z]+"
    # The languages are parallel, so the English file has every label that a shortened one lacks.
    files = tuple(rf"{each}(\.test)?\.jsonl" for each in (locale, "en-US"))
    native = Native("massive", files, {"text": "utt", "label_text": label})
    table = Table(dataset.name, (f"test/{language}.json.gz",), native)
    build = partial(builders.drawn_candidates, labels=labels)
    return _part(name, cases, wording, build, table, parallel=wording)


def _reordered(part: Part) -> Part:
    build = partial(builders.reordered, original=part.build, seed=part.seed)
    return replace(
        part, name=part.name.replace("colab/", "order/"), cases=200, seed=99, build=build, repeats=part
    )


_ARTICLE, _TEXT = _state(article="text"), _state(text="text")

APPLICATIONS = (
    _part("apps/jev.ag_news", 400, "ag_news", _ARTICLE, sources.AG_NEWS),
    _part("apps/jev.emotion", 400, "emotion", _TEXT, sources.EMOTION),
    _part(
        "apps/jev.banking77_full",
        400,
        "banking77",
        partial(builders.banking_intents, label="label_text", listed=False),
        Table(
            sources.MTEB_BANKING77.name,
            sources.MTEB_BANKING77.files,
            Native("banking77", ("test.csv",), {"label_text": "category"}),
        ),
    ),
    _part(
        "apps/app.support_triage",
        400,
        "support_triage",
        applications.support_tickets,
        sources.SUPPORT_TICKETS,
    ),
    _part("apps/app.email_spam", 400, "email_spam", applications.spam, sources.ENRON_SPAM),
    *_sharing_a_generator(
        _part("apps/app.phishing", 400, "phishing", applications.phishing, sources.PHISHING),
        _part(
            "apps/app.guardrails_jailbreak",
            400,
            "guardrails_jailbreak",
            partial(applications.flagged_prompts, flag="jailbreaking", key="prompt"),
            sources.TOXIC_CHAT,
        ),
        _part(
            "apps/app.moderation_toxicity",
            400,
            "moderation_toxicity",
            partial(applications.flagged_prompts, flag="toxicity", key="post"),
            sources.TOXIC_CHAT,
        ),
        _part(
            "apps/app.rag_relevance", 400, "rag_relevance", applications.passage_relevance, sources.MS_MARCO
        ),
        _part(
            "apps/app.model_routing_domain",
            399,
            "model_routing_domain",
            applications.request_domains,
            *(sources.GSM8K, sources.MBPP, sources.AG_NEWS),
        ),
    ),
)

COLAB = (
    _part("colab/typed_decisions", 400, None, builders.teacher_labelled, sources.TYPED_DECISIONS),
    *(
        _massive(f"colab/massive_{label}.{language}", 300, f"massive_{label}", label, language)
        for label in _MASSIVE
        for language in sources.MASSIVE_14
    ),
    *(
        _part(
            f"colab/xnli.{language}",
            300,
            "xnli",
            _state(premise="premise", hypothesis="hypothesis"),
            Table(sources.XNLI.name, (file,)),
            parallel="xnli",
        )
        for language, file in zip(sources.XNLI_15, sources.XNLI.files, strict=True)
    ),
    _part("colab/en.sst5", 600, "sst5", _TEXT, sources.SST5),
    _part("colab/en.emotion", 600, "emotion", _TEXT, sources.EMOTION),
    _part("colab/en.prompt_injections", 116, "prompt_injections", _TEXT, sources.PROMPT_INJECTIONS),
    _part(
        "colab/en.banking77_full",
        500,
        "banking77",
        partial(builders.banking_intents, label="category", listed=True),
        Table(
            sources.BANKING77.name,
            sources.BANKING77.files,
            Native("banking77", ("test.csv", "categories.json")),
        ),
    ),
    _part("colab/en.ag_news", 600, "ag_news", _ARTICLE, sources.AG_NEWS),
    _part(
        "colab/en.boolq",
        600,
        "boolq",
        _state("answer", passage="passage", question="question"),
        sources.BOOLQ,
    ),
)

OPTION_ORDER = tuple(
    _reordered(part)
    for part in COLAB
    if part.name in ("colab/massive_intent.en", "colab/en.emotion", "colab/xnli.en")
)

LANGUAGES = tuple(
    _massive(f"massive51/{language}", 100, "massive51", "intent", language) for language in sources.MASSIVE_51
)

# Every row that qualifies is taken. The counts are those that Dohnuts was left with.
VISION = (
    _part(
        "vision/aokvqa",
        1138,
        None,
        partial(pictures.pictured_choices, label="correct_choice_idx"),
        sources.A_OKVQA,
    ),
    _part(
        "vision/scienceqa",
        2017,
        None,
        partial(pictures.pictured_choices, label="answer", context="hint"),
        sources.SCIENCE_QA,
    ),
    _part("vision/vqav2_yesno", 8102, None, pictures.voted_yes_or_no, sources.VQA_V2),
)
