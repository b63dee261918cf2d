"""A document's file, loaded and saved by Jupyter's contents manager but read and written by us.

The manager still runs save hooks, checks and makes signatures, and converts Jupytext pairs. Only
its four innermost methods are replaced, and only during our own calls, so that we know every
file behind a document and the very bytes that its content came from.
"""

import asyncio
import contextlib
import re
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import msgspec
from jupyter_core.utils import ensure_async
from tornado.web import HTTPError

from ...content import notebooks
from ...core.errors import Conflict, Invalid, Missing
from ...core.records import new_id
from .. import server_internals
from . import disk, layout, notebook_form, whole_saves
from .disk import Seen
from .stored_notebooks import RecentNotebooks, Remembered

Content = str | notebooks.Document  # text with "\n" endings, or a notebook as nbformat reads it
Written = Callable[[str, bytes], None]  # a location and its new bytes, on any thread

_ID = re.compile(rb'"id"\s*:\s*"([^"]*)"')
_OUTPUT_DEPTH = 6  # of an output's text or picture: cells, cell, outputs, output, data, its value

_current: ContextVar["File | None"] = ContextVar("file", default=None)


class File:
    def __init__(self, manager: Any, path: str, notebook: bool, recent: RecentNotebooks) -> None:
        self.path, self.notebook = path, notebook
        self.location = server_internals.location(manager, path)
        self.seen: dict[str, Seen] = {}  # by location; a Jupytext pair has two
        self.needs_trust = True  # whether loading is to say which cells' outputs may run
        self.remembered = Remembered()  # while the file is in use
        self._manager, self._recent = manager, recent
        self._written: Written | None = None
        self._overtaken = self._active = self._mend_ids = False
        self._signed: tuple[str, Any] | None = None  # where we wrote, and what Jupyter signed

    async def hash(self) -> str | None:
        """The hash that browsers get from Jupyter. A Jupytext pair's covers both files."""
        if len(self.seen) > 1:
            with contextlib.suppress(HTTPError), self.in_use():
                asked = self._manager.get(self.path, content=False, require_hash=True)
                return str((await ensure_async(asked))["hash"])
        if seen := self.seen.get(self.location):
            return await asyncio.to_thread(server_internals.hash_of, self._manager, seen.data)
        return None

    def ahead_of_its_twin(self, known: dict[str, Seen]) -> bool:
        """Whether only the .ipynb of a Jupytext pair has changed. Jupytext would refuse it."""
        changed = [
            p for p, seen in self.seen.items() if p not in known or seen.data != known[p].data
        ]
        paired = len(self.seen) > 1 and hasattr(self._manager, "paired_notebooks")
        return paired and changed == [self.location] and notebooks.is_notebook(self.path)

    def holds_outputs(self) -> bool:
        return any(b'"output_type"' in seen.data for seen in self.seen.values())

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """What the manager reads and writes in here is this document's."""
        if self.notebook:  # Not sooner, nor on another thread: a notary opens its database.
            _remember_signatures(self._manager.notary)
        token, self._active = _current.set(self), True
        self.remembered = self._recent.recall(self.location)
        try:
            yield
        finally:
            _current.reset(token)
            self._active = False  # Tasks that began meanwhile have copied the variable.
            self._recent.keep(self.location, self.remembered)
            self.remembered = Remembered()

    async def load(self, alone: bool = False, convert: bool = True) -> Content:
        """The content of the bytes in `seen`. Files that are not there yet are read.

        A notebook of an older format is refused, unless Jupyter may `convert` it.
        """
        kind = {**self._kind, "load_alternative_format": False} if alone else self._kind
        try:
            with self.in_use():
                model = await ensure_async(self._manager.get(self.path, **kind))
                return await asyncio.to_thread(self._plain, model["content"], convert)
        except Exception as error:  # nbformat raises whatever a bad notebook happens to cause.
            if isinstance(error, HTTPError) and error.status_code == 404:
                raise Missing(f"There is no file {self.path!r}.") from None
            raise Invalid(await asyncio.to_thread(self._cause, error)) from None

    async def save(self, content: Content, written: Written, mend_ids: bool = False) -> None:
        """Raises `disk.Overtaken` if a file no longer holds what is in `seen`.

        A notebook's faulty ids are left alone, unless `mend_ids` or its trust depends on them.
        """
        self._written, self._overtaken, self._signed = written, False, None
        model = {**self._kind, "content": await asyncio.to_thread(for_disk, content)}
        self._mend_ids = mend_ids or (
            isinstance(content, dict) and notebook_form.needs_ids(content)
        )
        with self.in_use():
            try:
                await ensure_async(self._manager.save(model, self.path))
            except Exception as error:
                if self._overtaken:
                    raise disk.Overtaken from None
                raise Conflict(f"{self.path} could not be saved: {_message(error)}") from None
            await self._carry_signature()

    async def _carry_signature(self) -> None:
        """Keeping the file's own form, such as 1.0 for 1, must not cost a notebook its trust."""
        from nbformat.v4 import to_notebook_json

        last, self._signed = self._signed, None
        if last is None:
            return
        notary, (location, signed) = self._manager.notary, last

        def signatures() -> list[str]:
            stored = self.remembered.parsed(location, self.seen[location].data)
            read = to_notebook_json(stored.document)  # type: ignore[no-untyped-call]
            return [notary.compute_signature(signed), notary.compute_signature(read)]

        as_signed, as_read = await asyncio.to_thread(signatures)
        # The store of signatures belongs to this thread.
        if as_read != as_signed and notary.store.check_signature(as_signed, notary.algorithm):
            notary.store.store_signature(as_read, notary.algorithm)

    @property
    def _kind(self) -> dict[str, str]:
        if self.notebook:
            return {"type": "notebook", "format": "json"}
        return {"type": "file", "format": "text"}

    def _plain(self, content: Any, convert: bool) -> Content:
        if isinstance(content, str):
            return content.replace("\r\n", "\n")
        if not convert:
            self.remembered.parsed(self.location, self.seen[self.location].data)
        document: notebooks.Document = copied(content)
        # nbformat and Jupytext make up missing ids, and differently each time.
        stored = {id for location in self.seen for id in self._ids_in(location)}
        for cell in document["cells"]:
            cell["source"] = notebooks.source(cell)
            if not isinstance(id := cell.get("id"), str) or id.encode() not in stored:
                cell.pop("id", None)
            else:
                stored.remove(id.encode())
        return document

    def _ids_in(self, location: str) -> list[bytes]:
        data, stored = self.seen[location].data, self.remembered.stored.get(location)
        if stored is None or stored.data != data:
            return _ID.findall(data)
        ids = (cell.get("id") for cell in stored.document["cells"])
        return [id.encode() for id in ids if isinstance(id, str)]

    def _cause(self, error: Exception) -> str:
        if seen := self.seen.get(self.location):
            try:
                if self.notebook and notebooks.is_notebook(self.path):
                    notebooks.parse(seen.data)
                seen.data.decode()
            except notebooks.Broken as broken:
                return f"{self.path} is {broken}."
            except UnicodeError:
                return f"{self.path} is not UTF-8 text."
        return f"{self.path} cannot be read: {_message(error)}"

    # These four stand in for the contents manager's own: see `server_internals.divert`.

    def read_file(self, os_path: str, format: str | None, raw: bool = False) -> tuple[Any, ...]:
        data = self._read(os_path)
        try:
            text = data if format == "byte" else data.decode(self._encoding(os_path))
        except UnicodeError as error:
            raise HTTPError(400, "%s", error) from None
        return (text, format or "text", data)[: 3 if raw else 2]

    def read_notebook(
        self,
        os_path: str,
        as_version: int = 4,
        capture_validation_error: Any = None,
        raw: bool = False,
    ) -> Any:
        import nbformat

        data, read = self._read(os_path), None
        with contextlib.suppress(Exception):  # nbformat converts it, or says what is wrong.
            stored = self.remembered.parsed(os_path, data)
            if stored.document["nbformat"] == as_version == 4:
                read = stored.as_read()
        if read is None:
            text = self.read_file(os_path, "text")[0]
            try:
                read = nbformat.reads(text, as_version)  # type: ignore[no-untyped-call]
            except Exception as error:
                raise HTTPError(400, "Unreadable Notebook: %s %r", os_path, error) from None
        return (read, data) if raw else read

    def save_file(self, os_path: str, content: str, format: str) -> None:
        self._write(os_path, lambda previous: layout.like(previous, content.encode()))

    def save_notebook(self, os_path: str, nb: Any, capture_validation_error: Any = None) -> None:
        import nbformat

        def laid_out(previous: bytes) -> bytes:
            try:
                stored = self.remembered.parsed(os_path, previous).holding(nb, self._mend_ids)
            except (notebooks.Broken, TypeError):  # Only nbformat takes a save hook's bytes.
                return bytes(nbformat.writes(nb).encode() + b"\n")  # type: ignore[no-untyped-call]
            self.remembered.stored[os_path], self._signed = stored, (os_path, nb)
            return stored.data

        self._write(os_path, laid_out)

    def _read(self, location: str) -> bytes:
        try:
            if location not in self.seen:
                known = self.remembered.stored.get(location)
                self.seen[location] = disk.read(location, known.data if known else None)
        except FileNotFoundError:
            raise HTTPError(404, "There is no such file.") from None
        except OSError as error:
            raise HTTPError(400, "%s", error) from None
        return self.seen[location].data

    def _encoding(self, location: str) -> str:
        return "utf-8-sig" if self.notebook and notebooks.is_notebook(location) else "utf-8"

    def _write(self, location: str, laid_out: Callable[[bytes], bytes]) -> None:
        try:
            if location not in self.seen and location != self.location:
                with contextlib.suppress(FileNotFoundError):  # The notebook was paired just now.
                    self.seen[location] = disk.read(location)
            previous = self.seen[location].data if location in self.seen else None
            data = laid_out(previous or b"")
            if data != previous:
                disk.write(location, data, previous)
                self.seen[location] = Seen(data)
                if self._written:
                    self._written(location, data)
        except disk.Overtaken:
            self._overtaken = True
            raise HTTPError(409, "The file changed while it was being saved.") from None
        except OSError as error:
            raise HTTPError(403, "%s.", error.strerror) from None


