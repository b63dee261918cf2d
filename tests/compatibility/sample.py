"""Writes a sample of all that users store, with what the routes said of it at the time.

    python -m tests.compatibility.sample NAME

Add one whenever a store's format changes. Those of released versions are never written again.
"""

import hashlib
import json
import sys
import tarfile
import tempfile
from pathlib import Path

from jupyter_agents.testing import ScriptedModel
from tests.support import notebooks
from tests.support.editor import Editor
from tests.support.server import Server
from tests.support.terminal import Terminal
from tests.support.waiting import until

SAMPLES = Path(__file__).with_name("samples")
WORK = """
sh('sed -i s/0.1/0.01/ fit.py; mv data.csv données.csv; rm -r old; ln -s fit.py main.py')
update('plan', entries=[{'content': 'Lower the rate', 'status': 'completed', 'priority': 'high'}])
update('tool_call', toolCallId='c', title='python fit.py', status='completed')
ask()
say('The rate was too high.')
"""
WRONG_WAY = "sh('mkdir node_modules; echo 1 > node_modules/a.js; echo 2 > wrong.txt')"


def reading(server, route):
    """A route's JSON, or the hash of a download."""
    path, _, query = route.partition("?")
    reply = server.api.request("get", path, params=query)
    assert reply.status_code == 200, f"{route}: {reply.text}"
    if reply.headers["Content-Type"].startswith("application/json"):
        return json.loads(reply.text.replace(str(server.folder), ""))
    return hashlib.sha256(reply.content).hexdigest()


def work(server):
    api = server.client("Researcher")
    (server.root / "old").mkdir()
    for path, text in {
        "fit.py": "rate = 0.1\r\n",
        "data.csv": "1,2\n" * 30_000,
        "old/a": "a",
    }.items():
        api.save(path, text)
    notebooks.write(server.root / "study.ipynb", "x = 1", metadata={})
    editor = Editor(api, "study.ipynb")
    editor.type("0", after="x = 1")
    editor.save()
    editor.close()
    api.post("history/checkpoints", label="Before the agent")
    chat = api.start(server.define_fake())
    api.call("post", f"{chat.path}/attachments", params={"name": "é.csv"}, content=b"a,b\n")
    chat.run(WORK)
    chat.undo(chat.run("sh('echo draft > notes.md')"))
    api.post("memory/notes", text="The fit diverges above 0.05.")
    api.call("put", "credentials/codex", json={"key": "dummy-key-of-the-sample"})
    terminal = Terminal.shell(api)
    terminal.run("echo typed > typed.txt")
    task = chat.do("tasks", text="say('A conclusion.')")
    until(lambda: len(api.get("memory")["notes"]) == 2)
    spot = {"path": "fit.py", "line": 1, "quote": "rate = 0.01"}
    chat.do("review/comments", text="Why so low?", spot=spot)
    nightly = {"text": "say('Refitted.')", "cron": "0 2 * * *", "timezone": "Europe/Paris"}
    schedule = api.post("schedules", session=chat.id, **nightly)
    api.call("patch", f"schedules/{schedule['id']}", json={"paused": True})
    rewound = api.start("fake")
    rewound.do(f"turns/{rewound.run(WRONG_WAY)['id']}/rewind")
    apart = api.start("fake", private=True)
    apart.run("sh('echo apart > apart.txt')")
    for session in api.get("sessions")["sessions"]:
        api.post(f"sessions/{session['id']}/stop")
    terminal.do("archive", archived=True)
    return [chat.path, terminal.path, f"sessions/{task['id']}", rewound.path, apart.path]


def routes(server, sessions):
    yield from ["memory", "usage", "credentials", "search?query=rate", f"{sessions[1]}/text"]
    yield from (f"history/{what}" for what in ("checkpoints", "restores", "deleted", "timeline"))
    yield from ["schedules", f"{sessions[0]}/review/comments"]
    yield f"{sessions[-1]}/copy/diff?path=apart.txt"
    for session in sessions:
        yield from (f"{session}{part}" for part in ("", "/turns", "/events", "/files"))
        for file in server.api.get(f"{session}/files")["files"]:
            yield f"{session}/files/{file['id']}/content"
    for path in ("fit.py", "données.csv", "old/a", "study.ipynb", "notes.md", "main.py"):
        yield f"history/versions?path={path}"
        for version in server.api.get("history/versions", path=path)["versions"]:
            yield from [f"history/versions/{version['id']}/content"] * (not version["deleted"])


def unless_made_again(entry):
    """These are large, or name the machine."""
    made_again = ("/spare", "/served", "/copy/python", "/copy/project")
    return None if entry.name.endswith(made_again) else entry


def write(name):
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        server = Server(Path(folder), model)
        try:
            sessions = work(server.start())
            server.stop()
            said = {route: reading(server, route) for route in routes(server.start(), sessions)}
        finally:
            server.stop()
        Path(folder, "said.json").write_text(json.dumps(said, indent=1))
        (label,) = server.home.glob("data/agents/*/store.json")
        label.write_text(label.read_text().replace(str(server.root), "/project"))
        label.with_name("lock").write_text("")  # Both name the machine.
        with tarfile.open(SAMPLES / f"{name}.tar.xz", "w:xz") as archive:
            for part in ("said.json", "project", "home/data/agents"):
                archive.add(Path(folder, part), part, filter=unless_made_again)


if __name__ == "__main__":
    write(*sys.argv[1:])
