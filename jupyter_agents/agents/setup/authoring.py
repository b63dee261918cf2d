"""Reads, checks and writes the definition files that people edit. These calls use the disk."""

import hashlib
import os
import re
import threading
from pathlib import Path
from typing import Annotated

from jupyter_core.paths import jupyter_config_dir
from msgspec import Struct

from ...core import stored
from ...core.errors import Conflict, Forbidden, Invalid, Missing, Refusal, TooLarge
from ...core.schema import doc
from .. import policy
from ..catalog import MAX_FILE, Catalog, Check, command
from ..definitions import Definition, parse
from ..toml_text import Fault
from . import template

_NAME = re.compile(r"\w([\w .-]{0,58}\w)?")
_writing = threading.Lock()


class Source(Struct):
    name: str
    text: str
    path: Annotated[str | None, doc("Its file; null for a built-in one")]
    revision: Annotated[
        str | None, doc("Null unless it is the user's own file, which can be changed")
    ]
    barred: Annotated[str | None, doc("Why this site lets no agent of this name start")]


class Verdict(Struct):
    fault: Annotated[str | None, doc("Why the text is no definition")] = None
    line: Annotated[int | None, doc("Where the fault is, from 1")] = None
    obstacle: Annotated[str | None, doc("Why it could not start here, though it is sound")] = None
    barred: Annotated[str | None, doc("Why this site lets no agent of this name start")] = None
    replaces: Annotated[
        str | None, doc("The title of the built-in definition whose place it would take")
    ] = None


def read(catalog: Catalog, name: str) -> Source:
    source = catalog.source(name)
    if source is None:
        raise Missing(f"There is no agent named {name[:80]!r}.")
    if isinstance(source, Definition):
        return Source(name, template.render(source), None, None, _barred(catalog, name))
    content = _content(source)
    text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    revision = _revision(content) if _is_own(source) else None
    return Source(name, text, str(source), revision, _barred(catalog, name))


def check(catalog: Catalog, text: str, name: str | None, check_key: Check) -> Verdict:
    """`name` is the definition's, or the one that it would be saved under."""
    try:
        definition = parse("This agent", _encoded(text))
    except Fault as fault:
        return Verdict(fault.cause, fault.line)
    verdict = Verdict()
    if name:
        verdict.barred = _barred(catalog, name)
        if isinstance(built_in := catalog.source(name), Definition):
            verdict.replaces = built_in.title
    try:
        command(definition := policy.current().applied_to(definition))
        check_key(definition)
    except Refusal as refusal:
        verdict.obstacle = str(refusal)
    return verdict


def write(catalog: Catalog, name: str, text: str, revision: str | None) -> Source:
    """`revision` is that of the text that was edited, or None to make a new file."""
    policy.refresh().check_own_definitions()
    content = _encoded(text)
    parse(name, content)
    with _writing:
        path = _own_file(catalog, name)
        if path is None:
            path = _new_file(catalog, name)
        elif revision is None:
            raise Conflict(f"You already have an agent named {name!r}. Pick another name.")
        elif revision != _revision(old := _content(path)):
            raise Conflict(
                f"{path} has changed since it was opened. Copy your text, and open it again."
            )
        elif b"\r\n" in old:
            content = content.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
        try:
            _replace(path.resolve(), content)
        except OSError as error:
            raise Conflict(f"{path} cannot be written: {error.strerror}.") from None
        return read(catalog, name)


def delete(catalog: Catalog, name: str) -> None:
    policy.refresh().check_own_definitions()
    with _writing:
        if (path := _own_file(catalog, name)) is None:
            raise Missing(f"You have no definition file named {name[:80]!r}.")
        try:
            path.unlink()
        except OSError as error:
            raise Conflict(f"{path} cannot be deleted: {error.strerror}.") from None


def _barred(catalog: Catalog, name: str) -> str | None:
    try:
        catalog.check_allowed(name)
    except Forbidden as refusal:
        return str(refusal)
    return None


def _folder() -> Path:
    return Path(jupyter_config_dir(), "agents")


def _is_own(path: Path) -> bool:
    return path.parent == _folder()


def _own_file(catalog: Catalog, name: str) -> Path | None:
    source = catalog.source(name)
    if isinstance(source, Path) and not _is_own(source):
        raise Forbidden(f"{name!r} is this site's, in {source}. Copy it under another name.")
    return source if isinstance(source, Path) else None


def _new_file(catalog: Catalog, name: str) -> Path:
    if not _NAME.fullmatch(name):
        raise Invalid("A name is at most 60 letters, digits, spaces, dots and hyphens.")
    if policy.current().allowed_agents is not None and catalog.source(name):
        raise Forbidden(f"This site does not let you replace {name!r}.")
    path = _folder() / f"{name}.toml"
    if os.path.lexists(path):  # as under another letter case, on macOS
        raise Conflict(f"{path} exists already. Pick another name.")
    return path


def _content(path: Path) -> bytes:
    try:
        if not path.is_file() or path.stat().st_size > MAX_FILE:
            raise Invalid(f"{path} is not a file of at most 1 MiB.")
        return path.read_bytes()
    except OSError as error:
        raise Invalid(f"{path} cannot be read: {error.strerror}.") from None


def _encoded(text: str) -> bytes:
    if len(content := text.encode()) > MAX_FILE:
        raise TooLarge("A definition is at most 1 MiB.")
    return content


def _revision(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _replace(path: Path, content: bytes) -> None:
    """Whole or not at all. A new file is private, since it may hold a token."""
    path.parent.mkdir(parents=True, exist_ok=True)
    stored.write(path, content, path.stat().st_mode if path.exists() else 0o600)
