"""`openai:MODEL` for `extraction`: the fields are named in the prompt, or by a JSON Schema that the server enforces."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from evallake.ingest.errors import InputError
from evallake.ingest.files.json_files import parse_json
from evallake.ingest.files.source import Source
from evallake.providers.base import Request
from evallake.providers.openai.provider import ChatProvider, PromptOptions


@dataclass(frozen=True)
class RecordOptions(PromptOptions):
    # A JSON Schema, or the path of a file that holds one.
    schema: str | None = None
    # OpenAI then keeps to the schema, but refuses one with optional or additional properties.
    strict: bool = False


class Extractor(ChatProvider):
    declared = RecordOptions
    # Both are part of `extra_body` by the time that the provider is described.
    neutral_options = (*ChatProvider.neutral_options, "schema", "strict")

    def __init__(self, request: Request) -> None:
        given = dict(request.options)
        if isinstance(given.get("schema"), Mapping):
            given["schema"] = json.dumps(given["schema"])
        options = replace(request, options=given).parse(RecordOptions)
        self.schema = _read_schema(options.schema) if options.schema else None
        if self.schema is not None:
            stated = {"name": "record", "schema": self.schema, "strict": options.strict}
            response_format = {"type": "json_schema", "json_schema": stated}
            given["extra_body"] = {"response_format": response_format, **options.extra_body}
        elif options.strict:
            raise InputError('The option "strict" is about a schema. Add --option schema=FILE.')
        elif not (options.labels or options.labels_file or options.prompt or options.prompt_file):
            raise InputError(
                f"{request.name} never sees the gold, so it must be told the fields. Add --option schema=FILE, "
                "--option labels=vendor,total or a prompt of your own."
            )
        super().__init__(replace(request, options=given))

    def offered(self, labels: Sequence[str]) -> list[str]:
        """The fields that the prompt lists, or the schema, which many servers enforce without showing it."""
        if labels or self.schema is None:
            return list(labels)
        return [f"those of this JSON Schema: {json.dumps(self.schema, ensure_ascii=False)}"]


def _read_schema(given: str) -> dict[str, Any]:
    is_inline = given.lstrip().startswith("{")
    name = 'The option "schema"' if is_inline else given
    schema = parse_json(given.encode() if is_inline else Source(given).utf8(), name)
    if not isinstance(schema, dict):
        raise InputError(f"{name} holds no JSON Schema, which is an object.")
    return schema
