"""Seeded races of a person's typing against an agent's write to the same open document."""

import json
import os
import random
import threading
import time
from dataclasses import dataclass

from tests.support.editor import Editor

PARTS = 12
KEYS = "the_quick_é😀"


@dataclass
class Result:
    typing_lost: bool
    edit_lost: bool
    half_written: bool  # the agent read an incomplete file


def content(notebook):
    sources = [f"part_{n} = {n}  # <{n}>" for n in range(PARTS)]
    if not notebook:
        return "".join(f"{source}\n" for source in sources)
    blank = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    cells = [blank | {"id": f"c{n}", "source": [source]} for n, source in enumerate(sources)]
    return json.dumps(
        {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, indent=1
    )


def race(server, client, seed, save_delay, patience):
    """Even seeds use notebooks. Half of each kind aim the write at the moment of the autosave."""
    rng = random.Random(seed)
    notebook, at_autosave = seed % 2 == 0, seed % 4 >= 2
    file = server.root / f"race-{seed}.{'ipynb' if notebook else 'py'}"
    file.write_text(content(notebook))
    mine, theirs = rng.sample(range(PARTS), 2)
    keys, edit = KEYS[: rng.randint(4, len(KEYS))], f"part_{theirs} = 'agent'"
    gaps = [rng.uniform(0.002, 0.03) for _ in keys]
    by_rename, thinking = rng.random() < 0.5, rng.choice([0, 0, 0.005, 0.03])
    moment = sum(gaps[:-1]) + save_delay + rng.uniform(-0.01, 0.03)
    moment = moment if at_autosave else rng.uniform(0, sum(gaps))
    torn = []

    def agent():
        """Reads the file, thinks, and writes it back with one change, as edit tools do."""
        while f"<{PARTS - 1}>" not in (text := file.read_text(errors="replace")):
            torn.append(text)
        time.sleep(thinking)
        target = file.with_suffix(".new") if by_rename else file
        target.write_text(text.replace(f"part_{theirs} = {theirs}", edit))
        if by_rename:
            os.replace(target, file)

    editor, typed = Editor(client, file.name), f"<{mine}>"
    writer = threading.Timer(moment, agent)
    writer.start()
    for key, gap in zip(keys, gaps, strict=True):
        editor.type(key, after=typed)
        typed += key
        editor.receive(gap)
    writer.join()

    def holds(text):
        return text in file.read_text(errors="replace") and text in editor.text

    # Both must be on the screen and on disk, and stay there through any save that is still due.
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline and not (holds(typed) and holds(edit)):
        editor.receive(0.1)
    editor.receive(save_delay + 0.1)
    result = Result(not holds(typed), not holds(edit), bool(torn))
    editor.close()
    return result
