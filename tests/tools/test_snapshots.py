"""Snapshots of a real kernel, below the server: what they find, bring back, and hold."""

import asyncio
import fcntl
import os
import sys
import types

import psutil
import pytest
from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager

from jupyter_agents.core.records import Person
from jupyter_agents.live.kernels.busy import BusyWatch
from jupyter_agents.live.kernels.manager import Execution, Kernel
from jupyter_agents.live.kernels.variables import memory
from jupyter_agents.live.kernels.variables.keeper import Keeper
from jupyter_agents.live.kernels.variables.snapshots import Allowance


class Desk:
    """One kernel, with a person and an agent at it."""

    def __init__(self, kernel, keeper):
        self.kernel, self.keeper = kernel, keeper

    async def person(self, code):
        execution = Execution(code)
        await self.kernel.execute(execution, lambda: None)
        outputs = execution.outputs.listed()
        assert execution.state == "ok", outputs
        return "".join(output.get("text", "") for output in outputs).strip()

    async def agent(self, turn, code, state="ok"):
        execution = Execution(code, recorded=False)
        with self.keeper.run(turn):
            async with self.keeper.watch(self.kernel, turn, "a.ipynb", execution) as prelude:
                await self.kernel.execute(execution, lambda: turn, None, [prelude])
        assert execution.state == state, execution.outputs.listed()

    async def changes(self, turn):
        found, unkept = await self.keeper.changes(turn)
        assert not unkept
        return {change.name: change for change in found}

    async def undo(self, *turns, only=None, preview=False):
        chosen = lambda variable: only is None or variable.name in only  # noqa: E731
        outcomes, back = await self.keeper.undo(turns, chosen, preview)
        self.keeper.remember("last", Person("ada", "Ada"), back)
        return {each.name: each.status for each in outcomes}

    async def redo(self):
        outcomes, _ = await self.keeper.take_back("last", lambda _: True, False)
        return {each.name: each.status for each in outcomes}

    def snapshots(self):
        every = self.keeper._snapshots._all.values()
        return [psutil.Process(each.pid) for each in every if each.pid and not each.gone]


@pytest.fixture
async def desk(tmp_path):
    manager = AsyncMappingKernelManager(root_dir=str(tmp_path), connection_dir=str(tmp_path))
    manager.kernel_manager_class = "tests.support.quick.held_ports.KernelManager"
    env = {"HOME": str(tmp_path), "PATH": os.path.dirname(sys.executable)}
    id = await manager.start_kernel(path="", env=env)
    history = types.SimpleNamespace(note_busy=lambda *_, **__: None)
    keeper = Keeper(Allowance())
    yield Desk(Kernel(id, manager, BusyWatch(manager, None, history), {}), keeper)
    keeper.close()
    await manager.shutdown_all(now=True)


async def eventually(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.02)


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


RESEARCH = """
import dataclasses, enum, functools, sqlite3, threading
import matplotlib.figure, numpy as np, pandas as pd

class Unit(enum.Enum):
    KELVIN = 1

@dataclasses.dataclass
class Model:
    weights: list
    unit: Unit = Unit.KELVIN
    def scaled(self):
        return [scale * w for w in self.weights]

@functools.lru_cache
def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)

scale, model, other = 2, Model([1, 2]), Model([3])
model.lock = threading.Lock()
df = pd.DataFrame({"x": range(3000), "when": pd.date_range("2020", periods=3000), "s": "a"})
renamed = df.rename(columns={"x": "y"})
models = pd.Series([Model([5])])
posterior = np.arange(12.0).reshape(3, 4)
row, dates = posterior[1], np.array(["2020-01-01"], "datetime64[D]")
splits = {"train": [1, 2], "test": [3]}
train = splits["train"]
left = right = [0]
figure = matplotlib.figure.Figure(); figure.add_subplot().plot([1, 2])
token = "hunter2"
connection, counting = sqlite3.connect(":memory:"), (n for n in range(9))
mapped = np.memmap("big.dat", mode="w+", shape=8)
"""
RUIN = """
import json
df = df[df.x >= 157]
renamed = models = None
posterior[:] = 0
train = []
left.append(1)
model.weights[0] = 99
class Model: pass
def fib(n): return 0
figure.axes[0].set_title("Mine")
del dates, token
connection = None
next(counting)
scratch = np.float64(1.5)
other.scaled(), splits["test"], mapped.sum()
"""
AS_BEFORE = """
assert len(df) == 3000 and df.when[1].day == 2 and token == "hunter2" and fib(10) == 55
assert row[0] == 4 and np.shares_memory(row, posterior) and str(dates[0]) == "2020-01-01"
assert train is splits["train"] and left is right and left == [0]
assert type(model) is type(other) is type(models[0]) is Model and model.unit is Unit.KELVIN
assert model.scaled() == [scale, 2 * scale] and dataclasses.replace(other) == other
assert figure.axes[0].get_title() == "" and "scratch" not in globals()
renamed.loc[0, "y"] = -1
assert df.x[0] == 0
renamed.loc[0, "y"] = 0
"""
LOST = {"connection", "counting"}


