"""The one resource that every asset reads: the flags of `evallake run`, as Dagster configuration."""

import dataclasses
from collections.abc import Mapping, Sequence

import dagster as dg
from pydantic import Field

from evallake.warehouse.lake.store import Lake
from evallake.warehouse.local_paths import local_path
from evallake.warehouse.publisher import JSON_OUT, MARKDOWN_OUT, Destination
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.suites.measuring import Choices
from evallake.warehouse.suites.selecting import check_choices


class Settings(dg.ConfigurableResource):
    lake: str | None = Field(
        default=None, description="A folder or s3://BUCKET/PREFIX. Default: $EVALLAKE_LAKE, else ./lake."
    )
    providers: list[str] = Field(default=[], description="Run in place of each suite's default.")
    options: dict[str, str] = Field(default={}, description="Configure the providers.")
    limit: int | None = Field(default=None, description="The first N examples of each language or split.")
    dataset_roots: dict[str, str] = Field(
        default={}, description="Local copies, by the name of a dataset or suite."
    )
    accept_non_commercial: bool = False
    reuse: bool = Field(default=False, description="Use the stored answers of a function or a server.")
    force: bool = Field(default=False, description="Ask again although the lake has the answers.")
    tags: dict[str, str] = Field(default={}, description="Stored with each run.")
    keep_failures: bool = Field(
        default=False, description="Count an outage's failures as wrong, and don't ask again for errors."
    )
    cluster: str | None = Field(
        default=None, description="A Dask scheduler, whose workers make the predictions."
    )
    workers: int | None = Field(default=None, description="Predict in this many local processes instead.")
    questions: str | None = Field(default=None, description="A file of wordings for the Laya suites.")
    markdown_out: str = MARKDOWN_OUT
    json_out: str = JSON_OUT
    carry_forward: bool = Field(default=True, description="If false, publish only the runs of this launch.")
    accept_regression: bool = Field(default=False, description="Publish what a suite's gate would hold back.")
    only_runs: list[str] | None = Field(
        default=None, description="Publish just these of the lake's runs, by id or name."
    )

    def check(self, suites: Mapping[str, Suite], wanted: Sequence[Suite]) -> None:
        """Raise InputError for any mistake in the settings, before a provider is called."""
        check_choices(suites, wanted, self.choices())
        self.destination().check()
        self.only_run_ids()

    def only_run_ids(self) -> list[str] | None:
        lake = self.open_lake()
        return None if self.only_runs is None else [lake.find_run(each).run_id for each in self.only_runs]

    def open_lake(self) -> Lake:
        return Lake(self.lake)

    def choices(self) -> Choices:
        return Choices(**{each.name: getattr(self, each.name) for each in dataclasses.fields(Choices)})

    def destination(self) -> Destination:
        markdown, sidecar = local_path(self.markdown_out), local_path(self.json_out)
        return Destination(markdown, sidecar, self.carry_forward, self.accept_regression)
