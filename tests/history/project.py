"""A project on disk with its history, and the people and agents who work in it."""

import asyncio
import inspect
import itertools
import json
import os
import stat
import subprocess
import time
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec

from jupyter_agents.core.records import Person
from jupyter_agents.history import History, Settings
from jupyter_agents.history.records import TurnRef

ADA = Person("ada", "Ada Lovelace")
BOB = Person("bob", "Bob Noyce")
GIT = "git -c user.name=Ada -c user.email=ada@example.org -c init.defaultBranch=main"
GIT += " -c maintenance.auto=false"  # Newer gits would go on writing after a commit.
_turns = itertools.count()


class Project:
    def __init__(self, base: Path, store: str = "state", **settings):
        self.base, self.root, self.store = base, base / "project", base / store / "history"
        self.root.mkdir(parents=True, exist_ok=True)
        self.settings = {"state_dir": base / store, "keep_free": 0} | settings
        self.notices = []

    async def start(self, watch=False, wait=True):
        settings = Settings(**self.settings)
        self.history = History(self.root, self.store, settings, self._hear, lambda _, text: text)
        await self.history.start(watch)
        if wait:
            await until(lambda: self.history.status().state != "indexing")

    async def restart(self, watch=False, **settings):
        await self.history.stop()
        self.settings |= settings
        await self.start(watch)

    def _hear(self, notice):
        self.notices.append(json.loads(msgspec.json.encode(notice)))

    def heard(self, type):
        return [notice for notice in self.notices if notice["type"] == type]

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def edit(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new, 1))

    def sh(self, script):
        env = {"PATH": os.environ["PATH"], "HOME": str(self.base), "GIT_CONFIG_NOSYSTEM": "1"}
        done = subprocess.run(
            ["sh", "-ec", script], cwd=self.root, env=env, check=True, capture_output=True
        )
        return done.stdout.decode()

    def snapshot(self):
        return snapshot(self.root)

    async def begin(self, session="s1"):
        turn = TurnRef(session, f"turn-{os.getpid()}-{next(_turns)}", "Codex", "", ADA)
        await self.history.begin_turn(turn)
        return turn.turn

    @asynccontextmanager
    async def turn(self, session="s1"):
        turn = await self.begin(session)
        yield turn
        await self.history.end_turn(turn)

    async def run(self, script, session="s1"):
        """One turn, in which the agent runs a shell command."""
        async with self.turn(session) as turn:
            self.sh(script)
        return turn

    async def agent_writes(self, path, content):
        async with self.turn() as turn:
            self.write(path, content)
        return turn

    async def save(self, path, content, person=ADA):
        """What Jupyter does when someone saves."""
        await self.history.before_save(path)
        self.write(path, content)
        self.history.note_save(path, person)
        await self.history.versions(path)

    async def undo(self, *turns, **options):
        return await self.history.undo(list(turns), ADA, **options)

    async def changes(self, turn):
        found = await self.history.review([turn])
        return {change.path: (change.kind, change.certainty) for change in found}

    async def versions(self, path):
        return (await self.history.versions(path)).versions

    async def content(self, version):
        return b"".join([piece async for piece in await self.history.content(version)])

    async def recorded(self, path, content):
        """Wait until the watcher has recorded this."""

        async def newest():
            found = await self.versions(path)
            if found and not found[0].deleted:
                return await self.content(found[0].id) == content.encode()
            return False

        await until(newest)


def snapshot(root):
    """Every entry's kind, mode and contents."""
    found = {}
    for folder, folders, files in os.walk(root):
        for name in folders + files:
            path = Path(folder, name)
            mode = path.lstat().st_mode
            if stat.S_ISLNK(mode):
                entry = ("link", 0, os.readlink(path))
            elif stat.S_ISREG(mode):
                entry = ("file", stat.S_IMODE(mode), path.read_bytes())
            else:
                entry = ("folder" if stat.S_ISDIR(mode) else "special", stat.S_IMODE(mode), None)
            found[str(path.relative_to(root))] = entry
    return found


async def until(condition, patience=60):
    deadline = time.monotonic() + patience
    while True:
        result = condition()
        if result := (await result if inspect.isawaitable(result) else result):
            return result
        assert time.monotonic() < deadline, "the condition never came true"
        await asyncio.sleep(0.005)


async def clock_passes(seconds):
    """For rules that are about time, such as which of two things happened first."""
    moment = time.time() + seconds
    await until(lambda: time.time() > moment)


def paths(entries):
    return [entry.path for entry in entries]


def clean(outcome):
    return not (outcome.skipped or outcome.conflicts or outcome.failed)


def numbered(count):
    return "".join(f"line {number}\n" for number in range(count))
