"""One writer's random changes to a few shared files. Each of the four writers runs this file.

A lock makes each change whole and puts them in order, a few milliseconds apart.
"""

import fcntl
import json
import os
import random
import sys
import time

FILES = [f"file{number}" for number in range(5)]
WRITERS = ["agent", "kernel", "terminal", "outside"]
CHANGES = 3


def starting_text():
    """Each writer has a line of its own, well apart from the others'."""
    return "".join(f"{who}:\n-\n-\n-\n" for who in WRITERS)


def applied(text, who, change, word):
    """What a change makes of a file's text, where None is no file."""
    if change == "create":
        return starting_text().replace(f"{who}:", f"{who}:{word}") if text is None else text
    if change == "delete" or text is None:
        return None
    return text + f"{word}\n" if change == "append" else text.replace(f"{who}:", f"{who}:{word}")


def scribble(folder, log, who, seed):
    dice = random.Random(f"{who} {seed}")
    for number in range(CHANGES):
        time.sleep(dice.uniform(0, 0.03))
        name, word = dice.choice(FILES), f"<{who}{number}>"
        change = dice.choice(["write", "write", "replace", "replace", "append", "delete"])
        with open(log, "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            path, text = f"{folder}/{name}", None
            if os.path.exists(path):
                with open(path) as file:
                    text = file.read()
            change = "create" if text is None else change
            new = applied(text, who, change, word)
            if new is None:
                os.unlink(path)
            else:
                target = f"{path}.{who}" if change == "replace" else path
                with open(target, "a" if change == "append" else "w") as file:
                    file.write(f"{word}\n" if change == "append" else new)
                os.rename(target, path)
            lock.write(json.dumps([who, name, change, word]) + "\n")


if __name__ == "__main__":
    scribble(*sys.argv[1:])
