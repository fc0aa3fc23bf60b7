import csv
import io
import json
import random
import shutil
from collections import Counter
from dataclasses import replace

import pytest
from PIL import Image

from evallake.ingest.acquisition import PinError
from evallake.ingest.errors import InputError, UnavailableError
from evallake.ingest.parts.acquisition import acquire_parts
from evallake.ingest.parts.dataset import PartsDataset
from evallake.ingest.parts.declarations import APPLICATIONS, COLAB, LANGUAGES, OPTION_ORDER, PARTS, VISION
from evallake.ingest.parts.email_bodies import clean_body
from evallake.ingest.parts.examples import build_cases, build_examples
from evallake.ingest.parts.questions import shipped_wordings
from evallake.warehouse.suites.shipped import part_sources
from tests.laya_hub import ROWS, rows_of, write_copy

OPEN = {name: replace(source, corpus_licence="CC0-1.0") for name, source in part_sources().items()}


def dataset_of(*names, known=OPEN):
    return PartsDataset(name="test", parts=tuple(PARTS[name] for name in names), known=known)


def build(root, *names, limit=None):
    acquired = acquire_parts(dataset := dataset_of(*names), {}, root, False)
    return {part.name: cases for part, cases in build_cases(dataset, acquired.table_files, limit)}


def pairs(cases):
    return [(case.state, case.decisions[0].gold) for case in cases]


def candidates(case):
    return list(case.decisions[0].question["criteria"])


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copies")
    for name in ROWS:
        write_copy(folder, name)
    return folder


@pytest.fixture(scope="module")
def chart(data):
    return data / "laya-chart"


@pytest.fixture(scope="module")
def expected(chart):
    return json.loads((chart / "expected.json").read_text())


def test_the_suites_have_the_published_sizes():
    assert [len(each) for each in (APPLICATIONS, COLAB, LANGUAGES, OPTION_ORDER)] == [10, 50, 51, 3]
    assert sum(part.cases for part in APPLICATIONS) == 3999
    assert sum(part.cases for part in COLAB) == 400 + 43 * 300 + 4 * 600 + 116 + 500


@pytest.mark.parametrize("name", ["massive_intent", "massive_scenario"])
@pytest.mark.parametrize(("language", "rows"), [("en", 300), ("de", 291), ("sw", 291)])
def test_massive_draws_are_the_expected_ones(chart, expected, name, language, rows):
    [cases] = build(chart, f"colab/{name}.{language}", limit=300).values()
    assert [gold for _, gold in pairs(cases)] == expected[name]["gold_index"][:rows]
    assert list(map(candidates, cases[:3])) == expected[name]["first_3_candidate_lists"]
    assert sorted({label for case in cases for label in candidates(case)}) == expected[name]["labels"]


def test_the_sweep_runs_whole_on_short_files_and_the_colab_part_does_not(chart, expected):
    built = build(chart / "massive", "massive51/de", "massive51/sw")
    for cases in built.values():
        assert [gold for _, gold in pairs(cases)] == expected["massive_intent"]["gold_index"][:100]
    first = built["massive51/de"][0]
    assert first.state == {"utterance": "wecke mich in dieser woche um fünf uhr auf"}
    assert first.decisions[0].question_id == "intent"
    assert first.decisions[0].question["criteria"]["alarm_set"] == "alarm set"
    with pytest.raises(PinError, match="291 of the 300 cases"):
        build(chart, "colab/massive_intent.de")
    with pytest.raises(PinError, match=r"lacks a file for test/fr\.json\.gz"):
        build(chart, "massive51/en", "massive51/fr")


def test_massives_own_archive_holds_every_split(chart, tmp_path):
    rows = [json.loads(line) for line in (chart / "massive/en-US.test.jsonl").read_text().splitlines()]
    mixed = [
        each
        for row in rows
        for each in ({**row, "partition": "train", "intent": "x"}, {**row, "partition": "test"})
    ]
    (tmp_path / "data").mkdir()
    (tmp_path / "data/en-US.jsonl").write_text("\n".join(map(json.dumps, mixed)))
    assert build(tmp_path, "massive51/en") == build(chart, "massive51/en")


