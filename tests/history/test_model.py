"""Two agents and a person do things at random, and history is held to a simple model.

The model is snapshots of the disk, and for each piece of work what it changed. Files have three
lines that are edited one at a time, so the model can say what a merge must give.
"""

import asyncio
import itertools
import os
import shutil
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from tests.history.project import ADA, Project, clean, paths

PATHS = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/a"])
ACTIONS = st.one_of(
    st.tuples(st.just("edit"), PATHS, st.integers(0, 2)),
    st.tuples(st.just("edit"), st.just("a"), st.integers(0, 2)),
    st.tuples(st.sampled_from(["move", "link"]), PATHS, PATHS),
    st.tuples(st.sampled_from(["delete", "folder"]), PATHS, st.none()),
    st.tuples(st.just("chmod"), PATHS, st.sampled_from([0o700, 0o750, 0o755])),
)
INDEX = st.integers(0, 1000)


def differing(one, other):
    return {path for path in one.keys() | other.keys() if one.get(path) != other.get(path)}


def rows(entry):
    return entry[2].splitlines() if entry and entry[0] == "file" else None


class Work(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.base = Path(tempfile.mkdtemp())
        self.project = Project(self.base)
        self.run = (loop := asyncio.new_event_loop()).run_until_complete
        self.loop, self.words = loop, itertools.count()
        self.open = {}  # agent: its turn
        self.edits = {}  # turn: the (before, after) snapshots of each thing that it did
        self.ended, self.undone, self.checkpoints, self.restores = [], set(), [], []
        self.seen = set()  # every content that has ever been on disk
        for path in ("a", "b", "d/a"):
            self.act("edit", path, 0)
        self.run(self.project.start())

    def teardown(self):
        try:
            assert self.run(self.history.check()).ok
            every = ["a", "b", "d", *(f"d/{path}" for path in ("a", "e", "e/a"))]
            stored = {
                self.run(self.project.content(version.id))
                for path in {*every, *(path for path, _ in self.seen)}
                for version in self.run(self.project.versions(path))
                if version.type == "file"
            }
            assert {content for _, content in self.seen} <= stored
        finally:
            self.run(self.history.stop())
            self.loop.close()
            shutil.rmtree(self.base)

    @property
    def history(self):
        return self.project.history

    def act(self, action, path, argument):
        """Do it if it can be done without going through a link."""
        state, place = self.project.snapshot(), self.project.root / path
        kind = state.get(path, [None])[0]

        def room(path):
            above = [str(folder) for folder in Path(path).parents[:-1]]
            return all(state.get(folder, ["folder"])[0] == "folder" for folder in above)

        if action == "edit" and kind in ("file", None) and room(path):
            lines = rows(state.get(path)) or [b"%d" % next(self.words) for _ in range(3)]
            lines[argument] = b"%d" % next(self.words)
            self.project.write(path, b"\n".join(lines) + b"\n")
        elif action == "move" and kind and argument not in state and room(argument):
            if not argument.startswith(f"{path}/"):
                (self.project.root / argument).parent.mkdir(parents=True, exist_ok=True)
                place.rename(self.project.root / argument)
        elif action == "delete" and kind:
            shutil.rmtree(place) if kind == "folder" else place.unlink()
        elif action == "chmod" and kind in ("file", "folder"):
            place.chmod(argument)
        elif action in ("link", "folder") and not kind and room(path):
            place.parent.mkdir(parents=True, exist_ok=True)
            place.mkdir() if action == "folder" else os.symlink(argument, place)
        return state, self.project.snapshot()

    @rule(agent=st.sampled_from("xy"), actions=st.lists(ACTIONS, max_size=3), end=st.booleans())
    def an_agent_works(self, agent, actions, end):
        if agent not in self.open:
            self.open[agent] = self.run(self.project.begin(agent))
        turn = self.open[agent]
        for action in actions:
            before, after = self.act(*action)
            self.edits.setdefault(turn, []).append((before, after))
            if len(self.open) > 1:
                self.history.name_paths(turn, differing(before, after))
            self.run(self.history.refresh())
        if end:
            changes = self.run(self.history.end_turn(self.open.pop(agent))).changes
            assert set(paths(changes)) <= self.touched(turn)
            assert all(change.certainty != "ambiguous" for change in changes)
            self.ended.append(turn)

    @rule(action=ACTIONS)
    def the_person_works(self, action):
        self.run(self.history.before_save(""))
        for path in differing(*self.act(*action)):
            self.history.note_save(path, ADA)
        self.run(self.history.refresh())

    def touched(self, turn):
        return {path for edit in self.edits.get(turn, []) for path in differing(*edit)}

    @precondition(lambda self: self.ended)
    @rule(index=INDEX)
    def a_turn_is_undone(self, index):
        turn, before = self.ended[index % len(self.ended)], self.project.snapshot()
        preview = self.run(self.project.undo(turn, preview=True))
        assert self.project.snapshot() == before
        outcome = self.run(self.project.undo(turn))
        after = self.project.snapshot()
        assert (outcome.applied, outcome.failed) == (preview.applied, [])
        assert set(outcome.applied) <= differing(before, after)
        assert all(before.get(path) == after.get(path) for path in paths(outcome.conflicts))

        edits = self.edits.get(turn, [])
        own = {
            line
            for old, new in edits
            for path in new
            for line in rows(new[path]) or ()
            if line not in (rows(old.get(path)) or ())
        }
        for path, entry in before.items():  # No line goes that the turn did not put somewhere.
            assert set(rows(entry) or ()) - set(rows(after.get(path)) or ()) <= own
        if turn not in self.undone:
            self.check_reverted(edits, before, after, outcome)
        self.undone.add(turn)
        self.restores.append((outcome.id, before, after))

    def check_reverted(self, edits, before, after, outcome):
        if edits and all(one[1] == other[0] for one, other in itertools.pairwise(edits)):
            if edits[-1][1] == before:  # Nobody else has done anything.
                assert (after, outcome.conflicts) == (edits[0][0], [])
            for path in differing(edits[0][0], edits[-1][1]):
                old, new, now = (rows(s.get(path)) for s in (edits[0][0], edits[-1][1], before))
                if not (old and new and now):
                    continue
                lines = list(zip(old, new, now, strict=True))
                unmixed = all(o == n or n == c for o, n, c in lines)
                if unmixed and len({*old, *new, *now}) == sum(len(set(line)) for line in lines):
                    assert rows(after[path]) == [c if o == n else o for o, n, c in lines]

    @precondition(lambda self: self.restores)
    @rule(index=INDEX)
    def a_restore_is_undone(self, index):
        id, earlier, later = self.restores.pop(-1 if index % 3 else index % len(self.restores))
        before = self.project.snapshot()
        outcome = self.run(self.history.undo_restore(id, ADA))
        after = self.project.snapshot()
        if before == later and not outcome.skipped:
            assert clean(outcome) and after == earlier
        assert not outcome.failed
        self.restores.append((outcome.id, before, after))

    @rule()
    def a_checkpoint_is_made(self):
        self.checkpoints.append(
            (self.run(self.history.checkpoint("", ADA)), self.project.snapshot())
        )

    @precondition(lambda self: self.checkpoints)
    @rule(index=INDEX)
    def a_checkpoint_is_restored(self, index):
        id, wanted = self.checkpoints[index % len(self.checkpoints)]
        before = self.project.snapshot()
        outcome = self.run(self.history.restore(ADA, id))
        assert clean(outcome) and self.project.snapshot() == wanted
        self.restores.append((outcome.id, before, wanted))
        self.undone.update(self.edits)  # A rewind may have undone any of them.

    @precondition(lambda self: not self.open)
    @rule()
    def the_server_restarts(self):
        self.run(self.history.prune())
        self.run(self.project.restart())

    @invariant()
    def nothing_stray_appears(self):
        for path, entry in self.project.snapshot().items():
            assert set(path) <= set("abde/")
            if entry[0] == "file":
                self.seen.add((path, entry[2]))


TestWork = Work.TestCase
TestWork.settings = settings(
    max_examples=int(os.environ.get("HISTORY_EXAMPLES", 40)),
    stateful_step_count=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
