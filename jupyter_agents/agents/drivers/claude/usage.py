"""Turns Claude Code's running totals into what was spent since its last report."""

import claude_agent_sdk as sdk

from ...events import Usage
from ...processes.json_lines import Json

_INPUT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_MODEL_INPUT = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class Meter:
    """A result's own `usage` leaves out sub-agents and compaction; its totals by model do not."""

    def __init__(self) -> None:
        self._totals: tuple[int, int, float] | None = (0, 0, 0.0)  # None when unknown
        self._used: int | None = None
        self._model = ""

    def resumed(self, report: Json | None) -> None:
        """The totals go on from the conversation's earlier runtimes. This is from `get_usage`."""
        match report:
            case {"session": {"model_usage": dict(models), "total_cost_usd": cost}}:
                self._totals = _totals(models, cost)
            case _:
                self._totals = None

    def cleared(self) -> None:
        self._totals, self._used = (0, 0, 0.0), None

    def answered(self, usage: Json, model: str) -> None:
        if used := _sum(usage, _INPUT):
            self._used, self._model = used, model

    def compacted(self, boundary: Json) -> None:
        self._used = (boundary.get("compact_metadata") or {}).get("post_tokens")

    def read(self, result: sdk.ResultMessage) -> Usage:
        models: Json = result.model_usage or {}
        windows = {name: usage.get("contextWindow") for name, usage in models.items()}
        size = windows.get(self._model) or next(iter(windows.values()), None)
        before, own = self._totals, result.usage or {}
        if models:
            self._totals = _totals(models, result.total_cost_usd)
        if not (models and before and self._totals):
            return Usage(_sum(own, _INPUT), own.get("output_tokens") or 0, self._used, size)
        read, written, cost = self._totals
        spent = max(read - before[0], 0), max(written - before[1], 0)
        return Usage(*spent, self._used, size, max(cost - before[2], 0))


def _totals(models: Json, cost: float | None) -> tuple[int, int, float]:
    read = sum(_sum(usage, _MODEL_INPUT) for usage in models.values())
    written = sum(_sum(usage, ("outputTokens",)) for usage in models.values())
    return read, written, float(cost or 0)


def _sum(usage: Json, kinds: tuple[str, ...]) -> int:
    return sum(usage.get(kind) or 0 for kind in kinds)
