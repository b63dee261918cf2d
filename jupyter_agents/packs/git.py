"""A `.git` folder leaves without its credentials, and arrives with nothing that git would run.

What is taken out of use on arrival stays beside its old name, for a person to look at.
"""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from ..core import names
from .format import Damaged, Entry

NAME = ".git"
SET_ASIDE = ".unpacked"  # ends the name of such a file
MAX_CONFIG = 1 << 20  # bytes

_SIGN_IN = re.compile(rb"(?i)(https?://)[^/\s\"]*@|(\w://[^/\s:@\"]*):[^/\s\"]*(?=@)")
_SECRET = re.compile(
    rb"(?im)^([ \t]*(?:\[.*\])?)[ \t]*[\w-]*(?:extraheader|helper|pass|token|secret|key)[\w-]*"
    rb"[ \t]*=(?:\\\r?\n|.)*"
)
# Only lines of these plain forms stay, so git cannot read the result otherwise than we do.
_SECTION = re.compile(rb'\[([A-Za-z]+)( "[^"\\\x00-\x1f]*")?\]\n')
_SETTING = re.compile(rb'[ \t]*([A-Za-z]+) = (?![ -]|.*::)[^"\\\x00-\x1f]*\n')
_HARMLESS = {
    b"core": b"repositoryformatversion filemode bare logallrefupdates ignorecase symlinks "
    b"precomposeunicode autocrlf eol",
    b"extensions": b"objectformat refstorage",
    b"remote": b"url pushurl fetch",
    b"branch": b"remote merge",
    b"submodule": b"url active",
    b"lfs": b"repositoryformatversion",
}
_RUNS = re.compile(
    r"hooks/(?!.*\.(sample|unpacked)\Z)[^/]+|commondir|config\.worktree|[^/]+/git-rebase-todo", re.S
)
_SUBMODULE = re.compile(rb"gitdir: ((?:\.\./)*)\.git/modules(?:/\w[\w. -]*)+\n?")


def holds_settings(path: str) -> bool:
    """For a path inside a `.git`."""
    name = names.split(path)[1]  # Git's `store` helper is often given a file in there.
    is_named = name.partition(".")[0] == "config" or "credential" in name
    return is_named and not path.startswith("refs/")


def without_credentials(config: bytes) -> bytes:
    return _SECRET.sub(rb"\1", _SIGN_IN.sub(rb"\1\2", config))


def is_inside(path: str) -> bool:
    """History records a repository as one version, so no version lies inside one."""
    return f"/{NAME}/" in f"/{path}".casefold()


def leads_to_a_submodule(path: str, content: bytes) -> bool:
    """Whether a file named `.git` points at a repository that is disarmed as a part of another."""
    found = _SUBMODULE.fullmatch(content)
    return bool(found and 0 < found[1].count(b"/") <= path.count("/"))


def disarmed(
    entries: Sequence[Entry], read: Callable[[Entry], bytes], same_person: bool
) -> Iterator[tuple[Entry, bytes | None]]:
    """The entries to write, each with other contents than its own if it needs them."""
    folders, seen = {""}, set[str]()
    for entry in entries:
        folder = names.split(entry.path)[0]
        lacks = entry.type != "folder" and entry.content is None
        if folder not in folders or entry.path in seen or lacks:
            raise Damaged(f"a repository lists {entry.path[:200]!a} out of place")
        seen.add(entry.path)
        if entry.type == "folder":
            folders.add(entry.path)
    # A disk may ignore case, and git then does too.
    heads = (names.split(path.casefold()) for path in seen)
    tops = {""} | {
        f"{top}/" for top, name in heads if name == "head" and top.startswith("modules/")
    }
    for entry in entries:
        path = entry.path.casefold()
        inner = [path.removeprefix(top) for top in tops if path.startswith(top)]
        aside = replace(entry, path=entry.path + SET_ASIDE)
        is_free = aside.path not in seen
        if entry.type == "link":
            continue  # Git would follow it, to settings or to a folder elsewhere.
        if entry.type == "folder":
            yield replace(entry, mode=entry.mode & 0o777 | 0o700), None
        elif "config" in inner:
            given = read(entry)
            safe = _harmless(given, same_person)
            yield entry, None if safe == given else safe
            yield from [(aside, None)] if safe != given and is_free else []
        elif any(map(_RUNS.fullmatch, inner)):
            yield from [(aside, None)] if is_free else []
        else:
            yield entry, None


def _harmless(config: bytes, same_person: bool) -> bytes:
    allowed = _HARMLESS | ({b"user": b"name email"} if same_person else {})
    kept, keys = [], list[bytes]()
    for line in (text + b"\n" for text in config.split(b"\n")):
        if line.lstrip().startswith(b"["):
            section = _SECTION.fullmatch(line)
            keys = allowed.get(section[1].lower(), b"").split() if section else []
            kept += [line] if keys else []
        elif (setting := _SETTING.fullmatch(line)) and setting[1].lower() in keys:
            kept.append(line)
    return b"".join(kept)
