"""Files pass the walls of a sandbox or container only in the ways that are meant."""

import shlex

import pytest

from tests.environments.test_containers import run, start_shell
from tests.support.files import artifacts, content, upload
from tests.support.isolation import IsolatedHands
from tests.support.terminal import Terminal


@pytest.mark.parametrize("environment", ["sandbox", "container"])
def test_an_attachment_goes_in_and_only_plain_files_come_out(server, folder, environment, request):
    if environment == "container":
        request.getfixturevalue("image")
        terminal = start_shell(server, folder.name)
    else:
        terminal = Terminal.shell(server.api, cwd=folder.name, environment=environment)
    (secret := server.home / ".netrc").write_text("password private")
    given = shlex.quote(upload(terminal, "my data.txt", b"data")["location"])

    assert run(terminal, f"echo spoilt >> {given}") != 0
    hand_over = f"ln -s {secret} link && cp {given} .part && mv .part copy.txt"
    assert run(terminal, f"cd $JUPYTER_AGENTS_OUTBOX && {hand_over}") == 0
    terminal.run("true")

    found = [(file["name"], content(terminal, file)) for file in artifacts(terminal)]
    assert found == [("copy.txt", b"data")]
    assert any("It is a link" in notice["text"] for notice in terminal.events("notice"))


def test_publishing_follows_no_link_and_reads_the_private_copy(server, folder):
    (server.home / ".netrc").write_text("password private")
    (folder / "result.txt").write_text("old")
    (folder / "home").symlink_to(server.home)
    tools = IsolatedHands(server, folder, environment="disposable-sandbox")
    (folder / "result.txt").write_text("what the agent cannot see")

    assert "It is a link" in tools.refused("publish_file", path="home/.netrc")
    assert "outside the project" in tools.refused("publish_file", path=f"{server.home}/.netrc")
    assert "outside" in tools.refused("publish_file", path="$JUPYTER_AGENTS_OUTBOX/../index.json")
    assert "outside your sandbox" in tools.refused("browser_read")
    tools("publish_file", path="result.txt")

    assert [content(tools.chat, file) for file in artifacts(tools.chat)] == [b"old"]
