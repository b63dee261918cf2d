"""Hands an agent what other agents wrote as data, which cannot close the block that it is in."""

import json
from collections.abc import Iterable


def as_data(tag: str, heading: str, items: Iterable[object]) -> str:
    """One line of JSON for each item, with no `<` in it."""
    lines = (json.dumps(item, ensure_ascii=False).replace("<", "\\u003c") for item in items)
    return "\n".join([f"<{tag}>", heading, *lines, f"</{tag}>"])


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def one_line(text: str, limit: int) -> str:
    return shortened(" ".join(text[: 10 * limit].split()), limit)
