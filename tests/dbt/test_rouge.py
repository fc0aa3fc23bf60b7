import csv
import json
import random
from statistics import mean

import pytest
from rouge_score.rouge_scorer import RougeScorer

import evallake
from evallake.ingest.errors import InputError
from tests.references import assert_every_figure

KINDS = ("rouge1", "rouge2", "rougeL", "rougeLsum")
SUFFIXES = ("_precision", "_recall", "")
AWKWARD = [
    *(
        "Café",
        "cafe\u0301s",
        "don't",
        "3.5",
        "U.S.",
        "İstanbul",
        "\u212aelvins",
        "ΟΔΟΣ",
        "straße",
        "ﬁnes",
        "好",
    ),
    *(
        "😀",
        "x_y",
        "٣",
        "running",
        "Runs",
        "skies",
        "dying",
        "news",
        "was",
        "generously",
        "1990s",
        "a",
        "b",
        "the",
    ),
]
GAPS = [" ", " ", " ", "", "\n", "\n\n", "\r\n", "\t", "\x0b", "\xa0", "\u2028", "\u3000", "\x00", "-", ". "]


def evaluate(references, predictions, by=(), **scoring):
    rows = [
        {"row": row, "label": gold, "prediction": prediction}
        for row, (gold, prediction) in enumerate(zip(references, predictions, strict=True))
    ]
    return evallake.evaluate(data=rows, task="summarization", scoring=scoring, by=by)


def assert_published(report, expected):
    figures = {name.removesuffix("_f1"): value for name, value in expected.items() if name != "support"}
    assert {name: report.overall[name] for name in figures} == pytest.approx(figures, abs=1e-9)


def assert_each_row_equals_rouge_score(references, predictions, stem=False):
    found = evaluate(
        references, predictions, "row", tokenizer="ascii", lsum=True, stem=stem, unicode="as_is"
    ).slices["row"]
    scorer = RougeScorer(KINDS, use_stemmer=stem)
    for row, (gold, prediction) in enumerate(zip(references, predictions, strict=True)):
        expected = {
            kind + suffix: value
            for kind, scores in scorer.score_multi(gold, prediction).items()
            for suffix, value in zip(SUFFIXES, scores, strict=True)
        }
        assert found[str(row)] == pytest.approx({**expected, "support": 1}, abs=1e-12), (gold, prediction)


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_papers(data):
    with (data / "scitldr/test.jsonl").open(encoding="utf-8") as file:
        return {paper["paper_id"]: paper for paper in map(json.loads, file)}


@pytest.mark.parametrize(("setting", "stem"), [("no_stemming", False), ("porter_stemming", True)])
def test_xsum(data, setting, stem):
    rows = read_csv(data / "xsum-summaries/hallucination_annotations_xsum_summaries.csv")
    summaries = {(row["system"], row["bbcid"]): row["summary"] for row in rows}
    ids = [bbcid for system, bbcid in summaries if system == "Gold"]
    for system, expected in json.loads((data / "xsum-summaries/expected.json").read_text())[
        "systems"
    ].items():
        report = evaluate(
            *([summaries[name, bbcid] for bbcid in ids] for name in ("Gold", system)), stem=stem
        )
        assert report.support == expected["support"]
        assert_published(report, expected[setting])


@pytest.mark.parametrize(("setting", "stem"), [("no_stemming", False), ("porter_stemming", True)])
@pytest.mark.parametrize(("choice", "references"), [("best_reference", None), ("first_reference", 1)])
def test_scitldr(data, setting, stem, choice, references):
    papers, outputs = read_papers(data), read_csv(data / "scitldr/tldr_pred_nuggets.csv")
    for system, expected in json.loads((data / "scitldr/expected.json").read_text())["systems"].items():
        own = [row for row in outputs if row["auth_pr"] == system]
        gold = [papers[row["paper_id"]]["target"][:references] for row in own]
        report = evaluate(gold, [row["tldr"] for row in own], stem=stem)
        assert report.support == expected[choice]["support"]
        assert_published(report, expected[choice][setting])


def test_scitldr_lines(data):
    papers = read_papers(data).values()
    gold = ["\n".join(map(str.strip, paper["target"])) for paper in papers]
    leads = ["\n".join(map(str.strip, paper["source"][:3])) for paper in papers]
    expected = json.loads((data / "scitldr/expected.json").read_text())["lead3_against_joined_targets"]
    assert_published(evaluate(gold, leads, lsum=True), expected)


@pytest.mark.parametrize("stem", [False, True])
def test_awkward_unicode(stem):
    rng = random.Random(1)

    def text():
        return "".join(rng.choice(AWKWARD) + rng.choice(GAPS) for _ in range(rng.randrange(14)))

    references = [[text() for _ in range(rng.randint(1, 3))] for _ in range(500)]
    assert_each_row_equals_rouge_score(references, [text() for _ in references], stem)


