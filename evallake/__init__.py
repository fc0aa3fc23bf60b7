"""evallake: an evaluation warehouse. Only the names in `__all__` are promised.

Every function that takes `lake` takes a folder or s3://BUCKET/PREFIX. The default is $EVALLAKE_LAKE, else ./lake.
A run is given by its id, by a name, which means the last run saved under it, or by the report that saving it returned.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evallake.api.comparing import compare
    from evallake.api.evaluating import evaluate
    from evallake.api.exporting import export
    from evallake.api.housekeeping import dbt, drop, erase, tag
    from evallake.api.importing import import_logs
    from evallake.api.judging import judge
    from evallake.api.latency import score_latency
    from evallake.api.publishing import dashboard, figures, publish
    from evallake.api.querying import catalog, connect, sql
    from evallake.api.reporting import rescore, show
    from evallake.api.running import dagster_definitions, run
    from evallake.api.timing import throughput
    from evallake.ingest.datasets import Dataset
    from evallake.ingest.errors import EvallakeError, InputError
    from evallake.ingest.readers.base import Columns
    from evallake.providers.base import Detailed, Failure, Provider, ProviderError
    from evallake.providers.registry import Registration
    from evallake.providers.usage import Usage
    from evallake.warehouse.comparing.comparison import Comparison
    from evallake.warehouse.comparing.gate import Gate
    from evallake.warehouse.comparing.ranking import Ranking
    from evallake.warehouse.report import Report
    from evallake.warehouse.suites.base import Claim, Suite
    from evallake.warehouse.suites.pinning import pin
    from evallake.warehouse.suites.registry import register_suite
    from evallake.warehouse.throughput.report import ThroughputReport
    from evallake.warehouse.verifying import verify

# Imported on first use, so that a command pays only for what it needs.
_NAMES_BY_MODULE = {
    "api.comparing": ("compare",),
    "api.evaluating": ("evaluate",),
    "api.exporting": ("export",),
    "api.housekeeping": ("dbt", "drop", "erase", "tag"),
    "api.importing": ("import_logs",),
    "api.judging": ("judge",),
    "api.latency": ("score_latency",),
    "api.publishing": ("dashboard", "figures", "publish"),
    "api.querying": ("catalog", "connect", "sql"),
    "api.reporting": ("rescore", "show"),
    "api.running": ("dagster_definitions", "run"),
    "api.timing": ("throughput",),
    "ingest.datasets": ("Dataset",),
    "ingest.errors": ("EvallakeError", "InputError"),
    "ingest.readers.base": ("Columns",),
    "providers.base": ("Detailed", "Failure", "Provider", "ProviderError"),
    "providers.registry": ("Registration",),
    "providers.usage": ("Usage",),
    "warehouse.comparing.comparison": ("Comparison",),
    "warehouse.comparing.gate": ("Gate",),
    "warehouse.comparing.ranking": ("Ranking",),
    "warehouse.report": ("Report",),
    "warehouse.suites.base": ("Claim", "Suite"),
    "warehouse.suites.pinning": ("pin",),
    "warehouse.suites.registry": ("register_suite",),
    "warehouse.throughput.report": ("ThroughputReport",),
    "warehouse.verifying": ("verify",),
}

__all__ = [
    "Claim",
    "Columns",
    "Comparison",
    "Dataset",
    "Detailed",
    "EvallakeError",
    "Failure",
    "Gate",
    "InputError",
    "Provider",
    "ProviderError",
    "Ranking",
    "Registration",
    "Report",
    "Suite",
    "ThroughputReport",
    "Usage",
    "catalog",
    "compare",
    "connect",
    "dagster_definitions",
    "dashboard",
    "dbt",
    "drop",
    "erase",
    "evaluate",
    "export",
    "figures",
    "import_logs",
    "judge",
    "pin",
    "publish",
    "register_suite",
    "rescore",
    "run",
    "score_latency",
    "show",
    "sql",
    "tag",
    "throughput",
    "verify",
]


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"evallake.{module}"), name)
    raise AttributeError(f"module 'evallake' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