async def test_a_researchers_variables_come_back_from_ruin_and_from_a_crash(desk):
    await desk.person(RESEARCH)
    names = "print(*sorted(n for n in globals() if not n.lstrip('_i').isdigit()))"
    before = await desk.person(names)
    await desk.agent("reading", "df.describe(); model.scaled(); figure.axes; row + 1")
    assert await desk.changes("reading") == {}

    await desk.agent("ruin", RUIN)

    found = await desk.changes("ruin")
    kinds = {"added": "scratch", "deleted": "dates token"}
    kinds["replaced"] = "Model connection df fib models renamed train"
    kinds["modified"] = "counting figure left model posterior right row"
    assert {name: each.kind for name, each in found.items()} == {
        name: kind for kind, listed in kinds.items() for name in listed.split()
    }
    assert (found["df"].before, found["df"].after) == (
        "3,000 rows, 3 columns",
        "2,843 rows, 3 columns",
    )
    assert found["scratch"].after == "1.5" and found["token"].before == "text of 7 characters"
    assert {name for name, each in found.items() if each.lost} == LOST

    statuses = {name: "lost" if name in LOST else "applied" for name in found}
    assert await desk.undo("ruin", preview=True) == statuses
    assert await desk.undo("ruin") == statuses
    await desk.person("scale = 10\n" + AS_BEFORE)
    assert set((await desk.person(names)).split()) ^ set(before.split()) == {"json"}

    assert await desk.redo() == dict.fromkeys(found.keys() - LOST, "applied")
    await desk.person("assert len(df) == 2843 and left is right and left == [0, 1] and not row[0]")
    assert await desk.undo("ruin") == statuses
    await desk.person(AS_BEFORE)

    await desk.agent("crash", "import os; os._exit(1)", "lost")
    found = await desk.changes("crash")
    assert {each.kind for each in found.values()} == {"deleted"}
    assert found["mapped"].lost == "A memory map cannot be copied."
    statuses = await desk.undo("crash")
    assert {name for name in found if statuses[name] != "applied"} == {"mapped", "counting"}
    await desk.person(AS_BEFORE)


async def test_what_people_did_meanwhile_and_since_is_kept(desk):
    await desk.person("a = b = c = d = mine = 0; left = right = [0]")
    await desk.agent("one", "a = b = c = 1")
    await desk.agent("one", "%%capture\nd = 1; left.append(1)")
    await desk.person("mine = 5; b = 7")
    await desk.agent("one", "a += 1; b += 1; 1 / 0", "error")
    found = await desk.changes("one")
    assert {name: (found[name].before, found[name].after) for name in "abcd"} == {
        "a": ("0", "2"),
        "b": ("7", "8"),
        "c": ("0", "1"),
        "d": ("0", "1"),
    }
    assert "mine" not in found
    await desk.agent("two", "d = 2")
    await desk.changes("two")
    await desk.person("c = 30")

    assert await desk.undo("one", only=["left", "d"]) == {"d": "conflict", "left": "applied"}
    assert await desk.undo("one", "two") == {
        **dict.fromkeys(["a", "b", "d", "right"], "applied"),
        "c": "conflict",
        "left": "already",
    }
    shown = "print(a, b, c, d, mine, left, left is right)"
    assert await desk.person(shown) == "0 7 30 0 5 [0] True"
    await desk.person("a = 40")
    assert (await desk.redo())["a"] == "conflict"
    assert await desk.person(shown) == "40 8 30 2 5 [0] False"


