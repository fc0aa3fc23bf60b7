"""The flags that several commands share."""

from pathlib import Path

from evallake.cli.declaring import Once, argument, flag, pairs, positive, repeated, switch
from evallake.ingest.files.query import Query, is_query


def _paths_or_queries(given: list[str]) -> list[Path | Query]:
    """Mark each as one or the other, since the API would take a list of plain strings for the labels."""
    return [Query(each) if is_query(each) else Path(each) for each in given]


LAKE = flag("--lake", "LAKE", "a folder or s3://BUCKET/PREFIX (default: $EVALLAKE_LAKE, else ./lake)")
RUN = argument("run", "RUN", "a run's id, or a name, which means the last run saved under it")
TASK = argument("task", "TASK", "what is measured; see `evallake list tasks`")
JSON = switch("--json", "prints the report as JSON", dest="as_json")
SAVE = flag("--save", "NAME", "keeps the run in the lake, under this name")
TAG = pairs("--tag", "tags the saved run", dest="tags")
LIMIT = flag("--limit", "N", "takes only the first N examples", type=positive)
ACCEPT_NON_COMMERCIAL = switch("--accept-non-commercial", "allows datasets with a non-commercial licence")

GOLD = flag(
    "--gold",
    "PATH",
    "the gold, as a file or a DuckDB query; give one for each set of references",
    nargs="+",
    action="extend",
    convert=_paths_or_queries,
)
ID_COL = flag(
    "--id-col",
    "C",
    "the column that pairs the gold with the predictions, or GOLD=PREDICTED if its names differ (default: id)",
    action=Once,
)
TEXT_COL = flag("--text-col", "C", "the column of the provider's inputs (default: text)", action=Once)
LABEL_COL = flag("--label-col", "C", "the column of the gold answers (default: label)", action=Once)
ENCODING = flag(
    "--encoding", "NAME", "the encoding of files that aren't Unicode, such as cp1252", action=Once
)
SCORING = pairs("--scoring", "sets a scoring option; see `evallake list tasks`")
# How the gold is read and scored.
READING_AND_SCORING = (
    ID_COL,
    TEXT_COL,
    LABEL_COL,
    ENCODING,
    pairs("--reading", "says how to read a file that could be read in two ways; the error names the choices"),
    SCORING,
    flag("--top-k", "K", "for imageclassification, the K of top-K accuracy (default: 5)", type=positive),
    pairs("--label-map", "reads the predicted label A as B", "A=B"),
)

BY = repeated("--by", "COLUMN", "also scores each value of this column of the gold")
GROUP = flag(
    "--group",
    "COLUMN",
    "counts examples that share a value of this column as one, in intervals and tests",
    action=Once,
)
# What the report has.
REPORTING = (BY, GROUP, switch("--ci", "adds a 95%% interval to each figure"), JSON)

PROVIDER = flag("--provider", "P", "the model to run; see `evallake list providers`", action=Once)
OPTION = pairs("--option", "sets an option of the provider", dest="options")
# Which inputs the provider is asked for, and where it runs.
ASKING = (
    switch("--reuse", "uses the stored answers of a function or a server, which you know to be unchanged"),
    switch("--force", "asks again although the lake has the answers"),
    switch(
        "--keep-failures",
        "counts an outage's failures as wrong, and doesn't ask again for stored errors and time-outs",
    ),
    flag(
        "--cluster",
        "ADDRESS",
        "predicts, or scores saved predictions, on this Dask scheduler's workers",
        action=Once,
        exclusive_group="workers",
    ),
    flag(
        "--workers", "N", "predicts in N processes on this machine", type=positive, exclusive_group="workers"
    ),
)

# Where the results page goes, and what may go on it.
PAGE = (
    flag("--markdown-out", "F", "where to write the results page (default: docs/BENCHMARKS.md)"),
    flag("--json-out", "F", "where to write the page's JSON sidecar (default: docs/benchmarks/results.json)"),
    switch("--accept-regression", "publishes a run that its suite's gate would hold back"),
)
NO_CARRY_FORWARD = switch(
    "--no-carry-forward",
    "leaves out earlier sections that this lake has no run for",
    dest="carry_forward",
    action="store_false",
)
