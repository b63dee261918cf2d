"""However people and turns take turns at a file, a commit gets the turns' lines and no others."""

import itertools
import random

import pytest

from jupyter_agents.history.records import Contents
from tests.history.project import numbered


@pytest.mark.parametrize("seed", range(5))
async def test_replaying_again_and_again_adds_each_line_once(make_project, seed):
    chance, names = random.Random(seed), itertools.count()
    project = await make_project({"a": numbered(12)})
    committed = numbered(12).splitlines()
    wanted, turns, last, commits = set(committed), [], None, 0

    def edit(author, may_change):
        """Returns the lines that went and came."""
        lines, new = project.read("a").splitlines(), [f"{author} {next(names)}"]
        place = chance.choice([at for at, line in enumerate(lines) if may_change(line)])
        gone, new = chance.choice([([], new), ([lines[place]], new), ([lines[place]], [])])
        lines[place : place + len(gone)] = new
        project.write("a", "".join(f"{line}\n" for line in lines))
        return set(gone), set(new)

    for _ in range(24):
        action = chance.choices(["turn", "person", "undo", "commit", "by hand"], [8, 3, 2, 4, 1])[0]
        if action == "turn":
            async with project.turn() as turn:
                gone, new = last = edit("agent", wanted.__contains__)
            turns.append(turn)
            wanted = wanted - gone | new
            continue
        if action == "person":
            edit("person", lambda line: not line.startswith("agent"))
            await project.history.refresh()
        elif action == "undo" and last:
            await project.undo(turns[-1])
            wanted = wanted - last[1] | last[0]
        elif action == "by hand":
            committed = project.read("a").splitlines()
            wanted = set(committed)
        elif action == "commit":
            data = "".join(f"{line}\n" for line in committed).encode()
            (result,) = await project.history.replay(turns, [Contents("a", data)])
            if not result.conflict:
                committed, commits = result.contents.data.decode().splitlines(), commits + 1
                assert sorted(committed) == sorted(wanted)
        last = None
    assert commits
