"""Wraps what an agent is told beside a prompt in a block, which its text cannot close."""

import json
import re
from collections.abc import Iterable


def block(tag: str, text: str) -> str:
    """`text` may quote files, their names and people."""
    inner = re.sub(rf"(?i)<(?=/{tag}\b)", "&lt;", text)
    return f"<{tag}>\n{inner}\n</{tag}>"


def project_note(*lines: str) -> str:
    return block("project-note", "\n".join(lines))


def as_data(tag: str, heading: str, items: Iterable[object]) -> str:
    """What other agents wrote: one line of JSON for each item, with no `<` in it."""
    lines = (json.dumps(item, ensure_ascii=False).replace("<", "\\u003c") for item in items)
    return "\n".join([f"<{tag}>", heading, *lines, f"</{tag}>"])


def who(names: list[str]) -> str:
    return " and ".join(names) or "someone"