def test_too_few_labels_are_a_partial_dataset(chart, tmp_path):
    shutil.copy(chart / "massive/de-DE.test.jsonl", tmp_path / "en-US.test.jsonl")
    with pytest.raises(PinError, match="30 of the 59 labels"):
        build(tmp_path, "massive51/en")


@pytest.mark.parametrize(
    ("name", "size"), [("massive_intent.en", "20"), ("en.emotion", "6"), ("xnli.en", "3")]
)
def test_permutations_are_the_expected_ones(generated, expected, name, size):
    original, shuffled = build(generated, f"colab/{name}", f"order/{name}").values()
    orders = [
        [candidates(a).index(label) for label in candidates(b)]
        for a, b in zip(original, shuffled, strict=False)
    ]
    assert len(orders) == 200 and orders[:3] == expected["first_3_permutations"][size]
    for before, after in zip(original, shuffled, strict=False):
        assert before.state == after.state
        assert candidates(before)[before.decisions[0].gold] == candidates(after)[after.decisions[0].gold]


def test_banking77_is_sorted_in_one_suite_and_listed_in_the_other(chart):
    listed = json.loads((chart / "banking77/categories.json").read_text())
    with (chart / "banking77/test.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    for name, labels, count in (
        ("apps/jev.banking77_full", sorted(listed), 400),
        ("colab/en.banking77_full", listed, 500),
    ):
        [cases] = build(chart, name).values()
        assert candidates(cases[0]) == [label.replace("_", " ") for label in labels]
        assert pairs(cases) == [
            ({"message": row["text"]}, labels.index(row["category"])) for row in rows[:count]
        ]
    assert acquire_parts(dataset_of("colab/en.banking77_full"), {}, chart / "banking77", False).is_verified
    assert not acquire_parts(dataset_of("apps/jev.banking77_full"), {}, chart, False).is_verified


def shuffled_applications():
    """The five parts that share a generator, written straight from the protocol."""
    generator, made = random.Random(13), []
    mails = rows_of("phishing-email-dataset")[:6000]
    mails = [row for row in mails if row["Email Text"].strip() and row["Email Type"] != "Other"]
    generator.shuffle(mails)
    made.append(
        [({"email": row["Email Text"][:3000]}, row["Email Type"] != "Safe Email") for row in mails[:400]]
    )
    for flag, key in (("jailbreaking", "prompt"), ("toxicity", "post")):
        chats = [row for row in rows_of("toxic-chat") if row["user_input"]]
        chats = ([row for row in chats if row[flag]][:200] + [row for row in chats if not row[flag]])[:400]
        generator.shuffle(chats)
        made.append([({key: row["user_input"][:3000]}, row[flag]) for row in chats])
    made.append([])
    for number, row in enumerate(
        [r for r in rows_of("ms_marco") if len(set(r["passages"]["is_selected"])) == 2][:400]
    ):
        marks, texts = row["passages"].values()
        side = [text for text, mark in zip(texts, marks, strict=True) if mark != number % 2]
        made[-1].append(({"query": row["query"], "passage": generator.choice(side)}, 1 - number % 2))
    pool = [({"request": f"sum {n}"}, 1) for n in range(133)] + [
        ({"request": f"function {n}"}, 0) for n in range(133)
    ]
    pool += [({"request": row["text"][:400]}, 3) for row in rows_of("ag_news")[:133]]
    generator.shuffle(pool)
    return [*made, pool]


