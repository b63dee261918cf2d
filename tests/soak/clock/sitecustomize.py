"""Keeps this process's clock ahead by the seconds in the file that SOAK_CLOCK names."""

import os
import threading
import time
from pathlib import Path


def follow(file):
    import time_machine

    ahead = 0
    with time_machine.travel(time.time()) as clock:
        while True:
            wanted = int(file.read_text())
            clock.shift(wanted - ahead)
            ahead = wanted
            time.sleep(0.2)


if name := os.environ.pop("SOAK_CLOCK", None):
    threading.Thread(target=follow, args=(Path(name),), daemon=True).start()
