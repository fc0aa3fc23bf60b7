"""The folders of lm-evaluation-harness's `--log_samples`: a run for each task, and for each group with figures."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any

import msgspec

from evallake.ingest.errors import InputError
from evallake.ingest.logs.base import (
    Figure,
    LoggedRun,
    Sample,
    UnscoredLogError,
    as_text,
    number,
    parse,
    read_json,
    read_text,
    validated,
)

# What lm-eval uses for a metric whose task names no aggregation. For all others it is the mean.
_AGGREGATIONS = {
    "word_perplexity": "weighted_perplexity",
    "byte_perplexity": "weighted_perplexity",
    "mcc": "matthews_corrcoef",
    **{name: name for name in ("perplexity", "bits_per_byte", "f1", "bleu", "chrf", "chrf++", "ter")},
}
_MODEL_SETTINGS = ("model", "model_revision", "model_sha", "model_dtype", "random_seed", "fewshot_seed")
_CHOICE_NUMBERS = re.compile(r"\d+|\[\d+(, \d+)*\]")

_SamplesOf = Callable[[str], list[Sample]]


class _Config(msgspec.Struct):
    output_type: str = ""
    doc_to_target: Any = None
    num_fewshot: int | None = None
    metric_list: list[dict[str, Any]] | None = None


class _Counts(msgspec.Struct):
    original: int
    effective: Annotated[int, msgspec.Meta(gt=0)]


class _Results(msgspec.Struct):
    results: dict[str, dict[str, Any]]
    configs: dict[str, _Config]
    date: Annotated[float, msgspec.Meta(ge=0, le=1e11)]
    counts: dict[str, _Counts] = msgspec.field(name="n-samples", default={})
    group_subtasks: dict[str, list[str]] = {}
    higher_is_better: dict[str, dict[str, bool | None]] = {}
    task_hashes: dict[str, str] = {}
    versions: dict[str, Any] = {}
    config: dict[str, Any] = {}
    model_name: str | None = None
    lm_eval_version: str | None = None


class _Line(msgspec.Struct):
    doc_id: int
    doc: Any
    target: Any
    filtered_resps: list[Any]
    resps: Any = None
    doc_hash: str = ""
    prompt_hash: str = ""
    target_hash: str = ""
    arguments: dict[str, dict[str, Any]] = {}
    # Early versions don't name it, but write the filters in the order of the results.
    filter: str = ""

    @property
    def requests(self) -> list[list[Any]]:
        """Each one's prompt, and then its continuation or its settings."""
        return [[each.get("arg_0"), each.get("arg_1")] for each in self.arguments.values()]


def read_samples_file(path: Path) -> list[LoggedRun]:
    """One task's run. The results file beside it, whose name ends in the same time, says whose it is."""
    stamp = _stamp(path)
    results = [each for each in path.parent.glob("[!.]*.json") if _stamp(each) == stamp]
    if not results:
        raise InputError(f"{path} has no results_{stamp}.json beside it, which names its model and metrics.")
    task = path.stem.removeprefix("samples_").removesuffix(f"_{stamp}")
    return read_results(read_json(results[0]), results[0], task)


def read_results(document: Any, path: Path, only: str | None = None) -> list[LoggedRun]:
    results = validated(document, _Results, str(path))
    if not any(_samples_file(path, task).exists() for task in results.configs):
        raise UnscoredLogError(
            f"{path} has no samples files beside it. Run lm-eval 0.4.3 or later with --log_samples."
        )
    if only is not None and only not in results.results:
        raise InputError(f'{path} has no results for the task "{only}".')
    samples_of = cache(partial(_task_samples, results, path))
    model = results.model_name or str(results.config.get("model", "unnamed"))
    return [
        LoggedRun(
            tool="lm-eval",
            log_id=_stamp(path),
            model=model,
            task=task,
            measured_at=datetime.fromtimestamp(results.date, UTC),
            is_subset=any(
                len(samples_of(leaf)) < count.original
                for leaf in _leaves(results, task)
                if (count := results.counts.get(leaf))
            ),
            settings={
                **{name: results.config.get(name) for name in _MODEL_SETTINGS},
                "lm_eval_version": results.lm_eval_version,
                "task_version": results.versions.get(task),
                "num_fewshot": results.configs.get(task, _Config()).num_fewshot,
            },
            figures=figures,
            samples=samples_of(task)
            if task in results.configs
            else _group_samples(results, task, samples_of),
        )
        for task in ([only] if only else results.results)
        if (figures := _figures(results, task)) and _leaves(results, task)
    ]


