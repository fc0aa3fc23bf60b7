"""`pos`, `wordsegmentation` and `dependencyparsing` against the UD scorer and scikit-learn."""

import io
import json
import random

import pytest
from sklearn.metrics import accuracy_score, precision_recall_fscore_support
from udtools import udeval

from evallake import evaluate
from evallake.ingest.files import content
from tests.references import assert_every_figure, label_figures
from tests.treebanks import conllu, split_and_unsplit

LETTERS = 'aAbİiΣσς😀#"\u0301\u2028'
RELATIONS = ["nmod", "nmod:poss", "det", "obj", "punct", "obl:a:b"]


def figures_by_task(rows):
    """Each task's figures under our names, from the rows of the UD scorer's table."""
    segmentation, parsing = {}, {}
    for name, prefix in (("Words", ""), ("Tokens", "tokens_"), ("Sentences", "sentences_")):
        row = rows[name]
        segmentation |= {
            f"{prefix}tp": row["correct"],
            f"{prefix}fp": row["system_total"] - row["correct"],
            f"{prefix}fn": row["gold_total"] - row["correct"],
            **{prefix + score: row[score] for score in ("precision", "recall", "f1")},
        }
    for name in ("uas", "las", "clas"):
        row = rows[name.upper()]
        parsing |= {
            name: row["f1"],
            **{f"{name}_{key}": row[key] for key in ("correct", "precision", "recall")},
        }
    parsing |= {
        "predicted_words": rows["LAS"]["system_total"],
        "gold_content_words": rows["CLAS"]["gold_total"],
        "predicted_content_words": rows["CLAS"]["system_total"],
    }
    return {"wordsegmentation": segmentation, "dependencyparsing": parsing}


def assert_tag_rows_equal(gold, system, rows):
    names = {"support": "gold_total", "predicted_words": "system_total", "accuracy": "f1"}
    names |= {name: name for name in ("correct", "precision", "recall")}
    for row in ("UPOS", "XPOS"):
        report = evaluate(
            data=gold, predictions=system, task="pos", label_col=row, reading={"verbatim": True}
        )
        found = report.overall | {"support": report.support}
        assert {ours: found[ours] for ours in names} == pytest.approx(
            {ours: rows[row][theirs] for ours, theirs in names.items()}, abs=1e-9
        ), row


def ud_scorer(gold, system):
    loaded = (udeval.load_conllu(io.StringIO(text), "", {}) for text in (gold, system))
    return {row: vars(score) for row, score in udeval.evaluate(*loaded).items()}


def systems(data):
    folder = data / "ud-conll18"
    for name, expected in json.loads((folder / "expected.json").read_text())["systems"].items():
        yield folder / expected["gold"], folder / name, expected


def test_real_systems_with_their_own_tokens(data):
    for gold, system, expected in systems(data):
        assert_tag_rows_equal(gold, system, rows := expected["official"])
        for task, figures in figures_by_task(rows).items():
            report = evaluate(data=gold, predictions=system, task=task)
            assert_every_figure(report.overall, figures, 1e-9)
            assert report.support == rows["Words"]["gold_total"]


def sentences_by_offset(path):
    """Each sentence's words, under where it starts in the text and how it is split."""
    found = {}
    with path.open(encoding="utf-8") as file:
        starts = [span.start for span in udeval.load_conllu(file, "", {}).sentences]
    for start, block in zip(starts, path.read_text(encoding="utf-8").strip().split("\n\n"), strict=True):
        rows = [line.split("\t") for line in block.split("\n") if not line.startswith("#")]
        found[start, tuple((row[0], row[1]) for row in rows)] = [row for row in rows if row[0].isdigit()]
    return found


