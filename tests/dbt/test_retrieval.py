"""The measures of `retrieval` against trec_eval's, and what every task gets from the core."""

import csv
import gzip
import json
import math
import random
from collections import Counter

import pytest
import pytrec_eval
import scipy.stats

import evallake
from tests.projects import measure_suite, rows
from tests.references import assert_every_figure

CUTOFFS = (1, 3, 5, 10, 20, 100, 1000)
_AT_K = {"P": "precision", "recall": "recall", "ndcg_cut": "ndcg", "map_cut": "map", "success": "success"}
OUR_NAMES = {
    **{f"{theirs}_{k}": f"{ours}@{k}" for theirs, ours in _AT_K.items() for k in CUTOFFS},
    **{"map": "map", "ndcg": "ndcg", "bpref": "bpref", "Rprec": "rprec", "recip_rank": "mrr"},
    **{"num_ret": "retrieved", "num_rel": "relevant", "num_rel_ret": "relevant_retrieved"},
}
QRELS = {"trec-robust03": "qrels.txt.gz", "trec-cast19": "2019qrels.txt.gz", "scifact": "qrels/test.tsv"}


def score(gold, run, **scoring):
    return evallake.evaluate(
        data=gold, predictions=run, task="retrieval", scoring={"cutoffs": CUTOFFS, **scoring}
    )


def as_trec_eval(report):
    found = report.overall
    figures = {theirs: found[ours] for theirs, ours in OUR_NAMES.items()}
    figures |= {f"unj_{k}": 1 - found[f"judged@{k}"] for k in CUTOFFS}
    return figures | {"num_q": report.support, "recip_rank_10": found["mrr@10"]}


def generated(seed):
    """Many ties, short and missing rankings, negative grades, and queries with nothing relevant."""
    dice, ids = random.Random(seed), [*map(str, range(40)), "é", "Z", "z"]
    qrels = {
        f"q{n}": {each: dice.choice([-1, 0, 0, 1, 2, 3]) for each in dice.sample(ids, dice.randint(1, 25))}
        for n in range(60)
    }
    run = {
        f"q{n}": {each: dice.randint(-4, 4) / 4 for each in dice.sample(ids, dice.randint(1, 40))}
        for n in range(5, 65)
    }
    return qrels, run


def beyond_pytrec_eval(qrels, run, level):
    """The figures that it lacks, by trec_eval's rules: ties go to the greater id, and a negative grade is none."""
    figures = Counter()
    for query, grades in qrels.items():
        scores = run.get(query, {})
        ranked = [
            grades.get(each, -1) for each in sorted(scores, key=lambda each: (scores[each], each))[::-1]
        ]
        first = next((rank for rank, grade in enumerate(ranked, 1) if grade >= level), math.inf)
        figures["relevant"] += sum(grade >= level for grade in grades.values())
        figures["queries_without_relevant"] += max(grades.values()) < level
        figures["tied"] += len(scores) - len(set(scores.values()))
        for k in CUTOFFS:
            figures[f"mrr@{k}"] += (first <= k) / first / len(qrels)
            figures[f"judged@{k}"] += (1 - sum(grade < 0 for grade in ranked[:k]) / k) / len(qrels)
    return dict(figures)


@pytest.mark.parametrize("level", [1, 3])
def test_each_query_has_the_figures_of_pytrec_eval(level):
    qrels, run = generated(level)
    scoring = {"cutoffs": CUTOFFS, "relevance_level": level}
    report = evallake.evaluate(data=qrels, predictions=run, task="retrieval", scoring=scoring, save="run")
    asked = {f"{name}.{','.join(map(str, CUTOFFS))}" for name in _AT_K}
    asked |= {"map", "ndcg", "bpref", "Rprec", "recip_rank", "num_ret", "num_rel_ret"}
    expected = pytrec_eval.RelevanceEvaluator(qrels, asked, level).evaluate(run)
    found = {row[:2]: row[2] for row in rows("select example_id, statistic, value from example_scores")}
    overall = beyond_pytrec_eval(qrels, run, level)
    for name in expected["q5"]:
        theirs = {query: expected.get(query, {}).get(name, 0) for query in qrels}
        assert {query: found.get((query, OUR_NAMES[name]), 0) for query in qrels} == pytest.approx(theirs), (
            name
        )
        overall[OUR_NAMES[name]] = sum(theirs.values()) / (1 if name.startswith("num_") else len(qrels))
    assert_every_figure(report.overall, overall, 1e-9)
    assert report.counts == {"missing_predictions": 5, "predictions_outside_gold": 5}
    assert overall["queries_without_relevant"] > 0
    headlines = {query: expected.get(query, {}).get("ndcg_cut_10", 0) for query in qrels}
    assert dict(rows("select example_id, score from outcomes")) == pytest.approx(headlines)