def _stamp(path: Path) -> str:
    return path.stem.rpartition("_")[2]


def _samples_file(results_path: Path, task: str) -> Path:
    return results_path.parent / f"samples_{task}_{_stamp(results_path)}.jsonl"


def _figure_name(metric: str, filter_name: str) -> str:
    return metric if filter_name == "none" else f"{metric},{filter_name}"


def _figures(results: _Results, task: str) -> list[Figure]:
    declared = results.configs.get(task, _Config()).metric_list or []
    stated = {str(each.get("metric")): each.get("aggregation") for each in declared}
    figures = []
    for key, value in results.results.get(task, {}).items():
        metric, comma, filter_name = key.partition(",")
        if comma and not metric.endswith("_stderr"):
            # A group's figure is always a mean of its members'.
            usual = _AGGREGATIONS.get(metric, "mean") if task in results.configs else "mean"
            aggregation = str(stated.get(metric) or usual).replace("nanmean", "mean")
            is_lower_better = results.higher_is_better.get(task, {}).get(metric) is False
            figures.append(
                Figure(_figure_name(metric, filter_name), number(value), aggregation, is_lower_better)
            )
    # The task's own order decides the headline, even if the file's keys were sorted since.
    order = {metric: at for at, metric in enumerate(stated)}
    return sorted(figures, key=lambda figure: order.get(figure.name.partition(",")[0], len(order)))


def _task_samples(results: _Results, results_path: Path, task: str) -> list[Sample]:
    """Read a task's samples. A document has a line for each filter, and those become one sample."""
    path, config, figures = _samples_file(results_path, task), results.configs[task], _figures(results, task)
    filters = list(
        dict.fromkeys(key.partition(",")[2] for key in results.results.get(task, {}) if "," in key)
    )
    samples: dict[int, Sample] = {}
    seen: Counter[int] = Counter()
    hashes = hashlib.sha256()
    for row, text in enumerate(read_text(path).split(b"\n"), 1):
        if text.strip():
            document = parse(text, where := f"{path}, line {row}")
            line = validated(document, _Line, where)
            line.filter = line.filter or next(iter(filters[seen[line.doc_id] :]), "none")
            seen[line.doc_id] += 1
            hashes.update(as_text(line.doc_hash + line.prompt_hash + line.target_hash).encode())
            sample = _sample(line, document, config, figures)
            samples[line.doc_id] = _merged(samples[line.doc_id], sample) if line.doc_id in samples else sample
    expected = results.counts[task].effective if task in results.counts else len(samples) or 1
    # Some versions count all the documents under --samples, and others only those that have the last metric.
    if len(samples) < expected and hashes.hexdigest() != results.task_hashes.get(task):
        raise InputError(f"{path} has {len(samples):,} of the run's {expected:,} documents. Copy it again.")
    if len(set(seen.values())) > 1:
        raise InputError(f"{path} lacks a line of document {min(seen, key=seen.__getitem__)}. Copy it again.")
    return [samples[doc_id] for doc_id in sorted(samples)]


def _sample(line: _Line, document: Mapping[str, Any], config: _Config, figures: list[Figure]) -> Sample:
    scores, logged = {}, {}
    weights: dict[str, float] = {}
    for figure in figures:
        metric = figure.name.partition(",")[0]
        if figure.name == _figure_name(metric, line.filter) and metric in document:
            value, weight = _score(document[metric], figure.aggregation)
            if not isinstance(document[metric], int | float):
                logged[figure.name] = document[metric]
            if value is not None:
                scores[figure.name] = value
                weights |= {figure.name: weight} if weight != 1 else {}
    details = {
        "logged": logged,
        "prompt": next((prompt for prompt, _ in line.requests), None),
        "responses": line.resps,
        "filtered": {line.filter: line.filtered_resps},
    }
    output = _output(line, config)
    sample = Sample(
        str(line.doc_id), as_text(line.doc), as_text(line.target), output, scores, weights, details
    )
    match document.get("bleu") or document.get("chrf") or document.get("chrf++"):
        case [references, str(scored) | [str(scored)]]:
            references = references if isinstance(references, list) else [references]
            return replace(sample, output=as_text(scored), references=list(map(as_text, references)))
    return sample


