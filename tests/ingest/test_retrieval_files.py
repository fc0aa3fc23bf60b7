"""Every form of qrels and runs reads as the same lists, and a bad one is refused with its place."""

import gzip
import json
from collections import namedtuple
from pathlib import Path

import pandas as pd
import pytest

import evallake
from evallake.ingest.files import content
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Columns
from evallake.ingest.readers.retrieval import lists
from evallake.ingest.readers.retrieval.reader import RetrievalReader
from tests.docs.files import write

QRELS = {"31_1": {"007": 2, "7": 0}, "02": {"c#1": 1}}
RUN = {"31_1": {"7": 2.5, "007": 1.0, "x": -1.0}, "02": {"c#1": 0.5}}
JUDGED = [(query, *item) for query, grades in QRELS.items() for item in grades.items()]
# Neither grouped nor sorted.
SCORED = [("31_1", "x", -1.0, 3), ("02", "c#1", 0.5, 1), ("31_1", "007", 1.0, 2), ("31_1", "7", 2.5, 1)]
Qrel = namedtuple("Qrel", "query_id doc_id relevance")


def lines(form, rows, header=""):
    return header + "".join(form.format(*row) for row in rows)


def json_lines(column, cell, nested):
    return "".join(json.dumps({"id": query, column: cell(each)}) + "\n" for query, each in nested.items())


def source(given):
    if isinstance(given, tuple):
        name, text = given
        Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return Source(name)
    return Source(given)


def read(gold, run, **columns):
    reader = RetrievalReader(Columns(**columns), predictions_from="gold" if run is None else "file")
    examples = reader.examples([source(gold)])
    rankings = reader.predictions(None if run is None else source(run), examples).values.to_pylist()
    ids, grades = examples.ids.to_pylist(), examples.gold.to_pylist()
    return (
        {query: dict(map(dict.values, each)) for query, each in zip(ids, grades, strict=True)},
        {query: [item["document"] for item in each] for query, each in zip(ids, rankings, strict=True)},
    )


EXPECTED = (QRELS, {query: list(scores) for query, scores in RUN.items()})
GOLDS = [
    ("qrels", lines("{} 0 {} {}\n", JUDGED)),
    ("qrels.txt.gz", lines(" {}\tQ0  {} {} \r\n\r\n", JUDGED, "\ufeff# a b c d e\n")),
    ("qrels.tsv", lines("{}\t{}\t{}\n", JUDGED)),
    ("test.tsv", lines("{}\t{}\t{}\r\n", JUDGED, "query-id\tcorpus-id\tscore\r\n")),
    ("qrels.csv", lines("{};{};{}.0\n", JUDGED, "Query ID;Doc ID;Relevance\n")),
    ("qrels.json", json.dumps(QRELS, indent=1)),
    ("qrels.jsonl", json_lines("label", dict, QRELS)),
    ("pairs.jsonl", json_lines("relevant", lambda each: list(each.items()), QRELS)),
    [Qrel(*row) for row in JUDGED],
    pd.DataFrame(JUDGED, columns=["qid", "docno", "label"]),
    [{"id": query, "doc_ids": list(each), "grades": list(each.values())} for query, each in QRELS.items()],
]
RUNS = [
    ("run", lines("{}\tQ0\t{}\t0\t{}\ttag\n", SCORED)),
    ("run.trec", lines("{} Q0 {} 0 {} tag and more\n", SCORED)),
    ("run.csv", lines("{},{},{},0\n", SCORED, "q_id,doc_id,score,rank\n")),
    ("ranks.tsv", lines("{0}\t{1}\t{3}\n", SCORED, "qid\tpid\trank\n")),
    ("run.json", json.dumps(RUN)),
    ("lists.json", json.dumps(EXPECTED[1])),
    ("run.jsonl", json_lines("prediction", dict, RUN)),
    ("hits.jsonl", json_lines("hits", lambda each: [{"id": d, "score": each[d]} for d in sorted(each)], RUN)),
    ("lists.csv", lines('{},"{}"\n', EXPECTED[1].items(), "id,retrieved\n")),
    [
        {"id": query, "ranking": sorted(each), "scores": [each[d] for d in sorted(each)]}
        for query, each in RUN.items()
    ],
]


@pytest.mark.parametrize(("gold", "run"), [*((gold, RUN) for gold in GOLDS), *((QRELS, run) for run in RUNS)])
def test_each_form_reads_alike(gold, run):
    assert read(gold, run) == EXPECTED


