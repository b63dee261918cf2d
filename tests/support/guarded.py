"""A shell under the real supervisor and guard, with the test in place of the server."""

import asyncio
import os
import shlex
from pathlib import Path

from jupyter_agents.agents.guard import places
from jupyter_agents.agents.guard.link import GuardLink
from jupyter_agents.agents.guard.setting import Setting
from jupyter_agents.agents.processes.tree import ProcessTree
from jupyter_agents.core import journal
from tests.support.namespaces import apart
from tests.support.traced import AS_USER

MB = 1 << 20
# Each line is a command of its own, as an agent's are.
_AGENT = 'while read -r line; do bash -c "$line" </dev/null 2>&1; echo "@@ $?"; done'


class Guarded:
    """The guard copies at most 20 MB. `answers` are a person's; with none left, nobody answers."""

    def __init__(self, folder):
        self.folder, self.root, self.home = folder, folder / "project", folder / "home"
        self.state, self.scratch = self.home / "data/agents", folder / "tmp"
        self.history, self.outbox = self.state / "store/history", self.state / "store/outbox"
        for each in (self.root, self.scratch, self.history, self.outbox):
            each.mkdir(parents=True)
        self.answers, self.asked, self.withdrawn, self.in_history = [], [], [], set()
        self.child, self._read = None, 0

    async def start(self, disk=None):
        """`disk` is as for `apart`. Reach into that through `inside`."""
        env = {"HOME": str(self.home), "TMPDIR": str(self.scratch), "PATH": os.environ["PATH"]}
        setting = Setting(
            project=str(self.root),
            state=str(self.state),
            history=str(self.history),
            zoning=places.zoning(self.root, self.state, [self.outbox], env),
            largest_copy=20 * MB,
            contained=False,
        )
        setting, env = self.adapt(setting, env)
        self.link = GuardLink(setting, self)
        self._tree = tree = ProcessTree(["bash", "-c", _AGENT], env, self.link)
        command = [*AS_USER, *tree.command]
        self.child = await asyncio.create_subprocess_exec(
            *(apart(command, disk=disk) if disk else command),
            cwd=self.root,
            env=tree.env,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            pass_fds=tree.descriptors,
            start_new_session=True,
        )
        tree.started(self.child.pid)
        await self.run("true")
        await self.link.begin_turn("first")
        return self

    def adapt(self, setting, env):
        return setting, env

    async def stop(self):
        if self.child:
            self._tree.release()
            await self.child.communicate()
            self.link.close()

    def inside(self, path):
        return Path(f"/proc/{self.child.pid}/root{path}")

    async def attempt(self, command):
        """The exit code and the output."""
        self.child.stdin.write(f"cd {shlex.quote(str(self.root))}; {command}\n".encode())
        output = (await self.child.stdout.readuntil(b"@@ "))[:-3].decode()
        code = int(await self.child.stdout.readline())
        await self.link.flush()
        return code, output

    async def run(self, command):
        """The changes that the command made, each as its `Begin` and its `End`."""
        code, output = await self.attempt(command)
        assert code == 0, output
        return self.news()

    def news(self):
        files = sorted(
            self.inside(self.history / journal.FOLDER).iterdir(), key=lambda f: int(f.suffix[1:])
        )
        lines = b"".join(file.read_bytes() for file in files).splitlines()
        records, self._read = [journal.decode(line) for line in lines[self._read :]], len(lines)
        begins = [record for record in records if isinstance(record, journal.Begin)]
        ends = [record for record in records if isinstance(record, journal.End)]
        assert sorted(end.number for end in ends) == [begin.number for begin in begins]
        return list(zip(begins, sorted(ends), strict=True))

    def paths(self, changes):
        return {os.path.relpath(begin.path, self.root) for begin, _ in changes}

    def shelved(self):
        return list(self.inside(self.history).glob("kept/*"))

    # The link's listener

    async def history_has(self, path, status):
        if "stall" in self.in_history:
            await asyncio.Future()
        return os.path.basename(path) in self.in_history

    async def consent(self, loss):
        self.asked.append(loss)
        try:
            return self.answers.pop(0) if self.answers else await asyncio.Future()
        except asyncio.CancelledError:
            self.withdrawn.append(loss)
            raise

    def fault_changed(self):
        pass

    def cannot_run(self, program):
        pass

    def cannot_see(self, program):
        pass


def large(path, megabytes, start=b"precious"):
    """A file that costs no time to make."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(start)
    os.truncate(path, megabytes * MB)
    return path


def start_of(path, count=8):
    with open(path, "rb") as file:
        return file.read(count)
