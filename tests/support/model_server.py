"""Stands on loopback for someone's own model server, with a key and a list of models.

The scripted model writes its replies.
"""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

ROUTES = ("/v1/responses", "/v1/messages", "/v1/chat/completions")


@dataclass
class ModelServer:
    """A test may change any of this while it serves."""

    key: str | None = None
    models: tuple[str, ...] = ("qwen3:8b", "org/Llama-4")
    routes: tuple[str, ...] = ROUTES
    instead: tuple[int, dict, bytes] | None = None  # status, headers and body of every reply
    address: str = ""  # with no /v1
    keys: list[str] = field(default_factory=list)  # that it has been sent

    def answer(self, path, headers, body, scripted):
        self.keys.append(given := headers.get("Authorization", "").removeprefix("Bearer "))
        if self.key and given != self.key:
            return _refusal(401, f"Incorrect API key provided: {given}")
        if path == "/v1/models":
            return 200, {}, json.dumps({"data": [{"id": name} for name in self.models]}).encode()
        if path not in self.routes:
            return 404, {}, b"404 page not found"
        if (model := json.loads(body)["model"]) not in self.models:
            return _refusal(404, f"model '{model}' not found")
        if self.instead:
            return self.instead
        url = scripted.url.removesuffix("/v1") + path
        reply = httpx.post(url, content=body, trust_env=False, timeout=None)
        return reply.status_code, {"Content-Type": reply.headers["content-type"]}, reply.content


def _refusal(status, message):
    return status, {}, json.dumps({"error": {"message": message}}).encode()


@contextlib.contextmanager
def serving(scripted, **settings):
    mock = ModelServer(**settings)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = self.path.partition("?")[0]
            status, headers, content = mock.answer(path, self.headers, body, scripted)
            with contextlib.suppress(ConnectionError):
                self.send_response(status)
                for name, value in {"Content-Length": len(content), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        mock.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield mock
        finally:
            server.shutdown()


def standing(client, mock):
    """The person's credential for it, if it is listed."""
    endpoints = client.get("credentials")["endpoints"]
    return next((each for each in endpoints if each["address"] == mock.address), None)
