"""Tells a server's transient failure from a crash, in whichever HTTP library a provider raised it."""

from collections.abc import Iterator

from evallake.ingest.errors import EvallakeError

# By name, so that no library is imported: the standard library's, requests', httpx's, aiohttp's and the SDKs'.
_LOST_CONNECTION = {
    *("ConnectionError", "gaierror", "ChunkedEncodingError", "NetworkError", "RemoteProtocolError"),
    *("ConnectTimeout", "ClientConnectionError", "EndpointConnectionError"),
}


class ServerUnavailable(EvallakeError):
    """An outage, raised by a provider that reads HTTP statuses itself."""


def is_transient_status(status: int) -> bool:
    """Whether a later try may succeed: no credit, a time-out, a rate limit or a server error."""
    return status in (402, 408, 429) or 500 <= status < 600


def is_outage(error: BaseException) -> bool:
    """Whether the error, or one that caused it, is a lost connection or has a transient status."""
    return any(
        isinstance(each, ServerUnavailable)
        or not _LOST_CONNECTION.isdisjoint(kind.__name__ for kind in type(each).__mro__)
        or any(map(is_transient_status, _statuses(each)))
        for each in _with_causes(error)
        # A ConnectionError by its class, but it tells of a process that crashed.
        if not isinstance(each, BrokenPipeError)
    )


def _statuses(error: BaseException) -> Iterator[int]:
    for holder in (error, getattr(error, "response", None)):
        for name in ("status_code", "status"):
            if isinstance(status := getattr(holder, name, None), int):
                yield status


def _with_causes(error: BaseException) -> list[BaseException]:
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return chain