def test_other_names_and_both_sides_in_one_table():
    ranks = ("run.tsv", lines("{0}\t{1}\t{3}\n", SCORED))
    assert read(QRELS, ranks, fields={"rank": "column_3"}) == EXPECTED
    far = [{"t": query, "page": page, "distance": -score} for query, page, score, _ in SCORED]
    assert read(QRELS, far, id="query_id=t", fields={"document": "page", "rank": "distance"}) == EXPECTED
    both = "query,doc,label,score\nwho,a,1,0\nwho,b,,0.5\nwhy,a,0,2\nwho,c,2,0.75\n"
    assert read(("both.csv", both), None) == (
        {"who": {"a": 1, "c": 2}, "why": {"a": 0}},
        {"who": ["c", "b", "a"], "why": ["a"]},
    )
    assert read([{"id": 1, "doc_id": 5, "prediction": [4, 5]}], None) == ({"1": {"5": 1}}, {"1": ["4", "5"]})


@pytest.mark.parametrize(
    ("gold", "run", "message"),
    [
        (("q", "1 0 a 1\n2 0 a 1\n# c\n1 0 a 0\n"), {"1": ["a"]}, 'q, line 4: "a" is listed twice'),
        (QRELS, ("r", "02 Q0 a 1 2 t\n02 Q0 b 2 1 t\n02 Q0 a 3 0 t\n"), 'r, line 3: "a" is listed twice'),
        (QRELS, ("r.json", '{"02": {"a": 1, "a": 2}}'), '"a" is listed twice'),
        (QRELS, {"31_1": ["a"], "02": ["a", "b", "a"]}, 'key "02": "a" is listed twice'),
        (QRELS, ("r", "02 Q0 a 1 2 t\n02 Q0 b 2 nan t\n"), 'line 2: the score of "b" is nan'),
        (QRELS, {"02": {"a": float("inf")}}, 'the score of "a" is inf'),
        (QRELS, {"02": {"a": None}}, 'the score of "a" is missing'),
        (QRELS, ("r", "02 Q0 a 1 2 t\n\n02 Q0 b 2 abc t\n"), 'line 3: "score" is "abc"'),
        (("q", "1 0 a 0.9\n"), RUN, 'line 1: "grade" is "0.9", but it takes a whole number'),
        ({"02": {"a": 0.9}}, RUN, "takes a whole number"),
        (QRELS, ("r.csv", "qid,docno,position\n02,a,1\n"), "--field rank=C if less is better"),
        (QRELS, {"02": {"a", "b"}}, "a set has no order"),
        (("q.tsv", "q1\ta\nq1\tc\nq2\td\n"), RUN, "two fields and no header"),
        (QRELS, {"2": ["a"]}, "no id in common"),
        (("r", "02 Q0 a 1 2 t\n"), RUN, "6 fields, where a line of qrels has 4"),
        (QRELS, ("q", "02 0 a 1\n"), "4 fields, where a line of a run has 6"),
        (QRELS, ("r", "02 Q0 a 1 2 t\n02 Q0 b  2 1\n"), "line 2: there are 5 fields"),
        (QRELS, ("r", "02 a 1\n"), "may be a rank or a score"),
        (QRELS, ("r.csv", 'id,prediction\n02,"a, b"\n'), "one id or several"),
        (QRELS, ("r.csv", "qid,docno\n02,a\n02,b\n"), 'no column "score"'),
        (QRELS, ("r.csv", "qid,docno,score\n02,,1\n"), "row 2: a document has no id"),
        (QRELS, ("r.csv", "qid,docno,score\n02,a,1\n,b,2\n"), 'row 3: "qid" is empty'),
        (("q.csv", "qid,docno,stars\n02,a,0\n02,b,3\n"), RUN, "--label-col"),
        (("q.csv", "id,query,doc,label\n1,who,a,1\n2,who,b,1\n"), RUN, "--id-col"),
        (("both.csv", "qid,doc,label,score\n1,a,1,\n1,b,0,2\n"), None, 'row 2: the score of "a" is missing'),
        (("both.csv", "qid,doc,label,score\n1,a,1,1\n2,a,,2\n"), None, 'row 3: "label" is empty for all'),
        (("q", ""), RUN, "holds no examples"),
        (QRELS, ("r", ""), "holds no predictions"),
        (("q", "1 0 a 1\n"), None, "holds only the gold"),
    ],
)
def test_bad_input_is_refused(gold, run, message):
    with pytest.raises(evallake.InputError, match=message):
        read(gold, run)


