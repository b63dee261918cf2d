"""A goal keeps Codex starting turns by itself. Here one is active only during a turn of ours."""

import contextlib

from ...events import Notice
from ...processes.json_lines import Json
from ..base import AgentError, Command
from ..jsonrpc import Peer, RpcError

COMMAND = Command("goal", "Keep working until a goal is reached", "a goal, resume or clear")
GO_ON = "Go on with the goal."
_RESUME = "Send `/goal resume` to go on, or `/goal clear`."
NEWS = {
    "active": "Codex keeps working until this goal is reached: {}",
    "paused": f"The goal is paused. {_RESUME}",
    "blocked": f"The goal is blocked. {_RESUME}",
    "usageLimited": f"The goal has stopped at a usage limit. {_RESUME}",
    "budgetLimited": "The goal has used up its budget of tokens.",
    "complete": "The goal is reached.",
}


def news(before: Json | None, now: Json) -> Notice | None:
    if before and all(before[key] == now[key] for key in ("status", "objective")):
        return None
    return Notice("info", NEWS[now["status"]].format(now["objective"]))


async def change(peer: Peer, thread: str, status: str, objective: str | None = None) -> Json:
    """An idle Codex starts a turn for an active goal, with the permissions of its last turn."""
    given = {"threadId": thread, "status": status, "objective": objective}
    goal: Json = (await peer.call("thread/goal/set", given))["goal"]
    return goal


async def hold(peer: Peer, thread: str) -> Json | None:
    """Before resuming a thread, at which Codex would take up its goal with no prompt."""
    with contextlib.suppress(RpcError):  # Goals may be turned off.
        goal: Json | None = (await peer.call("thread/goal/get", {"threadId": thread}))["goal"]
        active = goal and goal["status"] == "active"
        return await change(peer, thread, "paused") if active else goal
    return None


def prompt_for(wish: str, goal: Json | None) -> str:
    if not wish or (wish == "resume" and goal is None):
        now = f"The goal is: {goal['objective']}" if goal else "There is no goal."
        raise AgentError(f"{now}\nWrite a goal after `/goal`, or `resume` or `clear`.")
    return GO_ON if wish == "resume" else wish
