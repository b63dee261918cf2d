"""Writes a hand-in as one HTML page: a session's conversation, and whose each change was."""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from ...agents.events import Patch
from ...core.records import Person, now
from ...core.text import extent
from ...history.records import Author, FileChange, Version
from ..records import SessionRecord, TurnRecord
from ..transcript import titles
from . import facts, page
from .facts import Ran

_WHOSE = {
    "exact": "the agent's",
    "inferred": "the agent's, as nothing else was at work",
    "ambiguous": "perhaps the agent's: something else was at work too",
}


class Page:
    def __init__(
        self,
        family: list[SessionRecord],
        mask: Callable[[str], str],
        turns: Sequence[Ran],
    ) -> None:
        """`family` is the session, then its tasks."""
        self._record, self._turns, self._writer = family[0], turns, page.Writer(mask)
        self._text, self._word, self._name = self._writer.text, self._writer.word, self._writer.name
        self._tokens = sum(r.usage.input_tokens + r.usage.output_tokens for r in family if r.usage)
        self._numbers = {ran.turn.id: number for number, ran in enumerate(turns, 1)}
        self._sessions = {ran.turn.id: ran.session for ran in turns}
        known = [ran.turn for ran in turns if ran.turn.instructions is not None]
        self._instructions = known[0].instructions if known else self._record.context.instructions
        self._new_instructions = {
            turn.id: turn.instructions
            for earlier, turn in itertools.pairwise(known)
            if turn.instructions != earlier.instructions
        }

    def opening(
        self,
        person: Person,
        other_sessions: int,
        deleted_sessions: int,
        files: list[FileChange],
        versions: dict[str, list[Version]],
    ) -> bytes:
        record, text = self._record, self._text
        about = [
            f"{text(record.agent_title)}{' on a scripted model' * record.scripted}, "
            f"started by {self._name(record.owner)} on {page.time(record.created)}.",
            f"Turns: {len(self._numbers)}.",
            f"Tokens: {self._tokens:,}." if self._tokens else "",
            f"Other sessions in this project: {other_sessions}.",
            f"Deleted sessions that changed files: {deleted_sessions}." if deleted_sessions else "",
            f"Exported by {self._name(person)} on {page.time(now())}.",
        ]
        parts = [self._writer.head(record.title or record.agent_title)]
        parts.append(f"<p>{' '.join(filter(None, about))}</p>")
        first_change = next((self._numbers[id] for id in self._new_instructions), None)
        until = f' before <a href="#turn-{first_change}">turn {first_change}</a>'
        if self._instructions or first_change:
            parts.append(self._course(self._instructions, until if first_change else ""))
        parts.append(
            self._writer.agents(facts.agents_of(r for r in self._turns if r.reached_agent))
        )
        parts.append("<h2>Who changed what</h2>")
        if files:
            parts.append("<table><tr><th>File<th>By the agent<th>Its authors, oldest first")
            parts += (self._row(file, versions.get(file.path, [])) for file in files)
            parts.append("</table>")
        else:
            parts.append("<p>The agent changed no files in this session.</p>")
        parts.append(
            '<p class="aside">Changes were observed on disk, shell commands included. '
            "Text that a person copied from a reply counts as that person's. An author is unknown "
            "for a file that was there from the start, or was changed by another program.</p>"
        )
        return page.encoded(parts)

    def turn(
        self,
        turn: TurnRecord,
        events: list[dict[str, Any]],
        changes: list[FileChange],
        patches: dict[str, Patch],
        title: str | None,
    ) -> bytes:
        number, record, text = self._numbers[turn.id], self._sessions[turn.id], self._text
        about = [] if record is self._record else [f"in the task “{text(record.title or '')}”"]
        about += [text(title)] if title else []
        about += [page.time(events[0]["time"])] if events else []
        about += [turn.state] if turn.state != "completed" else []
        parts = [f'<h2 id="turn-{number}">Turn {number} <small>{", ".join(about)}</small></h2>']
        if ran := titles.ran_with(turn):
            parts.append(f'<p class="aside">{self._word(ran)}</p>')
        if turn.id in self._new_instructions:
            parts.append(self._course(self._new_instructions[turn.id], " from this turn on"))
        asked = {e["request"]: e["title"] for e in events if e["type"] == "request"}
        # A call stands where it began, and so above its approval, with the status that it ended in.
        told = {
            event["call"] if event["type"] == "tool" else event["seq"]: event
            for event in events
            if event["type"] not in ("undo", "redo")
        }.values()
        for kind, run in itertools.groupby(told, lambda event: event["type"]):
            if kind == "text":
                reply = self._writer.reply("".join(event["text"] for event in run))
                parts.append(f"<h3>{self._word(record.agent_title)}</h3>{reply}")
            else:
                parts += (self._event(event, asked) for event in run)
        if turn.error:
            parts.append(f'<p class="aside">{text(turn.error)}</p>')
        parts += (self._change(change, patches.get(change.path)) for change in changes)
        for heading, items in titles.besides_files(turn).items():
            parts.append(f"<h3>{heading}</h3><p>{'<br>'.join(map(text, items))}</p>")
        for entry in turn.unprotected:
            path = text(entry.path or "The project")
            parts.append(f'<p class="aside">Not recorded: {path}. {text(entry.reason)}</p>')
        parts += (self._event(e, asked) for e in events if e["type"] in ("undo", "redo"))
        return page.encoded(parts)

    def _course(self, instructions: str | None, when: str) -> str:
        said = (
            f"<blockquote>{self._text(instructions)}</blockquote>" if instructions else "<p>None."
        )
        return f"<h3>The course's instructions to the agent{when}</h3>{said}"

    def _event(self, event: dict[str, Any], asked: dict[str, str]) -> str:
        text, name = self._text, self._word(event.get("author", {}).get("name", ""))
        match event["type"]:
            case "prompt":
                return f"<h3>{name}</h3><blockquote>{text(event['text'])}</blockquote>"
            case "tool":
                line = f"<code>{text(event['title'])}</code> ({event['status']})"
            case "answer":
                line = f"{text(asked.get(event['request'], ''))} {name}: {text(event['label'])}"
            case "notice":
                line = text(event["text"])
            case "undo" | "redo" if event["applied"]:
                did = "undid" if event["type"] == "undo" else "brought back"
                line = f"{name} {did} changes to {text(', '.join(event['applied']))}."
            case _:
                return ""
        return f'<p class="aside">{line}</p>'

    def _change(self, change: FileChange, patch: Patch | None) -> str:
        about = "; ".join(filter(None, [_kind(change), _WHOSE[change.certainty], _undone(change)]))
        parts = [f"<h3><code>{self._word(change.path)}</code> <small>{about}</small></h3>"]
        if patch and patch.diff:
            tags = {"+": "ins", "-": "del"}
            lines = (
                f"<{tag}>{line}</{tag}>" if (tag := tags.get(line[:1])) else line + "\n"
                for line in self._text(patch.diff).removesuffix("\n").split("\n")
            )
            parts.append(f"<pre>{''.join(lines)}</pre>")
        if patch and patch.note:
            parts.append(f'<p class="aside">{self._text(patch.note)}</p>')
        return "".join(parts)

    def _row(self, file: FileChange, versions: list[Version]) -> str:
        lines = f"+{file.added or 0} &minus;{file.removed or 0}" if file.added is not None else ""
        doubt = "uncertain" if file.certainty == "ambiguous" else ""
        did = ", ".join(filter(None, [_kind(file), lines, doubt, _undone(file)]))
        runs = itertools.groupby(self._author(version.author) for version in reversed(versions))
        authors = [who for who, _ in runs]
        story = " &rarr; ".join(authors)
        if len(authors) > 20:
            story = ", ".join(f"{who} &times;{count}" for who, count in Counter(authors).items())
        return f"<tr><td><code>{self._text(file.path)}</code><td>{did}<td>{story}"

    def _author(self, author: Author) -> str:
        name = self._word(author.name or "")
        if author.kind == "person":
            return f"{name} (undo or restore)" if author.restore else name
        if author.kind == "unknown":
            return "unknown"
        agent = self._word(author.agent or "") + "?" * (author.certainty == "ambiguous")
        if number := self._numbers.get(author.turn or ""):
            return f'<a href="#turn-{number}">{agent}, turn {number}</a>'
        return f"{agent} in another session"


def _kind(change: FileChange) -> str:
    return change.kind + " outside the project" * change.path.startswith("/") + extent(change.files)


def _undone(change: FileChange) -> str:
    if change.undone is None:
        return ""
    return "undone" if change.undone.whole else "partly undone"
