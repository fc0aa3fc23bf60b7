"""How one suite's assets are named, and what they ask of the Dagster run that they are in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import dagster as dg

from evallake.dagster_project.messages import is_command
from evallake.dagster_project.settings import Settings
from evallake.dagster_project.versions import suite_version
from evallake.warehouse.suites.base import Suite

SETTINGS = "settings"
PAGE = "results_page"

Context = dg.AssetExecutionContext | dg.OpExecutionContext


@dataclass(frozen=True)
class Wiring:
    """The keys and names of one suite's assets, job and sensor."""

    suite: Suite
    # Every known suite, since the page and the names in the settings cover them all.
    suites: Mapping[str, Suite]
    # The rest keep a suite apart from the rest of a team's own definitions.
    prefix: tuple[str, ...] = ()
    resource: str = SETTINGS
    upstream: Sequence[Any] = ()
    # Its definitions have no asset for the page, so its scores publish that.
    always_publishes: bool = False

    @cached_property
    def version(self) -> str:
        return suite_version(self.suite)

    @property
    def job_publishes(self) -> bool:
        return self.always_publishes or not self.prefix

    def key(self, part: str) -> dg.AssetKey:
        """Return the key of the suite's `dataset`, `predictions` or `scores`."""
        return dg.AssetKey([*self.prefix, f"{self.suite.slug}_{part}"])

    def model_key(self, model: str) -> dg.AssetKey:
        return dg.AssetKey([*self.prefix, self.suite.slug, model])

    def name(self, part: str) -> str:
        """Return the name of one of the suite's steps, or of its job or sensor."""
        return self.key(part).to_python_identifier()

    def owns(self, key: dg.AssetKey) -> bool:
        return key in (*map(self.key, ("dataset", "predictions", "scores")), self.model_key(key.path[-1]))

    def settings(self, context: Context) -> Settings:
        """Return the settings. Raise InputError for whatever `evallake run` would refuse in its flags."""
        settings: Settings = getattr(context.resources, self.resource)
        if not is_command(context):
            settings.check(self.suites, self.suites_in(context))
        return settings

    def suites_in(self, context: Context) -> list[Suite]:
        """Return the suites that share this one's settings, and whose dataset or predictions the Dagster run makes."""
        selected = run_selection(context)
        peers = (Wiring(suite, self.suites, self.prefix) for suite in self.suites.values())
        return [
            peer.suite
            for peer in (peers if self.resource == SETTINGS else [self])
            if selected & {peer.key("dataset"), peer.key("predictions")}
        ]


def run_selection(context: Context) -> set[dg.AssetKey]:
    """The assets of the whole Dagster run. The context's own selection is only the step's."""
    return set(context.job_def.asset_layer.executable_asset_keys)