def test_real_systems_by_position(data):
    for gold_path, system_path, expected in systems(data):
        gold, system = sentences_by_offset(gold_path), sentences_by_offset(system_path)
        pairs = [(gold[key], system[key]) for key in gold if key in system]

        def table(spell, pairs=pairs):
            return [
                {"label": list(map(spell, ours)), "prediction": list(map(spell, theirs))}
                for ours, theirs in pairs
            ]

        subset, arcs = expected["same_tokenisation_subset"], table(lambda row: f"{row[6]}:{row[7]}")
        report = evaluate(data=arcs, task="dependencyparsing")
        full = evaluate(data=arcs, task="dependencyparsing", scoring={"subtypes": True})
        assert (len(pairs), report.support) == (subset["sentences"], subset["words"])
        assert [report.overall["uas"], report.overall["las"], full.overall["las"]] == pytest.approx(
            [subset["uas"], subset["las"], subset["las_with_subtypes"]], abs=1e-9
        )
        assert_tags_match(evaluate(data=table(lambda row: row[3]), task="pos"), subset["upos"])


def assert_tags_match(report, expected):
    overall = {name: value for name, value in expected.items() if name != "per_class"}
    found = report.overall | {"support": report.support}
    assert {name: found[name] for name in overall} == pytest.approx(overall, abs=1e-9)
    assert set(report.per_class) == set(expected["per_class"])
    for tag, figures in expected["per_class"].items():
        assert {name: report.per_class[tag][name] or 0 for name in figures} == pytest.approx(
            figures, abs=1e-9
        )


@pytest.mark.parametrize("seed", range(3))
def test_random_tags_equal_scikit_learn(seed):
    dice, tags = (
        random.Random(seed),
        ["N", "n", "é", "e\u0301", "名", "NA", "None", ",", "''", "1.0", "1", "a b"],
    )
    gold = [dice.choices(tags[1:], k=dice.randrange(7)) for _ in range(200)]
    predicted = [[tag if dice.random() < 0.7 else dice.choice(tags[:-1]) for tag in row] for row in gold]
    flat = [[tag for row in side for tag in row] for side in (gold, predicted)]
    precision, recall, *_ = precision_recall_fscore_support(*flat, average="micro")
    expected = label_figures(*flat) | {"precision": precision, "recall": recall}
    expected |= {"correct": accuracy_score(*flat, normalize=False), "predicted_words": len(flat[1])}
    report = evaluate(data={"label": gold, "prediction": predicted}, task="pos")
    assert_every_figure(report.overall, expected)
    columns = precision_recall_fscore_support(*flat, labels=tags, zero_division=0)
    expected["per_class"] = {
        tag: dict(zip(("precision", "recall", "f1", "support"), figures, strict=True))
        for tag, *figures in zip(tags, *columns, strict=True)
    }
    assert_tags_match(report, expected)


def cut(dice, sequence, shared, chance):
    """Pieces that end at most of the `shared` places and at a few others."""
    ends = [at for at in range(1, len(sequence)) if dice.random() < (0.85 if at in shared else chance)]
    return [sequence[start:end] for start, end in zip([0, *ends], [*ends, len(sequence)], strict=True)]


def random_treebank(dice, text, token_ends, sentence_ends):
    sentences, offset = [[]], 0
    for token in cut(dice, text, token_ends, 0.1):
        sentences[-1].append(token)
        offset += len(token)
        if offset < len(text) and dice.random() < (0.9 if offset in sentence_ends else 0.03):
            sentences.append([])
    return conllu(*(random_sentence(dice, tokens) for tokens in sentences))


def random_sentence(dice, tokens):
    rows, count = [], 0
    for token in tokens:
        spaced = token[0] + dice.choice(["", "", "", " ", "\u3000"]) + token[1:]
        words = [spaced]
        # Most tokens are split the same way on both sides.
        own = dice if dice.random() < 0.3 else random.Random(token)
        if own.random() < 0.4:
            words = own.choices([token[0], token[-1], token.upper(), "a"], k=own.randint(2, 3))
            rows.append((f"{count + 1}-{count + len(words)}", spaced))
        for word in words:
            count += 1
            head = dice.randrange(max(1, count - 2), count) if count > 1 else 0
            rows.append((count, word, dice.choice("NV"), head, dice.choice(RELATIONS[: dice.choice([2, 6])])))
            if dice.random() < 0.05:
                rows.append((f"{count}.1", "elided"))
    return rows


