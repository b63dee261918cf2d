"""What Claude Code says of retries and limits, in words."""

import claude_agent_sdk as sdk

from ...events import Notice
from ...processes.json_lines import Json
from .. import advice


def retry(data: Json) -> Notice:
    status = data.get("error_status")
    cause = f"The model provider answered {status}." if status else "The model did not answer."
    return Notice("warning", f"{cause} Retrying... {data['attempt']}/{data['max_retries']}")


def limit(info: sdk.RateLimitInfo) -> Notice | None:
    if info.status not in ("allowed_warning", "rejected"):
        return None
    return Notice("warning", advice.plan_limit(info.status == "rejected", info.resets_at))
