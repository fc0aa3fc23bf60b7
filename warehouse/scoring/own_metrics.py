"""Joins a user's dbt models to a task's own, so that their metrics are scored, sliced and resampled alike."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from evallake.ingest.digests import value_digest
from evallake.ingest.errors import InputError, unknown_name
from evallake.warehouse.database import literal
from evallake.warehouse.tasks import IMPORTED, TASK_NAMES, get_task

_USUAL_FOLDER = "evallake_metrics"
_EPHEMERAL = "{{ config(materialized='ephemeral') }}"
# A folder such as `suite=tickets` or `name=nightly-*` limits the models in it to those runs.
_FILTER_FOLDER = re.compile(r"(suite|name)=(.+)")
# A statistic is stored under its model's name, so that it can't be added to another of the same name.
_ROWS = """
select run_id, example_index, class::varchar as class, 'NAME.' || statistic as statistic, value::double as value
from {{ ref('NAME_statistics') }}
where value is not null and run_id in (select run_id from {{ source('lake', 'SCORER') }} where LIMIT)
"""
# A metrics model sees only sums, so a marker statistic tells it which runs it applies to.
_MARKS = """
select run_id, example_index, null::varchar as class, 'NAME.applies' as statistic, 1::double as value
from {{ source('lake', 'SCORER') }} where LIMIT
"""
_IF_MARKED = "where run_id in (select run_id from {{ ref('SCORER_sums') }} where statistic = 'NAME.applies')"
_STATISTICS = """
union all by name
select run_id, example_index, slice_group, bucket, class, statistic, value
from (ROWS) left join ({{ with_buckets(source('lake', 'SCORER')) }}) using (run_id, example_index)
"""
_SUMS = """
select * replace (regexp_replace(statistic, '^NAME[.]', '') as statistic)
from {{ ref('SCORER_sums') }}
where statistic = 'examples' or starts_with(statistic, 'NAME.')
"""
# Refuses a metric that two models define. A class's `support` is the exception: the first model's is kept.
_ONCE_EACH = """
qualify case
    when slice_by = 'class' and metric = 'support' then row_number() over (figure order by model) = 1
    when count(*) over figure = 1 then true
    else error('The metric ' || metric || ' is defined twice. Give yours another name.')
