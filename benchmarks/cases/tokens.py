"""`ner`, `pos`, `wordsegmentation` and `dependencyparsing`, on real test sets repeated to size."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks.harness import START_UP_FLOOR, Case, Command, evallake, peer, test_data

SENTENCES = 100_000
WNUT = ("wnut17/emerging.test.annotated", "wnut17/submissions/arcada")
PORTUGUESE = ("ud-conll18/00-gold-standard/pt_bosque.conllu", "ud-conll18/conll18-baseline/pt_bosque.conllu")
CHINESE = ("ud-conll18/00-gold-standard/zh_gsd.conllu", "ud-conll18/conll18-baseline/zh_gsd.conllu")
TREEBANK_TASKS = {
    "pos": (PORTUGUESE, ["accuracy=UPOS"]),
    "wordsegmentation": (CHINESE, ["f1=Words", "tokens_f1=Tokens"]),
    "dependencyparsing": (PORTUGUESE, ["uas=UAS", "las=LAS"]),
}

Files = tuple[Path, Path]


def cases(folder: Path) -> Iterator[Case]:
    def inputs(name: str, real: Sequence[str], count: int) -> tuple[Files, Callable[[], None]]:
        files = folder / f"gold-{count}-{name}", folder / f"predicted-{count}-{name}"
        return files, partial(_write, real, files, count)

    for name in ("wnut.conll", "wnut.jsonl"):
        files, prepare = inputs(name, WNUT, SENTENCES)
        kind = name.partition(".")[2]
        for mode, target in (("default", 10), ("strict", 2), ("seqeval", 2)):
            script = peer("ner.py", *files, *(["strict"] if mode == "strict" else []))
            ours = _evaluate("ner", files, "--scoring", f"mode={mode}")
            yield Case(f"ner, {kind}, {mode}", ours, script, "seqeval", target, prepare=prepare, agree=_agree)
        yield _tenfold(f"ner, {kind}", "ner", partial(inputs, name, WNUT))
    files, prepare = inputs("wnut.jsonl", WNUT, SENTENCES)
    yield Case(
        "pos, jsonl",
        _evaluate("pos", files),
        peer("pos.py", *files),
        "scikit-learn",
        2,
        prepare=prepare,
        agree=_agree,
    )
    yield _real("ner", WNUT)
    for task, (real, rows) in TREEBANK_TASKS.items():
        name = Path(real[0]).name
        files, prepare = inputs(name, real, SENTENCES)
        script = peer("treebanks.py", *files, *rows)
        yield Case(
            f"{task}, conllu",
            _evaluate(task, files),
            script,
            "udeval",
            2,
            prepare=prepare,
            agree=_agree,
            repeats=1,
        )
        yield _real(task, real)
        yield _tenfold(f"{task}, conllu", task, partial(inputs, name, real))
    files, prepare = inputs(Path(PORTUGUESE[0]).name, PORTUGUESE, SENTENCES)
    ours = _evaluate("dependencyparsing", files, "--scoring", "subtypes=true")
    script = peer("treebanks.py", *files, "uas=UAS")
    yield Case(
        "dependencyparsing, subtypes", ours, script, "udeval", 2, prepare=prepare, agree=_agree, repeats=1
    )


def _evaluate(task: str, files: Sequence[Path], *options: str) -> Command:
    return evallake("evaluate", task, "--gold", files[0], "--pred", files[1], "--json", *options)


def _real(task: str, real: Sequence[str]) -> Case:
    ours = _evaluate(task, [test_data() / name for name in real])
    return Case(f"{task}, a real test set", ours, START_UP_FLOOR, "start-up floor", 1 / 3, repeats=5)


def _tenfold(name: str, task: str, inputs: Callable[[int], tuple[Files, Callable[[], None]]]) -> Case:
    """Linear growth would be a speed-up of 1 / 10. The target leaves a fifth for noise."""
    (large, write_large), (small, write_small) = inputs(10 * SENTENCES), inputs(SENTENCES)
    return Case(
        f"{name}, a million sentences",
        _evaluate(task, large),
        _evaluate(task, small),
        "evallake on a tenth",
        target=1 / 12,
        memory_limit_mib=2048,
        prepare=lambda: (write_large(), write_small()),
        repeats=1,
    )


def _agree(ours: str, theirs: str) -> bool:
    overall = json.loads(ours)["overall"]
    return all(math.isclose(overall[key], value, abs_tol=1e-9) for key, value in json.loads(theirs).items())


def _write(real: Sequence[str], files: Files, count: int) -> None:
    if files[1].exists():
        return
    sides = [(test_data() / name).read_text(encoding="utf-8").strip().split("\n\n") for name in real]
    for path, sentences, key in zip(files, sides, ("label", "prediction"), strict=True):
        spell = partial(_record, key) if path.suffix == ".jsonl" else "{}\n\n".format
        text = "".join(map(spell, sentences))
        with path.open("w", encoding="utf-8") as file:
            file.writelines([text] * math.ceil(count / len(sides[0])))


def _record(key: str, sentence: str) -> str:
    tokens, tags = zip(*(line.split() for line in sentence.split("\n")), strict=True)
    return json.dumps({"tokens": tokens, key: tags} if key == "label" else {key: tags}) + "\n"