async def test_work_inside_a_value_that_cannot_be_copied_is_not_deleted_with_it(desk):
    await desk.agent("one", "import sqlite3; base, n = sqlite3.connect(':memory:'), open('n', 'w')")
    await desk.agent("two", "unused = sqlite3.connect(':memory:')")
    assert await desk.undo("two") == {"unused": "applied"}
    await desk.person("base.execute('create table hours as select 42')")

    for preview in (True, False):
        assert await desk.undo("one", preview=preview) == {"base": "conflict", "n": "applied"}
    assert await desk.person("print(*base.execute('select * from hours'))") == "(42,)"


async def test_an_object_that_crashes_or_will_not_load_harms_no_other(desk):
    await desk.person(
        "import os\n"
        "class Fatal:\n"
        "    def __reduce__(self): os.abort()\n"
        "class Stubborn:\n"
        "    def __reduce__(self): return int, ('no number',)\n"
        "fatal, stubborn, fine, exec = Fatal(), Stubborn(), [1], None"
    )
    await desk.agent("one", "fatal = stubborn = fine = None")

    assert await desk.undo("one") == {"fatal": "lost", "stubborn": "lost", "fine": "applied"}
    assert await desk.person("print(fine, stubborn)") == "[1] None"


async def test_a_snapshot_holds_nothing_of_the_kernels_and_gives_way(desk, tmp_path, monkeypatch):
    await desk.person(
        "import fcntl, mmap, os, tempfile\n"
        "file = open('locked', 'w+b'); file.truncate(8); fcntl.flock(file, fcntl.LOCK_EX)\n"
        "mapped, folder, x = mmap.mmap(file.fileno(), 8), tempfile.TemporaryDirectory(), 0"
    )

    async def snapshot(turn, code="x += 1"):
        await desk.agent(turn, code)
        await desk.changes(turn)
        return desk.snapshots()[-1]

    first = await snapshot("one")
    assert not first.net_connections("inet") and not first.open_files() and first.cwd() == "/"
    assert not psutil.Process(desk.kernel.pid).children()
    with open(f"/proc/{first.pid}/oom_score_adj") as score:
        assert score.read() == "1000\n"
    await desk.person("mapped.close(); file.close(); assert os.path.isdir(folder.name)")
    with open(tmp_path / "locked") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)

    monkeypatch.setattr(memory, "room", lambda: memory.Room(1 << 30, 1 << 20))
    await eventually(lambda: ended(first))
    assert "memory was running out" in (await desk.changes("one"))["x"].lost
    assert await desk.undo("one") == {"x": "lost"}

    # With a limit of 200 MiB, the allowance is 100. Memory that the kernel shares is free.
    monkeypatch.setattr(memory, "room", lambda: memory.Room(200 << 20, 1 << 30))
    monkeypatch.setattr("jupyter_agents.live.kernels.variables.snapshots._WEIGH", 0)
    await desk.person("big = b'x' * (150 << 20)")
    second = await snapshot("two")
    assert memory.held([second.pid], [desk.kernel.pid]) < 100 << 20
    await desk.person("del big")
    await eventually(lambda: ended(second))
    assert "snapshot_memory" in (await desk.changes("two"))["x"].lost
    monkeypatch.undo()

    third = await snapshot("three")
    await desk.kernel.restart()
    assert await desk.undo("three") == {"x": "applied"}
    desk.keeper._snapshots.allowance = Allowance(lifetime=0)
    await eventually(lambda: ended(third))

    last = await snapshot("four")
    await desk.kernel._manager.shutdown_kernel(desk.kernel.id, now=True)
    await eventually(lambda: ended(last))


@pytest.mark.parametrize(
    ("row", "folder", "files"),
    [
        ("0::/pod/box", "pod", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/unmounted",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_a_containers_limit_counts(tmp_path, row, folder, files):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"1:cpu:/\n{row}\n")
    (group := tmp_path / "sys/fs/cgroup" / folder).mkdir(parents=True)
    (group / files[0]).write_text(f"{500 << 20}\n")
    (group / files[1]).write_text(f"{490 << 20}\n")
    (group / "memory.stat").write_text(f"anon 1\n{files[2]} {90 << 20}\n")

    assert memory.room(tmp_path) == (500 << 20, 100 << 20) and memory.room(tmp_path).short
