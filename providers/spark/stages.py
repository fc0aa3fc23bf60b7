"""What a fitted pipeline's stages declare: the columns they read and write, and their class names."""

from collections.abc import Iterator, Sequence
from typing import Any

_READS = ("inputCol", "inputCols", "featuresCol")
_WRITES = ("outputCol", "outputCols", "predictionCol", "rawPredictionCol", "probabilityCol")


def flattened(model: Any) -> Iterator[Any]:
    if isinstance(getattr(model, "stages", None), list):
        for stage in model.stages:
            yield from flattened(stage)
    else:
        yield model


def columns_written(stages: Sequence[Any]) -> list[str]:
    return [column for stage in stages for column in _columns(stage, *_WRITES)]


def columns_read(stages: Sequence[Any]) -> list[str]:
    """The columns that the data must have. Labels aren't among them: without any, Spark skips their indexer."""
    targets = {column for stage in stages for column in _columns(stage, "labelCol")}
    read = [
        column
        for at, stage in enumerate(stages)
        for column in _columns(stage, *_READS)
        if column not in columns_written(stages[:at]) and not targets.intersection(_columns(stage, *_WRITES))
    ]
    return list(dict.fromkeys(read))


def plain_predictions(stages: Sequence[Any]) -> list[str]:
    """The columns in which stages of Spark ML leave a class, in order."""
    return [
        column
        for stage in stages
        for column in _columns(
            stage, "outputCol" if type(stage).__name__ == "IndexToString" else "predictionCol"
        )
    ]


def class_names(stages: Sequence[Any], column: str) -> Sequence[str]:
    """What the numbers in `column` stand for, if its classifier was trained on a StringIndexer's output."""
    targets = [
        target
        for stage in stages
        if column in _columns(stage, "predictionCol")
        for target in _columns(stage, "labelCol")
    ]
    for stage in stages:
        if hasattr(stage, "labelsArray"):
            outputs = _columns(stage, "outputCols") or _columns(stage, "outputCol")
            for output, names in zip(outputs, stage.labelsArray, strict=True):
                if output in targets:
                    return list(names)
    return ()


def settings(stage: Any) -> dict[str, Any]:
    """A stage's uid and parameters. The uid is drawn when it is made, and kept when it is saved."""
    values = {param.name: str(value) for param, value in stage.extractParamMap().items()}
    return {"uid": stage.uid, **values}


def _columns(stage: Any, *names: str) -> list[str]:
    values = [stage.getOrDefault(name) for name in names if stage.hasParam(name) and stage.isDefined(name)]
    return [column for value in values for column in ([value] if isinstance(value, str) else value)]
