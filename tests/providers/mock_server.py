"""An OpenAI-compatible server on loopback whose answers a test decides."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    path: str
    headers: dict
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def prompt(self):
        content = self.body["messages"][-1]["content"]
        return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


@dataclass
class Response:
    """A `status` of 0 drops the connection."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


def completion(text, finish_reason="stop"):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
    return Response(200, {"model": "mock-1", "choices": [choice], "usage": usage})


@contextmanager
def mock_server(answer, models=()):
    """`answer` takes a Call and returns a reply's text or a Response. Yields the base URL and the calls.

    A request for the list of `models` is not among those.
    """
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            call = Call(self.path, {key.lower(): value for key, value in self.headers.items()}, raw)
            if self.path.partition("?")[0].endswith("/v1/models"):
                response = Response(200, {"data": [{"id": name} for name in models]})
            else:
                calls.append(call)
                response = answer(call)
            response = response if isinstance(response, Response) else completion(response)
            if not response.status:
                return
            content = (
                response.body if isinstance(response.body, str) else json.dumps(response.body)
            ).encode()
            with suppress(ConnectionError):
                self.send_response(response.status)
                headers = {"Content-Type": "application/json", "Content-Length": len(content)}
                for name, value in (headers | response.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        def do_GET(self):
            self.do_POST()

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", calls
        finally:
            server.shutdown()
