"""Runs a command under the guard's tracer alone, with a watcher that reports all it hears.

The watcher refuses a path that has "refused" in it, holds one with "held", and ignores one with
"ignored" or outside the test's folder.
"""

import errno
import json
import os
import queue
import socket
import subprocess
import sys
import threading

from jupyter_agents.agents.guard.calls import GO, HOLD, IGNORE
from jupyter_agents.agents.guard.tracing.tracer import Tracer

# Root keeps its files this way, but none of its powers.
AS_USER = ["unshare", "--user", f"--map-user={os.getuid() or 1000}", "--map-group=1000"]


class Traced:
    def __init__(self, folder, command, wrapper=(), contained=False, **options):
        ours, theirs = socket.socketpair()
        setting = json.dumps([theirs.fileno(), str(folder), contained])
        command = ["bash", "-c", command] if isinstance(command, str) else command
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(
            [*wrapper, sys.executable, "-P", __file__, setting, *command],
            cwd=folder,
            pass_fds=[theirs.fileno()],
            **{"start_new_session": True, **pipes, **options},
        )
        theirs.close()
        self._socket, self._news, self.heard = ours, queue.Queue(), []
        self._passed = 0  # how many of those `wait` has looked at
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        with self._socket.makefile() as lines:
            for line in lines:
                self._news.put(json.loads(line))
        self._news.put(None)

    def _hear(self):
        if report := self._news.get(timeout=60):
            self.heard.append(report)
        return report

    def wait(self, event, **wanted):
        """The next such report, which may have come while `do` waited."""
        while self._passed < len(self.heard) or self._hear():
            report = self.heard[self._passed]
            self._passed += 1
            if report["event"] == event and wanted.items() <= report.items():
                return report
        assert event is None, f"No {event} with {wanted} among {self.heard}"
        return None

    def do(self, *order):
        """`("turn", id)`, `("release", path, verdict)` or `("settle",)`"""
        self._socket.sendall(json.dumps(order).encode() + b"\n")
        while self._hear()["event"] != "done":
            pass

    def type(self, line):
        print(line, file=self.process.stdin, flush=True)

    def ask(self, line):
        self.type(line)
        return self.process.stdout.readline().strip()

    def finish(self):
        """The rest of the output. Each call that went on must have had its end, once."""
        output = self.process.communicate(timeout=60)[0]
        self.wait(None)
        begun = [r["id"] for r in self.heard if r["event"] == "go"]
        assert sorted(r["id"] for r in self.of("after")) == sorted(begun)
        return output

    def of(self, event, *fields):
        found = [report for report in self.heard if report["event"] == event]
        return [tuple(report[field] for field in fields) for report in found] if fields else found

    def close(self):
        self.process.kill()
        self.process.communicate()
        self._socket.close()


class Reporter:
    def __init__(self, fd, folder):
        os.set_inheritable(fd, False)
        self._socket, self._folder = socket.socket(fileno=fd), f"{folder}/"
        self._held, self._count = {}, 0

    def tell(self, event, call=None, **more):
        if call:
            more |= {name: getattr(call, name) for name in ("kind", "turn", "resumed", "command")}
            for name in ("path", "source"):
                more[name] = (path := getattr(call, name)) and path.removeprefix(self._folder)
            more |= {"id": call.note, "pid": call.caller.pid, "still_open": call.still_open}
        self._socket.sendall(json.dumps({"event": event, **more}).encode() + b"\n")

    def before(self, call):
        name = call.path.removeprefix(self._folder)
        if name == call.path or "ignored" in name:
            return IGNORE
        self._count = call.note = self._count + 1
        if "refused" in name:
            return errno.EACCES
        if "held" in name:
            self._held[name] = call
        self.tell("held" if "held" in name else "go", call)
        return HOLD if "held" in name else GO

    def after(self, call, shared):
        self.tell("after", call, shared=shared, size=call.found and call.found.st_size)

    def withdrawn(self, call):
        self.tell("withdrawn", call)

    def cannot_run(self, program):
        self.tell("cannot_run", program=program)

    def cannot_see(self, program):
        self.tell("cannot_see", program=program)

    def obey(self, tracer):
        for order, *arguments in map(json.loads, self._socket.makefile()):
            if order == "turn":
                tracer.set_turn(*arguments)
            elif order == "release":
                call, verdict = self._held[arguments[0]], arguments[1]
                if verdict == GO:
                    tracer.soon(lambda call=call: self.tell("go", call))
                tracer.release(call, verdict)
            tracer.soon(lambda: self.tell("done"))


def main(fd, folder, contained):
    reporter, codes = Reporter(fd, folder), {}
    tracer = Tracer(reporter, contained)
    agent = tracer.start(sys.argv[2:])
    threading.Thread(target=reporter.obey, args=[tracer], daemon=True).start()
    tracer.run(codes.setdefault)
    os._exit(os.waitstatus_to_exitcode(codes[agent]) % 256)


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
