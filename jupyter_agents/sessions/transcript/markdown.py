"""Puts people's and agents' words into a Markdown file, so that none changes what is around it."""

import functools
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MARKUP = re.compile(r"[\\`*_\[\]<>#&$~|]|^[-+=:]|^\d+(?=[.)](?: |$))(.)")
# Escapes, code and links in angle brackets stay. What is left to match starts a tag or a picture.
_INLINE = re.compile(
    r"\\.|(?<!`)(`++)(?s:.*?)(?<!`)\1(?!`)|<[a-z]+://[^\s<>]*>|(<(?=[A-Za-z/!?])|!(?=\[))"
)
_ACTIVE = {"html_block", "html_inline", "image"}


def line(text: str) -> str:
    """One line in which nothing is markup."""
    return _MARKUP.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", " ".join(text.split()))


def code(text: str) -> str:
    fence, pad = _fence(text, 1), " " if "`" in text else ""
    return f"{fence}{pad}{' '.join(text.splitlines())}{pad}{fence}"


def block(text: str) -> str:
    fence = _fence(text, 3)
    return f"{fence}text\n{text.strip(chr(10))}\n{fence}"


def plain(text: str) -> str:
    """Text that reads as it was typed. Only a block keeps indents and columns."""
    if re.search(r"(?m)^ +\S|\S  +\S|\t|```", text):
        return block(text)
    paragraphs = re.split(r"\n\s*\n", text.strip())
    return "\n\n".join("  \n".join(map(line, each.splitlines())) for each in paragraphs)


def contained(reply: str) -> str:
    """An agent's Markdown as the chat shows it: with no HTML, nothing fetched, and nothing open."""
    reply = re.sub(r"\r\n?", "\n", reply).strip("\n")
    if not re.search(r"<|```|~~~|!\[", reply) or _is_contained(reply):
        return reply
    lines, tokens = reply.split("\n"), _parser(html=False).parse(reply)
    for start, end in {
        tuple(token.map) for token in tokens if token.type == "inline" and token.map
    }:
        lines[start:end] = _INLINE.sub(_disarmed, "\n".join(lines[start:end])).split("\n")
    mended = "\n".join(lines)
    closings = ["", *(f"\n{last.markup}" for last in tokens[-1:] if last.type == "fence")]
    return next((mended + end for end in closings if _is_contained(mended + end)), block(reply))


def _disarmed(found: re.Match[str]) -> str:
    return {"<": "&lt;", "!": "\\!"}.get(found[2], found[0])


def _is_contained(text: str) -> bool:
    *tokens, last = _parser(html=True).parse(f"{text}\n\n# What follows")
    parts = [each for token in tokens for each in (token, *(token.children or ()))]
    # `![a][b]` is only text here, but another reply in the same file may say where `b` is.
    return last.type == "heading_close" and not any(
        part.type in _ACTIVE or (part.type == "text" and "![" in part.content) for part in parts
    )


@functools.cache
def _parser(html: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Without `text_join`, an escaped character is a token of its own.
    return MarkdownIt("commonmark", {"html": html}).enable("table").disable("text_join")


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
