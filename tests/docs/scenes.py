"""What each page takes for granted, beyond the common files."""

import json
import shutil
import threading
import venv
from contextlib import ExitStack
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

import openpyxl

import evallake
from evallake.ingest.digests import file_digest
from evallake.warehouse.suites.shipped import shipped
from examples import stand_in
from tests import figure_results, projects, redfm
from tests.docs.files import REVIEWS, SENTENCES, write, write_rows
from tests.docs.pages import ROOT
from tests.hub_stand_in import HubStandIn
from tests.pdfs import write_pdf
from tests.providers.hf import tiny
from tests.providers.mock_server import mock_server

OLMOCR_BENCH = shipped().datasets["olmOCR-bench"]
REDFM = shipped().datasets["REDFM"]

SCENES = {}
TICKETS = [
    {"id": n, "text": text, "label": label, "team": "ab"[n % 2]}
    for n, (text, label) in enumerate([("an outage", "urgent"), ("broken", "urgent"), ("idea", "normal")] * 4)
]


@dataclass
class Scene:
    hub: HubStandIn
    stack: ExitStack
    # Variables that the page's Python takes as given.
    names: dict = field(default_factory=dict)
    # Text of the page that the reader has to fill in, to what they put there.
    filled: dict = field(default_factory=dict)


def before(*pages):
    def register(function):
        for page in pages:
            SCENES.setdefault(page if page.endswith(".md") else f"docs/{page}.md", []).append(function)
        return function

    return register


@before("models")
def tiny_checkpoints(scene):
    if not find_spec("torch"):
        return
    tiny.tagger(Path("my-tagger"), {"B-PER": ["Jane"], "I-PER": ["Doe"], "B-MISC": ["Acme"]})
    sentiment = tiny.classifier(Path("sentiment"), id2label={0: "NEGATIVE", 1: "POSITIVE"})
    scene.hub.add("distilbert/distilbert-base-uncased-finetuned-sst-2-english", sentiment)


@before("models")
def numbered_labels(scene):
    write_rows("reviews.csv", [row | {"label": int(row["label"] == "positive")} for row in REVIEWS])


@before("built-in-suites")
def redfm_on_the_hub(scene):
    scene.hub.add(REDFM.repo, redfm.write_copy("redfm"), commit=REDFM.pin)


@before("built-in-suites", "tasks/parsing")
def olmocr_bench(scene):
    for file in map(Path, OLMOCR_BENCH.files):
        write(f"copy/bench_data/pdfs/{file.stem}/page.pdf", "corrupt")
        test = {"pdf": f"{file.stem}/page.pdf", "page": 1, "id": file.stem, "type": "present", "text": "Some"}
        write_rows(f"copy/{file}", [test])
        write(f"outputs/marker/{file.stem}/page_pg1_repeat1.md", "Other words")
    write_pdf("copy/bench_data/pdfs/old_scans/page.pdf", "Some text")
    shutil.copytree("copy/bench_data", "bench_data")
    scene.hub.add(OLMOCR_BENCH.repo, Path("copy"), commit=OLMOCR_BENCH.pin)


@before("suites")
def tickets_on_the_hub(scene):
    scene.hub.add("OWNER/tickets", {"data/test-00000.parquet": "any bytes"})


@before("publishing")
def a_decision_suites_run(scene):
    figure_results.write_jevbench(Path("jevbench"))
    projects.measure_suite(
        "jevbench", providers=["my_model.py:model"], dataset_roots={"jevbench": "jevbench"}
    )


@before("built-in-suites", "tasks/decisions")
def jevbench(scene):
    Path("jevbench/datasets").mkdir(parents=True)
    figure_results.write_jevbench(public := Path("jevbench/datasets/public"))
    ids = [
        json.loads(line)["id"] for file in public.glob("*.jsonl") for line in file.read_text().splitlines()
    ]
    answers = [{"task_id": each, "probs": {"a": 0.8, "b": 0.1, "c": 0.1}} for each in ids]
    write_rows("runs/my-model/predictions.jsonl", answers)
    # Its files are checked against their real digests, so generated ones can only be a local copy.
    scene.filled["run --suite jevbench"] = f"run --dataset-root jevbench={public} --suite jevbench"


