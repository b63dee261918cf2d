"""A project whose stores are open with no server, and ways to look into a pack and to forge one."""

import asyncio
import threading

import msgspec
import zstandard

from jupyter_agents.agents.launch import Settings
from jupyter_agents.core import state
from jupyter_agents.core.records import now, to_json
from jupyter_agents.core.tables import Choice
from jupyter_agents.packs import format, packing, places
from jupyter_agents.packs.packer import Packer
from jupyter_agents.packs.stores import Stores
from jupyter_agents.packs.unpacking import Unpacker
from jupyter_agents.packs.writer import Writer
from jupyter_agents.sessions.records import Context, SessionRecord
from jupyter_agents.sessions.store.database import SessionStore, put_event, put_session
from tests.history.project import ADA, Project

KEY = "LEAK-learned-later"


class Packable(Project):
    async def open(self, pack=None):
        self.state_dir = self.base / "state"
        if pack:
            self.unpacked = await asyncio.to_thread(unpack, pack, self.root, self.state_dir)
            folder = state.holding(self.state_dir, self.root).folder
        else:
            folder = self.state_dir / self.base.name
        self.store = folder / "history"
        await self.start()
        self.sessions = SessionStore()
        await self.sessions.open(folder / "sessions.db")
        self.stores = Stores(self.root, folder, self.history, self.sessions, lambda: {KEY})

    async def close(self):
        if self.sessions:
            await self.sessions.close()
        self.sessions = None
        await self.history.stop()

    async def pack(self, place, **order):
        return await packing.pack(self.stores, packing.Order(str(place), **order))

    def packer(self, place):
        place = place if isinstance(place, places.Place) else places.at(str(place))
        return Packer(self.stores, place, "backup", Choice())

    async def back_up(self, packer, thorough=False):
        await self.history.refresh()
        return await asyncio.to_thread(packer.run, thorough)

    async def add_session(self, id, *events, **fields):
        fields = {"cwd": "", "settings": Settings(), "context": Context(), **fields}
        record = SessionRecord(
            id, "codex", "Codex", "codex", owner=ADA, created=now(), updated=now(), **fields
        )
        await self.sessions.write(put_session(record))
        await self.add_events(id, 1, *events)

    async def add_events(self, session, first, *events):
        await self.sessions.write(
            *(
                put_event(session, seq, None, event["type"], to_json({"seq": seq, **event}))
                for seq, event in enumerate(events, first)
            )
        )

    async def rows(self, table):
        return await self.sessions.use(lambda db: db.execute(f"SELECT * FROM {table}").fetchall())


def unpack(pack, folder, state_dir):
    return Unpacker(places.at(str(pack))).unpack(folder, state_dir)


def all_bytes(pack):
    """Everything in every file of the pack, decompressed, whether or not it is still in use."""
    found = [(pack / "pack.json").read_bytes()]
    for piece in (pack / "pieces").iterdir():
        with zstandard.ZstdDecompressor().stream_reader(
            piece.read_bytes(), read_across_frames=True
        ) as reader:
            found.append(reader.read())
    return b"\n".join(found)


class Forger:
    """Changes a pack as an attacker would, with every hash right."""

    def __init__(self, pack):
        self.writer = Writer(places.at(str(pack)), threading.Event())
        self.head = self.writer.place.head()
        self.manifest = self.writer.load(self.head)
        self.writer.begin(thorough=False)

    def rows(self, table):
        packed = self._table(table)
        pages = (self.writer.record(page, list, "a page") for page in packed.pages)
        return [dict(zip(packed.columns, row, strict=True)) for page in pages for row in page]

    def replace(self, table, rows):
        self._table(table).pages = [self.writer.put_record([list(row.values()) for row in rows])]

    def add_version(self, path, type="file", content=b"planted", **more):
        rows, stored = self.rows("versions"), self.put(content)
        row = dict.fromkeys(rows[0]) | {"id": rows[-1]["id"] + 1, "time": 1.0, "activity": 0}
        row |= {"path": path, "type": type, "mode": 0o755, "size": stored.size, "hash": stored.hash}
        self.replace("versions", [*rows, row | more])
        self.commit()

    def put(self, content):
        data = content if isinstance(content, bytes) else format.encode(content)
        return self.writer.put("contents", [data])

    def commit(self):
        self.writer.commit(
            self.manifest, lambda name: msgspec.structs.replace(self.head, manifest=name)
        )

    def _table(self, name):
        return (self.manifest.history | self.manifest.sessions)[name]
