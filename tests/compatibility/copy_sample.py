"""Writes a sample of a disposable session's copy. Run it in a checkout of the release to sample.

python -m tests.compatibility.copy_sample NAME
"""

import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from jupyter_agents.testing import ScriptedModel
from tests.support.server import Server

SAMPLES = Path(__file__).with_name("samples") / "copies"
COMMIT = "git -c user.name=A -c user.email=a@example.org commit -qm"
PROJECT = f"""
mkdir -p study/node_modules/p study/env/lib; cd study; touch node_modules/p/a.js env/pyvenv.cfg
printf 'a\\nb\\nc\\nd\\n' >fit.py; seq 2000 >data.csv; echo old >old.txt
git init -q --template=; git add fit.py old.txt; {COMMIT} Begin
"""


def write(name):
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        server = Server(Path(folder), model)
        subprocess.run(PROJECT, shell=True, cwd=server.root, check=True)
        try:
            agent = server.define_fake()
            chat = server.start().api.start(agent, cwd="study", environment="disposable-sandbox")
            chat.run("sh('echo given >applied.txt')")
            chat.do("copy/apply")
            chat.run(f"sh('echo 1 >saved.txt; git add saved.txt; {COMMIT} Mine')")
            chat.do("copy/branch", name="agent/try")
            chat.run("sh('sed -i s/a/A/ fit.py; rm old.txt; touch node_modules/p/b.js')")
            said = {chat.path: server.api.get(f"{chat.path}/copy")["changes"]}
        finally:
            server.stop()
        Path(folder, "said.json").write_text(json.dumps(said, indent=1))
        (label,) = server.home.glob("data/agents/*/store.json")
        label.write_text(label.read_text().replace(str(server.root), "/project"))
        label.with_name("lock").write_text("")  # Both name the machine.

        def without_homes(entry):
            return None if entry.name.endswith(("/home", "/tmp", "/blanks", "/spare")) else entry

        with tarfile.open(SAMPLES / f"{name}.tar.xz", "w:xz") as archive:
            for part in ("said.json", "project", "home/data/agents"):
                archive.add(Path(folder, part), part, filter=without_homes)


if __name__ == "__main__":
    write(*sys.argv[1:])
