"""Spreads a run's predictions over workers: processes started here, or those of a Dask cluster."""

from dataclasses import dataclass

from evallake.ingest.errors import InputError
from evallake.ingest.extras import require_extra


@dataclass(frozen=True)
class Cluster:
    """A scheduler's address, or how many worker processes to start on this machine."""

    address: str | None = None
    workers: int | None = None


def choose_cluster(address: str | None, workers: int | None) -> Cluster | None:
    """Return the cluster that `--cluster` or `--workers` asks for, or None to predict in this process."""
    if address is None and workers is None:
        return None
    if address is not None and workers is not None:
        raise InputError("Give either --cluster or --workers: a running cluster has its own workers.")
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise InputError("--workers takes a whole number from 1 up.")
    if address is not None and not (isinstance(address, str) and address.strip()):
        raise InputError("--cluster takes the address of a Dask scheduler, such as tcp://127.0.0.1:8786.")
    if address:
        require_extra("dask", "--cluster")
    return Cluster(address and address.strip(), workers)