@pytest.mark.parametrize("seed", range(5))
def test_random_treebanks_equal_the_ud_scorer(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(content, "BLOCK_BYTES", 20_000)
    dice = random.Random(seed)
    text = "".join(dice.choices(LETTERS[: dice.choice([3, len(LETTERS)])], k=4000))
    token_ends = set(dice.sample(range(len(text)), len(text) // 2))
    sentence_ends = set(dice.sample(sorted(token_ends), len(token_ends) // 6))
    gold, system = (random_treebank(dice, text, token_ends, sentence_ends) for _ in range(2))
    (tmp_path / "gold").write_text(gold, encoding="utf-8")
    (tmp_path / "system").write_text(system, encoding="utf-8")
    assert_tag_rows_equal("gold", "system", rows := ud_scorer(gold, system))
    for task, figures in figures_by_task(rows).items():
        report = evaluate(data="gold", predictions="system", task=task)
        assert_every_figure(report.overall, figures, 1e-9)
        assert report.support == rows["Words"]["gold_total"]


def test_an_unsplit_multiword_token_is_a_right_token_but_wrong_words(tmp_path):
    gold, system = split_and_unsplit(tmp_path)
    words, arcs = (
        evaluate(data=gold, predictions=system, task=task).overall
        for task in ("wordsegmentation", "dependencyparsing")
    )
    assert [words["tokens_f1"], words["f1"], arcs["uas"], arcs["las"]] == [1, 0.4, 0.4, 0.4]


@pytest.mark.parametrize("seed", range(3))
def test_words_and_offsets_equal_the_ud_scorer(seed):
    dice = random.Random(seed)
    chunks = [
        ["".join(dice.choices(LETTERS[:-1], k=dice.randint(1, 6))) for _ in range(3)] for _ in range(100)
    ]
    sides = [
        [[word for chunk in row for word in cut(dice, chunk, {2}, 0.2)] for row in chunks] for _ in range(2)
    ]
    texts = [dice.choice([" ", "\u3000", " \t"]).join(row) for row in chunks]

    def offsets(text, words):
        end = 0
        for word in words:
            start = text.index(word, end)
            end = start + len(word)
            yield f"{start}:{end - 1}"

    def treebank(side):
        return conllu(*([(n, word, "_", n - 1, "dep") for n, word in enumerate(row, 1)] for row in side))

    expected = ud_scorer(*map(treebank, sides))["Words"]
    forms = [(side, [list(offsets(*pair)) for pair in zip(texts, side, strict=True)]) for side in sides]
    for gold in forms[0]:
        for predicted in forms[1]:
            report = evaluate(
                data={"text": texts, "label": gold, "prediction": predicted}, task="wordsegmentation"
            )
            for name in ("precision", "recall", "f1"):
                assert report.overall[name] == pytest.approx(expected[name], abs=1e-9)


def test_a_providers_words_align_with_multiword_tokens(tmp_path):
    gold, _ = split_and_unsplit(tmp_path)
    report = evaluate(lambda texts: [["d", "o", "mar"] for _ in texts], gold, task="wordsegmentation")
    assert (report.overall["tp"], report.overall["tokens_tp"], report.support) == (2, 1, 3)


@pytest.mark.parametrize(
    ("task", "label", "metric", "value"),
    [
        ("pos", ["N", "V"], "accuracy", 0.5),
        ("dependencyparsing", ["2:nsubj", "0:root"], "las", 0.5),
        ("dependencyparsing", ["2:nsubj", "0:root"], "clas", 0.5),
        ("wordsegmentation", ["a", "b"], "recall", 0.5),
    ],
)
def test_a_missing_prediction_counts_as_wrong(task, label, metric, value):
    gold = [{"id": name, "label": label} for name in "ab"]
    report = evaluate(data=gold, predictions=[{"id": "b", "prediction": label}], task=task)
    # A segmenter's input is its gold's words, joined.
    duplicates = {"duplicate_examples": 1} if task == "wordsegmentation" else {}
    assert (report.overall[metric], report.counts) == (value, {"missing_predictions": 1} | duplicates)
