"""Whatever a program does in a private copy, the project and its environment stay as they are."""

import os
import sqlite3
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from jupyter_agents.agents.environments import layers
from jupyter_agents.agents.guard import fencing
from jupyter_agents.sessions.workspace import filling
from tests.support.guarded import MB, Guarded, large, start_of

PYTHON = f"{sys.executable} -I -S -c"
# Each changes the file `$f`, and the test after it says whether the copy's own has that change.
WRITES = {
    "append": ("echo x >> $f", lambda file: file.stat().st_size == 2 * MB + 2),
    "rewrite": ("echo x > $f", lambda file: file.read_text() == "x\n"),
    "truncate": (
        f"{PYTHON} \"import os; os.truncate('$f', 3)\"",
        lambda file: file.read_text() == "pre",
    ),
    "chmod": ("chmod 600 $f", lambda file: file.stat().st_mode & 0o777 == 0o600),
    "times": ("touch -d @5 $f", lambda file: file.stat().st_mtime == 5),
    "map": (
        f"{PYTHON} \"import mmap; f = open('$f', 'r+b'); mmap.mmap(f.fileno(), 0)[0] = 80\"",
        lambda file: start_of(file) == b"Precious",
    ),
    "library": (
        "printf P | dd of=$f conv=notrunc status=none",
        lambda file: start_of(file) == b"Precious",
    ),
    "moved": ("mv $f $f.2; echo x >> $f.2; mv $f.2 $f", lambda file: file.stat().st_size > 2 * MB),
    "alias": ("ln -s $f $f.2; echo x >> $f.2", lambda file: file.stat().st_size > 2 * MB),
    "together": (
        "for n in 1 2 3 4; do echo x >> $f & done; wait",
        lambda file: file.stat().st_size == 2 * MB + 8,
    ),
}


class InCopy(Guarded):
    """`root` is the copy's once it has started."""

    def __init__(self, folder):
        super().__init__(folder)
        self.project, self.own = self.root, self.state / "store/copy"
        self.environment = self.project / ".venv"

    def adapt(self, setting, env):
        filling.fill(self.project, self.own, "", "guarded", {}, {self.environment})
        self.root = self.own / "root"
        site = fencing.CopySite(self.own, self.root, (self.project,))
        env["PATH"] = f"{self.environment}/bin:{env['PATH']}"
        if self.environment.exists():
            env = layers.around_kernel(site, ["python"], env)[1]
        setting = {**setting, "project": str(self.root)}
        return fencing.fenced(setting, site, [self.environment], self.home), env


@pytest.fixture
async def agent(tmp_path):
    made = InCopy(tmp_path)
    yield made
    await made.stop()


def state_of(folder):
    files = [folder, *folder.rglob("*")]
    return {file: (file.lstat()[:7], file.lstat().st_ctime_ns) for file in files}


async def test_shared_data_is_copied_before_any_kind_of_write(agent):
    for name in (*WRITES, "read"):
        large(agent.project / "data" / name, 2)
    with sqlite3.connect(agent.project / "big.db") as base:
        base.execute("create table t as select zeroblob(2000000) as x")
    base.close()
    before = state_of(agent.project)
    await agent.start()
    data = agent.root / "data"
    if not (data / "read").is_symlink():
        pytest.skip("This file system clones files, so a copy shares none.")

    for name, (command, changed) in WRITES.items():
        changes = await agent.run(f"f={data / name}; {command}")
        assert not (data / name).is_symlink() and changed(data / name), name
        assert any(begin.before and begin.before.target for begin, _ in changes), name
    erase = (
        "import sqlite3; sqlite3.connect('big.db', isolation_level=None).execute('drop table t')"
    )
    await agent.run(f'{PYTHON} "{erase}"; cksum data/read')

    assert (data / "read").is_symlink() and state_of(agent.project) == before
    assert not agent.asked