end
"""
_NAMES = r"""\[((?:[\s,]*['"]\w+['"])+)[\s,]*\]\s*[,)]"""
_WRITTEN = re.compile(rf"""statistic_rows\(\s*['"]\w+['"]\s*,\s*{_NAMES}""")
_READ = re.compile(rf"""totals\(\s*ref\(\s*['"](\w+)_sums['"]\s*\)\s*,\s*{_NAMES}""")
# In compiled SQL: a list or a line that names statistics, and a filter that picks some.
_NAMED = re.compile(r"(?:\[[^][]*\]\)?(?:\[\w+\])?|^.*) as statistics?\b", re.MULTILINE)
_PICKED = re.compile(r"\bstatistic (?:= '\w+'|in \([^)]*\))")


@dataclass(frozen=True)
class OwnMetrics:
    """What a team adds to one scorer."""

    digest: str
    # Each model of its statistics, to the file that the team wrote.
    statistics: Mapping[str, str]


def own_folder() -> Path | None:
    """Return the folder of the team's own metrics, if there is one."""
    if named := os.environ.get("EVALLAKE_METRICS"):
        if not (folder := Path(named).expanduser()).is_dir():
            raise InputError(f"EVALLAKE_METRICS names {named}, which isn't a folder.")
        return folder
    return Path(_USUAL_FOLDER) if Path(_USUAL_FOLDER).is_dir() else None


def with_own_metrics(
    built_in: Mapping[str, bytes], folder: Path
) -> tuple[dict[str, bytes], dict[str, OwnMetrics]]:
    """Return the project's files with the models in `folder` added, and by scorer what was added.

    Each scorer's `_statistics` and `_metrics` models become unions of the built-in model and the team's.
    """
    files, models, own = dict(built_in), defaultdict(list), {}
    taken = {Path(name).stem: name for name in files if name.startswith("models/") and name.endswith(".sql")}
    for path in sorted(folder.rglob("[!.]*.sql")):
        top, *rest = path.relative_to(folder).parts
        if any(part.startswith(".") for part in (top, *rest)):
            continue
        text = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        if top == "macros":
            files[f"macros/own/{'/'.join(rest)}"] = text
            continue
        if not rest:
            raise InputError(f"Move {path} into a folder named after its task, such as {folder / 'ner'}.")
        if not re.fullmatch(r"[a-z][a-z0-9_]*", path.stem) or path.stem in taken:
            raise InputError(
                f"Rename {path}. A model's name is in a-z, 0-9 and _, and no other model has it."
            )
        taken[path.stem] = f"models/own/{path.name}"
        files[taken[path.stem]] = _EPHEMERAL.encode() + text.rstrip().removesuffix(b";") + b"\n"
        models[_scorer_of_folder(top, folder)].append(path)
    for scorer, paths in models.items():
        _check_statistics(paths)
        files |= (
            joined := _combined_models(
                scorer, {path: _run_filter(path, folder) for path in paths}, files, taken
            )
        )
        written = [files[name] for name in files if name.startswith("macros/own/")]
        written += [*(files[taken[path.stem]] for path in paths), *joined.values()]
        statistics = {f"own_{path.stem}": str(path) for path in paths if path.stem.endswith("_statistics")}
        own[scorer] = OwnMetrics(value_digest([text.hex() for text in written])[:12], statistics)
    return files, own


def check_built_in_statistics(files: Mapping[str, bytes], sql: Mapping[str, str]) -> None:
    """Refuse an own model that reads a statistic which its task doesn't have.

    This needs the compiled SQL, since Jinja generates many of the names.
    """
    for file, text in files.items():
        if not file.startswith("models/own/") or (model := Path(file)).stem.startswith("built_in_"):
            continue
        for scorer, listed in _READ.findall(text.decode(errors="replace")):
            if f"built_in_{scorer}_statistics" not in sql or scorer == IMPORTED:
                continue
            known = statistics_in(sql[f"built_in_{scorer}_statistics"], sql[f"built_in_{scorer}_metrics"])
            prefixes = tuple(name for name in known if name.endswith("_"))
            for name in _names_in(listed):
                if name not in known and not name.startswith(prefixes):
                    kind = f"statistic of {scorer}_sums in {model.name}:"
                    raise unknown_name(kind, name, known.difference(prefixes))


def statistics_in(statistics_sql: str, metrics_sql: str) -> set[str]:
    """Return the statistics that a scorer writes or reads. A name that ends in `_` is a prefix of several."""
    # A model that renames statistics reads names that the sums don't have.
    picked = [] if " as statistic" in metrics_sql else _PICKED.findall(metrics_sql)
    return {"examples", *re.findall(r"'([a-z]\w*)'", " ".join([*_NAMED.findall(statistics_sql), *picked]))}


def error_in_own_model(scorer: str, error: str) -> InputError | None:
    """Restate DuckDB's error with the file and line of the team's model. Return None if the scorer has no such model.

    DuckDB's own line numbers are those of the compiled SQL.
    """
    folder = own_folder()
    paths = [
        path
        for path in (sorted(folder.glob("[!.]*/**/[!.]*.sql")) if folder else ())
        if (top := path.relative_to(str(folder)).parts[0]) != "macros"
        and _scorer_of_folder(top, path) == scorer
    ]
    if not paths:
        return None
    problem, _, quoted = error.partition("\nLINE ")
    snippet = quoted.partition(":")[2].partition("\n")[0].strip(" .")
    lines = [
        f"{path}, line {number}"
        for path in paths
        for number, line in enumerate(_text(path).splitlines(), 1)
        if snippet and snippet in line
    ]
    if len(lines) == 1:
        return InputError(f"{lines[0]}: {problem.strip()}")
    return InputError(f"The SQL failed with your models {', '.join(map(str, paths))}: {error}")


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _check_statistics(paths: list[Path]) -> None:
    """Refuse a model that reads a statistic which its own `_statistics` model doesn't write.

    A missing statistic sums to 0, so a typing mistake would silently give a wrong figure.
    """
    texts = {path: _text(path) for path in paths}
    written = {
        path.stem.removesuffix("_statistics"): ["examples", *_names_in(" ".join(lists))]
        for path, text in texts.items()
        # Names that Jinja or SQL makes up can't be known here.
        if 0 < len(lists := _WRITTEN.findall(text)) == len(re.findall(r"\bstatistic(?:_rows)?\b", text))
    }
    for path, text in texts.items():
        for model, listed in _READ.findall(text):
            for name in _names_in(listed):
                if model in written and name not in written[model]:
                    raise unknown_name(f"statistic in {path}:", name, written[model])


def _names_in(listed: str) -> list[str]:
    return re.findall(r"\w+", listed)


def _scorer_of_folder(name: str, folder: Path) -> str:
    if name.lower() not in (*TASK_NAMES, IMPORTED):
        raise unknown_name(f"task for a folder in {folder}:", name, TASK_NAMES)
    return get_task(name).scorer


def _run_filter(path: Path, folder: Path) -> str:
    """Return the SQL condition from the `suite=` and `name=` folders above a model, or "" if there are none."""
    limits = filter(None, map(_FILTER_FOLDER.fullmatch, path.relative_to(folder).parts[:-1]))
    conditions = [f"{limit[1]} glob {literal(limit[2])}" for limit in limits]
    # Escape braces, so that Jinja leaves a folder's name as it is.
    return " and ".join(conditions).replace("{", "{{ '{' }}")


def _combined_models(
    scorer: str, limits: Mapping[Path, str], files: Mapping[str, bytes], taken: Mapping[str, str]
) -> dict[str, bytes]:
    """Return the files of the models that join a scorer's built-in statistics and metrics with the team's."""

    def names(kind: str) -> dict[str, str]:
        return {path.stem.removesuffix(kind): limits[path] for path in limits if path.stem.endswith(kind)}

    def filled(template: str, name: str = "", limit: str = "") -> str:
        return template.replace("NAME", name).replace("SCORER", scorer).replace("LIMIT", limit or "true")

    statistics, metrics = names("_statistics"), names("_metrics")
    if not metrics:
        folder = next(iter(limits)).parent
        raise InputError(f"{folder} has no model whose name ends in _metrics, so it adds no metric.")
    models = {f"own_{name}_statistics": filled(_ROWS, name, limit) for name, limit in statistics.items()}
    models |= {f"{name}_sums": filled(_SUMS, name) for name in statistics if f"{name}_sums" not in taken}
    joined = {f"models/own/{model}.sql": (_EPHEMERAL + sql).encode() for model, sql in models.items()}

    rows = [f"select * from {{{{ ref('own_{name}_statistics') }}}}" for name in statistics]
    rows += [filled(_MARKS, name, limit) for name, limit in metrics.items() if limit]
    all_statistics = f"select * from {{{{ ref('built_in_{scorer}_statistics') }}}}"
    all_statistics += "".join(filled(_STATISTICS).replace("ROWS", each) for each in rows)
    figures = [f"select *, 0 as model from {{{{ ref('built_in_{scorer}_metrics') }}}}"]
    for number, (name, limit) in enumerate(metrics.items(), 1):
        condition = filled(_IF_MARKED, name) if limit else ""
        figures.append(f"select *, {number} as model from {{{{ ref('{name}_metrics') }}}} {condition}")
    all_metrics = f"select * exclude (model) from ({' union all by name '.join(figures)})"
    all_metrics += " window figure as (partition by {{ grain() }}, metric)" + _ONCE_EACH

    for kind, sql in (("statistics", all_statistics), ("metrics", all_metrics)):
        model = f"{scorer}_{kind}"
        joined[f"models/own/built_in_{model}.sql"] = _EPHEMERAL.encode() + files[taken[model]]
        joined[taken[model]] = sql.encode()
    return joined