FOUND = {"1": ["a", "b", "c", "d"], "2": ["e", "f", "g", "h"]}
DISTANCES = [0.1, 0.2, 0.4, 0.8]
NEAREST_FIRST = {query: list(zip(ids, DISTANCES, strict=True)) for query, ids in FOUND.items()}
FIRST_IS_RIGHT = {query: ids[:1] for query, ids in FOUND.items()}


@pytest.mark.parametrize(
    ("run", "field"),
    [
        ([{"id": query, "ranking": ids, "scores": DISTANCES} for query, ids in FOUND.items()], "scores"),
        (NEAREST_FIRST, "column_2"),
        (
            {query: [{"id": a, "_score": b} for a, b in each] for query, each in NEAREST_FIRST.items()},
            "_score",
        ),
    ],
)
def test_scores_that_rise_in_every_list_may_be_distances(run, field):
    with pytest.raises(evallake.InputError, match=f"--field rank={field}\\. .* --field score={field}\\."):
        read(FIRST_IS_RIGHT, run)
    assert read(FIRST_IS_RIGHT, run, fields={"rank": field})[1] == FOUND
    assert read(FIRST_IS_RIGHT, run, fields={"score": field})[1]["1"] == FOUND["1"][::-1]


def test_the_forms_of_trec_eval_follow_their_scores_unless_less_is_said_to_be_better():
    rows = [(query, ids[at], at, DISTANCES[at]) for query, ids in FOUND.items() for at in range(4)]
    trec, nested = (
        ("run", lines("{} Q0 {} {} {} t\n", rows)),
        {query: dict(each) for query, each in NEAREST_FIRST.items()},
    )
    for run, field in ((trec, "column_4"), (trec, "column_5"), (nested, "distance")):
        assert read(FIRST_IS_RIGHT, run)[1]["1"] == FOUND["1"][::-1]
        assert read(FIRST_IS_RIGHT, run, fields={"rank": field})[1] == FOUND
    with pytest.raises(evallake.InputError, match='no field "distance"'):
        read(FIRST_IS_RIGHT, trec, fields={"rank": "distance"})


@pytest.mark.parametrize("fields", [{"rank": "position"}, {"score": "reranked"}])
def test_records_follow_the_named_field_although_their_scores_rise(fields):
    run = {
        query: [{"id": id, "score": each, "position": each, "reranked": -each} for id, each in pairs]
        for query, pairs in NEAREST_FIRST.items()
    }
    assert read(FIRST_IS_RIGHT, run, fields=fields)[1] == FOUND
    gold = [{"query": query, "relevant": ids} for query, ids in FIRST_IS_RIGHT.items()]
    report = evallake.evaluate(lambda asked: list(map(run.get, asked)), gold, task="retrieval", fields=fields)
    assert report.overall["mrr"] == 1


def test_a_column_of_scores_is_not_turned_round_by_a_rank_of_another_name():
    run = [{"id": query, "ranking": ids, "scores": DISTANCES[::-1]} for query, ids in FOUND.items()]
    assert read(FIRST_IS_RIGHT, run, fields={"rank": "position"})[1] == FOUND


def test_a_functions_distances_are_refused_and_its_answers_are_kept():
    asked = []

    def search(queries):
        asked.extend(queries)
        return list(map(NEAREST_FIRST.get, queries))

    gold = [{"query": query, "relevant": ids} for query, ids in FIRST_IS_RIGHT.items()]
    with pytest.raises(evallake.InputError, match="--field rank=column_2"):
        evallake.evaluate(search, gold, task="retrieval", save="run")
    again = {"task": "retrieval", "save": "run", "reuse": True}
    assert evallake.evaluate(search, gold, fields={"rank": "column_2"}, **again).overall["mrr"] == 1
    assert evallake.evaluate(search, gold, fields={"score": "column_2"}, **again).overall["mrr"] == 0.25
    assert len(asked) == 2


@pytest.mark.parametrize(
    ("judged", "retrieved", "count", "shift"),
    [
        ("doc{}", "{}", 2, 0),
        ("{}", "{}.pdf#3", 2, 0),
        ("D{}", "d{}", 2, 0),
        ("00{}", "{}", 2, 0),
        ("MED-{}", "{}", 30, 99),
    ],
)
def test_a_run_whose_ids_are_written_otherwise_is_refused(judged, retrieved, count, shift):
    qrels = {str(n): [judged.format(n + 10)] for n in range(count)}
    run = {str(n): [retrieved.format(n + 10 + shift)] for n in range(count)}
    with pytest.raises(evallake.InputError, match=f'gold has "{qrels["0"][0]}" and the run "{run["0"][0]}"'):
        evallake.evaluate(data=qrels, predictions=run, task="retrieval")


