"""What an ACP agent has spent, from the several ways in which agents report it."""

from ...events import Usage
from .protocol import ContextUsed, Tokens


class Meter:
    def __init__(self, resumed: bool) -> None:
        # Of the whole conversation, so unknown in a resumed one until it is reported.
        self._cost: float | None = None if resumed else 0.0
        self._by_call = False  # whether the agent reports each call of its model

    def context(self, update: ContextUsed) -> Usage:
        cost = None
        if update.cost and update.cost.currency == "USD":
            if self._cost is not None:
                cost = max(update.cost.amount - self._cost, 0)
            self._cost = update.cost.amount
        return Usage(0, 0, update.used, update.size, cost)

    def call(self, usage: Tokens) -> Usage:
        self._by_call = True
        return _tokens(usage)

    def turn(self, usage: Tokens | None) -> Usage | None:
        """The sum that ends a turn would count its calls again."""
        return _tokens(usage) if usage and not self._by_call else None


def _tokens(usage: Tokens) -> Usage:
    """Agents differ on whether the input holds the cached tokens, and the output the thoughts.

    Only the total is sure to be given, and what it leaves unexplained counts as input.
    """
    read, written = usage.input_tokens or 0, usage.output_tokens or 0
    thought = usage.thought_tokens or 0
    cached = (usage.cached_read_tokens or 0) + (usage.cached_write_tokens or 0)
    if usage.output_tokens is None and usage.input_tokens is not None:
        written = max(usage.total_tokens - read, 0)
    elif usage.total_tokens - read - written - thought in (0, cached):
        written += thought
    return Usage(max(read, usage.total_tokens - written), written)