def test_figures_that_can_be_counted_by_hand():
    qrels = {"7": {"7": 0, "10": 2, "b": -1}, "8": {"a": 1}}
    # The scores differ only beyond 32 bits, and "9" is greater than "10".
    run = {"7": {"7": 0.500000001, "10": 0.5, "9": 0.5, "b": 0.25}}
    found = score(qrels, run).overall
    assert (found["mrr"], found["mrr@1"], found["tied"]) == (pytest.approx(1 / 3 / 2), 0, 1)
    assert found["judged@5"] == pytest.approx((3 / 5 + 1) / 2)
    dropped = score(qrels, run, identical_ids="dropped")
    assert dropped.overall["ndcg@10"] == pytest.approx(1 / math.log2(3) / 2)
    assert dropped.signature.endswith("identical_ids:dropped")
    assert score(qrels, run, depth=2).overall["mrr"] == 0


@pytest.mark.parametrize(
    "scoring", [{"cutoffs": "0"}, {"cutoffs": "ten"}, {"relevance_level": 0}, {"depth": 0}]
)
def test_an_option_out_of_range_is_refused(scoring):
    with pytest.raises(evallake.InputError, match="from 1 up"):
        score({"q": {"a": 1}}, {"q": ["a"]}, **scoring)


def test_slices_intervals_the_gate_and_rescoring():
    gold = [{"id": n, "text": str(n), "label": ["a"], "side": "xy"[n % 2]} for n in range(40)]

    def save(name, search):
        return evallake.evaluate(search, gold, task="retrieval", by="side", save=name, ci=True)

    save("old", lambda queries: [["a", "b"]] * len(queries))
    new = save("new", lambda queries: [["b", "a"] if int(query) % 2 else ["a"] for query in queries])
    assert {side: found["mrr"] for side, found in new.slices["side"].items()} == {"x": 1, "y": 0.5}
    # The mean's standard error is 0.25 / sqrt(40).
    assert new.intervals["mrr"] == pytest.approx([0.75 - 0.08, 0.75 + 0.08], abs=0.02)
    comparison = evallake.compare("old", "new")
    assert not comparison.passed and "ndcg@10" in "".join(comparison.gate_lines())
    assert evallake.compare("old", "new", metrics="recall@10").passed
    nothing = save("nothing", lambda queries: [["b"]] * len(queries))
    assert nothing.intervals["ndcg@10"][0] == 0 < nothing.intervals["ndcg@10"][1] and not nothing.no_interval
    assert evallake.compare("old", "nothing")["ndcg@10"]["p_value"] < 0.01
    assert evallake.rescore("new", scoring={"cutoffs": 1}).overall["precision@1"] == 0.5


@pytest.mark.parametrize("folder", ["trec-eval-test", *QRELS])
def test_real_runs_have_every_figure_of_trec_eval(data, folder):
    expected = json.loads((data / folder / "expected.json").read_text())
    for name, system in expected["systems"].items():
        gold = data / folder / system.get("gold", QRELS.get(folder))
        if name.startswith("slice/"):
            gold = f"from read_csv('{gold}') where \"query-id\"::varchar in {expected['slice']['queries']}"
        report = score(gold, data / folder / name.split(",")[0], relevance_level=system["relevance_level"])
        found, printed, exact = as_trec_eval(report), dict(system["trec_eval"]), dict(system["pytrec_eval"])
        # trec_eval's total disregards the level, and pytrec_eval's leaves out missing queries.
        del (exact if system["relevance_level"] == 1 else printed)["num_rel"]
        assert {key: found[key] for key in printed} == pytest.approx(printed, abs=5.0001e-5), name
        assert {key: found[key] for key in exact} == pytest.approx(exact, abs=1e-9), name
        assert report.counts.get("missing_predictions", 0) == system["judged_queries_missing_from_run"]
        assert report.counts.get("predictions_outside_gold", 0) == system["run_queries_without_judgments"]
        if not system["run_queries_without_judgments"]:
            assert report.overall["tied"] == system["rows_tied_with_an_earlier_one"]


