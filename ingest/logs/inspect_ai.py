"""inspect_ai's logs, as `.eval` archives or as JSON: one run each, with an example for each sample and epoch."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from evallake.ingest.errors import InputError
from evallake.ingest.logs.archive import json_members
from evallake.ingest.logs.base import (
    Figure,
    LoggedRun,
    Sample,
    UnscoredLogError,
    as_text,
    number,
    plain_settings,
    validated,
)

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
# `all` is that of `grouped()`. It is kept only if it is over the samples, as any figure that comes out as reported.
_MEANS = ("accuracy", "mean", "all")
_MOST_SLICES = 100


class _Metric(msgspec.Struct):
    value: float | None = None


class _Result(msgspec.Struct):
    name: str
    scorer: str
    reducer: str | None = None
    metrics: dict[str, _Metric] = {}


class _Results(msgspec.Struct):
    completed_samples: int = 0
    scores: list[_Result] = []
    headline: dict[str, Any] | None = None


class _Dataset(msgspec.Struct):
    samples: int | None = None


class _Eval(msgspec.Struct):
    task: str
    model: str
    created: datetime
    run_id: str = ""
    eval_id: str = ""
    task_version: Any = None
    dataset: _Dataset = msgspec.field(default_factory=_Dataset)
    config: dict[str, Any] = {}
    model_generate_config: dict[str, Any] = {}
    packages: dict[str, Any] = {}


class _Header(msgspec.Struct):
    status: str
    eval: _Eval
    results: _Results | None = None


class _Score(msgspec.Struct):
    value: Any = None
    answer: Any = None
    explanation: Any = None
    sample_id: int | str | None = None


class _Reduction(msgspec.Struct):
    scorer: str
    samples: list[_Score]
    reducer: str | None = None


class _Message(msgspec.Struct):
    content: Any = ""
    role: str = "user"


class _Choice(msgspec.Struct):
    message: _Message
    stop_reason: str = ""


class _Output(msgspec.Struct):
    completion: str = ""
    choices: list[_Choice] = []
    usage: dict[str, Any] | None = None


class _Error(msgspec.Struct):
    message: str


class _Sample(msgspec.Struct):
    id: int | str
    epoch: int
    input: str | list[_Message]
    target: str | list[str] = ""
    choices: list[str] | None = None
    output: _Output = msgspec.field(default_factory=_Output)
    scores: dict[str, _Score] | None = None
    metadata: dict[str, Any] | None = None
    total_time: float | None = None
    error: _Error | None = None
    attachments: dict[str, str] = {}


def read_document(document: Mapping[str, Any], path: Path) -> LoggedRun:
    header = _finished(document, path)
    samples = validated(document.get("samples") or [], list[Any], f"The samples of {path}")
    return _run(header, samples, document.get("reductions"), path)


def read_archive(path: Path) -> LoggedRun:
    with json_members(path) as members:
        if "header.json" not in members:
            raise UnscoredLogError(f"{path} is of a run that hasn't finished. Use `inspect eval-retry`.")
        return _run(
            _finished(members["header.json"](), path),
            (read() for name, read in members.items() if name.startswith("samples/")),
            members["reductions.json"]() if "reductions.json" in members else None,
            path,
        )


def _finished(document: Any, path: Path) -> _Header:
    header = validated(document, _Header, str(path))
    if header.status != "success":
        raise UnscoredLogError(
            f'{path} is of a run whose status is "{header.status}". Use `inspect eval-retry`.'
        )
    if not (header.results and header.results.scores):
        raise UnscoredLogError(f"{path} has no scores. Use `inspect score`.")
    return header


def _run(header: _Header, documents: Iterable[Any], reductions: Any, path: Path) -> LoggedRun:
    assert header.results
    logged = [_resolved(validated(each, _Sample, f"A sample of {path}")) for each in documents]
    if not logged:
        raise UnscoredLogError(f"{path} holds no samples. Run it without --no-log-samples.")
    if len(logged) < header.results.completed_samples:
        raise InputError(f"{path} has {len(logged):,} of its {header.results.completed_samples:,} samples.")
    logged.sort(key=lambda each: (isinstance(each.id, str), each.id, each.epoch))
    reduced = {
        (each.scorer, each.reducer): {score.sample_id: score.value for score in each.samples}
        for each in validated(reductions or [], list[_Reduction], f"The reductions of {path}")
    }
    figures: list[Figure] = []
    columns: dict[str, list[tuple[float | None, float]]] = {}
    for result in header.results.scores:
        for figure, key in _figures(result, header.results.scores, logged):
            if figure.aggregation == "mean":
                columns[figure.name] = _scores(
                    logged, result, key, reduced.get((result.scorer, result.reducer))
                )
                figure = _as_percentage(figure, columns[figure.name])
            figures.append(figure)
    headline = _headline(header.results)
    figures = [each for each in figures if each.name == headline or "stderr" not in each.aggregation]
    figures.sort(key=lambda figure: figure.name != headline)
    config, slices, has_epochs = header.eval.config, _slices(logged), any(each.epoch > 1 for each in logged)
    return LoggedRun(
        tool="inspect_ai",
        log_id=header.eval.eval_id or header.eval.run_id,
        model=header.eval.model,
        task=header.eval.task,
        measured_at=header.eval.created,
        is_subset=bool(config.get("limit") or config.get("sample_id"))
        and len({each.id for each in logged}) != header.eval.dataset.samples,
        settings={
            **plain_settings(header.eval.model_generate_config),
            "inspect_ai_version": header.eval.packages.get("inspect_ai"),
            "task_version": header.eval.task_version,
            "epochs": config.get("epochs"),
        },
        figures=figures,
        samples=[
            _sample(each, {name: column[at] for name, column in columns.items()}, slices, has_epochs)
            for at, each in enumerate(logged)
        ],
    )


def _headline(results: _Results) -> str | None:
    """The figure that the log names, or else the first metric of its first score, as the tool has it."""
    named = results.headline or {}
    fitting = [
        (result, metric)
        for result in results.scores
        for metric in result.metrics
        if all(
            named.get(key) in (None, value)
            for key, value in {
                "scorer": result.scorer,
                "score": result.name,
                "reducer": result.reducer,
                "metric": metric,
            }.items()
        )
    ]
    every = ((result, metric) for result in results.scores for metric in result.metrics)
    return next((_name(result, metric, results.scores) for result, metric in fitting or every), None)


def _name(result: _Result, metric: str, results: list[_Result]) -> str:
    """A figure's name: `scorer/metric`, with a record score's key, and the reducer if there are several."""
    prefix = result.scorer if result.name == result.scorer else f"{result.scorer}/{result.name}"
    suffix = f",{result.reducer}" if len({each.reducer for each in results}) > 1 and result.reducer else ""
    return f"{prefix}/{metric}{suffix}"


def _figures(result: _Result, results: list[_Result], logged: list[_Sample]) -> Iterator[tuple[Figure, str]]:
    """A result's figures, each with its key in a score that is a record. If none is a mean, one is added."""
    values = (score.value for sample in logged if (score := _score_of(sample, result.scorer)))
    keys = list(dict.fromkeys(key for value in values if isinstance(value, dict) for key in value))
    for metric, reported in result.metrics.items():
        aggregation = "mean" if metric in (*_MEANS, *keys) else metric
        key = metric if metric in keys and result.name not in keys else result.name
        yield Figure(_name(result, metric, results), number(reported.value), aggregation), key
    if keys and result.name not in keys:
        covered = {*result.metrics, *(each.name for each in results if each.scorer == result.scorer)}
        for key in (key for key in keys if key not in covered):
            yield Figure(_name(result, f"{key}/mean", results), None), key
    elif result.metrics.keys().isdisjoint(_MEANS[:2]):
        yield Figure(_name(result, "mean", results), None), result.name


