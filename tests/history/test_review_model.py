"""After any series of turns, keeps, rejects, undos and redos, every view agrees with the disk.

The file has a few places, each of which holds one of very few values, so that turns often make
the same change again, in the same place or in another.
"""

import json
import os
import random
import sqlite3
from contextlib import closing

import pytest

from jupyter_agents.core.errors import Conflict
from tests.history.project import ADA, clean

PLACES = 4


class Text:
    path = "f.py"

    def encode(self, values):
        return "".join(
            f"# {place}\n## {place}\nv = {value}\n" for place, value in enumerate(values)
        )

    def decode(self, text):
        return [int(line[4:]) for line in text.splitlines()[2::3]]

    def parts(self, diff):
        """Each part's place, with its values before and after."""
        old, new = self.decode(diff.before_text), self.decode(diff.after_text)
        places = {hunk.id: hunk.after_start // 3 for hunk in diff.hunks}
        return {id: (place, old[place], new[place]) for id, place in places.items()}


class Notebook:
    path = "f.ipynb"

    def encode(self, values):
        cells = [
            {"id": f"c{place}", "cell_type": "raw", "metadata": {}, "source": str(value)}
            for place, value in enumerate(values)
        ]
        return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})

    def decode(self, text):
        return [int(cell["source"]) for cell in json.loads(text)["cells"]]

    def parts(self, diff):
        return {
            cell.id: (cell.after_index, int(cell.before["source"]), int(cell.after["source"]))
            for cell in diff.cells
            if cell.status != "unchanged"
        }


def has(mark, part):
    return bool(mark and (mark.whole or part in mark.parts))


class Work:
    def __init__(self, project, kind, chance):
        self.project, self.kind, self.chance = project, kind, chance
        self.turns, self.undos, self.log = [], [], []

    @property
    def disk(self):
        return self.kind.decode(self.project.read(self.kind.path))

    async def view(self, turns):
        """The parts that are shown, with their verdicts, and the turns to act on them with."""
        for file in await self.project.history.review(turns):
            parts = self.kind.parts(await self.project.history.turn_diff(file.turns, file.path))
            return file, {
                id: (*p, has(file.undone, id), has(file.kept, id)) for id, p in parts.items()
            }
        return None, {}

    async def step(self):
        chance, history, path = self.chance, self.project.history, self.kind.path
        action = chance.choice(["turn", "reject", "reject", "keep", "undo", "redo"])
        if action == "turn" or len(self.turns) < 2:
            values = self.disk
            for place in chance.sample(range(PLACES), chance.randint(1, 3)):
                values[place] = chance.choice([v for v in range(3) if v != values[place]])
            self.log.append(("turn", values))
            self.turns.append(await self.project.agent_writes(path, self.kind.encode(values)))
            return
        turns = self.turns if chance.random() < 0.5 else [chance.choice(self.turns)]
        file, parts = await self.view(turns)
        standing, before = [id for id in sorted(parts) if not parts[id][3]], self.disk
        part = chance.choice(standing or [None])
        self.log.append((action, [*map(self.turns.index, turns)], parts.get(part), before))
        if action == "redo" and self.undos:
            await history.undo_restore(self.undos.pop(), ADA)
        elif action == "undo" and len(turns) == 1:
            outcome = await self.project.undo(*turns)
            self.undos += [outcome.id] * bool(outcome.applied)
        elif action == "keep" and part:
            await history.keep(file.turns, parts={path: [part]})
            assert (await self.view(turns))[1][part][4]
        elif action == "reject" and part:
            outcome = await self.project.undo(*file.turns, parts={path: [part]})
            if clean(outcome):
                place, old = parts[part][:2]
                assert self.disk == [*before[:place], old, *before[place + 1 :]]
                assert all(p[3] for p in (await self.view(turns))[1].values() if p[0] == place)
                self.undos.append(outcome.id)
            else:
                assert len(turns) == 1 and self.disk == before

    async def check(self):
        """The open parts of the session's view are just what differs on the disk."""
        _, parts = await self.view(self.turns)
        shown = {
            place: (old, new) for place, old, new, rejected, _ in parts.values() if not rejected
        }
        assert shown == {place: (0, value) for place, value in enumerate(self.disk) if value}


