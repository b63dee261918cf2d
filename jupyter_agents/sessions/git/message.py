"""A commit's message: a draft from the turns' prompts, and the trailers that say what made it."""

import re
import textwrap
from collections.abc import Sequence

from ...core.text import one_line
from ..records import SessionRecord, TurnRecord
from ..transcript import titles

Made = tuple[SessionRecord, TurnRecord]

_WIDTH = 72
_MOST_PROMPTS = 20
_TRAILER = re.compile(r"[\w-]+: \S.*")


def draft(made: Sequence[Made], title: str | None) -> str:
    """`title` is the session's, where the commit begins with its first change."""
    turns = [turn for _, turn in made]
    asked = [said for turn in turns if not turn.for_result and (said := turn.prompt.strip())]
    files = titles.of_changes({c.path: c for turn in turns for c in turn.changes}.values())
    first = re.split(r"(?<=[.?!])\s|\n", asked[0])[0] if asked else None
    whole = title if title and not title.endswith("…") else None
    subject = (whole if len(asked) > 1 else None) or first or files or "Changes by an agent"
    subject = one_line(subject[:1].upper() + subject[1:], _WIDTH).removesuffix(".")
    if len(asked) == 1 and asked[0].removesuffix(".").lower() == subject.lower():
        asked = []
    items = [
        textwrap.fill(one_line(text, 300), _WIDTH, initial_indent="- ", subsequent_indent="  ")
        for text in asked[:_MOST_PROMPTS]
    ]
    items += [f"- and {len(asked) - _MOST_PROMPTS} more"] * (len(asked) > _MOST_PROMPTS)
    return "\n".join([subject, "", "Asked of the agent:", *items]) if items else subject


def trailers(made: Sequence[Made]) -> list[str]:
    facts: dict[str, Sequence[str | None]] = {
        "Agent": [turn.program or session.agent_title for session, turn in made],
        "Agent-Model": [turn.model for _, turn in made],
        "Agent-Session": [session.id for session, _ in made],
    }
    return [
        f"{name}: {one_line(value, 200)}"
        for name, values in facts.items()
        for value in dict.fromkeys(values)
        if value
    ]


def with_trailers(message: str, ours: Sequence[str]) -> str:
    """They join the person's own, such as `Signed-off-by`, since git reads only one block."""
    text = message.replace("\0", "").replace("\r\n", "\n").strip()
    _, gap, last = text.rpartition("\n\n")
    own = last.split("\n") if gap and all(map(_TRAILER.fullmatch, last.split("\n"))) else []
    new = [trailer for trailer in ours if trailer not in own]
    return "\n".join([text, *([] if own else [""]), *new, ""])
