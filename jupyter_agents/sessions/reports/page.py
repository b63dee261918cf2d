"""What the pages share. Each is one HTML file, which runs nothing and fetches nothing."""

import functools
import html
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from ...core.records import Person
from ...core.text import counted
from ...history.records import Passage
from .facts import AgentUse, FileShare

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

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
pre, blockquote { margin: .5rem 0; white-space: pre-wrap }
blockquote { padding: .5rem .75rem; border-left: 3px solid #1976d2; background: #8881 }
pre, code { font: 13px/1.45 ui-monospace, monospace }
pre { padding: .5rem; border: 1px solid #8884 }
.reply { padding-left: .75rem; border-left: 3px solid #8886 }
.reply :is(p, ul, ol, h1, h2, h3, h4, h5, h6) { margin: .5rem 0; border: 0; font-size: 1rem }
.reply blockquote { padding: 0 .75rem; border-color: #8886; background: none; white-space: normal }
ins, del { display: block; text-decoration: none }
ins { background: #2ea04333 }
del { background: #f8514933 }
small, .aside { opacity: .75; font-weight: normal }
.aside { margin: .2rem 0 }
</style>"""
_MOST_PLACES = 40  # of one file


class Writer:
    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask
        # For the few words that come again in every turn: masking is most of a long page's cost.
        self.word = functools.lru_cache(1000)(self.text)

    def text(self, text: str) -> str:
        return html.escape(self._mask(text)) if text else ""

    def reply(self, markdown: str) -> str:
        return f'<div class="reply">{_renderer().render(self._mask(markdown))}</div>'

    def name(self, person: Person) -> str:
        account = f" ({person.username})" if person.username != person.name else ""
        return self.word(person.name + account)

    def head(self, title: str) -> str:
        shown = self.text(title)
        return f"{_HEAD}\n<title>{shown}</title></head><body><main><h1>{shown}</h1>"

    def agents(self, uses: Sequence[AgentUse]) -> str:
        rows = [
            [
                self.text(use.program or use.agent),
                self.text(use.model or "not recorded") + " (scripted)" * use.scripted,
                f"{use.turns:,}",
                " to ".join(dict.fromkeys([use.first[:10], use.last[:10]])),
            ]
            for use in uses
        ]
        return _table("Agents and models", ["Agent", "Model", "Turns", "When"], rows)

    def shares(self, files: Sequence[FileShare]) -> str:
        rows = [
            [f"<code>{self.text(file.path)}</code>", _share(file), _reviewed(file), _places(file)]
            for file in files
        ]
        return _table("What survives", ["File", "By agents", "Reviewed", "Where"], rows)


def time(iso: str) -> str:
    return f"{iso[:10]} {iso[11:16]} UTC"


def encoded(parts: Iterable[str]) -> bytes:
    return ("\n".join(parts) + "\n").encode(errors="replace")


@functools.cache
def _renderer() -> "MarkdownIt":
    """HTML, links, pictures and the backslashes of formulas stay as they were written."""
    from markdown_it import MarkdownIt

    as_written = ["link", "autolink", "reference", "image", "escape", "entity"]
    renderer = MarkdownIt("commonmark", {"html": False, "breaks": True})
    return renderer.enable("table").disable(as_written)


def _table(title: str, headings: list[str], rows: list[list[str]]) -> str:
    body = "".join(f'\n<tr class="fact"><td>{"<td>".join(row)}' for row in rows)
    return f"<h2>{title}</h2><table><tr><th>{'<th>'.join(headings)}{body}</table>" if rows else ""


def _share(file: FileShare) -> str:
    if file.kind == "other":
        return "the file" if file.by_agents else "uncertain"
    whole = counted(file.total, "cell" if file.kind == "notebook" else "line")
    return f"{file.by_agents:,} of {whole}" + f", {file.uncertain:,} uncertain" * bool(
        file.uncertain
    )


def _reviewed(file: FileShare) -> str:
    if file.reviewed in (0, file.by_agents):
        return "all" if file.reviewed else "none"
    return f"{file.reviewed:,}"


def _places(file: FileShare) -> str:
    """Such as "Reviewed: lines 3 to 9, 12."."""
    if file.kind == "other":
        return ""
    groups: dict[str, list[Passage]] = {"Reviewed": [], "Not reviewed": [], "Uncertain": []}
    for each in file.passages:
        verdict = "Reviewed" if each.reviewed else "Not reviewed"
        groups[verdict if each.certain else "Uncertain"].append(each)
    unit = "cells" if file.kind == "notebook" else "lines"
    said = (f"{name}: {unit} {_ranges(some)}." for name, some in groups.items() if some)
    return f"<small>{'<br>'.join(said)}</small>"


def _ranges(passages: list[Passage]) -> str:
    joined: list[list[int]] = []
    for each in passages:
        start, end = (each.number, each.number) if each.number else (each.start, each.end)
        if joined and start <= joined[-1][1] + 1:
            joined[-1][1] = end
        else:
            joined.append([start, end])
    shown = [f"{start}&ndash;{end}" if end > start else str(start) for start, end in joined]
    return ", ".join(shown[:_MOST_PLACES]) + ", &hellip;" * (len(shown) > _MOST_PLACES)
