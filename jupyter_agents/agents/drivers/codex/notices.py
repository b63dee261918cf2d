"""What Codex says of its settings and the plan's limits, in words."""

from ...processes.json_lines import Json
from .. import advice

METHODS = ("warning", "configWarning", "account/rateLimits/updated")
_NEARLY = 90  # per cent


def warnings(method: str, params: Json) -> list[str]:
    if method == "warning":
        return [params["message"]]
    if method == "configWarning":
        # One with neither is about the machine, and would come at every launch.
        more = [params[key] for key in ("path", "details") if params.get(key)]
        return [" ".join([params["summary"], *more])] if more else []
    limits = params["rateLimits"]
    return [
        advice.plan_limit(window["usedPercent"] >= 100, window.get("resetsAt"))
        for window in (limits.get("primary"), limits.get("secondary"))
        if window and window["usedPercent"] >= _NEARLY
    ]
