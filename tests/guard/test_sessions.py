"""Sessions under the guard, on a server that an ordinary user runs."""

import os
import subprocess
import sys

import pytest

from jupyter_agents.testing import Run, Say, Write
from tests.support.client import changes
from tests.support.course import Site
from tests.support.guarded import MB, large, start_of
from tests.support.programs import define_programs
from tests.support.server import Server
from tests.support.terminal import Terminal
from tests.support.traced import AS_USER
from tests.support.waiting import until

TRACE = f"sh('{sys.executable} -c \"import ctypes; exit(ctypes.CDLL(None).ptrace(0, 0, 0, 0))\"')"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("site"))


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, model, site):
    limits = (
        f"--JupyterAgents.{name}={MB}" for name in ("guard_max_copy", "history_max_file_size")
    )
    server = Server(tmp_path_factory.mktemp("guarded"), model, *limits, env=site.env)
    server.popen = lambda command, **options: subprocess.Popen([*AS_USER, *command], **options)
    server.define_fake()
    define_programs(server)
    with server:
        yield server


def notices(chat):
    return [event["text"] for event in chat.events("notice")]


@pytest.mark.parametrize("way", ["", "-terminal"])
def test_a_real_agent_loses_nothing_and_is_credited_exactly(server, folder, script, agent, way):
    data, kept = large(folder / "data", 50_000), large(folder / "kept", 50)
    (outside := server.home / f"{folder.name}.txt").write_text("old")
    state = server.home / "data/agents"
    definition = server.define("free", driver=agent, permissions="auto")
    if way:
        definition = f"{agent}{way}"
    chat = Terminal.start(server.api, agent=definition)
    until(lambda: chat.info()["state"] == "idle", 120)
    assert chat.info()["guard"]["active"]
    command = f"rm {data}; echo new > {outside}; mv {state} {state}-moved; true > {kept}"
    turn = chat.prompt(script(Write(str(folder / "notes"), "Hello\n"), Run(command), Say("Done.")))
    if way:

        def guard_asks():
            if "1. Yes" in chat.screen():
                chat.type("\r")
            return chat.info()["requests"]

        [request] = until(guard_asks, 120)
        assert request["title"] == f"Overwrite {kept} (52.4 MB)?"
        assert request["command"].startswith(command[:250])  # without the program's wrapper
        chat.answer(request, "reject_once")
    turn = chat.finish(turn, answer=None)

    assert changes(turn) == {f"{folder.name}/data": "deleted", f"{folder.name}/notes": "added"}
    assert {change["certainty"] for change in turn["changes"]} == {"exact"}
    assert [change["path"] for change in turn["outside"]] == [str(outside)]
    assert (start_of(kept), state.exists()) == (b"precious", True)
    if not way:
        output = chat.tools()[-1]["output"]
        assert "holds Jupyter's record" in output and "too large to copy" in output
        assert f"was not allowed to overwrite `{kept}`" in notices(chat)[-1]
    written = server.api.get("history/versions", path=f"{folder.name}/notes")["versions"][0]
    assert written["command"] == agent
    chat.undo(turn)
    assert (start_of(data), outside.read_text()) == (b"precious", "old")


def test_a_jobs_request_outlasts_its_turn_and_ends_with_its_process(server, folder):
    for name in "ab":
        large(folder / name, 50)
    chat = server.api.start("fake", cwd=folder.name)
    turn = chat.prompt("sh('(true > a; exec truncate -s0 b) &'); wait_for('go')")
    request = chat.request()
    assert request["detail"].startswith("This cannot be undone. It is too large to copy")
    (folder / "go").touch()
    chat.finish(turn, answer=None)
    assert (chat.info()["requests"], chat.info()["state"]) == ([request], "waiting")

    chat.answer(request)
    assert chat.request()["command"] == "truncate -s0 b"
    [job] = server.descendants(lambda process: process.name() == "truncate")
    job.kill()
    chat.wait_for("idle")
    assert (os.stat(folder / "a").st_size, start_of(folder / "b")) == (0, b"precious")

    chat.configure(permissions="auto")
    assert chat.run("sh('echo > b')")["state"] == "failed"
    assert "was not allowed to overwrite" in chat.run("say(blocks[0])")["reply"]


def test_a_session_can_do_without_the_guard_unless_the_site_forbids_it(server, site):
    chat = server.api.start("fake")
    assert chat.run(TRACE)["state"] == "failed"
    assert until(lambda: chat.info()["guard"]["blocked"]).startswith("python")
    assert chat.events("notice")[-1]["offer"] == "unguard"

    guard = chat.client.call("put", f"{chat.path}/guard", json={"enabled": False})["guard"]
    assert (guard["active"], guard["chosen"], guard["blocked"]) == (False, False, None)
    turn = chat.run(f"{TRACE}; say(str(blocks))")
    assert turn["state"] == "completed" and "restarted without Jupyter's guard" in turn["reply"]

    plain = server.api.start(server.define_fake("plain", guard=False))
    assert "`guard = false`" in plain.wait_for("idle")["guard"]["reason"]
    site.set(require_guard=True)
    try:
        for each in (chat, plain):
            each.wait_for("stopped")
        assert plain.run(TRACE)["state"] == "failed"
        assert plain.info()["guard"]["active"] and not plain.info()["guard"]["changeable"]
        refusal = chat.client.request("put", f"{chat.path}/guard", json={"enabled": False})
        assert refusal.status_code == 403
    finally:
        site.set()


def test_with_no_guard_a_command_that_names_a_large_file_needs_approval(
    server, folder, script, agent
):
    data = large(folder / "data/raw.bin", 2)
    definition = server.define("bare", driver=agent, guard=False, permissions="auto")
    chat = server.api.start(definition, cwd=folder.name)
    chat.run(script(Run("rm -r data"), Run("wc -c data/raw.bin > size"), Say("No.")), answer=None)
    assert (data.exists(), (folder / "size").exists()) == (True, True)
    assert "`rm -r data` was not allowed" in notices(chat)[-1]

    chat.configure(permissions="edit")
    turn = chat.prompt(script(Run("rm data/*.bin"), Say("Gone.")))
    request = chat.request()
    assert "cannot be undone" in request["detail"] and "raw.bin (2.1 MB)" in request["detail"]
    assert [option["kind"] for option in request["options"]] == ["allow_once", "reject_once"]
    chat.finish(turn)
    assert not data.exists()


def test_with_no_guard_an_acp_agent_is_refused_such_a_command_in_never_ask(server, folder):
    large(folder / "raw.bin", 2)
    definition = server.define_fake("bare", guard=False, permissions="auto")
    chat = server.api.start(definition, cwd=folder.name)
    asking = "say(ask(kind='execute', rawInput={'command': 'rm %s'}))"
    turn = chat.run(f"{asking % 'raw.bin'}; {asking % 'other'}", answer=None)
    assert "".join(turn["reply"].split()) == "noyes"
