"""What Claude Code says of retries and limits, in words."""

from datetime import UTC, datetime

import claude_agent_sdk as sdk

from ..events import Notice
from ..process import Json


def retry(data: Json) -> Notice:
    status = data.get("error_status")
    cause = f"The model provider answered {status}." if status else "The model did not answer."
    return Notice("warning", f"{cause} Retrying... {data['attempt']}/{data['max_retries']}")


def limit(info: sdk.RateLimitInfo) -> Notice | None:
    state = {"allowed_warning": "nearly reached", "rejected": "reached"}.get(info.status)
    if state is None:
        return None
    text = f"The plan's usage limit is {state}."
    if info.resets_at:
        text += f" It resets on {datetime.fromtimestamp(info.resets_at, UTC):%d %B at %H:%M} UTC."
    return Notice("warning", text)
