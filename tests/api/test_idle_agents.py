"""With no guard, what changes while an agent is idle is not its work, and the rest says why."""

import functools

import pytest

from jupyter_agents.testing import Run, Say, Wait, Write
from tests.support.client import changes
from tests.support.waiting import quiet_for_a_while, until

pytestmark = pytest.mark.usefixtures("no_guard")
CALL = "update('{}', toolCallId='c', title='make', status='{}')"


def is_nobodys(server, file):
    versions = server.api.get("history/versions", path=f"{file.parent.name}/{file.name}")[
        "versions"
    ]
    newest = [(v["size"], v["author"]["kind"]) for v in versions[:1]]
    return newest == [(file.stat().st_size, "unknown")]


def test_what_others_write_while_the_agent_only_talks_stays(server, folder, agent, script):
    (folder / "paper.tex").write_text("draft")
    chat, talking = server.api.start(agent, cwd=folder.name), Wait()
    steps = Write("fit.py", "agent\n"), talking, Run("echo agent > made.txt"), Say("Done.")
    turn = chat.prompt(script(*steps))
    until(talking.reached.is_set)
    quiet_for_a_while()
    (folder / "paper.tex").write_text("saved in another editor")
    (folder / "job.out").write_text("results")
    for name in ("paper.tex", "job.out"):
        until(functools.partial(is_nobodys, server, folder / name))
    talking.release()
    turn = chat.finish(turn)

    assert changes(turn) == {f"{folder.name}/{name}": "added" for name in ("fit.py", "made.txt")}
    edit, command = chat.undo(turn)["actions"]
    assert (edit["certainty"], edit["cause"], command["certainty"]) == ("exact", None, "inferred")
    assert "was running `echo agent > made.txt`" in command["cause"]
    assert {file.name: file.read_text() for file in folder.iterdir()} == {
        "paper.tex": "saved in another editor",
        "job.out": "results",
    }


def test_a_job_that_outlasts_its_call_is_still_the_agent(server, folder):
    go = server.folder / f"go-{folder.name}"
    job = f"(until [ -e {go} ]; do sleep 0.1; done; echo late > late.txt) > /dev/null 2>&1 &"
    chat = server.api.start("fake", cwd=folder.name)
    lines = [
        CALL.format("tool_call", "in_progress"),
        f"sh({job!r})",
        CALL.format("tool_call_update", "completed"),
    ]
    lines.append("wait_for('late.txt')")
    turn = chat.prompt("\n".join(lines))
    until(lambda: [tool for tool in chat.tools() if tool["status"] != "running"])
    quiet_for_a_while()
    go.touch()

    turn = chat.finish(turn)

    assert changes(turn) == {f"{folder.name}/late.txt": "added"}


def test_a_doubtful_change_names_the_terminal_that_was_busy(server, folder):
    name = server.api.http.post("api/terminals", json={"cwd": folder.name}).json()["name"]
    terminal = server.api.socket(f"terminals/websocket/{name}")
    terminal.connection.send('["stdin", "python3 -c \\"open(\'up\', \'w\'); input()\\"\\r"]')
    until((folder / "up").exists)
    quiet_for_a_while()
    chat = server.api.start("fake", cwd=folder.name)

    (skipped,) = chat.undo(chat.run("sh('touch whose')"))["skipped"]
    cli = server.cli("undo", chat.id)

    terminal.close()
    server.api.http.delete(f"api/terminals/{name}")
    assert f"Terminal {name} was running python3." in skipped["reason"]
    assert (cli.returncode, "python3" in cli.stdout) == (1, True)
    quiet_for_a_while()  # The next test's changes must not be put down to this terminal.
