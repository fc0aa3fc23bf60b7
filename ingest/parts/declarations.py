"""The parts of Laya's three benchmarks, and those of the questions about images.

They are code, not data, because each names a builder and its arguments. The datasets that they name are
declared in warehouse/suites/declared/part_sources.toml.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from evallake.ingest.parts import applications, builders, images
from evallake.ingest.parts.base import BuildInputs, Case, OriginalLayout, Part, Table

_MASSIVE_51 = (
    *("af", "am", "ar", "az", "bn", "cy", "da", "de", "el", "en", "es", "fa", "fi", "fr", "he", "hi", "hu"),
    *("hy", "id", "is", "it", "ja", "jv", "ka", "km", "kn", "ko", "lv", "ml", "mn", "ms", "my", "nb", "nl"),
    *("pl", "pt", "ro", "ru", "sl", "sq", "sv", "sw", "ta", "te", "th", "tl", "tr", "ur", "vi"),
    *("zh-CN", "zh-TW"),
)
_MASSIVE_14 = ("en", "de", "fr", "es", "pt", "ru", "tr", "ar", "hi", "ta", "zh-CN", "ja", "ko", "sw")
_XNLI_15 = ("en", "de", "fr", "es", "ru", "tr", "ar", "hi", "ur", "vi", "th", "el", "bg", "zh", "sw")
# For each kind of label, its dataset and how many labels the test split has.
_MASSIVE = {"intent": ("amazon_massive_intent", 59), "scenario": ("amazon_massive_scenario", 18)}


def _part(
    name: str,
    cases: int,
    wording: str | None,
    build: Callable[[BuildInputs], Iterator[Case]],
    *tables: str | Table,
    parallel: str | None = None,
    caveat: str = "",
) -> Part:
    """Declare a part. A table that is all of a dataset's files may be given by the dataset's name."""
    whole = (each if isinstance(each, Table) else Table(each) for each in tables)
    return Part(
        name=name,
        cases=cases,
        wording=wording,
        build=build,
        tables=tuple(whole),
        parallel=parallel,
        caveat=caveat,
    )


def _sharing_a_generator(*parts: Part) -> Iterator[Part]:
    """Chain the parts, so that each goes on with the random generator as the one before left it."""
    earlier = None
    for part in parts:
        yield (earlier := replace(part, after=earlier))


def _first_rows(label: str = "label", **columns: str) -> Callable[[BuildInputs], Iterator[Case]]:
    """A builder that takes the first rows. `columns` maps each of the state's keys to its column."""
    return partial(builders.first_rows, state=columns, label=label)


def _massive(name: str, cases: int, wording: str, label: str, language: str) -> Part:
    """Declare a part on MASSIVE's intents or scenarios, in one language."""
    dataset, labels = _MASSIVE[label]
    locale = language if "-" in language else f"{language}-[A-Z]+"
    # The languages are parallel, so the English file has every label that a shortened one lacks.
    files = tuple(rf"{each}(\.test)?\.jsonl" for each in (locale, "en-US"))
    layout = OriginalLayout("massive", files, {"text": "utt", "label_text": label})
    table = Table(dataset, (f"test/{language}.json.gz",), layout)
    build = partial(builders.drawn_candidates, labels=labels)
    return _part(name, cases, wording, build, table, parallel=wording)


def _reordered(part: Part) -> Part:
    """The part that asks the first 200 cases of `part` again, with their candidates shuffled."""
    build = partial(builders.reordered, original=part.build, seed=part.seed)
    return replace(
        part, name=part.name.replace("colab/", "order/"), cases=200, seed=99, build=build, repeats=part
    )


_ARTICLE, _TEXT = _first_rows(article="text"), _first_rows(text="text")