def test_trec_evals_own_output_with_comments_and_a_depth(data):
    folder = data / "trec-eval-test"
    found = as_trec_eval(
        score(folder / "qrels.test.with-comments.gz", folder / "results.trunc.gz", depth=100)
    )
    lines = map(str.split, (folder / "out.test.aqcM").read_text().splitlines())
    printed = {name: float(value) for name, query, value in lines if query == "all" and name in found}
    assert len(printed) > 30 and {name: found[name] for name in printed} == pytest.approx(
        printed, abs=5.0001e-5
    )


def test_each_query_of_a_run_that_is_nearly_all_ties(data):
    folder = data / "trec-robust03"
    run = folder / "runs/input.rutcor03100.gz"
    evallake.evaluate(data=folder / "qrels.txt.gz", predictions=run, task="retrieval", save="ties")
    found = {row[:2]: row[2] for row in rows("select example_id, statistic, value from example_scores")}
    for row in csv.DictReader(
        (folder / "per-query/rutcor03100.tsv").read_text().splitlines(), delimiter="\t"
    ):
        query = row.pop("query")
        ours = {name: found.get((query, OUR_NAMES[name]), 0) for name in row}
        assert ours == pytest.approx({name: float(value) for name, value in row.items()}, abs=1e-9)


def test_the_suite_publishes_mtebs_figure_beside_bm25s(data, tmp_path):
    """The saved run is all-MiniLM-L6-v2's, whose scores the provider's own test reproduces."""
    folder, copy = data / "scifact", tmp_path / "copy"
    (copy / "qrels").mkdir(parents=True)
    (copy / "qrels/test.tsv").write_bytes((folder / "qrels/test.tsv").read_bytes())
    for name in ("corpus.jsonl", "queries.jsonl"):
        records = map(json.loads, gzip.decompress((folder / f"{name}.gz").read_bytes()).splitlines())
        kept = ({key: value for key, value in each.items() if key != "metadata"} for each in records)
        (copy / name).write_text("".join(f"{json.dumps(each)}\n" for each in kept))
    (tmp_path / "minilm.trec.gz").write_bytes((folder / "runs/minilm.trec.gz").read_bytes())
    bm25, dense = (
        measure_suite("scifact", providers=[provider], dataset_roots={"scifact": "copy"})
        for provider in ("bm25", "files:minilm.trec.gz")
    )
    assert bm25.is_verified and dense.is_verified
    published = json.loads((folder / "expected.json").read_text())["published_by_mteb"]
    # The saved run has only 100 documents for a query.
    del published["model"], published["recall_1000"]
    found = as_trec_eval(evallake.rescore(dense.run_id, scoring={"cutoffs": CUTOFFS}))
    assert {name: round(found[name], 5) for name in published} == published
    page = evallake.publish().read_text()
    assert all(part in page for part in ("| bm25 | ndcg@10 | 68.6%", "| 64.5%", "paired test", "| 0.64508 |"))
    paired = evallake.compare(bm25.run_id, dense.run_id)["ndcg@10"]
    scores = rows(
        "select list(score order by example_index) from outcomes group by run_id order by avg(score)"
    )
    reference = scipy.stats.ttest_rel(scores[0][0], scores[1][0])
    assert paired["p_value"] == pytest.approx(reference.pvalue, abs=0.02)
    assert (paired["ci_low"], paired["ci_high"]) == pytest.approx(reference.confidence_interval(), abs=0.005)
