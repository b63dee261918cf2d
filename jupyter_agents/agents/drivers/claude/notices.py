"""What Claude Code says of retries, limits and hooks, in words."""

import claude_agent_sdk as sdk

from ...events import Notice
from ...processes.json_lines import Json
from .. import advice

_TRIES = 3  # The first ones let Claude Code renew a sign-in.


def retry(data: Json) -> Notice:
    return advice.retrying(data.get("error_status"), data.get("retry_delay_ms", 0) / 1000)


def hopeless(data: Json, has_answered: bool) -> int | None:
    """The status with which to fail now, of a request that Claude Code would retry for minutes.

    Waiting mends neither a wrong key, nor an address that has never answered.
    """
    status = data.get("error_status") or 0
    futile = status in (401, 403) or not (status or has_answered)
    return status if futile and data["attempt"] >= _TRIES else None


def limit(info: sdk.RateLimitInfo) -> Notice | None:
    if info.status not in ("allowed_warning", "rejected"):
        return None
    return Notice("warning", advice.plan_limit(info.status == "rejected", info.resets_at))


def informational(data: Json) -> Notice | None:
    """Such as a hook's message. Claude Code's own interface hides the lower levels too."""
    text = data["content"].partition("\n\nOriginal prompt:")[0].strip()
    if data.get("level") == "warning":
        return Notice("warning", text)
    return Notice("info", text) if data.get("level") == "notice" else None