def test_a_runs_figures_are_the_means_of_rouge_scores():
    rng, scorer = random.Random(5), RougeScorer(KINDS)
    references, predictions = (
        [
            "".join(rng.choice("abcde") + rng.choice("    \n") for _ in range(rng.randrange(20)))
            for _ in range(100)
        ]
        for _ in range(2)
    )
    scores = list(map(scorer.score, references, predictions))
    expected = {
        kind + suffix: mean(each[kind][at] for each in scores)
        for kind in KINDS
        for at, suffix in enumerate(SUFFIXES)
    }
    assert_every_figure(evaluate(references, predictions, lsum=True).overall, expected)


def test_tied_references_and_subsequences():
    rng = random.Random(2)

    def text():
        return "".join(rng.choice("abcde") + rng.choice("    \n") for _ in range(rng.randrange(12)))

    references = [[text() for _ in range(4)] for _ in range(600)]
    assert_each_row_equals_rouge_score(references, [text() for _ in references])


def test_lines_that_span_several_blocks():
    rng = random.Random(3)

    def text(vocabulary):
        lengths = rng.choices([1, 20, 62, 63, 64, 125, 126, 127, 190], k=rng.randint(1, 2))
        return "\n".join(" ".join(map(str, rng.choices(range(vocabulary), k=length))) for length in lengths)

    sizes = [1, 2, 5, 30, 200] * 12
    ordered = [f"w{number}" for number in range(300)]
    # A carry has to cross whole blocks when a late token is met before an early one.
    references = [[text(size)] for size in sizes] + [[" ".join(ordered)]]
    predictions = [text(size) for size in sizes] + [" ".join(ordered[::-1]) + "\nw5"]
    assert_each_row_equals_rouge_score(references, predictions)


def test_lines_that_are_read_back_in_several_stages():
    rng = random.Random(4)

    def text(vocabulary):
        lengths = rng.choices([1, 2, 63, 64, 65, 66, 127, 128, 129, 400], k=2)
        return "\n".join(" ".join(map(str, rng.choices(range(vocabulary), k=length))) for length in lengths)

    sizes = [1, 2, 3, 10, 100] * 10
    assert_each_row_equals_rouge_score([[text(size)] for size in sizes], [text(size) for size in sizes])


@pytest.mark.parametrize(
    ("reference", "prediction", "expected"),
    [
        ("привет мир", "привет мир", {"rouge1": 1, "rouge2": 1, "rougeL": 1}),
        ("цена 5", "вес 5", {"rouge1": 0.5}),
        ("Ο ΔΡΟΜΟΣ", "ο δρομος", {"rouge1": 1}),
        ("Café fermé", "cafe\u0301, ferme\u0301!", {"rouge2": 1}),
        ("für Bücher", "für Böcher", {"rouge1": 0.5}),
        ("किताब अच्छी है।", "किताब बुरी है", {"rouge1": 2 / 3}),
        ("我爱北京。", "我爱上海", {"rouge1": 0.5, "rouge2": 1 / 3}),
        ("GPT4を使うユーザー", "gpt4 を 使 う ユ ー ザ ー", {"rougeL": 1}),
        ("ฉันกิน", "ฉันนอน", {"rouge1_recall": 0.75}),
        ("좋은 아침", "좋은 저녁", {"rouge1": 0.5}),
        ("да ❤️", "да", {"rouge1": 1}),
    ],
)
def test_other_scripts_have_words(reference, prediction, expected):
    report = evaluate([reference], [prediction])
    assert report.signature == "summarization|tokenizer:unicode|stem:false|lsum:false|unicode:nfc"
    assert {name: report.overall[name] for name in expected} == pytest.approx(expected)


def test_the_reference_tokenizer_can_be_asked_for():
    assert evaluate(["привет мир"], ["привет мир"], tokenizer="ascii").overall["rouge1"] == 0


@pytest.mark.parametrize("accented", ["é", "e\u0301"])
@pytest.mark.parametrize(("plain_letters", "tokenizer"), [(99, "ascii"), (98, "unicode")])
def test_one_percent_of_the_gold_letters_decides(accented, plain_letters, tokenizer):
    report = evaluate(["x" * plain_letters, f"“{accented}” — 12"], ["привет", "мир"])
    assert f"tokenizer:{tokenizer}" in report.signature


def test_a_missing_summary_scores_zero_and_is_counted():
    report = evaluate(["a b", "c d"], ["a b", None])
    assert report.overall == {kind + suffix: 0.5 for kind in KINDS[:3] for suffix in SUFFIXES}
    assert report.counts == {"missing_predictions": 1}


def test_files_of_lines_are_several_references(cli, tmp_path):
    for name, text in {"one": "a b\nx y\n", "two": "x y\nc d\n", "system": "a b\nc d\n"}.items():
        (tmp_path / name).write_text(text)
    out = cli("evaluate", "summarization", "--gold", "one", "two", "--pred", "system", "--json")
    assert json.loads(out)["overall"]["rouge2"] == 1


@pytest.mark.parametrize(("words", "lsum", "limit"), [(300_000, False, "500,000"), (30_000, True, "50,000")])
def test_texts_past_the_limit_are_refused(words, lsum, limit):
    text = "a " * words + "\nb"
    with pytest.raises(InputError, match=f"Example 2 .* limit of {limit}"):
        evaluate(["a", text], ["a", text], lsum=lsum)
