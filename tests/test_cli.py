"""`jupyter agents …`, run as a person would."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from jupyter_server.auth import passwd

from jupyter_agents.testing import Fail, Say, Write, sample
from tests.support.client import Chat, Client, changes
from tests.support.notebooks import cells, run_as_person, sources
from tests.support.server import TOKEN
from tests.support.waiting import until


def data(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_run_streams_a_turn_that_can_be_listed_exported_and_undone(server, folder, script):
    prompt = script(Write("a.txt", "new\n"), Say("Wrote it.\x1b[2J"))

    ran = server.cli("run", "codex", prompt, cwd=folder)

    assert ran.returncode == 0, ran.stderr
    assert "Wrote it.\\x1b[2J" in ran.stdout
    assert f"added   {folder.name}/a.txt" in ran.stdout
    (session,) = data(server.cli("list", "--json"))["sessions"]
    assert prompt in server.cli("show", session["id"][:6]).stdout
    assert f"- added: `{folder.name}/a.txt`" in server.cli("export").stdout
    exported = data(server.cli("export", "--json"))
    assert exported["events"] == server.api.get(f"sessions/{session['id']}/events")["events"]

    assert "preview" in server.cli("undo", "--preview").stdout
    assert (folder / "a.txt").exists()
    undone = data(server.cli("undo", "--json"))
    assert not (folder / "a.txt").exists()
    assert server.cli("restore", "--undo", undone["id"]).returncode == 0
    assert (folder / "a.txt").read_text() == "new\n"

    server.api.start("fake").do("archive", archived=True)
    assert data(server.cli("show", "--json"))["id"] == session["id"]


def test_run_fails_with_the_cause(server, script):
    failed = server.cli("run", "codex", script(Fail(429, "No credit", "insufficient_quota")))
    unknown = server.cli("run", "nobody", "Hello")

    assert (failed.returncode, unknown.returncode) == (1, 1)
    assert "quota" in failed.stderr
    assert unknown.stderr == "There is no agent named 'nobody'.\n"


@pytest.mark.parametrize("running", [True, False], ids=["with a server", "with none"])
def test_history_restore_and_check(new_server, running):
    server = new_server("--JupyterAgents.history_exclude=*.tmp")
    notes, table = server.root / "café notes.md", server.root / "data/table.csv"
    table = table.with_name(os.fsdecode(b"caf\xe9.csv"))
    table.parent.mkdir()
    notes.write_bytes(b"first\r\n")
    table.write_text("1,2\n")
    server.start()
    checkpoint = server.api.post("history/checkpoints", label="Submitted")["id"]
    server.client("Reviewer").save(notes.name, "second\n")
    until(lambda: len(server.api.get("history/versions", path=notes.name)["versions"]) == 2)
    if not running:
        server.stop()
    shutil.rmtree(table.parent)
    (server.root / "scratch.tmp").write_text("excluded")

    assert "Submitted" in server.cli("history").stdout
    assert "Reviewer" in server.cli("history", notes.name).stdout
    first = data(server.cli("history", notes.name, "--json"))["versions"][-1]
    restored = data(server.cli("restore", "--version", first["id"], "--json"))
    assert notes.read_bytes() == b"first\r\n"
    assert server.cli("restore", "--undo", restored["id"]).returncode == 0
    assert notes.read_bytes() == b"second\n"
    assert data(server.cli("history", table, "--json"))["versions"]
    assert server.cli("restore", "data").returncode == 0
    assert table.read_text() == "1,2\n"
    assert data(server.cli("restore", "--checkpoint", checkpoint, "--json"))["applied"] == [
        notes.name
    ]
    assert (server.root / "scratch.tmp").exists()
    assert "0 damaged" in server.cli("check").stdout
    outside = server.cli("history", "../elsewhere")
    assert (outside.returncode, "outside the project" in outside.stderr) == (1, True)
    assert ("No running Jupyter server" in server.cli("list").stderr) == (not running)


def test_a_server_with_no_token_is_used_unless_it_has_a_password(new_server):
    server = new_server("--IdentityProvider.token=").start()
    assert "0 damaged" in server.cli("check").stdout
    server.stop()

    server.options += (f"--PasswordIdentityProvider.hashed_password={passwd('x', 'sha256')}",)
    with pytest.raises(httpx.HTTPStatusError):  # It runs, but the tests' client has no password.
        server.start()
    assert "JUPYTER_TOKEN" in server.cli("list").stderr


def test_a_deleted_project_comes_back_with_no_server(new_server):
    server = new_server()
    (server.root / "thesis.tex").write_text("Four years.")
    checkpoint = server.start().api.post("history/checkpoints")["id"]
    server.stop()
    shutil.rmtree(server.root)

    where = ("--project", str(server.root))
    result = server.cli("restore", *where, "--checkpoint", checkpoint, cwd=server.home)

    assert result.returncode == 0, result.stderr + result.stdout
    assert (server.root / "thesis.tex").read_text() == "Four years."


def test_a_moved_project_is_offered_its_old_store(new_server):
    server = new_server()
    server.define_fake()
    chat = server.start().api.start("fake", title="Before the move")
    turn = chat.run("sh('echo x > made.txt')")
    server.stop()
    server.root = server.root.rename(server.folder / "moved")

    (note,) = server.start().api.get("status")["notes"]
    command = note.split("`")[1].split()[2:]
    assert "Another Jupyter server" in server.cli(*command).stderr
    server.stop()
    assert server.cli(*command).returncode == 0

    chat = server.start().api.join(chat)
    assert chat.info()["title"] == "Before the move"
    assert chat.undo(turn)["applied"] == ["made.txt"]
    assert server.api.get("status")["notes"] == []


def test_the_demo_works_with_no_account_and_leaves_nothing(new_server):
    place = new_server()
    shutil.rmtree(place.home / ".jupyter")
    place.env["PIP_TARGET"] = str(theirs := place.home / "packages")
    options = ["--", "--no-browser", "--ip=127.0.0.1", "--port=0"]
    command = [sys.executable, "-m", "jupyter_agents.cli", "demo", *options]
    with place.log.open("w") as log, subprocess.Popen(command, env=place.env, stderr=log) as demo:
        try:
            info = until(lambda: list(place.home.glob("runtime/jpserver-*.json")), 90)[0]
            info = json.loads(until(info.read_text))
            url = until(lambda: place.address_of(info["pid"]))
            api, project = Client(url, TOKEN), Path(info["root_dir"])
            place.api, notebook = api, project / sample.NOTEBOOK
            # Codex's own patience with a script is half a minute, and a person may take longer.
            with (project.parent / "codex/config.toml").open("a") as config:
                config.write("features.code_mode.default_exec_yield_time_ms = 1\n")
            default = next(d for d in api.get("definitions")["definitions"] if d["default"])
            chat = api.start(default["name"], notebook=sample.NOTEBOOK)
            assert default["scripted"] and chat.info()["scripted"]
            assert (project / sample.SCANS).stat().st_blocks < 1000

            opened = {"path": sample.NOTEBOOK, "type": "notebook", "kernel": {"name": "weather"}}
            api.http.post("api/sessions", json=opened).raise_for_status()
            _, load, status, chart, notes = sources(notebook)
            before = run_as_person(place, f"{load}\n{status}")
            assert " ".join(before.split()) == (
                "data/ 4 files, 512 MiB year harbour, ridge, valley stationkit 1.0"
            )
            assert "did not get that far" in chat.run(sample.FIX, "reject_once")["reply"]
            chat.undo(api.get(f"{chat.path}/turns")["turns"][0])
            mess, _ = chat.prompt(sample.FIX), chat.request()
            api.save(sample.NOTEBOOK, notebook.read_text().replace(notes, "# Mine"))
            mess = chat.finish(mess)
            assert "The error is gone" in mess["reply"]
            ruined = " ".join(run_as_person(place, status).split())
            assert ruined == "data/ no files year harbour stationkit 2.0" and not theirs.exists()
            assert chat.undo(mess)["complete"]
            assert run_as_person(place, status) == before
            assert sources(notebook)[3:] == [chart, "# Mine"]

            asked = {"session": chat.id, "turn": mess["id"], "agents": ["codex", "rival"]}
            tried = api.post("attempts", text=sample.FIX, **asked)
            for rival in (Chat(api, id) for id in tried["sessions"]):
                rival.finish(api.get(f"{rival.path}/turns")["turns"][0]["id"])
            kept = api.post(f"attempts/{tried['id']}/keep", session=rival.id)
            assert kept["complete"] and "`year`" not in str(kept["warnings"])  # It was undone.
            assert str(cells(notebook)[3]["outputs"]).count("<rect x=") == 3
            assert sources(notebook)[4] == "# Mine"

            careful, mean, plot, _, together = chat.info()["suggestions"]
            assert changes(chat.run(careful)) == {sample.NOTEBOOK: "modified"}
            assert str(cells(notebook)[3]["outputs"]).count("<polyline") == 3
            assert changes(chat.run(mean)) == {"weather.py": "modified"}
            checks = [t["exit_code"] for t in chat.tools() if t["title"] == "python check.py"]
            assert checks == [1, 0]
            assert changes(chat.run(plot)) == {"plot.py": "added", "year.svg": "added"}

            chat.prompt(together)
            chat.answer(chat.request())
            until(lambda: "coldest" in (project / "report.md").read_text())
            chat.do("take-over")
            api.save("report.md", "Mine.\n")
            chat.do("hand-back")
            last = chat.finish(api.get(f"{chat.path}/turns")["turns"][-1]["id"])
            assert (project / "report.md").read_text() == "Mine.\nThe harbour is the mildest.\n"
            chat.undo(last)
            assert (project / "report.md").read_text() == "Mine.\n"
            assert chat.run("Anything else")["reply"] == sample.OTHERWISE[0].text
        finally:
            demo.terminate()
    assert not os.path.exists(info["root_dir"])
    assert not list(place.home.rglob("agents-stores"))