def _as_percentage(figure: Figure, scores: list[tuple[float | None, float]]) -> Figure:
    """Mark a figure that is reported in percent. vitals, which writes these logs from R, has 62.5 for 0.625."""
    scored = [(value, weight) for value, weight in scores if value is not None]
    mean = sum(value * weight for value, weight in scored) / (sum(weight for _, weight in scored) or 1)
    percent = replace(figure, aggregation="percent")
    return (
        percent
        if figure.reported and not figure.is_as_reported(mean) and percent.is_as_reported(100 * mean)
        else figure
    )


def _score_of(sample: _Sample, scorer: str) -> _Score | None:
    """A sample's score by one scorer. vitals adds the grading model to the scorer's name, in brackets."""
    scores = sample.scores or {}
    return scores.get(scorer) or next(
        (scores[name] for name in scores if name.startswith(f"{scorer} (")), None
    )


def _scores(
    logged: list[_Sample], result: _Result, key: str, reduced: Mapping[Any, Any] | None
) -> list[tuple[float | None, float]]:
    """Each example's score and weight. A sample's epochs share one unit of weight, and a reducer's verdict."""

    def value_of(sample: _Sample) -> float | None:
        if (score := _score_of(sample, result.scorer)) is None:
            return None
        value = reduced.get(sample.id) if reduced and result.reducer not in (None, "mean") else score.value
        return _as_number(value.get(key) if isinstance(value, dict) else value)

    values = list(map(value_of, logged))
    epochs = Counter(sample.id for sample, value in zip(logged, values, strict=True) if value is not None)
    return [(value, 1 / (epochs[sample.id] or 1)) for sample, value in zip(logged, values, strict=True)]


