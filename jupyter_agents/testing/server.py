"""The scripted model's HTTP server.

It keeps no conversation state. The latest prompt picks the script, and the id of the latest tool
call says how far the script has got, so any number of agents can use it at once.
"""

import contextlib
import json
import re
import secrets
import threading
from collections.abc import Iterator, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from . import completions, gemini, messages, responses
from .script import Action, Call, Choose, Fail, Json, Say, Step, Wait
from .wire import Wire

_WIRES: dict[str, Wire] = {
    "/v1/responses": responses,
    "/v1/messages": messages,
    "/v1/chat/completions": completions,
}
_GEMINI = re.compile(r"/v1beta/models/(?P<model>[^/]+):streamGenerateContent")
_CALL_ID = re.compile(r"step(\d+)x")
# Agents add blocks of their own to the conversation, in tags or in square brackets.
_AGENTS_OWN = ("<", "[")
_KEPT = 200
_Move = Say | Wait | Fail | Call


class ScriptedModel:
    """Use as a context manager. `url` is the `base_url` for a definition's `[provider]`."""

    def __init__(self, otherwise: Sequence[Step] = (Say("There is no script for that."),)) -> None:
        self.requests: list[Json] = []  # the latest bodies, to assert on
        self._noting = threading.Lock()
        self._scripts: dict[str, Sequence[Step]] = {}
        self._otherwise = otherwise
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def script(self, prompt: str, *steps: Step) -> str:
        """Answer a prompt that contains `prompt` with these steps. Returns `prompt`."""
        self._scripts[prompt.lower()] = steps
        return prompt

    def forget(self) -> None:
        """Drop the requests and the scripts, and end the replies that are being held open."""
        scripts, self._scripts, self.requests = self._scripts, {}, []
        for steps in scripts.values():
            for step in steps:
                if isinstance(step, Wait):
                    step.release()

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.forget()
        self._server.shutdown()
        self._server.server_close()

    def _remaining(self, wire: Wire, request: Json) -> list[tuple[int, _Move]]:
        steps, done, scripts = self._otherwise, 0, self._scripts.copy()
        for kind, value in wire.conversation(request):
            if kind == "call":
                done = int(match[1]) + 1 if (match := _CALL_ID.search(value)) else done
            elif known := [prompt for prompt in scripts if prompt in value.lower()]:
                steps, done = scripts[max(known, key=len)], 0
            elif not value.startswith(_AGENTS_OWN):
                steps, done = self._otherwise, 0
        moves: list[_Move] = []
        for step in _chosen(steps, request):
            moves += [step] if isinstance(step, Say | Wait | Fail) else wire.calls(step, request)
        return list(enumerate(moves))[done:] or [(0, Say("Done."))]

    def _handler(self) -> type[BaseHTTPRequestHandler]:
        model = self

        class Handler(BaseHTTPRequestHandler):
            disable_nagle_algorithm = True

            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                route = self.path.partition("?")[0]
                if route.endswith(":generateContent"):
                    self._begin(200, "application/json")
                    self.wfile.write(json.dumps(gemini.JUDGEMENT).encode())
                    return
                in_route = _GEMINI.fullmatch(route)
                wire = gemini if in_route else _WIRES.get(route)
                if wire is None:
                    self._refuse(Fail(404, "The scripted model has no such route."))
                    return
                request = json.loads(body) | (in_route.groupdict() if in_route else {})
                headers = {name.lower(): value for name, value in self.headers.items()}
                with model._noting:  # A new list, since someone may be going through the old one.
                    model.requests = [*model.requests, {**request, "headers": headers}][-_KEPT:]
                moves = model._remaining(wire, request)
                if isinstance(moves[0][1], Fail):
                    self._refuse(moves[0][1])
                    return
                self._begin(200, "text/event-stream")
                with contextlib.suppress(ConnectionError):  # The agent was interrupted.
                    for event in wire.stream(_reply(moves), f"r{secrets.token_hex(6)}", request):
                        self.wfile.write(event.encode())

            def _refuse(self, failure: Fail) -> None:
                self._begin(failure.status, "application/json")
                error = {"type": failure.kind, "message": failure.message}
                self.wfile.write(json.dumps({"type": "error", "error": error}).encode())

            def _begin(self, status: int, content_type: str) -> None:
                self.send_response(status)
                self.send_header("Content-Type", content_type)
                self.end_headers()

            def log_message(self, format: str, *args: Any) -> None:
                pass

        return Handler


def _chosen(steps: Sequence[Step], request: Json) -> Iterator[Say | Wait | Fail | Action]:
    for step in steps:
        if isinstance(step, Choose):
            yield from _chosen(step.pick(request), request)
        else:
            yield step


def _reply(moves: list[tuple[int, _Move]]) -> Iterator[Say | tuple[str, Call]]:
    """What the model says, up to and including its next tool call."""
    for index, move in moves:
        if isinstance(move, Wait):
            move.reached.set()
            move.released.wait()
        elif isinstance(move, Say):
            yield move
        elif isinstance(move, Call):
            yield f"step{index}x{secrets.token_hex(6)}", move
            return
