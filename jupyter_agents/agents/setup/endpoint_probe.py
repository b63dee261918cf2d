"""Asks a model server for its models, and for one short reply in the format of each agent."""

import asyncio
import difflib
import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...core.errors import Invalid
from ...core.text import one_line
from ...core.version import __version__
from ..credentials.endpoint import Endpoint

if TYPE_CHECKING:
    import httpx2

Json = dict[str, Any]

CONNECTING = 10  # seconds
LISTING = 20
ANSWERING = 180  # A local server first loads the model.
MOST_MODELS = 2000
_LARGEST = 8 << 20  # bytes of a reply that are read
_ENOUGH = 8  # events of a stream. One that fails does so sooner.
_NO_ROUTE = (404, 405, 501)

_PROMPT = "This is a test of the connection. Use no tools, and reply with the word OK."
_MESSAGES = [{"role": "user", "content": _PROMPT}]
# Agents always offer tools, which some models and some servers' settings refuse.
_TOOL = {"name": "wait", "description": "Does nothing."}
_NO_ARGUMENTS = {"type": "object", "properties": {}}
_FUNCTION = {**_TOOL, "parameters": _NO_ARGUMENTS}


@dataclass(frozen=True)
class Format:
    title: str
    url: Callable[[str], str]  # from a definition's `base_url`, as the agent makes it
    request: Json
    is_event: Callable[[Json], bool]


# By built-in definition, in the order in which they are tried.
FORMATS = {
    "codex": Format(
        "OpenAI's Responses",
        lambda base: f"{base}/responses",
        {"input": _MESSAGES, "tools": [{"type": "function", **_FUNCTION}], "store": False},
        lambda event: str(event.get("type")).startswith("response."),
    ),
    "claude": Format(
        "Anthropic's Messages",
        lambda base: f"{base.removesuffix('/v1')}/v1/messages",
        {
            "messages": _MESSAGES,
            "tools": [{**_TOOL, "input_schema": _NO_ARGUMENTS}],
            "max_tokens": 16,
        },
        lambda event: str(event.get("type")).startswith(("message_", "content_block_")),
    ),
    "opencode": Format(
        "OpenAI's Chat Completions",
        lambda base: f"{base}/chat/completions",
        {"messages": _MESSAGES, "tools": [{"type": "function", "function": _FUNCTION}]},
        lambda event: "choices" in event,
    ),
}


class Declined(Invalid):
    """The server answered, but not as it was asked to."""

    def __init__(self, message: str, has_route: bool = True) -> None:
        super().__init__(message)
        self.has_route = has_route


class Probe:
    """A server that cannot be reached is an `Invalid`, and any other failure a `Declined`."""

    def __init__(self, client: "httpx2.AsyncClient", endpoint: Endpoint, key: str | None) -> None:
        self._client, self._endpoint, self._key = client, endpoint, key

    async def models(self, base: str) -> list[str]:
        async with self._ask(f"{base}/models", None, LISTING) as reply:
            listed = _parsed(await _start_of(reply)).get("data", "")
        if not isinstance(listed, list | None):  # Ollama with no models gives null.
            raise Declined("It does not list its models.", has_route=False)
        ids = {each.get("id") for each in listed or [] if _has_id(each)}
        return sorted(ids, key=str.lower)[:MOST_MODELS]

    async def reply(self, base: str, model: str, format: Format) -> None:
        request, events = {"model": model, "stream": True, **format.request}, 0
        async with self._ask(format.url(base), request, ANSWERING) as reply:
            async for line in reply.aiter_lines():
                event = _parsed(line.removeprefix("data:")) if line.startswith("data:") else {}
                if event.get("type") == "response.failed" or event.get("error"):
                    raise Declined(f"The model failed to answer. {self._quoted(event)}")
                events += format.is_event(event)
                if events == _ENOUGH or reply.num_bytes_downloaded > _LARGEST:
                    break
        if not events:  # A web page, or LM Studio's answer for a route that it lacks.
            raise Declined("It did not stream a reply.", has_route=False)

    @asynccontextmanager
    async def _ask(
        self, url: str, body: Json | None, patience: float
    ) -> AsyncIterator["httpx2.Response"]:
        import httpx2

        key, where = self._key or "none", self._endpoint.key_from
        headers = {"Authorization": f"Bearer {key}", "User-Agent": f"jupyter-agents/{__version__}"}
        if not url.endswith(("/responses", "/completions")):
            headers |= {"x-api-key": key, "anthropic-version": "2023-06-01"}
        asking = self._client.stream("POST" if body else "GET", url, json=body, headers=headers)
        try:
            async with asyncio.timeout(patience), asking as reply:
                if not reply.is_success:
                    raise self._refusal(reply, _parsed(await _start_of(reply)))
                yield reply
        except TimeoutError:
            raise Invalid(
                f"{where} did not answer within {patience} seconds. If it is still loading the "
                "model, try again."
            ) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            cause = one_line(str(error), 200).rstrip(".") or "It did not take the connection"
            local = " This address means the machine on which Jupyter runs."
            raise Invalid(
                f"{where} could not be reached: {cause}. Check the address, and that the server "
                f"is running.{local if self._endpoint.is_local else ''}"
            ) from None

    def _refusal(self, reply: "httpx2.Response", body: Json) -> Declined:
        status, said = reply.status_code, self._quoted(body)
        if status in (401, 403):
            cause = "The server refused the key." if self._key else "The server needs an API key."
        elif reply.has_redirect_location:
            to = one_line(reply.headers["location"].partition("?")[0], 200)
            return Declined(f"The server redirects to {to}. Correct the address.")
        else:
            cause = f"The server answered with status {status}."
        return Declined(f"{cause} {said}".strip(), status not in _NO_ROUTE)

    def _quoted(self, body: Any) -> str:
        """What a server says of a failure, wherever it has put that."""
        while isinstance(body, dict):
            places = ("response", "error", "message", "detail")
            body = next((body[place] for place in places if body.get(place)), None)
        if not isinstance(body, str):
            return ""
        said = body.replace(self._key, "[hidden]") if self._key else body
        return f"It said: {one_line(said, 300)}"


@asynccontextmanager
async def probing(endpoint: Endpoint, key: str | None) -> AsyncIterator[Probe]:
    """No redirect is followed, since the key would go along."""

    def client() -> "httpx2.AsyncClient":
        import httpx2

        timeout = httpx2.Timeout(None, connect=CONNECTING)
        try:
            return httpx2.AsyncClient(timeout=timeout, trust_env=not endpoint.is_local)
        except (ImportError, ValueError, OSError) as error:
            raise Invalid(
                f"The Jupyter server's network settings cannot be used: {error}"
            ) from None

    async with await asyncio.to_thread(client) as opened:
        yield Probe(opened, endpoint, key)


def no_such_model(model: str, models: list[str]) -> Invalid:
    near = difflib.get_close_matches(model, models, n=3, cutoff=0)
    has = f"The nearest: {', '.join(f'`{name}`' for name in near)}." if near else "It has none yet."
    return Invalid(f"The server has no model named `{model}`. {has}")


async def _start_of(reply: "httpx2.Response") -> bytes:
    content = bytearray()
    async for piece in reply.aiter_bytes():
        content += piece
        if len(content) > _LARGEST:
            break
    return bytes(content)


def _parsed(text: str | bytes) -> Json:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _has_id(model: object) -> bool:
    return isinstance(model, dict) and isinstance(model.get("id"), str)
