"""Typed tables: Parquet, and those of Arrow, pandas, Polars, DuckDB, Hugging Face and Spark.

The libraries are recognised by what their objects offer, so none of them is imported here.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files import limits
from evallake.ingest.files.records import sheet_from_list, sheet_from_mapping
from evallake.ingest.files.sheet import VALUE, Sheet, unnamed_sheet
from evallake.ingest.files.values import is_mixed, to_array


def sheet_from_memory(name: str, data: Any, expected: Sequence[str]) -> Sheet:
    library = type(data).__module__.partition(".")[0]
    if library == "polars":
        data = (data.collect() if hasattr(data, "collect") else data).to_arrow()
    elif library == "pandas":
        is_plain = data.index.nlevels == 1 and data.index.is_unique
        index = (
            pa.array(data.index) if is_plain and data.index.inferred_type in ("integer", "string") else None
        )
        columns = data.items() if hasattr(data, "columns") else [(VALUE, data)]
        mixed = frozenset(
            str(title) for title, cells in columns if cells.dtype == object and is_mixed(cells.tolist())
        )
        return replace(sheet_from_memory(name, _from_pandas(data), expected), index=index, mixed=mixed)
    elif library == "scipy" and hasattr(data, "toarray"):
        data = data.toarray()
    elif hasattr(data, "with_format") and hasattr(data, "num_rows"):
        return _from_hugging_face(name, data)
    elif hasattr(data, "sparkSession"):
        # toArrow came with Spark 4.
        table = data.toArrow() if hasattr(data, "toArrow") else _from_spark_3(data)
        return replace(_sheet(name, table), spark_schema=data.schema)
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return unnamed_sheet(name, _simplified(data))
    if hasattr(data, "__arrow_c_stream__"):
        return _sheet(name, pa.table(data))
    if isinstance(data, Mapping):
        return sheet_from_mapping(name, data, expected)
    if isinstance(data, Iterable) and not isinstance(data, bytes):
        return sheet_from_list(name, data.tolist() if hasattr(data, "tolist") else list(data))
    raise InputError(f"{name} can't be a {type(data).__name__}. Give a path, a list or a table.")


def read_parquet(parts: Sequence[Path | bytes], name: str) -> Sheet:
    """One file, or the parts of a table that Spark wrote as a folder."""
    import pyarrow.parquet as pq

    tables = []
    try:
        for part in parts:
            with pq.ParquetFile(pa.BufferReader(part) if isinstance(part, bytes) else part) as file:
                tables.append(_read_within_limits(file, name))
        return _sheet(name, pa.concat_tables(tables, promote_options="permissive"))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} can't be read as Parquet ({error}). Write it again.") from None


def parquet_names(part: Path | bytes) -> list[str]:
    """Return the file's column names. A damaged one has none, and is refused when it is read."""
    import pyarrow.parquet as pq

    try:
        return list(pq.read_schema(pa.BufferReader(part) if isinstance(part, bytes) else part).names)
    except (pa.ArrowException, OSError):
        return []


def _read_within_limits(file: Any, name: str) -> pa.Table:
    metadata = file.metadata
    limits.check_count(name, metadata.num_rows, limits.MAX_ROWS, "rows")
    size = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    if size > limits.MAX_FILE_BYTES:
        raise limits.too_large(name, limits.MAX_FILE_BYTES)
    # The stated size counts a repeated value once, so the true size shows only while reading.
    batches, size = [], 0
    for batch in file.iter_batches(batch_size=16_384):
        batches.append(batch)
        if (size := size + batch.nbytes) > limits.MAX_FILE_BYTES:
            raise limits.too_large(name, limits.MAX_FILE_BYTES)
    return pa.Table.from_batches(batches, file.schema_arrow)


def _sheet(name: str, table: pa.Table) -> Sheet:
    if repeated := [title for title in table.column_names if table.schema.get_field_index(title) < 0]:
        raise InputError(f'{name} has two columns called "{repeated[0]}". Rename or drop one of them.')
    return Sheet(name, pa.table([_simplified(column) for column in table.columns], names=table.column_names))


def _simplified(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        values = _simple_type(column.type.value_type)
        column = column.cast(pa.dictionary(column.type.index_type, values))
    return column.cast(_simple_type(column.type))


def _simple_type(kind: pa.DataType) -> pa.DataType:
    """One type for each of Arrow's many layouts of text, fractions and lists."""
    if pa.types.is_dictionary(kind):
        return _simple_type(kind.value_type)
    if pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        return pa.string()
    if pa.types.is_decimal(kind) and kind.scale:
        return pa.float64()
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.list_(_simple_type(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _simple_type(field.type)) for field in kind])
    return kind


def _from_pandas(data: Any) -> pa.Table | pa.Array | pa.ChunkedArray:
    if not hasattr(data, "columns"):
        return to_array(data.tolist()) if data.dtype == object else pa.array(data, from_pandas=True)
    if named := [level for level in data.index.names if level is not None and level not in data.columns]:
        data = data.reset_index(named)
    return pa.table([_from_pandas(cells) for _, cells in data.items()], names=list(map(str, data.columns)))


def _from_spark_3(data: Any) -> pa.Table:
    batches = data._collect_as_arrow()
    return pa.Table.from_batches(batches) if batches else pa.table({})


def _from_hugging_face(name: str, dataset: Any) -> Sheet:
    if isinstance(dataset, Mapping):
        raise InputError(f"{name} holds several splits ({', '.join(map(str, dataset))}). Pass one of them.")
    table, features = _sheet(name, dataset.with_format("arrow")[:]).table, dataset.features
    columns = {title: _named(table[title].combine_chunks(), features[title]) for title in table.column_names}
    labels = {title: getattr(features[title], "feature", features[title]) for title in columns}
    classes = {title: _class_names(label) for title, label in labels.items() if hasattr(label, "int2str")}
    return Sheet(name, pa.table(columns), class_names=classes)


def _named(cells: pa.Array, feature: Any) -> pa.Array:
    """A ClassLabel's numbers as its names. A negative number marks a label that is withheld."""
    if hasattr(feature, "int2str"):
        return pa.array(_class_names(feature), pa.string()).take(pc.if_else(pc.less(cells, 0), None, cells))
    if hasattr(getattr(feature, "feature", None), "int2str"):
        names = _named(cells.values, feature.feature)
        return pa.ListArray.from_arrays(cells.offsets, names, mask=cells.is_null())
    return cells


def _class_names(feature: Any) -> list[str]:
    """Return a ClassLabel's names. Classes that share one get their numbers added."""
    uses = Counter(feature.names)
    return [name if uses[name] == 1 else f"{name} ({number})" for number, name in enumerate(feature.names)]
