"""Inputs without gold, for a provider that is only timed."""

import os
from contextlib import suppress
from dataclasses import replace
from mimetypes import guess_type
from pathlib import Path

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import resolve_paths
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Examples, Reader

# The tasks whose inputs are files, and how those files' media types begin.
_MEDIA = {"imageclassification": "image/", "speechrecognition": "audio/", "parse": "application/pdf"}
# Python's own table lacks these.
_NEWER_TYPES = {".flac": "audio/flac", ".ogg": "audio/ogg", ".webp": "image/webp"}


def read_inputs(reader: Reader, source: Source, task: str) -> Examples:
    """Read inputs from a table, a file of lines, a task's native gold, or a folder of the files that it takes."""
    media = _MEDIA.get(task)
    if media and source.path and (files := _media_files(source.path, media)):
        return reader.unlabelled(Source([{reader.text_names[0]: file} for file in files], source.name))
    examples = reader.unlabelled(source)
    if examples.inputs is None:
        # Some formats lead to their inputs through the gold, as a transcript's id names its recording.
        with suppress(InputError):
            return reader.examples([source])
    elif media:
        return replace(examples, inputs=resolve_paths(examples.inputs, source.path))
    return examples


def _media_files(path: Path, media: str) -> list[str]:
    found = sorted(path.rglob("[!.]*")) if os.path.isdir(path) else [path]  # noqa: PTH112 - it never raises
    types = (_NEWER_TYPES.get(file.suffix.lower()) or guess_type(file.name)[0] or "" for file in found)
    return [str(file.absolute()) for file, kind in zip(found, types, strict=True) if kind.startswith(media)]
