"""The tables of `evallake.toml` as pydantic models. The built-in suites' files have the same format.

The models check keys and types. What the values mean is checked by `Dataset`, `Suite` and `Gate`, which
Python users build directly.
"""

from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from evallake.ingest.errors import InputError, unknown_name

# What a value must be, by the type of pydantic's error.
_EXPECTED = {
    "string_type": "text in quotes",
    "dict_type": "a table",
    "model_type": "a table",
    "list_type": "a list",
    "bool_type": "true or false",
    "int_type": "a whole number",
    "float_type": "a decimal number",
}


def _expecting(expected: str) -> WrapValidator:
    """Give a union one error that says what is `expected`, in place of an error for each of its members."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise PydanticCustomError("union_type", expected) from None

    return WrapValidator(validate)


Texts = Annotated[str | list[str], _expecting("text, or a list of texts")]
# Labels and figures may be written as numbers.
TextsByName = dict[str, Annotated[str, BeforeValidator(str)]]


class Table(BaseModel):
    """A TOML table. Values are never converted, and an unknown key is an error."""

    # Each model's validator is built on first use, since most files have only some of the tables.
    model_config = ConfigDict(strict=True, defer_build=True)

    @classmethod
    def read(cls, table: Any, *path: str) -> Self:
        """Validate the table that lies at `path` in its file. The InputError names the key and the fix."""
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            raise _explain(error.errors(), path) from None

    def given(self, *, without: tuple[str, ...] = ()) -> dict[str, Any]:
        """The keys that the table has, so that the defaults of what is built from it apply to the rest."""
        return {key: value for key, value in self if key in self.model_fields_set and key not in without}

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, table: Any) -> Any:
        """Accept the spelling "license". Unlike `extra="forbid"`, keep the known keys for a suggestion."""
        if not isinstance(table, dict):
            return table
        table = {key.replace("license", "licence"): value for key, value in table.items()}
        for key in table:
            if key not in cls.model_fields:
                context = {"key": key, "known": list(cls.model_fields)}
                raise PydanticCustomError("unknown_key", "unknown key", context)
        return table


class Document(Table):
    """The top level. Each table in it is validated when it is read, since its model depends on its keys."""

    datasets: dict[str, Any] = {}
    suites: dict[str, Any] = {}
    page: dict[str, Any] = {}
    dropped: dict[str, Texts] = {}


class PageTable(Table):
    suites: Texts = []
    caveats: dict[str, str] = {}


class ColumnsTable(Table):
    id: str | None = None
    text: str | None = None
    label: str | None = None
    prediction: str | None = None
    predicted_label: str | None = None


class DatasetTable(Table):
    """Every key is optional, since the table may only complete a built-in dataset."""

    files: Texts | None = None
    corpus_licence: str | None = None
    toolkit_licence: str | None = None
    credit: str | None = None
    pin: str | None = None
    path: str | None = None
    repo: str | None = None
    repo_type: str | None = None
    licence_source: str | None = None
    shots: str | None = None
    digests: dict[str, str] = {}
    in_copy: TextsByName = {}
    columns: ColumnsTable | None = None
    fields: TextsByName = {}
    label_map: TextsByName = {}
    reading: dict[str, Any] = {}


class NewDatasetTable(DatasetTable):
    files: Texts
    corpus_licence: str
    toolkit_licence: str
    credit: str


class GateTable(Table):
    metrics: Texts | None = None
    tolerance: Annotated[int | float | str, _expecting('a number, or a share such as "5%"')] | None = None
    alpha: float | None = None
    by: Texts | None = None
    min: dict[str, Any] = {}
    max: dict[str, Any] = {}
    strict: bool = False


class ClaimTable(Table):
    system: str
    figures: TextsByName
    source: str
    note: str = ""


class PromptingKeys(Table):
    """The keys of a suite that say how a language model is asked."""

    prompt: str | None = None
    system: str | None = None
    shots: int | None = None
    stop: Texts | None = None
    max_new_tokens: int | None = None


class CommonSuiteKeys(Table):
    provider: str | None = None
    options: dict[str, Any] = {}
    description: str = ""
    reuse: bool = False
    claims: list[ClaimTable] = []


class SuiteTable(CommonSuiteKeys, PromptingKeys):
    task: str
    dataset: str
    other_providers: list[str] = []
    provider_needs_download: bool = False
    scoring: dict[str, Any] = {}
    by: Texts = []
    group: str | None = None
    caveat: str = ""
    repeats: int = 1
    fail_on_regression: Annotated[bool | dict[str, Any], _expecting("true, false or a table")] = False


class SuiteOfPartsTable(CommonSuiteKeys):
    parts: Texts


def as_list(texts: str | list[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else texts


def _explain(errors: list[ErrorDetails], path: tuple[str, ...]) -> InputError:
    """Word the first of pydantic's errors in TOML's terms."""
    first = errors[0]
    location = (*path, *first["loc"])
    if first["type"] == "unknown_key":
        return unknown_name(f"key in {_heading(location)}:", first["ctx"]["key"], first["ctx"]["known"])
    if first["type"] == "missing":
        siblings = (each for each in errors if each["loc"][:-1] == first["loc"][:-1])
        missing = [str(each["loc"][-1]) for each in siblings if each["type"] == "missing"]
        return InputError(f"{_heading(location[:-1])} needs {', '.join(missing)}.")
    expected = _EXPECTED.get(first["type"], first["msg"])
    if isinstance(location[-1], int):
        return InputError(f'Each of "{location[-2]}" in {_heading(location[:-2])} must be {expected}.')
    return InputError(f'"{location[-1]}" in {_heading(location[:-1])} must be {expected}.')


def _heading(location: tuple[str | int, ...]) -> str:
    """The table's heading as the file has it, such as `[suites.a]` or `[[suites.a.claims]]`."""
    if not location:
        return "the top level"
    heading = f"[{'.'.join(key for key in location if isinstance(key, str))}]"
    return f"[{heading}]" if isinstance(location[-1], int) else heading