def test_the_applications_share_one_generator_together_and_alone(generated):
    together = build(generated, *(part.name for part in APPLICATIONS))
    assert [len(cases) for cases in together.values()] == [400] * 9 + [399]
    assert list(map(pairs, together.values()))[5:] == shuffled_applications()
    for name, cases in together.items():
        assert build(generated, name) == {name: cases}
    last = APPLICATIONS[-1].name
    assert build(generated, last, limit=7) == {last: together[last][:7]}


def test_a_part_says_which_earlier_part_it_needs():
    with pytest.raises(
        UnavailableError, match=r"go on from those of apps/app\.guardrails_jailbreak.*non-commercial"
    ):
        dataset_of("apps/app.rag_relevance", known=part_sources()).pass_gate(False)


def test_tickets_and_mails_are_selected_and_shortened(generated):
    tickets, mails = map(pairs, build(generated, "apps/app.support_triage", "apps/app.email_spam").values())
    assert tickets[0][0]["body"] == ('Dear team,\n\n"1"' + "\nx" * 2000)[:3000]
    assert tickets[1:4] == [
        ({"subject": "s2s2", "body": 'Dear team,\n\n"2"'}, 9),
        ({"subject": "s4s4s4s4", "body": 'Dear team,\n\n"4"'}, 0),
        ({"subject": "", "body": 'Dear team,\n\n"5"'}, 8),
    ]
    assert mails[:2] == [({"subject": "", "body": "buy 0"}, 0), ({"subject": "re : 1", "body": "buy 1"}, 1)]


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("Hi\r\n> quoted\r\nthere \t you\r\nOn Monday, A wrote:\r\nold", "Hi\nthere you"),
        ("From: me\\nkept\n---- Original Message ----\nold", "From: me\nkept"),
        ("Thanks for this\nPlease pay.\n\nBest regards,\nA name", "Thanks for this\nPlease pay."),
        ("One\n\n\nThis is CONFIDENTIAL.\nDelete it.\n \nTwo\n-- \nsig", "One\n\nTwo"),
        ("a\nthanks\n" + "b\n" * 20, "a\nthanks" + "\nb" * 20),
    ],
)
def test_a_mail_loses_its_history_sign_off_and_notices(body, left):
    assert clean_body(body) == left


def test_every_colab_and_language_part_is_posed(generated):
    dataset = dataset_of(*(part.name for part in (*COLAB, *LANGUAGES)))
    acquired = acquire_parts(dataset, {}, generated, False)
    examples = build_examples(dataset, acquired.table_files, None)
    sizes = {part.name: part.cases for part in (*COLAB, *LANGUAGES)} | {"colab/typed_decisions": 1200}
    assert Counter(examples.slices["suite"].to_pylist()) == sizes
    gold = dict(zip(examples.ids.to_pylist(), examples.gold.to_pylist(), strict=True))
    for name, (label, soft, score) in {
        "typed_decisions/0/desk": ("returns", [0, 0.9], None),
        "typed_decisions/0/late": ("true", [0.3, 0.7], None),
        "typed_decisions/1/late": ("false", [0.8, 0.2], None),
        "typed_decisions/2/late": ("false", [0.5, 0.5], None),
        "typed_decisions/0/hurry": ("2", [0, 0.4, 0.6], 2),
        "typed_decisions/1/hurry": ("2", [0, 0.4, 0.6], 1.6),
        "en.boolq/3/answer": ("true", None, None),
        "en.sst5/4/sentiment": ("4", None, None),
        "xnli.th/2/relation": ("contradiction", None, None),
        "en.banking77_full/1/intent": ("intent 1", None, None),
    }.items():
        found = gold[f"colab/{name}"]
        assert (found["label"], found["probabilities"], found["score"]) == (label, pytest.approx(soft), score)
    inputs = examples.inputs.to_pylist()
    assert [json.loads(each["state"]) for each in inputs[2:4]] == ["note 0", {"note": 1}]
    assert len({each["case"] for each in inputs[:1200]}) == 400
    assert '"area_7.x": "area 7: x"' in inputs[1207]["question"]


