"""A session as a file, in pieces: Markdown to read, or JSON with every event."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from typing import Any

import msgspec

from ..core.records import to_json
from ..core.text import extent
from ..history.records import Change
from .records import TurnRecord
from .session import Session
from .transcript import titles
from .transcript.markdown import block, code, contained, line, plain
from .transcript.path_filter import PathFilter
from .views import session_view, turn_view

_PAGE = 5000


def file_name(session: Session, extension: str) -> str:
    title = session.record.title or session.record.agent_title
    words = " ".join(re.findall(r"[\w-]+", title))
    return f"{words[:80] or 'session'}.{extension}"


async def as_json(session: Session, named: PathFilter) -> AsyncIterator[bytes]:
    turns = [await turn_view(session, turn) for turn in await session.transcript.turns()]
    mask = session.transcript.mask
    listed = await asyncio.to_thread(
        lambda: to_json(mask.within(msgspec.to_builtins(named.within(turns))))
    )
    yield b'{"session":%s,"turns":%s,"events":[' % (to_json(session_view(session)), listed)
    comma = b""
    async for page in _pages(session, named):
        yield comma + b",".join(page)
        comma = b","
    yield b"]}\n"


async def as_markdown(session: Session, named: PathFilter) -> AsyncIterator[bytes]:
    record = session.record
    turns = await session.transcript.turns()
    changes = {turn.id: _changed(turn, named, session.transcript.mask) for turn in turns}
    headings = {
        t.id: f"{t.author.name}: {title}"
        for t in turns
        if (title := titles.of_turn(t, named.shows))
    }
    ran = {t.id: about for t in turns if (about := titles.ran_with(t))}
    terminal = record.capabilities.terminal
    writer = _Writer(record.agent_title, changes, headings, ran, terminal, record.abandoned)
    scripted = " on a scripted model" if record.scripted else ""
    folder = f" in {code(record.cwd)}" if record.cwd else ""
    yield (
        f"# {line(record.title or record.agent_title)}\n\n{line(record.agent_title)}{scripted}"
        f"{folder}, started by {line(record.owner.name)} on {record.created[:10]}."
    ).encode(errors="replace")
    async for page in _pages(session, named):
        yield await asyncio.to_thread(writer.page, page)
    yield await asyncio.to_thread(writer.end)


def _changed(turn: TurnRecord, named: PathFilter, mask: Callable[[str], str]) -> str:
    def listed(changes: list[Change]) -> list[str]:
        return [
            f"{c.kind}: {code(c.path)}{extent(c.files)}" for c in changes if named.shows(c.path)
        ]

    lists = {
        "Changed files": listed(turn.changes),
        "Changed outside the project": listed(turn.outside),
    }
    lists |= {
        name: list(map(line, some)) for name, some in titles.besides_files(turn, mask).items()
    }
    return "\n\n".join(
        "\n- ".join([f"{heading}:\n", *items]) for heading, items in lists.items() if items
    )


async def _pages(session: Session, named: PathFilter) -> AsyncIterator[list[bytes]]:
    """Up to where the transcript is now, however fast it grows."""
    await session.transcript.flush()
    read, last, mask = 0, session.transcript.last_seq, session.transcript.mask

    def shown(page: list[bytes]) -> list[bytes]:
        """A secret may have been stored before it was known as one."""
        return [to_json(mask.within(msgspec.json.decode(event))) for event in named.events(page)]

    while read < last and (page := await session.transcript.after(read, min(_PAGE, last - read))):
        read += len(page)
        yield await asyncio.to_thread(shown, page)


class _Writer:
    def __init__(
        self,
        agent: str,
        changes: dict[str, str],
        headings: dict[str, str],
        ran_with: dict[str, str],
        terminal: bool,
        abandoned: set[str],
    ) -> None:
        self._agent, self._changes = line(agent), changes
        self._headings = headings  # of turns that have no prompt, in place of their first notice
        self._ran_with, self._abandoned = ran_with, abandoned
        self._reply: list[str] = []  # its pieces so far
        self._as_reply = block if terminal else contained
        self._asked: dict[str, str] = {}
        self._last = "prompt"  # the kind of what was written last

    def page(self, events: list[bytes]) -> bytes:
        return "".join(map(self._add, map(msgspec.json.decode, events))).encode(errors="replace")

    def end(self) -> bytes:
        return f"{self._end_reply()}\n".encode(errors="replace")

    def _add(self, event: dict[str, Any]) -> str:
        if event.get("turn") in self._abandoned or event.get("task") in self._abandoned:
            return ""  # The rewind's notice says how many turns are missing.
        kind, text = self._describe(event)
        return self._end_reply() + self._write(kind, text) if text else ""

    def _end_reply(self) -> str:
        reply, self._reply = "".join(self._reply), []
        return self._write("text", self._as_reply(reply)) if reply.strip() else ""

    def _write(self, kind: str, text: str) -> str:
        gap = "\n" if kind == self._last == "item" else "\n\n"
        if self._last == "prompt" and kind not in ("prompt", "aside"):
            gap = f"\n\n## {self._agent}\n\n"
        self._last = "prompt" if (self._last, kind) == ("prompt", "aside") else kind
        return gap + text

    def _describe(self, event: dict[str, Any]) -> tuple[str, str]:
        match event["type"]:
            case "prompt":
                return (
                    "prompt",
                    f"## {line(event['author']['name'])}\n\n{plain(event['text'])}",
                )
            case "text":
                self._reply.append(event["text"])
            case "tool" if event["status"] not in ("running", "background"):
                status = "" if event["status"] == "completed" else f" ({event['status']})"
                return "item", f"- {code(event['title'])}{status}"
            case "request":
                self._asked[event["request"]] = event["title"]
                if plan := event.get("plan"):
                    return "block", contained(plan)
            case "answer":
                asked, name = self._asked.pop(event["request"], ""), event["author"]["name"]
                return (
                    "item",
                    f"- {line(asked)} {line(name)}: {line(event['label'])}",
                )
            case "changes":  # A job's late writes bring further ones.
                return "block", self._changes.pop(event["turn"], "")
            case "undo" | "redo" if event["applied"]:
                did = "undid" if event["type"] == "undo" else "brought back"
                paths = ", ".join(map(code, event["applied"]))
                which = "some of the changes" if event.get("parts") else "the changes"
                return (
                    "aside",
                    f"> {line(event['author']['name'])} {did} {which} to {paths}.",
                )
            case "task" if event["state"] not in ("waiting", "running"):
                task = f"Task “{event['title']}”, by {event['agent_title']}: {event['state']}."
                result = contained(event.get("result") or "")
                parts = [f"> {line(task)} {line(event.get('error', ''))}", result]
                return "block", "\n\n".join(part.rstrip() for part in parts if part)
            case "notice" if event["turn"] in self._headings:
                return "prompt", f"## {line(self._headings.pop(event['turn']))}"
            case "notice":
                return "aside", f"> {line(event['text'])}"
            case "turn" if event["state"] in ("completed", "failed", "interrupted"):
                ending = {"failed": "failed", "interrupted": "was interrupted"}.get(event["state"])
                said = f"> The turn {ending}. {line(event.get('error') or '')}" if ending else ""
                ran = self._ran_with.get(event["turn"])
                parts = [said.rstrip(), f"*{line(ran)}*" if ran else ""]
                return "block", "\n\n".join(filter(None, parts))
        return "", ""
