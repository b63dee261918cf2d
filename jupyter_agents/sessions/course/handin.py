"""Writes a hand-in as one HTML page, which runs nothing and fetches nothing."""

import html
import itertools
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from ...agents.events import Patch
from ...core.records import Person, now
from ...core.text import extent, package_change
from ...history.records import Author, FileChange, Version
from ..records import SessionRecord, TurnRecord
from ..transcript import titles

END = b"</main></body></html>\n"
_HEAD = """<!doctype html><html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width"><style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
main { max-width: 52rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #8886 }
h3 { margin: 1rem 0 .25rem; font-size: 1rem }
table { width: 100%; border-collapse: collapse }
th, td { padding: .3rem .6rem .3rem 0; text-align: left; vertical-align: top }
th, td:nth-child(2) { overflow-wrap: normal }
tr + tr { border-top: 1px solid #8884 }
pre, blockquote, .reply { margin: .5rem 0; white-space: pre-wrap }
blockquote { padding: .5rem .75rem; border-left: 3px solid #1976d2; background: #8881 }
pre, code { font: 13px/1.45 ui-monospace, monospace }
pre { padding: .5rem; border: 1px solid #8884 }
ins, del { display: block; text-decoration: none }
ins { background: #2ea04333 }
del { background: #f8514933 }
small, .aside { opacity: .75; font-weight: normal }
.aside { margin: .2rem 0 }
</style>"""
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
        turns: list[tuple[SessionRecord, TurnRecord]],
    ) -> None:
        """`family` is the session, then its tasks."""
        self._record, self._mask = family[0], mask
        self._tokens = sum(r.usage.input_tokens + r.usage.output_tokens for r in family if r.usage)
        self._numbers = {turn.id: number for number, (_, turn) in enumerate(turns, 1)}
        self._sessions = {turn.id: record for record, turn in turns}

    def opening(
        self,
        person: Person,
        instructions: str | None,
        other_sessions: int,
        files: list[FileChange],
        versions: dict[str, list[Version]],
    ) -> bytes:
        record, text = self._record, self._text
        title = text(record.title or record.agent_title)
        facts = [
            f"{text(record.agent_title)}{' on a scripted model' * record.scripted}, "
            f"started by {self._name(record.owner)} on {_time(record.created)}.",
            f"Turns: {len(self._numbers)}.",
            f"Tokens: {self._tokens:,}." if self._tokens else "",
            f"Other sessions in this project: {other_sessions}.",
            f"Exported by {self._name(person)} on {_time(now())}.",
        ]
        parts = [_HEAD, f"<title>{title}</title></head><body><main><h1>{title}</h1>"]
        parts.append(f"<p>{' '.join(filter(None, facts))}</p>")
        if instructions:
            parts.append("<h3>The course's instructions to the agent</h3>")
            parts.append(f"<blockquote>{text(instructions)}</blockquote>")
        parts.append("<h2>Who changed what</h2>")
        if files:
            parts.append("<table><tr><th>File<th>By the agent<th>Its authors, oldest first")
            parts += (self._row(file, versions.get(file.path, [])) for file in files)
            parts.append("</table>")
        else:
            parts.append("<p>The agent changed no files in this session.</p>")
        parts.append(
            '<p class="aside">Changes were observed on disk, shell commands included. '
            "Text that a person copied from a reply counts as that person's.</p>"
        )
        return _encoded(parts)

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
        about += [_time(events[0]["time"])] if events else []
        about += [turn.state] if turn.state != "completed" else []
        parts = [f'<h2 id="turn-{number}">Turn {number} <small>{", ".join(about)}</small></h2>']
        if ran := titles.ran_with(turn):
            parts.append(f'<p class="aside">{text(ran)}</p>')
        asked = {e["request"]: e["title"] for e in events if e["type"] == "request"}
        last = {e["call"]: e["seq"] for e in events if e["type"] == "tool"}
        told = [
            event
            for event in events
            if event["type"] not in ("undo", "redo")
            and (event["type"] != "tool" or last[event["call"]] == event["seq"])
        ]
        for kind, run in itertools.groupby(told, lambda event: event["type"]):
            if kind == "text":
                reply = text("".join(event["text"] for event in run).strip())
                parts.append(f'<h3>{text(record.agent_title)}</h3><p class="reply">{reply}')
            else:
                parts += (self._event(event, asked) for event in run)
        if turn.error:
            parts.append(f'<p class="aside">{text(turn.error)}</p>')
        parts += (self._change(change, patches.get(change.path)) for change in changes)
        if packages := [package_change(p.name, p.before, p.after) for p in turn.packages]:
            parts.append(f"<h3>Packages</h3><p>{'<br>'.join(map(text, packages))}</p>")
        for entry in turn.unprotected:
            path = text(entry.path or "The project")
            parts.append(f'<p class="aside">Not recorded: {path}. {text(entry.reason)}</p>')
        parts += (self._event(e, asked) for e in events if e["type"] in ("undo", "redo"))
        return _encoded(parts)

    def _event(self, event: dict[str, Any], asked: dict[str, str]) -> str:
        text, name = self._text, self._text(event.get("author", {}).get("name", ""))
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
        parts = [f"<h3><code>{self._text(change.path)}</code> <small>{about}</small></h3>"]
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
        name = self._text(author.name or "")
        if author.kind == "person":
            return f"{name} (undo or restore)" if author.restore else name
        if author.kind == "unknown":
            return "unknown"
        agent = self._text(author.agent or "") + "?" * (author.certainty == "ambiguous")
        if number := self._numbers.get(author.turn or ""):
            return f'<a href="#turn-{number}">{agent}, turn {number}</a>'
        return f"{agent} in another session"

    def _name(self, person: Person) -> str:
        account = f" ({person.username})" if person.username != person.name else ""
        return self._text(person.name + account)

    def _text(self, text: str) -> str:
        return html.escape(self._mask(text))


def _kind(change: FileChange) -> str:
    return change.kind + " outside the project" * change.path.startswith("/") + extent(change.files)


def _undone(change: FileChange) -> str:
    if change.undone is None:
        return ""
    return "undone" if change.undone.whole else "partly undone"


def _time(iso: str) -> str:
    return f"{iso[:10]} {iso[11:16]} UTC"


def _encoded(parts: Iterable[str]) -> bytes:
    return ("\n".join(parts) + "\n").encode(errors="replace")
