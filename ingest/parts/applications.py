"""Builders for the application parts that select or shorten their rows. Cuts count characters."""

from collections.abc import Iterator
from itertools import islice

from evallake.ingest.parts.base import BuildInputs, Case
from evallake.ingest.parts.builders import candidates
from evallake.ingest.parts.email_bodies import clean_body

_LONGEST = 3000
_LONGEST_NEWS = 400
_PHISHING_POOL = 6000
_PHISHING_TYPES = ("Safe Email", "Phishing Email")


def support_tickets(inputs: BuildInputs) -> Iterator[Case]:
    """The first English tickets that have a body and one of the question's queues."""
    names, queues = ("subject", "body", "queue", "language"), candidates(inputs.question)
    tickets = zip(*map(inputs.tables[0].rows(*names).texts, names), strict=True)
    cases = (
        inputs.case({"subject": subject, "body": body.replace("\\n", "\n")[:_LONGEST]}, queues.index(queue))
        for subject, body, queue, language in tickets
        if language == "en" and body and queue in queues
    )
    return islice(cases, inputs.count)


def spam(inputs: BuildInputs) -> Iterator[Case]:
    """The first mails, with their bodies cleaned."""
    rows = inputs.tables[0].rows("subject", "message", "label")
    mails = zip(rows.texts("subject"), rows.texts("message"), rows.indices("label", 2), strict=True)
    for subject, body, gold in islice(mails, inputs.count):
        yield inputs.case({"subject": subject.strip(), "body": clean_body(body[:_LONGEST])[:_LONGEST]}, gold)


def phishing(inputs: BuildInputs) -> Iterator[Case]:
    """A random sample of the first 6,000 mails, without those that are empty or of another type."""
    rows = inputs.tables[0].rows("Email Text", "Email Type")
    if len(rows.sheet) < _PHISHING_POOL:
        inputs.report_partial(
            f"{rows.sheet.name} has {len(rows.sheet):,} of the {_PHISHING_POOL:,} rows drawn from"
        )
    pool = islice(zip(rows.texts("Email Text"), rows.texts("Email Type"), strict=True), _PHISHING_POOL)
    mails = [(text, kind) for text, kind in pool if text.strip() and kind in _PHISHING_TYPES]
    inputs.generator.shuffle(mails)
    for text, kind in mails[: inputs.count]:
        yield inputs.case({"email": text[:_LONGEST]}, _PHISHING_TYPES.index(kind))


def flagged_prompts(inputs: BuildInputs, *, flag: str, key: str) -> Iterator[Case]:
    """A shuffled mix of prompts, of which up to half have the `flag`. `key` names the prompt in the state."""
    rows = inputs.tables[0].rows("user_input", flag)
    prompts = [
        pair for pair in zip(rows.texts("user_input"), rows.indices(flag, 2), strict=True) if pair[0].strip()
    ]
    mixed = [pair for pair in prompts if pair[1]][: inputs.count // 2]
    mixed += [pair for pair in prompts if not pair[1]][: inputs.count - len(mixed)]
    inputs.generator.shuffle(mixed)
    for text, gold in mixed:
        yield inputs.case({key: text[:_LONGEST]}, gold)


def passage_relevance(inputs: BuildInputs) -> Iterator[Case]:
    """Each query with one of its passages: by turns a selected one and one that isn't."""
    rows, made = inputs.tables[0].rows("query", "passages"), 0
    for index, query in enumerate(rows.texts("query")):
        try:
            passages = rows.value("passages", index)
            marked = list(zip(passages["passage_text"], passages["is_selected"], strict=True))
        except (KeyError, TypeError, ValueError):
            raise rows.error(index, '"passages" needs the lists passage_text and is_selected.') from None
        sides = [[text for text, selected in marked if selected == side] for side in (0, 1)]
        if all(sides):
            made += 1
            gold = made % 2
            yield inputs.case({"query": query, "passage": inputs.generator.choice(sides[gold])}, gold)
        if made == inputs.count:
            return


def request_domains(inputs: BuildInputs) -> Iterator[Case]:
    """A shuffled mix of word problems, programming tasks and news, in equal numbers."""
    sums, programs, news = inputs.tables
    texts = {
        "math_or_logic": sums.rows("question").texts("question"),
        "code": programs.rows("text").texts("text"),
        "factual_lookup": [text[:_LONGEST_NEWS] for text in news.rows("text").texts("text")],
    }
    pool = [(text, domain) for domain in texts for text in texts[domain][: inputs.count // len(texts)]]
    inputs.generator.shuffle(pool)
    for text, domain in pool:
        yield inputs.case({"request": text}, candidates(inputs.question).index(domain))