def _as_number(value: Any) -> float | None:
    """As inspect_ai's `value_to_float`, which scores a list or other text 0."""
    if isinstance(value, list):
        return 0.0
    if not isinstance(value, str):
        return number(value)
    try:
        return _GRADES[value] if value in _GRADES else number(float(value)) or 0.0
    except ValueError:
        return _WORDS.get(value.lower(), 0.0)


def _resolved(sample: _Sample) -> _Sample:
    """The sample with its messages as text, and without its attachments, which hold images and long prompts."""

    def text(content: Any) -> str:
        if isinstance(content, list):
            parts = (part for part in content if isinstance(part, dict) and part.get("type") != "reasoning")
            return "\n".join(text(part.get("text", f"[{part.get('type')}]")) for part in parts)
        content = as_text(content)
        return as_text(sample.attachments.get(content.removeprefix("attachment://"), content))

    if isinstance(sample.input, list):
        sample.input = "\n\n".join(f"{each.role}: {text(each.content)}" for each in sample.input)
    sample.input = text(sample.input)
    first = sample.output.choices[0].message.content if sample.output.choices else ""
    sample.output.completion = text(sample.output.completion or first)
    sample.attachments = {}
    return sample


def _slices(logged: list[_Sample]) -> list[str]:
    """The keys of the metadata that sort the samples into a few groups."""
    values = defaultdict(set)
    for sample in logged:
        for key, value in (sample.metadata or {}).items():
            if isinstance(value, str | int):
                values[key].add(value)
    most = min(_MOST_SLICES, len({each.id for each in logged}) // 2)
    return sorted(key for key, found in values.items() if 1 < len(found) <= most)


def _sample(
    logged: _Sample, scores: Mapping[str, tuple[float | None, float]], slices: list[str], has_epochs: bool
) -> Sample:
    verdicts = {
        scorer: {name: getattr(score, name) for name in ("value", "answer", "explanation")}
        for scorer, score in (logged.scores or {}).items()
    }
    details: dict[str, Any] = {
        "sample_id": logged.id,
        "epoch": logged.epoch,
        "logged": verdicts,
        "usage": logged.output.usage,
    }
    details |= {"choices": logged.choices} if logged.choices else {}
    metadata = logged.metadata or {}
    sample = Sample(
        id=as_text(f"{logged.id}#{logged.epoch}" if has_epochs else str(logged.id)),
        input=as_text(logged.input),
        gold=as_text(logged.target),
        output=logged.output.completion,
        scores={name: value for name, (value, _) in scores.items() if value is not None},
        weights={name: weight for name, (_, weight) in scores.items() if weight != 1},
        details=details | {"metadata": metadata},
        slices={key: as_text(metadata.get(key, "")) for key in slices},
        seconds=number(logged.total_time),
    )
    return replace(sample, output=None, error=as_text(logged.error.message)) if logged.error else sample