def file_in_use() -> File | None:
    """The file that we are loading or saving, if the contents manager was called for that."""
    return file if (file := _current.get()) and file._active else None


def take_over(manager: Any) -> None:
    """Have the contents manager read and write through the file that is in use, if one is."""
    server_internals.divert(manager, file_in_use)
    whole_saves.take_over(manager)
    mark = manager.mark_trusted_cells

    def mark_trusted_cells(nb: Any, path: str = "") -> None:
        if (file := file_in_use()) is None or file.needs_trust:
            mark(nb, path)

    manager.mark_trusted_cells = mark_trusted_cells


def _remember_signatures(notary: Any) -> None:
    """Jupyter hashes all of a notebook on the event loop, whenever it loads or saves one."""
    if "compute_signature" in vars(notary):
        return
    compute = notary.compute_signature

    def compute_signature(nb: Any) -> Any:
        return file.remembered.signature(nb, compute) if (file := file_in_use()) else compute(nb)

    notary.compute_signature = compute_signature


def copied(content: Any, depth: int = _OUTPUT_DEPTH) -> Any:
    """A deep copy in plain types. This raises on what a shared document cannot hold.

    Down to this `depth` it shares plain strings, which are most of a large notebook.
    """
    if type(content) is str and content.isascii():
        return content
    if depth and isinstance(content, dict):
        return {copied(key): copied(value, depth - 1) for key, value in content.items()}
    if depth and isinstance(content, list):
        return [copied(item, depth - 1) for item in content]
    return msgspec.msgpack.decode(msgspec.msgpack.encode(content))


def for_disk(content: Content) -> Content:
    """A copy, since Jupyter edits what it saves. Ids are needed from format 4.5 only."""
    if isinstance(content, str):
        return content
    document: notebooks.Document = copied(content)
    for cell in document["cells"]:
        if document.get("nbformat_minor", 0) < 5:
            cell.pop("id", None)
        else:
            cell.setdefault("id", new_id())
    return document


def _message(error: Exception) -> str:
    if isinstance(error, HTTPError) and error.log_message:
        return (error.log_message % error.args if error.args else error.log_message)[:400].strip()
    return repr(error)[:400]
