"""Forks servers from a process that has imported the slowest libraries, to save seconds on each.

None of them reads the environment as it is imported. The shared servers start in the ordinary way.
"""

import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import threading
import time

SLOW = ["jupyter_server.serverapp", "jupyterlab_server", "jupyter_ydoc", "claude_agent_sdk"]
SLOW += ["jupyter_agents.app", "jupyter_lsp", "jupyterlab.commands", "IPython", "pycrdt.websocket"]


class Zygote:
    def __init__(self, env):
        self._lock = threading.Lock()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = subprocess.Popen([sys.executable, "-uP", __file__], env=env, **pipes)

    def ask(self, **request):
        with self._lock:
            print(json.dumps(request), file=self._process.stdin, flush=True)
            return json.loads(self._process.stdout.readline())

    def popen(self, command, cwd, env, stdout, **_):
        """For `python -u -m MODULE …`, with its output appended to the file `stdout`."""
        return Forked(self, self.ask(argv=command[3:], cwd=str(cwd), env=env, log=stdout.name))

    def close(self):
        self._process.communicate()


class Forked:
    """As much of `Popen` as the tests use."""

    def __init__(self, zygote, pid):
        self._zygote, self.pid, self.returncode = zygote, pid, None

    def poll(self):
        if self.returncode is None:
            self.returncode = self._zygote.ask(poll=self.pid)
        return self.returncode

    def wait(self, timeout=120):
        deadline = time.monotonic() + timeout
        while self.poll() is None:
            assert time.monotonic() < deadline, "The server did not end."
            time.sleep(0.02)
        return self.returncode

    def terminate(self, number=signal.SIGTERM):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self.terminate(signal.SIGKILL)


def next_child():
    """Returns in each child, with its request."""
    for request in map(json.loads, sys.stdin):
        if "poll" in request:
            ended, status = os.waitpid(request["poll"], os.WNOHANG)
            print(json.dumps(os.waitstatus_to_exitcode(status) if ended else None))
        elif pid := os.fork():
            print(pid)
        else:
            return request
    sys.exit()


def become(argv, cwd, env, log):
    with open(os.devnull) as nothing, open(log, "a") as output:
        for number, file in enumerate((nothing, output, output)):
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.path[:0] = [cwd, *filter(None, env.get("PYTHONPATH", "").split(os.pathsep))]
    sys.argv = argv
    runpy.run_module(argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    gc.disable()
    for name in SLOW:
        importlib.import_module(name)
    gc.freeze()  # Or each server would go through all of that, several times as it ends.
    gc.enable()
    become(**next_child())
