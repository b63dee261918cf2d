"""Reads the error that ended a turn of Codex's as a cause and a fix, or as a time to wait."""

import json
import re

from ...events import Notice
from ...launch import Launch
from ...processes.json_lines import Json
from .. import advice
from ..base import MALFORMED

LOGIN = "login --device-auth"
HTTP_STATUS = {
    "unauthorized": 401,
    "usageLimitExceeded": 429,
    "rateLimitExceeded": 429,
    "modelNotFound": 404,
    "contextWindowExceeded": advice.TOO_LONG,
    "serverOverloaded": 503,
    "flexUnavailable": 503,
    "internalServerError": 500,
}
_WAITS = (2, 4, 8, 15, 30, 60, 60, 60)  # seconds. Limits are mostly counted by the minute.
_LONGEST_WAIT = 15 * 60
_ADVICE = re.compile(r"(?:try again in|retry after) (\d{1,6}(?:\.\d+)?) ?(ms|s)", re.IGNORECASE)


def explain(launch: Launch, error: Json | None) -> str:
    if not error:
        return f"{launch.definition.title} failed, and did not say why."
    return advice.model_failure(launch, _status(error), _message(error), LOGIN)


def retrying(error: Json) -> Notice:
    """For a wait of Codex's own. It keeps to itself what a `Retry-After` header said."""
    return advice.retrying(_status(error), _advised(error))


def next_try(error: Json | None, failures: int) -> Notice | None:
    """How long to wait after so many failures in a row. None if waiting will not help."""
    if not error or failures > len(_WAITS):
        return None
    info = error.get("codexErrorInfo")
    passes = info == "serverOverloaded" or (_status(error) == 429 and info != "usageLimitExceeded")
    wait = max(_WAITS[failures - 1], _advised(error))
    return advice.retrying(_status(error), wait) if passes and wait <= _LONGEST_WAIT else None


def _advised(error: Json) -> float:
    found = _ADVICE.search(_message(error))
    return float(found[1]) / (1000 if found[2] == "ms" else 1) if found else 0


def _message(error: Json) -> str:
    given = error.get("additionalDetails") or error.get("message") or error.get("codexErrorInfo")
    return _unwrapped(str(given))


def _status(error: Json) -> int | None:
    info, message = error.get("codexErrorInfo"), _message(error)
    details = next(iter(info.values()), None) if isinstance(info, dict) else None
    if message.startswith("rate limit exceeded"):  # It came inside a stream, with no status.
        return 429
    if isinstance(details, dict) and "httpStatusCode" in details:
        return int(details["httpStatusCode"] or 0)
    if named := re.search(r"\bstatus:? (\d{3})\b", message):
        return int(named[1])
    return 0 if "error sending request" in message else HTTP_STATUS.get(str(info))


def _unwrapped(message: str) -> str:
    """A request that the provider refused is reported as the whole body of its reply."""
    try:
        return str(json.loads(message)["error"]["message"])
    except MALFORMED:
        return message