APPLICATIONS = (
    _part("apps/jev.ag_news", 400, "ag_news", _ARTICLE, "ag_news"),
    _part("apps/jev.emotion", 400, "emotion", _TEXT, "emotion"),
    _part(
        "apps/jev.banking77_full",
        400,
        "banking77",
        partial(builders.banking_intents, label="label_text", listed=False),
        Table(
            "mteb_banking77",
            original_layout=OriginalLayout("banking77", ("test.csv",), {"label_text": "category"}),
        ),
        # BANKING77's test file is grouped by label, 40 rows to each.
        caveat="The 400 cases of apps/jev.banking77_full cover 10 of BANKING77's 77 classes.",
    ),
    _part(
        "apps/app.support_triage",
        400,
        "support_triage",
        applications.support_tickets,
        "customer-support-tickets",
    ),
    _part("apps/app.email_spam", 400, "email_spam", applications.spam, "enron_spam"),
    *_sharing_a_generator(
        _part("apps/app.phishing", 400, "phishing", applications.phishing, "phishing-email-dataset"),
        _part(
            "apps/app.guardrails_jailbreak",
            400,
            "guardrails_jailbreak",
            partial(applications.flagged_prompts, flag="jailbreaking", key="prompt"),
            "toxic-chat",
        ),
        _part(
            "apps/app.moderation_toxicity",
            400,
            "moderation_toxicity",
            partial(applications.flagged_prompts, flag="toxicity", key="post"),
            "toxic-chat",
        ),
        _part("apps/app.rag_relevance", 400, "rag_relevance", applications.passage_relevance, "ms_marco"),
        _part(
            "apps/app.model_routing_domain",
            399,
            "model_routing_domain",
            applications.request_domains,
            "gsm8k",
            "mbpp",
            "ag_news",
        ),
    ),
)

COLAB = (
    _part("colab/typed_decisions", 400, None, builders.teacher_labelled, "typed-decisions"),
    *(
        _massive(f"colab/massive_{label}.{language}", 300, f"massive_{label}", label, language)
        for label in _MASSIVE
        for language in _MASSIVE_14
    ),
    *(
        _part(
            f"colab/xnli.{language}",
            300,
            "xnli",
            _first_rows(premise="premise", hypothesis="hypothesis"),
            Table("xnli", (f"{language}/test-00000-of-00001.parquet",)),
            parallel="xnli",
        )
        for language in _XNLI_15
    ),
    _part("colab/en.sst5", 600, "sst5", _TEXT, "sst5"),
    _part("colab/en.emotion", 600, "emotion", _TEXT, "emotion"),
    _part("colab/en.prompt_injections", 116, "prompt_injections", _TEXT, "prompt-injections"),
    _part(
        "colab/en.banking77_full",
        500,
        "banking77",
        partial(builders.banking_intents, label="category", listed=True),
        Table("banking77", original_layout=OriginalLayout("banking77", ("test.csv", "categories.json"))),
        caveat="The 500 cases of colab/en.banking77_full cover 13 of BANKING77's 77 classes.",
    ),
    _part("colab/en.ag_news", 600, "ag_news", _ARTICLE, "ag_news"),
    _part(
        "colab/en.boolq",
        600,
        "boolq",
        _first_rows("answer", passage="passage", question="question"),
        "boolq",
    ),
)

OPTION_ORDER = tuple(
    _reordered(part)
    for part in COLAB
    if part.name in ("colab/massive_intent.en", "colab/en.emotion", "colab/xnli.en")
)

LANGUAGES = tuple(
    _massive(f"massive51/{language}", 100, "massive51", "intent", language) for language in _MASSIVE_51
)

# Every row that qualifies is taken. The counts are those that Dohnuts was left with.
VISION = (
    _part(
        "vision/aokvqa",
        1138,
        None,
        partial(images.choices_about_images, label="correct_choice_idx"),
        "A-OKVQA",
    ),
    _part(
        "vision/scienceqa",
        2017,
        None,
        partial(images.choices_about_images, label="answer", context="hint"),
        "ScienceQA",
    ),
    _part("vision/vqav2_yesno", 8102, None, images.voted_yes_or_no, "VQAv2"),
)

PARTS = {part.name: part for part in (*APPLICATIONS, *COLAB, *OPTION_ORDER, *LANGUAGES, *VISION)}
