"""One of two classes for each example, and a score for its being the positive one."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import (
    Column,
    as_keys,
    as_keys_or_json,
    as_nested,
    first_true,
    rename,
    to_keys,
)
from evallake.ingest.files.reading import advice
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.files.source import Source
from evallake.ingest.readers.arrays import items, lengths, spread
from evallake.ingest.readers.base import Examples
from evallake.ingest.readers.labels import ClassColumnsReader
from evallake.ingest.readers.numbers import NumberReader, finite_numbers
from evallake.ingest.readers.rankings import candidate_names, rankings
from evallake.ingest.readers.score_columns import probability_columns

# Class names, in any case, from which it is clear which class is the positive one.
_PLAINLY_POSITIVE = ("1", "+1", "true", "yes", "positive", "pos")
_PLAINLY_NEGATIVE = ("0", "-1", "false", "no", "negative", "neg")
_LISTED = 6
# How far probabilities may be off once they are rounded.
_ROUNDING = 0.02


def positive_class(classes: Collection[str], stated: str | None) -> str:
    """Return the positive class as the gold spells it. Raise InputError if that isn't clear, or there are over two."""
    shown = ", ".join(f'"{name[:60]}"' for name in sorted(classes)[:_LISTED])
    if len(classes) > _LISTED:
        shown += ", ..."
    if any(name.casefold() == "nan" for name in classes):
        raise InputError(f"The gold's classes are {shown}, and NaN is none. Fill it in or drop those rows.")
    if len(classes) > 2:
        raise InputError(
            f"The gold has {len(classes):,} classes ({shown}), and binary takes two. Check --label-col and the "
            "labels' spelling, or use classification for more classes and regression for numbers."
        )
    if stated is not None:
        stated = to_keys(pa.array([stated]))[0].as_py() or ""
        spelled = [name for name in classes if name.casefold() == stated.casefold()]
        if not spelled and len(classes) == 2:
            raise InputError(f'The positive class "{stated}" is neither of the gold\'s: {shown}.')
        return stated if stated in classes or not spelled else spelled[0]
    positives = [name for name in classes if name.casefold() in _PLAINLY_POSITIVE]
    negatives = [name for name in classes if name.casefold() in _PLAINLY_NEGATIVE]
    if len(positives) > 1 or len(negatives) > 1 or len(positives + negatives) < len(classes):
        choices = " or ".join(advice("--scoring", f"positive={name}") for name in sorted(classes))
        raise InputError(
            f"The gold's classes are {shown}. Say which one a high score stands for, with {choices}."
        )
    return positives[0] if positives else "1"