def _score(value: Any, aggregation: str) -> tuple[float | None, float]:
    """A score and its weight. Some metrics log a pair: a likelihood and a length, or the gold and the choice."""
    match value, aggregation:
        case [total, length], "weighted_perplexity" | "bits_per_byte" if number(total) is not None and number(
            length
        ):
            return number(total / length), length
        case [gold, chosen], "f1" | "matthews_corrcoef":
            return float(gold == chosen), 1
    return number(value), 1


def _merged(first: Sample, other: Sample) -> Sample:
    details = {name: first.details[name] | other.details[name] for name in ("logged", "filtered")}
    return replace(
        first,
        scores={**first.scores, **other.scores},
        weights={**first.weights, **other.weights},
        details={**first.details, **details},
    )


def _output(line: _Line, config: _Config) -> str:
    """The text that was written, or the likeliest choice."""
    if config.output_type == "multiple_choice" and (choice := _likeliest(line, config)) is not None:
        return choice
    responses = line.resps if config.output_type == "generate_until" and line.resps else line.filtered_resps
    while isinstance(responses, list) and len(responses) == 1:
        responses = responses[0]
    return as_text(responses)


def _likeliest(line: _Line, config: _Config) -> str | None:
    """The choice with the highest likelihood, spelled as the target is: by number or by text."""
    # `acc_mutual_info` adds each choice again without a prompt.
    requests = [each for each in line.requests if each[0]] or line.requests
    try:
        best = max(range(len(requests)), key=lambda at: float(line.filtered_resps[at][0]))
    except (TypeError, ValueError, OverflowError, LookupError):
        return None
    field = line.doc.get(str(config.doc_to_target)) if isinstance(line.doc, dict) else None
    if _CHOICE_NUMBERS.fullmatch(str(line.target)) and not isinstance(field, str):
        return str(best)
    # In Winogrande the choices are prompts, which share one continuation.
    are_prompts = all(each[1] == requests[0][1] for each in requests) and requests[0][0] != requests[-1][0]
    return as_text(requests[best][0 if are_prompts else 1]).strip()


def _leaves(results: _Results, task: str) -> list[str]:
    """The task itself, or all the tasks below a group."""
    found = [task]
    for each in found:
        found += [member for member in results.group_subtasks.get(each, []) if member not in found]
    return [each for each in found if each in results.configs]


def _group_samples(results: _Results, group: str, samples_of: _SamplesOf) -> list[Sample]:
    """A group's samples, weighted as its figures weigh its tasks: by size, or equally."""
    tasks = _leaves(results, group)
    alike = [
        figure.name
        for figure in _figures(results, group)
        if _weighs_alike(results, figure, tasks, samples_of)
    ]
    return [
        replace(
            sample,
            id=f"{task}/{sample.id}",
            slices={"task": task},
            weights=dict.fromkeys(alike, 1 / len(samples_of(task))),
        )
        for task in tasks
        for sample in samples_of(task)
    ]


def _weighs_alike(results: _Results, figure: Figure, tasks: list[str], samples_of: _SamplesOf) -> bool:
    """Whether a group's figure weighs its tasks equally. The log doesn't say, but the value shows it."""
    members = [
        (each.reported, len(samples_of(task)))
        for task in tasks
        for each in _figures(results, task)
        if each.name == figure.name and each.reported is not None
    ]
    if not members or figure.reported is None:
        return False
    by_size = sum(value * size for value, size in members) / sum(size for _, size in members)
    return not math.isclose(by_size, figure.reported)