def test_a_run_that_finds_nothing_scores_0():
    qrels = {str(n): [f"doc{n}"] for n in range(30)}
    for form, reading in (("doc9{:02}", {}), ("{}", {"verbatim": True})):
        run = {query: [form.format(int(query))] for query in qrels}
        assert (
            evallake.evaluate(data=qrels, predictions=run, task="retrieval", reading=reading).overall["mrr"]
            == 0
        )


def test_truth_values_as_grades_and_ids_between_separators():
    gold = ("q.csv", "qid,doc,relevant\n1,a,TRUE\n1,b,FALSE\n")
    assert read(gold, {"1": ["b"]})[0] == {"1": {"a": 1, "b": 0}}
    write("both.csv", "id,relevant,ranking\n1,a | c,b|a|\n2,d,d\n")
    report = evallake.evaluate("both.csv", task="retrieval", reading={"separator": "|"})
    assert (report.overall["mrr"], report.overall["recall@10"]) == (0.75, 0.75)


def test_a_set_from_a_function_is_no_ranking():
    rankings = {"x": {"a", "b"}, "y": ["a"]}
    gold = [{"query": query, "relevant": ["a"]} for query in rankings]
    report = evallake.evaluate(lambda queries: list(map(rankings.get, queries)), gold, task="retrieval")
    assert (report.counts["failures_invalid"], report.overall["mrr"]) == (1, 0.5)


def test_a_long_file_is_read_in_parts_and_keeps_its_line_numbers(monkeypatch):
    monkeypatch.setattr(content, "BLOCK_BYTES", 64)
    monkeypatch.setattr(lists, "_ENTRIES_AT_ONCE", 7)
    run = lines("{} Q0 d{} 0 {} t\n", [(n // 5, n % 5, n) for n in range(100)])
    gold = {str(n): {"d0": 1} for n in range(20)}
    assert read(gold, ("run", run))[1] == dict.fromkeys(gold, ["d4", "d3", "d2", "d1", "d0"])  # noqa: RUF024
    for last, message in (("17 Q0 d1 0 1 t", "twice"), ("17 Q0 d9 0 x t", "a number")):
        with pytest.raises(evallake.InputError, match=f"line 101: .*{message}"):
            read(gold, ("run", run + last))


def test_queries_come_from_a_beir_folder_or_a_second_file():
    for split, query in (("test", 1), ("dev", 2)):
        write(f"beir/qrels/{split}.tsv", f"query-id\tcorpus-id\tscore\n{query}\ta\t1\n")
    queries = [{"_id": str(n), "text": f"q{n}", "kind": "k", "metadata": {"answer": "a"}} for n in (2, 1)]
    write("beir/queries.jsonl", "".join(f"{json.dumps(each)}\n" for each in queries))
    write("beir/corpus.jsonl", "")
    write("topics.tsv", "02\tWhy not?\n31_1\tWho?\n")
    reader = RetrievalReader()
    found = reader.examples([Source("beir")])
    assert (found.inputs.to_pylist(), list(found.columns), found.corpus) == (
        ["q1"],
        ["kind"],
        Path("beir/corpus.jsonl"),
    )
    assert reader.examples([Source("beir/qrels/dev.tsv")]).inputs.to_pylist() == ["q2"]
    assert reader.examples([source(GOLDS[0]), Source("topics.tsv")]).inputs.to_pylist() == [
        "Who?",
        "Why not?",
    ]
    Path("beir/qrels/test.tsv").rename("beir/qrels/train.tsv")
    with pytest.raises(evallake.InputError, match=r'no split "test"\. Its files are: dev\.tsv, train\.tsv'):
        reader.examples([Source("beir")])


def test_an_export_whose_scores_were_edited_is_refused():
    ranking = [{"document": "a", "score": 1}, {"document": "b", "score": 2}]
    row = {"run_id": "r", "example_id": "02", "gold": [{"document": "a", "grade": 1}], "prediction": ranking}
    with pytest.raises(evallake.InputError, match="not in the order of their scores"):
        read(("export.jsonl", json.dumps(row) + "\n"), None)