@pytest.mark.parametrize("kind", [Text(), Notebook()], ids=["text", "notebook"])
async def test_every_view_agrees_with_the_disk(make_project, kind):
    for seed in range(int(os.environ.get("HISTORY_EXAMPLES", 12))):
        project = await make_project({kind.path: kind.encode([0] * PLACES)})
        work = Work(project, kind, random.Random(seed))
        try:
            for _ in range(14):
                await work.step()
                await work.check()
            assert (await project.undo(*work.turns)).complete and work.disk == [0] * PLACES
            for turns in (work.turns, *([turn] for turn in work.turns)):
                assert all(part[3] for part in (await work.view(turns))[1].values())
        except AssertionError as error:
            error.add_note(f"Seed {seed}:\n" + "\n".join(map(str, work.log)))
            raise
        await project.history.stop()


async def test_a_hunk_is_rejected_as_it_is_shown_among_lines_that_are_all_alike(make_project):
    project, refused, rejected = await make_project(), 0, 0
    for seed in range(int(os.environ.get("HISTORY_EXAMPLES", 12))):
        chance, path, turns = random.Random(seed), f"f{seed}", []
        text = chance.choices("abcdefgh\n\n", k=24)
        await project.save(path, original := "".join(f"{line.strip()}\n" for line in text))
        for _ in range(3):
            for at in chance.sample(range(18), 2):
                text[at : at + chance.randint(0, 2)] = chance.choices(
                    "axy\n", k=chance.randint(0, 2)
                )
            turns.append(await project.agent_writes(path, "".join(f"{t.strip()}\n" for t in text)))
        diff = await project.history.turn_diff(turns, path)
        hunk = chance.choice(diff.hunks)
        old, new = diff.before_text.splitlines(True), diff.after_text.splitlines(True)
        new[hunk.after_start : hunk.after_end] = old[hunk.before_start : hunk.before_end]
        try:
            assert clean(await project.undo(*turns, parts={path: [hunk.id]})), seed
            assert project.read(path) == "".join(new), seed
            rejected += 1
        except Conflict:
            refused += 1
        assert (await project.undo(*turns)).complete and project.read(path) == original, seed
    assert refused <= rejected / 10


async def test_what_format_1_marked_in_a_review_of_several_turns_is_still_marked(make_project):
    text = Text()
    project = await make_project({text.path: text.encode([0, 0, 0])})
    turns = [await project.agent_writes(text.path, text.encode([n, n, n])) for n in (1, 2)]
    rejected, kept, _ = text.parts(await project.history.turn_diff(turns, text.path))
    await project.undo(*turns, parts={text.path: [rejected]})
    await project.history.stop()
    with closing(sqlite3.connect(project.store / "history.db")) as db:
        db.executescript(
            f"UPDATE undone SET part = '{rejected}';"
            f"INSERT INTO kept SELECT activity, path, '{kept}' FROM undone;"
            "DROP TABLE joint_marks; DROP INDEX hard_links; ALTER TABLE undone DROP written;"
            "DROP TABLE uncovered; DROP TABLE shelf; DROP TABLE journals; DROP INDEX too_big;"
            "ALTER TABLE activities DROP guarded; DROP TABLE runs; DROP TABLE brought;"
            "ALTER TABLE activities DROP scanned;"
            + "".join(
                f"ALTER TABLE versions DROP {column};"
                for column in ("cost", "cause", "note", "mtime", "inode", "linked", "command")
            )
            + "PRAGMA user_version = 1"
        )

    await project.start()

    _, parts = await Work(project, text, None).view(turns)
    assert [part[3:] for part in parts.values()] == [(True, False), (False, True), (False, False)]
    assert (await project.undo(*turns)).complete
    assert text.decode(project.read(text.path)) == [0, 0, 0]
