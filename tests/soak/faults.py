"""What goes wrong during a soak."""

import contextlib
import time

import psutil

from jupyter_agents.packs import places, unpacking

HOUR = 3600


class Faults:
    def __init__(self, server, work, clock, backup, dice):
        self._server, self._work, self._clock, self._dice = server, work, clock, dice
        self._backup = backup

    def kill_server(self):
        """The backup must be whole, whatever its run was doing."""
        self._server.kill()
        unpacking.Unpacker(places.at(str(self._backup))).check()
        self._server.start()

    def kill_process(self):
        """An agent, its supervisor, or a command that it is running."""
        with contextlib.suppress(IndexError, psutil.NoSuchProcess):
            self._dice.choice(self._server.descendants()).kill()

    def drop_sockets(self):
        self._work.drop_sockets()

    def fill_disk(self):
        filler = self._server.folder / "filler"
        with contextlib.suppress(OSError), filler.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(1 << 20))
        time.sleep(self._dice.uniform(0.5, 2))
        filler.unlink()

    def move_clock(self):
        self._clock.ahead(self._dice.choice([-24 * HOUR, -HOUR, 0, HOUR, 24 * HOUR]))
