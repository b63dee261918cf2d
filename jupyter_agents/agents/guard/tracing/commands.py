"""Names what a process is doing, as a person would know it."""

import itertools
import os
import shlex

LONGEST = 300
_SHELLS = ("sh", "bash", "zsh", "dash", "ash", "ksh", "fish")
_INTERPRETERS = ("python", "node", "bun", "perl", "ruby")
# Agents that a person may start from a shell, and what Codex calls itself when it edits.
_AGENTS = ("claude", "codex", "gemini", "opencode", "apply_patch")


def describe(words: list[str], is_agent: bool) -> str:
    if not words:
        return ""
    name = os.path.basename(words[0]).removeprefix("-")
    if name in _SHELLS and (script := _script(words)) is not None:
        text = _unwrapped(script)
    else:
        # A program that is a script shows as its interpreter, then its own full path.
        scripted = name.startswith(_INTERPRETERS) or name in _SHELLS
        if scripted and len(words) > 1 and "/bin/" in words[1] and words[1].startswith("/"):
            words = words[1:]
            name = os.path.basename(words[0])
        if name.startswith("codex-"):
            name = "codex"
        bare = is_agent or name in _AGENTS
        rest = [] if bare else [shlex.quote(word[:LONGEST]) for word in words[1:LONGEST]]
        text = " ".join([name, *rest])
    text = text.strip()
    return text if len(text) <= LONGEST else f"{text[: LONGEST - 1]}…"


def _script(words: list[str]) -> str | None:
    """The text that a shell was given with `-c`."""
    given = False
    for before, word in itertools.pairwise(words):
        if word.startswith(("-", "+")):
            given |= not word.startswith("--") and "c" in word
        elif before not in ("-o", "+o", "-O", "+O"):
            return word if given else None
    return None


def _unwrapped(script: str) -> str:
    """Claude Code loads a snapshot of the person's shell, and then evaluates the command."""
    if "pwd -P >|" in script[-300:] and " eval " in script:
        return _first_word(script.partition(" eval ")[2]) or script
    return script


def _first_word(text: str) -> str:
    reader = shlex.shlex(text, posix=True)
    reader.whitespace_split, reader.commenters = True, ""
    try:
        return reader.get_token() or ""
    except ValueError:
        return ""