@before("cluster")
def fewer_workers(scene):
    scene.filled["--workers 4"] = "--workers 1"


@before("runs")
def logs(scene):
    shutil.copytree(ROOT / "tests/logs/lm_eval/HuggingFaceTB__SmolLM2-135M-Instruct", "lm-eval-output")
    Path("logs").mkdir()
    shutil.copy(ROOT / "tests/logs/inspect/strong.eval", "logs")


@before("inputs")
def a_workbook(scene):
    book = openpyxl.Workbook()
    for row in [("id", "prediction"), *((row["id"], "positive") for row in REVIEWS)]:
        book.active.append(row)
    book.save("predictions.xlsx")


@before("reuse")
def distinct_reviews(scene):
    write_rows("reviews.csv", [row | {"text": f"{row['text']} {row['id']}"} for row in REVIEWS])


@before("storage")
def a_run(scene):
    projects.save_labels("small")


@before("dbt")
def a_past_run(scene):
    evallake.evaluate(data=TICKETS, predictions=["urgent", "normal"] * 6, task="classification", save="old")


@before("python-providers")
def another_environment(scene):
    venv.create(".venv-old", symlinks=True)


@before("servers")
def a_server(scene):
    url, _ = scene.stack.enter_context(mock_server(lambda call: "positive"))
    scene.filled["http://127.0.0.1:8000/v1"] = url


@before("suites")
def tickets_in_a_package(scene):
    write_rows(file := "acme_evals/data/triage.csv", TICKETS)
    scene.filled["sha256:..."] = f"sha256:{file_digest(Path(file))}"


def an_example(scene, page):
    """Puts the reader in a copy of its folder, with the stand-in on a free port."""
    shutil.copytree((ROOT / page).parent, ".", dirs_exist_ok=True)
    server = scene.stack.enter_context(stand_in.Server(("127.0.0.1", 0), stand_in.Handler))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    scene.stack.callback(server.shutdown)
    scene.filled["127.0.0.1:8000"] = f"127.0.0.1:{server.server_port}"


@before("tutorial")
def the_target_branch(scene):
    scene.filled["base/router.py"] = "router.py"


@before("notebooks")
def two_taggers(scene):
    for name in ("old", "new"):
        evallake.evaluate(data="test.conll", predictions=f"{name}.conll", task="ner", save=name)


@before("latency")
def one_thread(scene):
    scene.filled["threads=4"] = "threads=1"


@before("tasks/labels")
def a_labelled_image(scene):
    write_rows("labels.csv", [{"file": "crane.png", "label": "crane"}])


@before("tasks/texts")
def squad_and_a_transcript(scene):
    asked = {"id": "q", "question": "Who sat?", "answers": [{"text": "Jane", "answer_start": 0}]}
    article = {"title": "Sitting", "paragraphs": [{"context": "Jane sat", "qas": [asked]}]}
    write("dev-v2.0.json", json.dumps({"version": "v2.0", "data": [article]}))
    write("predictions.json", json.dumps({"q": "Jane"}))
    write("output.trn", "He was not. (clip-1)\nshe is (clip-2)\n")


@before("tasks/retrieval")
def a_beir_folder(scene):
    write("scifact/qrels/test.tsv", "query-id\tcorpus-id\tscore\n1\ta\t1\n2\tb\t1\n")
    write_rows("scifact/queries.jsonl", [{"_id": "1", "text": "cat"}, {"_id": "2", "text": "dog"}])
    write_rows("scifact/corpus.jsonl", [{"_id": "a", "text": "the cat"}, {"_id": "b", "text": "a dog"}])


@before("language-models")
def a_pin(scene):
    scene.filled["sha256:..."] = f"sha256:{'0' * 64}"


@before("judges")
def drafts_and_peoples_labels(scene):
    write("drafts.txt", "the cat sat down\n" * len(SENTENCES))
    write_rows("labelled.csv", [{"id": n, "label": 3 + n % 4} for n in range(1, 7)])
