"""What Codex says of its settings, its hooks and the plan's limits, in words."""

from ...events import Notice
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


def hook(run: Json) -> Notice | None:
    """A hook that blocks a prompt would otherwise leave a turn with nothing in it."""
    did = {"blocked": "blocked this", "stopped": "stopped the turn", "failed": "failed"}
    if run["status"] not in did:
        return None
    said = " ".join(entry["text"] for entry in run["entries"] if entry["kind"] != "context")
    text = f"A hook in `{run['sourcePath']}` {did[run['status']]}. {said}"
    return Notice("warning", text.strip())
