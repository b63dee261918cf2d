"""A project with its history, in which the agent is a shell under the real guard."""

import itertools

from jupyter_agents.history.records import TurnRef
from tests.history.project import ADA, Project
from tests.support.guarded import Guarded

_turns = itertools.count()


class Agent(Guarded):
    def __init__(self, project, session):
        super().__init__(project.base)
        self.project, self.session = project, session

    async def begin(self):
        turn = f"guarded-{next(_turns)}"
        history = self.project.history
        await history.begin_turn(TurnRef(self.session, turn, "Codex", "", ADA, True))
        await self.link.begin_turn(turn, history.record_ahead if history.scan_owed else None)
        return turn

    async def sh(self, script):
        code, output = await self.attempt(" ".join(script.split("\n")))
        assert code == 0, output
        return output

    async def end(self, turn):
        await self.link.flush()
        return await self.project.history.end_turn(turn)

    async def turn(self, script):
        """One turn of one command: its id, and what it changed."""
        turn = await self.begin()
        await self.sh(script)
        return turn, await self.end(turn)

    async def run(self, command):
        return await self.sh(command)

    async def history_has(self, path, status):
        return await self.project.history.has(path, status)


class GuardedProject(Project):
    """Files over 100 kB are too large for its database."""

    def __init__(self, base, **settings):
        super().__init__(base, "home/data/agents/store", **{"max_file_size": 100_000} | settings)
        self.root.rmdir()
        self.agent = Agent(self, "s1")
        self.beside = base / "beside"
        self.beside.mkdir()

    async def open(self, watch=False):
        await self.start(watch)
        await self.agent.start()
        return self

    async def close(self):
        await self.agent.stop()
        await self.history.stop()
