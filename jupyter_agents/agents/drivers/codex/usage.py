"""Turns Codex's token reports into what was spent since the last."""

from ...events import Usage
from ...processes.json_lines import Json


class Meter:
    """Codex repeats its last report on resuming and compacting, so only a new total counts."""

    def __init__(self) -> None:
        self._totals: dict[str, Json] = {}
        self._turns: dict[str, str] = {}

    def started(self, params: Json) -> None:
        self._turns[params["threadId"]] = params["turn"]["id"]

    def read(self, params: Json, conversation: str | None) -> Usage | None:
        """A sub-agent's tokens are spent too, but in a context of its own."""
        thread, usage = params["threadId"], params["tokenUsage"]
        last, repeated = usage["last"], self._totals.get(thread) == usage["total"]
        self._totals[thread] = usage["total"]
        if self._turns.get(thread) != params["turnId"]:
            return None
        read, written = (0, 0) if repeated else (last["inputTokens"], last["outputTokens"])
        if thread != conversation:
            return Usage(read, written)
        return Usage(read, written, last["totalTokens"], usage.get("modelContextWindow"))
