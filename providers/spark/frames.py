"""Hands a batch of inputs to Spark as a DataFrame, without the gold."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import ArrayType, MapType, StructField, StructType, UserDefinedType

from evallake.ingest.errors import InputError
from evallake.ingest.readers.feature_rows import INPUT
from evallake.ingest.readers.features import Features
from evallake.providers.spark import stages

POSITION = "evallake_position"


class Frames:
    """The data's own columns, and the task's input under the name that the pipeline reads."""

    def __init__(self, pipeline: Sequence[Any], data: Features, with_features: bool) -> None:
        read = stages.columns_read(pipeline)
        # A stage of Spark ML refuses to write a column that is already there.
        stale = set(stages.columns_written(pipeline)) - set(read)
        self.columns = [name for name in data.names if with_features and name not in stale]
        table = data.table(self.columns)
        self.raw_text = (
            data.text if data.text in self.columns and table[data.text].type == pa.string() else None
        )
        self.text_name = self._name_for_text(read, data)
        fields = {name: table.schema.field(name).type for name in self.columns}
        self.parts: list[str] = []
        if data.inputs is not None and pa.types.is_struct(data.inputs.type):
            self.parts = [name for name in data.inputs.type.names if name not in fields]
        fields |= dict.fromkeys([*self.parts, *filter(None, [self.text_name])], pa.string())
        self.schema = pa.schema({**fields, POSITION: pa.int64()})
        self.spark_schema = _spark_schema(self.schema, data.sheet.spark_schema, self.text_name)

    def text_of(self, row: Mapping[str, Any]) -> str:
        given = row[self.raw_text] if self.raw_text else row.get(INPUT)
        return " ".join(given) if isinstance(given, list) else given if isinstance(given, str) else ""

    def of(self, rows: Sequence[Mapping[str, Any]]) -> DataFrame:
        records = [self._record(row, position) for position, row in enumerate(rows)]
        # From Spark 4, an Arrow table goes straight to the JVM, unless it holds vectors.
        if hasattr(DataFrame, "toArrow") and '"udt"' not in self.spark_schema.json():
            return _session().createDataFrame(pa.Table.from_pylist(records, self.schema), self.spark_schema)
        return _session().createDataFrame(
            [_as_spark_value(record, self.spark_schema) for record in records], self.spark_schema
        )

    def _record(self, row: Mapping[str, Any], position: int) -> dict[str, Any]:
        text = {self.text_name: self.text_of(row)} if self.text_name else {}
        return {**row, **{name: row[INPUT][name] for name in self.parts}, **text, POSITION: position}

    def _name_for_text(self, read: Sequence[str], data: Features) -> str | None:
        if not self.raw_text and (data.inputs is None or pa.types.is_struct(data.inputs.type)):
            return None
        name = read[0] if len(read) == 1 else "text"
        is_redirected = data.columns.text is not None and name != data.text
        return name if name not in self.columns or is_redirected else None


def _as_spark_value(value: Any, kind: Any) -> Any:
    if value is None:
        return None
    if isinstance(kind, UserDefinedType):
        return kind.deserialize(_as_spark_value(value, kind.sqlType()))
    if isinstance(kind, StructType):
        return tuple(_as_spark_value(value.get(field.name), field.dataType) for field in kind)
    if isinstance(kind, ArrayType):
        return [_as_spark_value(item, kind.elementType) for item in value]
    if isinstance(kind, MapType):
        return {
            key: _as_spark_value(item, kind.valueType)
            for key, item in dict(value).items()
            if item is not None
        }
    return value


def _spark_schema(schema: pa.Schema, original: Any, replaced: str | None) -> StructType:
    kept = {field.name: field for field in original or () if field.name != replaced}
    return StructType(
        [kept.get(each.name) or StructField(each.name, from_arrow_type(each.type)) for each in schema]
    )


def _session() -> SparkSession:
    if (session := SparkSession.getActiveSession()) is None:
        raise InputError("There is no active SparkSession. Start one before evaluating a Spark pipeline.")
    return session