class BinaryReader(NumberReader, ClassColumnsReader):
    """Reads two classes and a score. Of a prediction with a score for each class, it keeps the positive one's."""

    gold_type = pa.string()
    label_names = ("label", "target", "y_true")
    prediction_names = (
        *("prediction", "score", "probability", "prob", "proba", "logit"),
        *("y_score", "y_prob", "y_proba", "y_pred"),
    )
    detail_names = ()
    # The classes of the whole gold. A provider's outputs are read in parts, which may have only one.
    classes: Sequence[str] = ()

    def examples(self, sources: Sequence[Source]) -> Examples:
        """Read the examples and check their classes, before any provider is paid."""
        found = super().examples(sources)
        self.classes = found.gold.unique().to_pylist()
        positive_class(self.classes, self.scoring.positive)
        return found

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        return rename(as_keys(sheet, column), self.columns.label_map)

    def saved_column(self, sheet: Sheet, examples: Examples) -> tuple[Sheet, str]:
        """Find the column of scores.

        `--predicted-col prediction,score` names a class and the model's confidence in it.
        """
        chosen = self.columns.prediction
        own_label = None if sheet is examples.sheet else sheet.find(*self.label_names)
        label = sheet.find("prediction", "y_pred") or own_label
        first, _, second = (chosen or "").partition(",")
        if second and label and sheet.find(first) == label:
            columns = {
                "label": as_keys(sheet, label),
                "score": finite_numbers(sheet, sheet.require(second, flag="--predicted-col")),
            }
            records = pa.table(columns).to_struct_array()
            return replace(
                sheet, table=sheet.table.drop_columns(label).append_column(str(chosen), records)
            ), str(chosen)
        present = [] if chosen else [found for name in self.prediction_names if (found := sheet.find(name))]
        scores = [name for name in present if name != label]
        if len(present) > 1 or (label and scores and _may_be_confidences(sheet, scores[0])):
            choices = " or ".join(advice("--predicted-col", name) for name in present)
            message = (
                f"In {sheet.name}, say which column has the score of the positive class, with {choices}."
            )
            if label and scores:
                both = advice("--predicted-col", f"{label},{scores[0]}")
                message += f' If "{scores[0]}" is the confidence in "{label}", add {both}.'
            raise InputError(message)
        shares = ",".join(probability_columns(sheet)) if label and present == [label] else ""
        if label and shares and pc.count_distinct(as_keys_or_json(sheet, label)).as_py() <= 2:
            raise InputError(
                f'In {sheet.name}, "{label}" has only a class for each example, and the columns {shares} have '
                f"probabilities. Say which to score, with {advice('--predicted-col', shares)} or "
                f"{advice('--predicted-col', label)}."
            )
        return super().saved_column(sheet, examples)

    def numbers(self, sheet: Sheet, column: str) -> Column:
        cells = sheet.table[column]
        first = cells.drop_null()[:1] if cells.null_count else cells[:1]
        first = as_nested(Sheet(sheet.name, pa.table({column: first}), sheet.place), column)
        is_lone = pa.types.is_list(first.type) and len(items(first)) == 1
        if not pa.types.is_nested(first.type) or (is_lone and not pa.types.is_nested(first.type.value_type)):
            return finite_numbers(sheet, column)
        scores = self._positive_scores(sheet, column, rankings(sheet, column).combine_chunks())
        return finite_numbers(Sheet(sheet.name, pa.table({column: scores}), sheet.place), column)

    def _positive_scores(self, sheet: Sheet, column: str, ranked: pa.Array) -> Column:
        names = rename(candidate_names(items(ranked)), self.scoring.label_map)
        positives, negatives = self._names()
        folded, scores = pc.utf8_lower(names), items(ranked).field("score")
        is_positive = pc.is_in(folded, value_set=pa.array(positives))
        # A pipeline gives only the likelier class, and the other has the rest of the probability.
        is_other = pc.and_(
            pc.and_(
                pc.is_in(folded, value_set=pa.array(negatives)), pc.equal(spread(ranked, lengths(ranked)), 1)
            ),
            pc.less_equal(pc.abs(pc.subtract(scores, 0.5)), 0.5),
        )
        is_used = pc.or_kleene(is_positive, is_other).fill_null(False)
        owners = pc.list_parent_indices(ranked).filter(is_used)
        used = pc.if_else(is_positive, scores, pc.subtract(1, scores)).filter(is_used)
        found = used.take(pc.index_in(pa.arange(0, len(ranked)), value_set=owners))
        if len(owners) > len(owners.unique()):
            raise InputError(f'In {sheet.name}, "{column}" has several scores for the positive class.')
        if (row := first_true(pc.and_(found.is_null(), ranked.is_valid()))) is not None:
            given = candidate_names(ranked[row].values).to_pylist()[:_LISTED]
            positive = positive_class(self.classes, self.scoring.positive)
            raise sheet.error(
                row,
                f'"{column}" has no score for the positive class "{positive}", but names {", ".join(given)}. '
                "Say which of the gold's classes each is, with --label-map PREDICTED=GOLD.",
            )
        # A vector's position 1 needn't be the class "1", if the classes are 1 and 2, or the model has three.
        is_unknown = pc.invert(pc.is_in(folded, value_set=pa.array([*positives, *negatives])))
        at = first_true(pc.and_(is_unknown, items(ranked).field("label").is_null()))
        if at is not None and len(self.classes) == 2:
            raise sheet.error(
                pc.list_parent_indices(ranked)[at].as_py(),
                f'"{column}" has a score for position {names[at]}, which is neither of the gold\'s classes. '
                "Say which class each position is, from 0, with --label-map PREDICTED=GOLD.",
            )
        _refuse_logits(sheet, column, ranked)
        return found

    def _names(self) -> tuple[list[str], list[str]]:
        """What a prediction may call the positive class, and the other, in lower case."""
        positive = positive_class(self.classes, self.scoring.positive).lower()
        others = [name.lower() for name in self.classes if name.lower() != positive]
        plain = [_PLAINLY_POSITIVE, _PLAINLY_NEGATIVE]
        if positive in _PLAINLY_NEGATIVE:
            plain.reverse()
        if positive in plain[0] and all(name in plain[1] for name in others):
            return list(plain[0]), list(plain[1])
        return [positive], others or [""]


def _refuse_logits(sheet: Sheet, column: str, ranked: pa.Array) -> None:
    """Refuse a logit for each class. Log-probabilities pass, and so does a margin beside its negation.

    A softmax depends on all of a row's logits, so one of them alone would rank the examples differently.
    """
    scores, rows = items(ranked).field("score"), pc.list_parent_indices(ranked)
    is_outside = pc.greater(pc.abs(pc.subtract(scores, 0.5)), 0.5 + _ROUNDING)
    if not pc.any(is_outside).as_py():
        return
    table = pa.table({"row": rows, "score": scores, "share": pc.exp(scores), "is_outside": is_outside})
    wanted = [("score", "sum"), ("score", "count"), ("share", "sum"), ("is_outside", "any")]
    logits = (
        table.group_by("row")
        .aggregate(wanted)
        .filter(
            pc.field("is_outside_any")
            & (pc.field("score_count") > 1)
            & (pc.field("score_sum") != 0)
            & (pc.abs(pc.field("share_sum") - 1) > _ROUNDING)
        )
    )
    if logits.num_rows:
        raise sheet.error(
            pc.min(logits["row"]).as_py(),
            f'"{column}" has a score for each class, but they are no probabilities. Of logits, give their '
            "softmax, or the positive one less the other. Otherwise give the positive class's score alone.",
        )


def _may_be_confidences(sheet: Sheet, column: str) -> bool:
    """Whether the column may be the confidence in the predicted class, which is never under a half."""
    if pa.types.is_nested(as_nested(replace(sheet, table=sheet.table[:1]), column).type):
        return False
    lowest, highest = pc.min_max(finite_numbers(sheet, column)).as_py().values()
    return lowest is not None and 0.5 <= lowest <= highest <= 1
