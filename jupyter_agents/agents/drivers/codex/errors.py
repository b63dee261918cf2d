"""Reads the error that ended a turn of Codex's as a cause and a fix."""

import json
import re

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


def explain(launch: Launch, error: Json | None) -> str:
    if not error:
        return f"{launch.definition.title} failed, and did not say why."
    info = error.get("codexErrorInfo")
    message = _unwrapped(str(error.get("additionalDetails") or error.get("message") or info))
    details = next(iter(info.values()), None) if isinstance(info, dict) else None
    if isinstance(details, dict) and "httpStatusCode" in details:
        status = details["httpStatusCode"] or 0
    elif named := re.search(r"\bstatus:? (\d{3})\b", message):
        status = int(named[1])
    else:
        status = 0 if "error sending request" in message else HTTP_STATUS.get(str(info))
    return advice.model_failure(launch, status, message, LOGIN)


def _unwrapped(message: str) -> str:
    """A request that the provider refused is reported as the whole body of its reply."""
    try:
        return str(json.loads(message)["error"]["message"])
    except MALFORMED:
        return message
