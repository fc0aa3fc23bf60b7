"""An OpenAI-compatible server on loopback that takes 200 ms a reply, and answers 429 beyond 64 at once."""

import asyncio
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

SECONDS, AT_ONCE = 0.2, 64
_CHOICE = {"index": 0, "message": {"role": "assistant", "content": "positive"}, "finish_reason": "stop"}
_USAGE = {"prompt_tokens": 20, "completion_tokens": 1, "total_tokens": 21}
_REPLY = {"id": "1", "object": "chat.completion", "created": 0, "model": "mock", "choices": [_CHOICE]}


def _response(status: str, body: object) -> bytes:
    content = json.dumps(body)
    head = f"HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {len(content)}"
    return f"{head}\r\n\r\n{content}".encode()


@contextmanager
def busy_server() -> Iterator[str]:
    """Yields its address. It is written on bare streams, so that it takes little CPU from its client."""
    places = asyncio.Semaphore(AT_ONCE)

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                await reader.readexactly(int(head.partition(b"content-length:")[2].split(b"\r")[0] or 0))
                if places.locked():
                    writer.write(
                        _response("429 Too Many Requests", {"error": {"message": "Too many at once."}})
                    )
                    continue
                async with places:
                    await asyncio.sleep(SECONDS)
                writer.write(_response("200 OK", _REPLY | {"usage": _USAGE}))
        writer.close()

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", 0, backlog=1024))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
    finally:
        loop.call_soon_threadsafe(server.close)
