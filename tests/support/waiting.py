import contextlib
import time

import psutil


def until(condition, timeout=60):
    """Poll until `condition()` is true, and return it."""
    deadline, pause = time.monotonic() + timeout, 0.01
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(pause := min(pause * 1.3, 0.1))  # Polling must not starve what it waits for.
    return result


def alive(process):
    """`process` is a psutil.Process or a process id."""
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(process) if isinstance(process, int) else process
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def descendants(pid, matching):
    """Any of them may end while it is being asked."""
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            found += [process] if matching(process) else []
    return found


def quiet_for_a_while():
    """For the rule about idle agents, which allows for calls and programs that we hear of late."""
    moment = time.time() + 2
    until(lambda: time.time() > moment)
