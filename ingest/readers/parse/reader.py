"""The reader of `parse`. An example is a PDF, its gold is its unit tests, and its prediction is each page's text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_keys
from evallake.ingest.files.sheet import Sheet, fold_name
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Examples, Predictions, Reader, Role
from evallake.ingest.readers.parse.outputs import OUTPUTS_TYPE, as_outputs, files_under, read_output_folder
from evallake.ingest.readers.parse.unit_tests import (
    TEST_KEYS,
    TEST_TYPE,
    Test,
    automatic_baseline,
    read_tests,
)

# These belong to a test rather than to its PDF, so the SQL slices by them from the tests.
_SLICED_BY_TEST = ("split", "type")


@dataclass
class _Document:
    path: Path
    slices: dict[str, str | None]
    tests: dict[str, Test] = field(default_factory=dict)


class ParseReader(Reader):
    gold_type = pa.list_(TEST_TYPE)
    prediction_type = OUTPUTS_TYPE
    id_names = ("id", "pdf")

    def sheet(self, source: Source, role: Role) -> Sheet:
        return source.sheet(TEST_KEYS) if role == "gold" else super().sheet(source, role)

    def read_examples(self, sources: Sequence[Source]) -> Examples:
        """Read sources that are each a `bench_data` folder, the folder above one, or the tests of one split."""
        documents: dict[str, _Document] = {}
        folders = [_bench_folder(source) for source in sources]
        for source, folder in zip(sources, folders, strict=True):
            for split in _split_files(folder) if folder else [source]:
                self._add_tests(split, documents)
        name = ", ".join(source.name for source in sources)
        if not documents:
            raise InputError(f"{name} holds no tests. Name a bench_data folder, or its .jsonl files.")
        for folder in filter(None, folders):
            for pdf in files_under(folder / "pdfs", ".pdf"):
                documents.setdefault(pdf, _Document(folder / "pdfs" / pdf, {"split": "baseline", "pdf": pdf}))
        return self._as_examples(name, documents)

    def unlabelled(self, source: Source) -> Examples:
        """Read the PDFs' paths. A file of tests is read as gold, since its `text` is what to look for."""
        is_tests = self.sheet(source, "gold").find("pdf") and self.sheet(source, "gold").find("type")
        return self.examples([source]) if is_tests else super().unlabelled(source)

    def read_predictions(self, source: Source | None, examples: Examples) -> Predictions:
        if source is None:
            raise InputError("Give a folder of outputs with --pred, or a parser with --provider.")
        if source.path and source.path.is_dir() and not any(source.path.glob("*.parquet")):
            assert examples.ids is not None
            return read_output_folder(source.path, source.name, examples.ids.to_pylist())
        if source.suffix == ".md":
            raise InputError(
                f"{source.name} is one page. Name the folder that holds all of a parser's outputs."
            )
        return super().read_predictions(source, examples)

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        outputs = []
        for index, value in enumerate(sheet.table[column].to_pylist()):
            try:
                outputs.append(as_outputs(value))
            except ValueError as error:
                raise sheet.error(index, str(error)) from None
        return pa.array(outputs, OUTPUTS_TYPE)

    def outputs(self, outputs: Sequence[Any], examples: Examples) -> Column:
        return pa.array([as_outputs(output) for output in outputs], OUTPUTS_TYPE)

    def _add_tests(self, source: Source, documents: dict[str, _Document]) -> None:
        sheet = self.sheet(source, "gold")
        by = {
            name: as_keys(sheet, sheet.require(name, flag="--by")).to_pylist()
            for name in self.columns.by
            if len(sheet) and fold_name(name) not in _SLICED_BY_TEST
        }
        pdfs, first_rows = _pdf_folder(source), dict[str, int]()
        for index, test in enumerate(read_tests(sheet, _split_name(source), self.columns.by)):
            pdf, slices = test["pdf"], {name: values[index] for name, values in by.items()}
            if pdf not in documents:
                if source.path and _leaves_its_folder(pdf):
                    raise sheet.error(index, f'"{pdf}" lies outside the pdfs folder. Give a path within it.')
                documents[pdf] = _Document(pdfs / pdf, {"split": test["split"], **slices})
            document, first = documents[pdf], first_rows.setdefault(test["id"], index)
            if first != index or document.tests.setdefault(test["id"], test) is not test:
                earlier = sheet.place(first) if first != index else "a test of this PDF in another file"
                raise sheet.error(index, f'the id "{test["id"]}" repeats {earlier}. Give each test its own.')
            for name, value in slices.items():
                if value != document.slices[name]:
                    raise sheet.error(
                        index, f'"{name}" differs among the tests of {pdf}, and --by groups whole PDFs.'
                    )

    def _as_examples(self, name: str, documents: dict[str, _Document]) -> Examples:
        ids = pa.array(list(documents), pa.string())
        slices = {
            by: pa.array([document.slices.get(by) for document in documents.values()], pa.string())
            for by in ("split", *self.columns.by)
            if by == "split" or fold_name(by) not in _SLICED_BY_TEST
        }
        if "type" in map(fold_name, self.columns.by):
            slices["type"] = pa.repeat("any", len(ids))
        return Examples(
            Sheet(name, pa.table({"id": ids}), place=lambda index: str(ids[index])),
            ids,
            inputs=pa.array([str(document.path.absolute()) for document in documents.values()]),
            gold=pa.array([list(_with_baseline(*each)) for each in documents.items()], self.gold_type),
            slices=slices,
            columns={by: cells for by, cells in slices.items() if by != "type" and self.keeps_inputs},
        )


def _bench_folder(source: Source) -> Path | None:
    if source.path is None:
        return None
    return next((folder for folder in (source.path / "bench_data", source.path) if folder.is_dir()), None)


def _split_files(folder: Path) -> list[Source]:
    return [Source(path) for path in sorted(folder.glob("[!.]*.jsonl"))]


def _split_name(source: Source) -> str:
    stem = Path(source.path.name.removesuffix(".gz")).stem if source.path else "tests"
    # A file of that name is a group of its own, beside the automatic baselines.
    return "baseline.jsonl" if stem == "baseline" else stem


def _pdf_folder(source: Source) -> Path:
    folder = source.path.parent if source.path else Path()
    return folder / "pdfs" if (folder / "pdfs").is_dir() else folder


def _leaves_its_folder(pdf: str) -> bool:
    """Whether the path leads out of its folder. A provider may upload its input, so a test may name no other file."""
    path = PureWindowsPath(pdf)
    return bool(path.anchor) or ".." in path.parts


def _with_baseline(pdf: str, document: _Document) -> Iterator[Test]:
    yield from document.tests.values()
    if all(test["type"] != "baseline" for test in document.tests.values()):
        yield automatic_baseline(pdf)
