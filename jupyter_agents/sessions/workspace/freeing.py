"""The rule by which copies that have been put away give their disk back."""

from collections.abc import Mapping

from ..records import PutAway

DAY = 86400.0
KEPT = 7 * DAY
KEPT_AT_LEAST = DAY
LOOK_EVERY = 3600.0
ALLOWANCE = 5 << 30  # bytes, for all of a project's together


def due(put_away: Mapping[str, PutAway], now: float) -> list[str]:
    """The sessions whose copies go now: each after a week, and the oldest after a day while
    together they are over the allowance."""
    total, found = sum(each.size for each in put_away.values()), []
    for session, each in sorted(put_away.items(), key=lambda item: item[1].time):
        if now - each.time >= (KEPT_AT_LEAST if total > ALLOWANCE else KEPT):
            found.append(session)
            total -= each.size
    return found
