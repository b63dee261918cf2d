"""What goes wrong during a soak."""

import contextlib
import os
import time

import psutil

HOUR = 3600


class Faults:
    def __init__(self, server, work, clock, dice):
        self._server, self._work, self._clock, self._dice = server, work, clock, dice

    def kill_server(self):
        self._server.kill()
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
        new = self._clock.with_suffix(".new")
        new.write_text(str(self._dice.choice([-24 * HOUR, -HOUR, 0, HOUR, 24 * HOUR])))
        os.replace(new, self._clock)
