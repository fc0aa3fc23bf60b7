import json
import unicodedata

import pytest
from sacrebleu import BLEU, CHRF

import evallake
from evallake.ingest.errors import InputError
from tests.dbt.awkward_text import related_texts
from tests.references import assert_every_figure

BOTH_CHRFS = {"chrf": True, "chrfpp": True}


def score(references, predictions, **scoring):
    rows = [
        {"id": row, "label": label, "prediction": predictions[row]} for row, label in enumerate(references)
    ]
    return evallake.evaluate(data=rows, task="translation", scoring=scoring, by="id")


def close(value):
    return pytest.approx(value, abs=1e-9, rel=0)


def reference_sets(references):
    most = max(map(len, references))
    return [[row[at] if at < len(row) else None for row in references] for at in range(most)]


@pytest.mark.parametrize(
    "system",
    ["de-en.hyp.Online-W.en", "de-en.hyp.LT22.en", "en-zh.hyp.Online-W.zh", "en-zh.hyp.HuaweiTSC.zh"],
)
@pytest.mark.parametrize("sets", ["A", "A+B"])
def test_wmt22(data, system, sets):
    folder, output = data / "wmt22", f"system-outputs/generaltest2022.{system}"
    expected = json.loads((folder / "expected.json").read_text())["systems"][output]
    gold = [
        folder / f"references/generaltest2022.{system[:5]}.ref.{name}.{system[-2:]}"
        for name in sets.split("+")
    ]
    figures = expected[f"refs_{sets}"]

    def evaluate(**scoring):
        return evallake.evaluate(data=gold, predictions=folder / output, task="translation", scoring=scoring)

    report = evaluate(**BOTH_CHRFS)
    assert report.support == expected["segments"]
    assert report.overall["bleu"] * 100 == close(figures["published_by_wmt"]["bleu"])
    for name in ("chrf", "chrf++"):
        assert report.overall[name] * 100 == close(figures[name]["score"])
    for name in (name for name in figures if name.startswith("bleu_")):
        found, bleu = evaluate(tokenize=name.removeprefix("bleu_")).overall, figures[name]
        assert found["bleu"] * 100 == close(bleu["score"])
        assert [found[f"precision_{n}"] * 100 for n in (1, 2, 3, 4)] == close(bleu["precisions"])
        assert found["brevity_penalty"] == close(bleu["bp"])
        assert (found["predicted_tokens"], found["reference_tokens"]) == (bleu["sys_len"], bleu["ref_len"])


@pytest.mark.parametrize("tokenize", ["13a", "intl", "zh", "char"])
@pytest.mark.parametrize("lowercase", [False, True])
def test_awkward_text_scores_as_in_sacrebleu(tokenize, lowercase):
    seed = f"{tokenize}{lowercase}"
    groups = related_texts(seed, 250, 4) + related_texts(seed, 10, 4, sizes=(60, 400))
    predictions = [group[0] for group in groups]
    references = [group[1 : 2 + row % 3] for row, group in enumerate(groups)]
    report = score(
        references, predictions, tokenize=tokenize, lowercase=lowercase, unicode="as_is", **BOTH_CHRFS
    )
    peers = {
        "bleu": BLEU(tokenize=tokenize, lowercase=lowercase, force=True),
        "chrf": CHRF(lowercase=lowercase),
        "chrf++": CHRF(lowercase=lowercase, word_order=2),
    }
    corpus = {
        name: peer.corpus_score(predictions, reference_sets(references)) for name, peer in peers.items()
    }
    figures, bleu = {name: each.score / 100 for name, each in corpus.items()}, corpus["bleu"]
    figures |= {f"precision_{n}": precision / 100 for n, precision in enumerate(bleu.precisions, 1)}
    figures |= {
        "brevity_penalty": bleu.bp,
        "predicted_tokens": bleu.sys_len,
        "reference_tokens": bleu.ref_len,
    }
    assert_every_figure(report.overall, figures, 1e-11)
    for name, peer in peers.items():
        for row, (prediction, own) in enumerate(zip(predictions, references, strict=True)):
            expected = peer.corpus_score([prediction], reference_sets([own])).score
            assert report.slices["id"][str(row)][name] * 100 == close(expected), (name, prediction, own)


