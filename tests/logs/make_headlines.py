"""Makes `headlines/` with the real inspect_ai: logs whose headline is no plain mean. Run it in this folder."""

import contextlib
import shutil
import tempfile
from pathlib import Path

import inspect_ai
from inspect_ai import Epochs, Task
from inspect_ai.dataset import Sample
from inspect_ai.log import HeadlineMetric
from inspect_ai.scorer import SampleScore, Score, accuracy, frequency, grouped, metric, scorer


def graded(metrics, is_right=lambda state: state.sample_id <= 5):
    @scorer(metrics=metrics, name="graded")
    def make():
        async def score(state, target):
            return Score(value="C" if is_right(state) else "I")

        return score

    return make()


@metric
def shares():
    def compute(scores: list[SampleScore]):
        return {"right": sum(each.score.value["right"] for each in scores) / len(scores)}

    return compute


@scorer(metrics=[shares()])
def record():
    async def score(state, target):
        return Score(value={"right": state.sample_id <= 5, "brief": True})

    return score


def run(name, **task):
    dataset = [Sample(input="?", id=n, metadata={"group": str(n <= 2)}) for n in range(1, 9)]
    task = Task(name="headlines", dataset=dataset, solver=[], **task)
    log = inspect_ai.eval(task, model="mockllm/model", log_dir="logs", display="none")[0]
    shutil.copy(log.location, kept / f"{name}.eval")


kept = Path("headlines").absolute()
kept.mkdir(exist_ok=True)
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    run(
        "named_headline",
        scorer=graded([accuracy()], lambda state: state.epoch == 1),
        epochs=Epochs(3, ["mean", "pass_at_3"]),
        headline_metric=HeadlineMetric(reducer="pass_at_3", metric="accuracy"),
    )
    run("frequency", scorer=graded([frequency()]))
    run("grouped_by_groups", scorer=graded([grouped(accuracy(), "group", all="groups")]))
    run("grouped_by_samples", scorer=graded([grouped(accuracy(), "group")]))
    run("records", scorer=record())
