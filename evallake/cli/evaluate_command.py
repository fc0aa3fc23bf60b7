"""Score saved predictions, or a provider, against your gold."""

import argparse
import json
from contextlib import nullcontext
from pathlib import Path

from evallake.cli.shared import (
    Once,
    add_predicting_arguments,
    add_repeated,
    positive,
    stdout_to_stderr,
    without_pandas,
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", help="see `evallake list tasks`")
    parser.add_argument(
        "--gold",
        required=True,
        nargs="+",
        action="extend",
        metavar="PATH",
        help="a file or a DuckDB query; several are several references",
    )
    answers = parser.add_mutually_exclusive_group()
    answers.add_argument(
        "--pred",
        action=Once,
        nargs="+",
        metavar="PATH",
        help="a file or a query of predictions (default: a column of the gold file); for decision, several files",
    )
    answers.add_argument(
        "--provider", action=Once, metavar="P", help="a provider to run; see `evallake list providers`"
    )
    add_repeated(parser, "--option", "KEY=VALUE", "configures the provider")
    add_repeated(parser, "--scoring", "KEY=VALUE", "configures the metric")
    parser.add_argument(
        "--id-col",
        action=Once,
        metavar="C",
        help="the column that pairs two files, or GOLD=PREDICTED (default: id)",
    )
    parser.add_argument("--text-col", action=Once, metavar="C", help="the provider's input (default: text)")
    parser.add_argument("--label-col", action=Once, metavar="C", help="the gold (default: label)")
    parser.add_argument(
        "--predicted-col", action=Once, metavar="C", help="the prediction (default: prediction)"
    )
    parser.add_argument(
        "--predicted-label-col",
        action=Once,
        metavar="C",
        help="dependency relations, if apart from the heads",
    )
    add_repeated(parser, "--field", "OURS=THEIRS", "names a field inside a nested value, as in start=from")
    parser.add_argument("--encoding", action=Once, metavar="NAME", help="of the files that aren't Unicode")
    add_repeated(parser, "--reading", "KEY=VALUE", "chooses between two readings of a file")
    parser.add_argument("--top-k", type=positive, metavar="K", help="for imageclassification")
    add_repeated(parser, "--label-map", "A=B", "reads the predicted label A as B")
    add_repeated(parser, "--by", "COLUMN", "also scores each value of a gold column")
    parser.add_argument("--ci", action="store_true", help="adds a 95%% interval to each figure")
    parser.add_argument("--save", metavar="NAME", help="commits the run to the lake")
    parser.add_argument(
        "--force", action="store_true", help="with --save, predicts again even if nothing changed"
    )
    parser.add_argument("--json", action="store_true", help="prints the report as JSON")
    add_predicting_arguments(parser)


def execute(args: argparse.Namespace) -> None:
    with nullcontext() if args.provider else without_pandas(), stdout_to_stderr():
        from evallake.api.evaluating import evaluate
        from evallake.ingest.files.query import Query, is_query
        from evallake.ingest.options import split_pairs

        report = evaluate(
            args.provider,
            [Query(gold) if is_query(gold) else Path(gold) for gold in args.gold],
            task=args.task,
            predictions=args.pred and (args.pred[0] if len(args.pred) == 1 else list(map(Path, args.pred))),
            options=split_pairs(args.option, "--option"),
            scoring=split_pairs(args.scoring, "--scoring"),
            id_col=args.id_col,
            text_col=args.text_col,
            label_col=args.label_col,
            predicted_col=args.predicted_col,
            predicted_label_col=args.predicted_label_col,
            fields=split_pairs(args.field, "--field"),
            encoding=args.encoding,
            reading=split_pairs(args.reading, "--reading"),
            top_k=args.top_k,
            label_map=split_pairs(args.label_map, "--label-map"),
            by=args.by,
            ci=args.ci,
            save=args.save,
            force=args.force,
            keep_failures=args.keep_failures,
            cluster=args.cluster,
            workers=args.workers,
            lake=args.lake,
        )
    # Python indents JSON slowly, and nobody reads thousands of classes by eye.
    indent = 2 if len(report.per_class) <= 2000 else None
    print(json.dumps(report.to_dict(), indent=indent, allow_nan=False) if args.json else report)