def test_a_bad_row_is_named(tmp_path):
    rows = rows_of("emotion")
    rows[4]["label"] = 6
    with pytest.raises(
        InputError, match=r'parquet, row 5: "label" is "6", but it takes a number from 0 to 5'
    ):
        build(write_copy(tmp_path, "emotion", rows), "colab/en.emotion")


def test_a_mail_may_be_larger_than_a_block_of_the_csv_reader(tmp_path):
    rows = [
        {**row, "Email Text": 'a "long",\nmail ' * 400_000} for row in rows_of("phishing-email-dataset")[:2]
    ]
    [cases] = build(
        write_copy(tmp_path, "phishing-email-dataset", rows), "apps/app.phishing", limit=9
    ).values()
    assert [case.state["email"] for case in cases] == [rows[0]["Email Text"][:3000]] * 2


def picture(shade):
    Image.new("L", (2, 2), shade).save(content := io.BytesIO(), "PNG")
    return {"bytes": content.getvalue(), "path": None}


def test_questions_about_images(tmp_path, monkeypatch):
    monkeypatch.setenv("EVALLAKE_CACHE", str(tmp_path / "cache"))
    asked = {"question": "Which?", "choices": ["1", "b"], "answer": 1, "correct_choice_idx": 0, "hint": ""}
    rows = [{**asked, "image": picture(1)}, {**asked, "image": None}]
    rows += [
        {**asked, "image": picture(2), "choices": ["b", "b"]},
        {**asked, "image": picture(3), "hint": "Look."},
    ]
    votes = [{"answer": answer} for answer in ("yes", "yes", "yes", "no", "maybe")]
    voted = [
        {"image": picture(9), "image_id": n, "question": "Is it?", "answer_type": kind, "answers": votes}
        for n in range(40)
        for kind in ("yes/no", "number")
    ]
    for name, content in (("A-OKVQA", rows), ("ScienceQA", rows), ("VQAv2", voted)):
        write_copy(tmp_path, name, content)
    okvqa, science, vqa = build(tmp_path, *(part.name for part in VISION), limit=10_000).values()
    assert (pairs(okvqa), pairs(science)) == ([({}, 0), ({}, 0)], [({}, 1), ({"context": "Look."}, 1)])
    assert [Image.open(case.image).getpixel((0, 0)) for case in science] == [1, 3]
    assert 0 < len(vqa) < 68 * 10 and len(vqa) % 68 == 0
    assert (vqa[0].decisions[0].gold, vqa[0].decisions[0].distribution) == (1, [0.25, 0.75])
    with pytest.raises(PinError, match="2 of the 2,017 cases"):
        build(tmp_path, "vision/scienceqa")


def test_our_wordings_differ_from_layas_which_can_replace_them(chart):
    theirs = json.loads((chart / "questions.json").read_text())["questions"]
    for name, entry in shipped_wordings(theirs).items():
        [(question_id, ours)] = entry.items()
        assert ours["instructions"] != theirs[name][question_id]["instructions"]
    own = dataset_of(*PARTS)
    supplied = own.with_questions(chart / "questions.json")
    assert supplied.wordings == theirs
    assert own.pin != supplied.pin == own.pin_with(supplied.supplied_digest)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (None, '"xnli" is missing'),
        ({"type": "noul"}, 'must have the type "choice"'),
        ({"instructions": " "}, 'needs "instructions"'),
        (
            {"criteria": dict.fromkeys(["neutral", "entailment", "contradiction"])},
            "in this order: entailment",
        ),
    ],
)
def test_a_wording_that_would_change_the_gold_is_refused(tmp_path, change, message):
    entry = change and {"relation": {**shipped_wordings(["xnli"])["xnli"]["relation"], **change}}
    (file := tmp_path / "questions.json").write_text(json.dumps({"questions": {"xnli": entry}}))
    with pytest.raises(InputError, match=message):
        dataset_of("colab/xnli.en").with_questions(file)
