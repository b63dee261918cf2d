"""Stands between the server and a real agent program, and tampers with the program's lines.

`mangler.py ORDERS PROGRAM…`, where ORDERS is a JSON file that is read again for each line:

- `replace`: pairs of a regular expression and what takes its place;
- `before`: pairs of a regular expression and a message to send ahead of a line that has it;
- `seed` and `copies`: so many mutated copies of each line go with it. Those of a line that
  matches `after` follow it, so that they do not end the turn before it has been seen;
- `log`: a file for the lines of both directions, as they were written.
"""

import json
import random
import re
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

ODD = [None, True, -1, 0, 1.5, 2**64, 10**400, 1e308, float("inf"), "", "\0", "\ud800", "x" * 5000]
ODD += [
    "error",
    "end",
    "../..",
    [],
    [[]],
    [None],
    {},
    {"type": []},
    json.loads("[" * 90 + "]" * 90),
]


def places(value):
    keys = list(value) if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def mutated(line, dice):
    message = json.loads(line)
    holder, key = dice.choice(list(places(message)))
    if dice.random() < 0.25:
        del holder[key]
    else:
        holder[key] = dice.choice(ODD)
    return json.dumps(message) + "\n"


def tampered(line, orders, dice):
    for pattern, replacement in orders.get("replace", []):
        line = re.sub(pattern, replacement, line)
    ahead = [json.dumps(m) + "\n" for mark, m in orders.get("before", []) if re.search(mark, line)]
    copies = [mutated(line, dice) for _ in range(orders.get("copies", 0))]
    last = re.search(orders.get("after", "^$"), line)
    return [*ahead, line, *copies] if last else [*ahead, *copies, line]


def main(file, *command):
    def read(direction, line):
        orders = json.loads(Path(file).read_text())
        if "log" in orders:
            with open(orders["log"], "a") as log:
                log.write(f"{direction} {line}")
        return orders

    def forward():
        for line in sys.stdin:
            read("sent", line)
            program.stdin.write(line)
            program.stdin.flush()
        program.stdin.close()

    program = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    threading.Thread(target=forward, daemon=True).start()
    counts = Counter()
    for line in program.stdout:
        orders = read("heard", line)
        # By the line's kind, so that a run repeats whatever order its lines come in.
        kind = re.findall(r'"(?:method|type|subtype|sessionUpdate)": ?"([^"]*)"', line)
        counts[key := f"{orders.get('seed')} {kind}"] += 1
        dice = random.Random(f"{key} {counts[key]}")
        sys.stdout.writelines(tampered(line, orders, dice))
        sys.stdout.flush()
    return program.wait()


class Mangled:
    """A definition whose program runs behind this script."""

    def __init__(self, server, driver, folder, **orders):
        from jupyter_agents.agents.drivers import DRIVERS
        from tests.support.server import FAKE_AGENT

        python, self._file = [sys.executable, "-I", "-S"], folder / "orders.json"
        bundled = DRIVERS[driver].bundled
        program = [str(bundled())] if bundled else [*python, str(FAKE_AGENT), "resumable"]
        self.order(**orders)
        command = [*python, __file__, str(self._file), *program]
        self.name = server.define("mangled", bool(bundled), driver=driver, command=command)

    def order(self, **orders):
        (draft := self._file.with_suffix(".new")).write_text(json.dumps(orders))
        draft.replace(self._file)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
