"""Retells a transcript to an agent that has lost its own record of the conversation."""

from collections.abc import Sequence

import msgspec

from ..records import Context, TurnRecord
from ..transcript.log import Transcript
from .notes import RESULT_TAG, AgentNote, about_project
from .quoting import as_data, block

BUDGET = 60_000  # characters, about 15,000 tokens
_HEADING = "Your own record of this conversation is not available. This is how it went so far:"


async def retell(
    transcript: Transcript, context: Context, until: int, results: Sequence[AgentNote] = ()
) -> str:
    """The latest prompts, replies and tool calls before event `until`, within the budget.

    The tasks' `results` that go to the agent as notes are left out.
    """
    pending, forgotten = list(results), set(context.forgotten)
    parts: list[str] = []
    size = 0
    while (
        size < BUDGET and until > context.since and (page := await transcript.before(until, 1000))
    ):
        for encoded in reversed(page):
            event = msgspec.json.decode(encoded)
            until = event["seq"]
            if until < context.since:
                break
            if event.get("turn") in forgotten or event.get("task") in forgotten:
                continue
            if event["type"] == "prompt":
                parts.append(f"\n\n{event['author']['name']}: {event['text']}\n\nYou: ")
            elif event["type"] == "text":
                parts.append(event["text"])
            elif event["type"] == "tool" and event["status"] != "running":
                parts.append(f"\n({event['title']}: {event['status']})\n")
            elif event["type"] == "task" and event.get("result"):
                if note := next((n for n in pending if event["task"] in n.text), None):
                    pending.remove(note)
                    continue
                ended = {"task": event["title"], "result": event["result"]}
                parts.append(f"\n{as_data(RESULT_TAG, 'Data from another agent:', [ended])}\n")
            else:
                continue
            size += len(parts[-1])
    return (context.inherited + "".join(reversed(parts)))[-BUDGET:]


def cut_short(steering: TurnRecord) -> AgentNote:
    return about_project(
        f"{steering.author.name} added this to your last turn, which was cut "
        f"short, so you may not have read it:\n{steering.prompt}"
    )


def as_context(story: str) -> str:
    return block("earlier-conversation", _HEADING + story)