async def test_the_project_is_refused_by_every_way_and_the_right_path_is_named(agent, tmp_path):
    project, other = agent.project, agent.state / "store/other/root"
    for file in (project / "src/a.py", tmp_path / "disk/raw.csv", other / "a.py"):
        file.parent.mkdir(parents=True)
        file.write_text("old\n")
    large(project / "big", 2)
    (project / "data").symlink_to(tmp_path / "disk")
    untouched = project, other, tmp_path / "disk"
    before = [state_of(folder) for folder in untouched]
    await agent.start()
    own = f"Use {agent.root}/src/a.py instead."

    for command, advice in {
        f"echo x > {project}/src/a.py": own,
        f"cd {project}/src; rm a.py": own,
        f"chmod 600 {project}/src/a.py": own,
        f"mv {project}/src/a.py taken": own,
        f"mv src/a.py {project}/src/a.py": own,
        f"ln -s {project}/src way; echo x >> way/a.py": own,
        f"echo x >> {project}/big": f"Use {agent.root}/big instead.",
        f"mkdir {project}/__pycache__": "Permission denied",
        f"ln {project}/src/a.py twin": "cross-device",
        f"ln {other}/a.py twin": "cross-device",
        f"mv {project} {tmp_path}/away": "was left as it is",
        "echo x > data/raw.csv": f"The project links to it, as {agent.root}/data",
        f"echo x > {other}/a.py": f"Your own copy of the project is {agent.root}.",
    }.items():
        code, output = await agent.attempt(command)
        assert code and advice in output, (command, output)

    assert [state_of(folder) for folder in untouched] == before
    agent.news()
    assert agent.paths(await agent.run("echo x > src/a.py; echo x > $TMPDIR/a")) == {"src/a.py"}


def wheel(folder, version):
    about = f"thing-{version}.dist-info"
    with zipfile.ZipFile(file := folder / f"thing-{version}-py3-none-any.whl", "w") as archive:
        archive.writestr("thing.py", f"version = {version}")
        archive.writestr(
            f"{about}/METADATA", f"Metadata-Version: 2.1\nName: thing\nVersion: {version}"
        )
        archive.writestr(
            f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any"
        )
        archive.writestr(f"{about}/RECORD", f"thing.py,,\n{about}/METADATA,,\n{about}/RECORD,,\n")
    return file


# As setuptools writes one for a flat layout.
FINDER = """
import importlib.util, sys
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name == "flat":
            return importlib.util.spec_from_file_location(name, {!r})
sys.meta_path.append(Finder)
"""


async def test_a_copy_imports_its_own_code_and_installs_its_own_packages(agent, tmp_path):
    import ensurepip

    project, environment = agent.project, agent.environment
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    packages = environment / os.path.relpath(sysconfig.get_path("purelib"), sys.prefix)
    wheels = ("/usr/share/python-wheels", f"{os.path.dirname(ensurepip.__file__)}/_bundled")
    pip = next(
        f"{w}/{n}" for w in filter(os.path.isdir, wheels) for n in os.listdir(w) if n[:3] == "pip"
    )
    with zipfile.ZipFile(wheel(tmp_path, 1)) as archive:
        archive.extractall(packages)
    for module in ("src/listed.py", "flat/__init__.py"):
        (project / module).parent.mkdir()
        (project / module).write_text("whose = 'project'")
    (packages / "__editable___flat.py").write_text(FINDER.format(f"{project}/flat/__init__.py"))
    (packages / "all.pth").write_text(f"{project}/src\n{pip}\nimport __editable___flat\n")
    show = "import flat, listed, thing; print(flat.whose, listed.whose, thing.version)"
    (environment / "bin/show").write_text(f"#!{environment}/bin/python\n{show}")
    before = state_of(project)
    await agent.start()
    await agent.run("sed -i s/project/copy/ src/listed.py flat/__init__.py")
    install = f"install -q --no-index --disable-pip-version-check {wheel(tmp_path, 2)}"

    assert await agent.attempt(f"cd /; {environment}/bin/python -c '{show}'") == (
        0,
        "copy copy 1\n",
    )
    code, output = await agent.attempt(f"{environment}/bin/python -m pip {install}")
    assert code and "a layer of the copy's own" in output
    await agent.run(f"pip {install}")
    assert await agent.attempt("cd /; show; PYTHONPATH= show") == (0, "copy copy 2\n" * 2)
    assert state_of(project) == before
