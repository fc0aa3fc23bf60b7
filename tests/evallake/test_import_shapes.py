"""Shapes of log that the real tools write, made here by editing those in `tests/logs`."""

import json
import shutil
from pathlib import Path

import pytest

import evallake
from evallake.ingest.logs import read_logs
from tests.evallake.test_import import GPT, LOGS, edit, overall


@pytest.fixture
def files():
    folder = Path(shutil.copytree(GPT, "copy"))
    return {path.name.rpartition("_")[0].removeprefix("samples_sums_"): path for path in folder.iterdir()}


@pytest.fixture
def weak():
    return Path(shutil.copy(LOGS / "inspect/weak.json", "weak.json"))


def edit_lines(path, change):
    lines = list(map(json.loads, path.read_text().splitlines()))
    for line in lines:
        change(line)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


@pytest.mark.parametrize("task", ["written", "choice"])
def test_early_versions_name_no_filter(files, task):
    expected = list(read_logs(files[task]))
    edit_lines(files[task], lambda line: line.pop("filter"))
    assert list(read_logs(files[task])) == expected


def test_a_file_cut_within_its_second_filter_is_refused(files):
    files["written"].write_text("\n".join(files["written"].read_text().splitlines()[:-1]))
    with pytest.raises(evallake.InputError, match="lacks a line of document 7"):
        list(read_logs(files["written"]))


def test_results_may_have_any_name_and_key_order(files):
    expected = next(read_logs(files["choice"])).figures
    named = files["results"].with_name(files["results"].name.replace("results", "my_run"))
    edit(
        files["results"].rename(named),
        lambda log: log["results"]["sums_choice"].update(
            {"acc,none": log["results"]["sums_choice"].pop("acc,none")}
        ),
    )
    assert next(read_logs(files["choice"])).figures == expected


def test_a_choice_is_spelled_as_text_if_the_target_is_text_of_digits(files):
    edit(files["results"], lambda log: log["configs"]["sums_choice"].update(doc_to_target="answer"))
    edit_lines(files["choice"], lambda line: line.update(target=line["doc"]["answer"]))
    (run,) = read_logs(files["choice"])
    assert [each.output == each.gold for each in run.samples] == [each.scores["acc"] for each in run.samples]
    assert {each.scores["acc"] for each in run.samples} == {0, 1}


def test_choices_that_are_prompts_give_the_likeliest_prompt(files):
    def as_winogrande(line):
        line.update(target="won", filtered_resps=[["-2", "False"], ["-1", "False"]])
        line["arguments"] = {f"gen_args_{at}": {"arg_0": who, "arg_1": " won"} for at, who in enumerate("AB")}

    edit_lines(files["choice"], as_winogrande)
    assert {each.output for each in next(read_logs(files["choice"])).samples} == {"B"}


def test_other_files_in_a_folder_do_not_stop_the_logs(files, warnings):
    Path("copy/answers.json").write_text('{"a": 1}\n{"a": 2}\n')
    assert len(list(read_logs("copy"))) == 7 and "answers.json" in warnings[0]


@pytest.mark.parametrize(("size", "is_subset"), [(8, False), (20, True)])
def test_a_limit_that_cuts_nothing_makes_no_subset(weak, size, is_subset):
    edit(weak, lambda log: log["eval"].update(config={"limit": 8}, dataset={"samples": size}))
    assert next(read_logs(weak)).is_subset == is_subset


def test_a_list_scores_nothing(weak):
    edit(weak, lambda log: log["samples"][0]["scores"]["match"].update(value=[1, 1]))
    assert next(read_logs(weak)).samples[0].scores["match/accuracy"] == 0


def test_a_crashed_epoch_counts_as_wrong_beside_one_that_did_not(weak):
    def crash(log):
        sample = log["samples"][0]
        right = sample | {"scores": {"match": {"value": "C"}}}
        wrong = sample | {"id": 2, "scores": {"match": {"value": "I"}}}
        crashed = sample | {"epoch": 2, "scores": None, "error": {"message": "Crashed."}}
        log["samples"] = [right, crashed, wrong, wrong | {"epoch": 2}]
        figure = {"name": "match", "scorer": "match", "metrics": {"accuracy": {"value": 0.5}}}
        log["results"] = {"scores": [figure]}

    edit(weak, crash)
    evallake.import_logs(weak, save="epochs")
    found = overall("epochs")
    assert (found["match/accuracy"], found["score"], found["score_with_failures"]) == (1 / 2, None, 1 / 4)


@pytest.mark.parametrize(
    ("log", "score", "others"),
    [
        ("named_headline", 1, {}),
        ("frequency", None, {"graded/mean": 5 / 8}),
        ("grouped_by_groups", None, {"graded/mean": 5 / 8}),
        ("grouped_by_samples", 5 / 8, {}),
        ("records", 5 / 8, {"record/brief/mean": 1}),
    ],
)
def test_score_is_the_tools_own_headline_or_null(log, score, others):
    evallake.import_logs(LOGS / f"headlines/{log}.eval", save="own")
    found = overall("own")
    assert found["score"] == score and others.items() <= found.items()


def test_the_percentages_of_vitals_are_imported(weak):
    def as_vitals(log):
        log["samples"] = [
            sample | {"scores": {"graded (a-model)": {"value": grade}}}
            for sample, grade in zip(log["samples"], "CCI", strict=False)
        ]
        figure = {"name": "graded", "scorer": "graded", "metrics": {"accuracy": {"value": 66.67}}}
        log["results"] = {"scores": [figure]}

    edit(weak, as_vitals)
    evallake.import_logs(weak, save="own")
    assert overall("own")["score"] == pytest.approx(200 / 3)


@pytest.mark.parametrize(("counts", "is_subset"), [((20, 20), True), ((8, 5), False)])
def test_a_count_that_lm_eval_gets_wrong_refuses_no_whole_log(files, counts, is_subset):
    stated = dict(zip(("original", "effective"), counts, strict=True))
    edit(files["results"], lambda log: log["n-samples"].update(sums_choice=stated))
    (run,) = read_logs(files["choice"])
    assert (len(run.samples), run.is_subset) == (8, is_subset)


def test_a_damaged_log_in_a_folder_is_named_and_the_others_are_imported(files, cli):
    files["choice"].write_text(files["choice"].read_text().splitlines()[0])
    shutil.copy(LOGS / "inspect/weak.json", "copy/z.json")
    said = cli("import", "copy", status=2)
    assert "1 of the run's 8" in said and "The other logs were imported" in said
    assert evallake.sql("from runs").num_rows == 1
