"""The real programs, in real bubblewrap and in a real Podman container."""

import json

import pytest

from jupyter_agents.testing import Run, Say, Write
from tests.support.client import changes
from tests.support.containers import BASE, import_base, none_left
from tests.support.isolation import arguments, launch_log, running
from tests.support.notebooks import use
from tests.support.programs import define, define_programs
from tests.support.server import KEY
from tests.support.terminal import Terminal
from tests.support.waiting import alive, until


@pytest.mark.parametrize("environment", ["sandbox", "container"])
def test_an_edit_arrives_and_is_undone_and_nothing_else_is_written(
    server, folder, model, script, image, agent, environment
):
    here, outside = folder.name, [server.folder / "out", server.home / "out", server.root / "out"]
    name = server.define("boxed", driver=agent, environment=environment, container={"image": image})
    chat = server.api.start(name, cwd=here)
    first = script(
        Write(str(folder / "notes.md"), "Hello\n"),
        use("create_notebook", path="a.ipynb"),
        Run("".join(f"touch {path} 2>/dev/null || echo refused >>tries; " for path in outside)),
        Run("echo kept >~/data; mkdir -p ~/.local/bin; touch ~/.local/bin/tool"),
        Say("Done."),
    )
    turn = chat.run(first)

    assert (turn["state"], turn["reply"]) == ("completed", "Done.")
    assert changes(turn) == {f"{here}/{file}": "added" for file in ("notes.md", "a.ipynb", "tries")}
    assert chat.info()["guard"]["active"] and turn["outside"] == []
    assert {change["certainty"] for change in turn["changes"]} == {"exact"}
    assert (folder / "tries").read_text() == "refused\n" * 3
    assert not any(path.exists() for path in outside)
    assert (folder / "notes.md").stat().st_uid == folder.stat().st_uid
    assert KEY not in arguments(server) and "Bearer" not in arguments(server)
    chat.undo(turn, paths=[f"{here}/notes.md"])
    assert not (folder / "notes.md").exists()

    chat.do("rebuild")
    second = script(Run("cat ~/data >after; ls ~/.local/bin/tool >>after"), Say("Still here."))
    assert chat.run(second)["reply"] == "Still here."
    assert (folder / "after").read_text() == "kept\n" and (folder / "a.ipynb").exists()
    # The program resumed its own conversation, and needed no recap.
    assert any(first in (body := json.dumps(r)) and second in body for r in model.requests)
    assert not [notice for notice in chat.events("notice") if "recap" in notice["text"]]


def test_from_podmans_virtual_machine_the_model_and_our_tools_are_reached_by_name(
    new_server, script, model
):
    """As on macOS. Here the container is told that the machine's name for its host is loopback."""
    server, name = new_server(), "host.containers.internal"
    (server.home / ".jupyter/jupyter_server_config.py").write_text(
        "from types import SimpleNamespace\n"
        "from jupyter_agents.agents.environments import engine\n"
        "engine.sys = SimpleNamespace(platform='darwin')\n"
    )
    (hosts := server.folder / "hosts").write_text(f"127.0.0.1 localhost {name}\n")
    import_base(server)
    container = {"image": BASE, "arguments": ["--no-hosts", f"--volume={hosts}:/etc/hosts:ro"]}
    server.define("boxed", driver="claude", environment="container", container=container)
    chat = server.start().api.start("boxed")

    turn = chat.run(script(use("create_notebook", path="a.ipynb"), Say("Made.")))

    assert changes(turn) == {"a.ipynb": "added"}
    assert model.requests[-1]["headers"]["host"].startswith(f"{name}:")
    assert f"//{name}:{server.port}/api/agents/mcp" in arguments(server)


def test_the_projects_containerfile_is_built_once_and_again_when_its_inputs_change(
    server, folder, script, image
):
    (folder / "Containerfile").write_text(f"\ufeffFROM {image}\r\nCOPY \\\r\n version /version\r\n")
    (folder / "version").write_text("1")
    chat = server.api.start("codex", cwd=folder.name, environment="container")

    def version():
        assert chat.run(script(Run("cp /version seen"), Say("Seen.")))["state"] == "completed"
        return (folder / "seen").read_text(), "Building" in launch_log(chat)

    assert version() == ("1", True)
    chat.do("restart")
    assert version() == ("1", False)
    chat.do("rebuild")
    assert version() == ("1", True)
    (folder / "version").write_text("2")
    chat.do("restart")
    assert version() == ("2", True)

    (folder / "Containerfile").write_text(f"FROM {image}\nCOPY missing /\n")
    chat.do("restart")
    error = chat.wait_for("failed")["error"]
    assert "could not be built" in error and "missing" in error

    (folder / "Containerfile").write_text(f"FROM {image}\nRUN echo step $((1 + 1)); sleep 654\n")
    chat.do("restart")
    until(lambda: "step 2" in launch_log(chat))
    building = until(lambda: running(server, "sleep 654"))
    assert chat.do("stop")["state"] == "stopped"
    until(lambda: not any(map(alive, building)))
    until(lambda: none_left(server))


@pytest.mark.parametrize("environment", ["sandbox", "container"])
def test_a_program_in_a_terminal_reports_its_turns_and_resumes(
    server, model, script, image, environment
):
    define_programs(server)
    keys = {"environment": environment, "container": {"image": image}, "permissions": "auto"}
    terminal = Terminal.start(server.api, agent=define(server, "codex", "boxed", **keys))
    until(lambda: terminal.info()["state"] == "idle", 90)
    first = script(Run(f"echo made >{environment}.txt"), Say("It is made."))
    assert changes(terminal.run(first)) == {f"{environment}.txt": "added"}

    terminal.do("restart")  # Only a hook can have told us which conversation to resume.
    until(lambda: terminal.info()["state"] == "idle", 90)
    second = script(Say("I remember."))
    assert "I remember." in terminal.run(second)["reply"]
    assert any(first in (body := json.dumps(r)) and second in body for r in model.requests)


@pytest.mark.parametrize("environment", ["sandbox", "container"])
def test_codex_keeps_to_read_only_in_there(server, folder, model, script, image, environment):
    (folder / "data").write_text(f"seen in a {environment}")
    name = server.define(
        "reader", driver="codex", permissions="read-only", container={"image": image}
    )
    chat = server.api.start(name, cwd=folder.name, environment=environment)
    assert changes(chat.run(script(Run("touch new; cat data"), Say("Read.")))) == {}
    assert any(f"seen in a {environment}" in json.dumps(r) for r in model.requests)