@pytest.mark.parametrize("tokenize", ["13a", "intl", "zh", "char"])
def test_every_character_is_tokenised_as_in_sacrebleu(tokenize):
    codes = [*range(0xD800), *range(0xF900, 0x20100), *range(0xE0000, 0xE0200)]
    codes = [code for code in codes if unicodedata.category(chr(code)) != "Cn"]
    lines = [
        " ".join(f"{chr(code)}.{chr(code)}" for code in codes[at : at + 64])
        for at in range(0, len(codes), 64)
    ]
    slices = score(lines, [""] * len(lines), tokenize=tokenize, unicode="as_is").slices["id"]
    tokenizer = BLEU(tokenize=tokenize).tokenizer
    differing = [
        line[0]
        for row, line in enumerate(lines)
        if slices[str(row)]["reference_tokens"] != len(tokenizer(line).split())
    ]
    assert not differing


@pytest.mark.parametrize(
    ("prediction", "references", "bleu"),
    [
        ("a b c", ["a b c"], 0),
        ("a b c d", ["a b x d"], 0.3535533905932737),
        ("a b c d", ["w x y z"], 0),
        ("a b c d", ["a b c d e f"], 0.6065306597126334),
        ("a b c d e", ["a b c d e f", "a b c d"], 1),
        ("a a a a", ["a b c d", "a a c d"], 0.31947155212313625),
        ("a b c d", ["a b c d e f g h i", ""], 1),
        ("a b c d", ["a b c d e f g h i", None], 0.28650479686019022),
    ],
)
def test_corner_cases(prediction, references, bleu):
    assert score([references], [prediction]).overall["bleu"] == close(bleu)


def test_each_row_lists_its_own_references():
    references = [["the boat left at noon"], ["they drank hot tea today"]]
    report = score(references, ["the boat left at noon", "we ate cold soup today"])
    assert report.overall["bleu"] == close(0.5233175696960527)
    assert "chrf" not in report.overall


def test_a_missing_prediction_is_empty():
    missing, empty = (score(["a b c d e", "f g"], ["a b c d e", last], **BOTH_CHRFS) for last in (None, ""))
    assert missing.overall == empty.overall and missing.overall["brevity_penalty"] < 1
    assert missing.counts == {"missing_predictions": 1}
    assert missing.slices["id"]["1"]["precision_1"] is None


@pytest.mark.parametrize(
    ("reference", "tokenize"),
    [
        ("今天天气很好", "zh"),
        ("请在 Microsoft Windows 上安装 PostgreSQL", "zh"),
        ("今日は天気がいいです", "char"),
        ("วันนี้อากาศดี", "char"),
        ("오늘 날씨가 좋다", "13a"),
        ("Сегодня хорошая погода", "13a"),
        ("They flew to Beijing (北京) on Monday", "13a"),
        ("", "13a"),
    ],
)
def test_the_tokeniser_follows_the_script(reference, tokenize):
    assert f"|tokenize:{tokenize}|" in score([reference], ["x"]).signature


def test_the_signature_counts_the_references():
    assert score([["a", "b"]], ["a"]).signature.endswith("|nrefs:2|unicode:nfc")
    assert score([["a", "b"], ["c"]], ["a", "b"]).signature.endswith("|nrefs:var|unicode:nfc")
    with pytest.raises(InputError, match="nrefs=1, not 2"):
        score(["a"], ["a"], nrefs=2)


def test_an_overlong_segment_is_refused():
    long = "a" * 500_001
    with pytest.raises(InputError, match=r"Example 2 .* The gold .* limit of 500,000"):
        score([["a", "b"], ["c", long]], ["a", "c"])
    with pytest.raises(InputError, match=r"Example 1 .* The prediction .* limit of 500,000"):
        score(["a"], [long])
