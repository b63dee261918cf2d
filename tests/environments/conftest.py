import subprocess

import pytest

from tests.support import containers


@pytest.fixture(scope="session")
def image(shared_server):
    containers.import_base(shared_server)
    return containers.BASE


@pytest.fixture(autouse=True)
def no_copy_left(server):
    """A session whose copy holds work cannot be deleted."""
    yield
    for session in server.api.get("sessions")["sessions"]:
        if session["has_copy"]:
            server.api.call("delete", f"sessions/{session['id']}/copy")


@pytest.fixture
def git(server, folder):
    """Runs git, by default in `folder`, which is a repository with one commit."""

    def run(*arguments, cwd=folder):
        who = ("-c", "user.name=Tester", "-c", "user.email=tester@example.org")
        command = ["git", *who, *map(str, arguments)]
        return subprocess.check_output(command, cwd=cwd, env=server.env, text=True).strip()

    (folder / "notes.txt").write_text("one\ntwo\nthree\nfour\n")
    run("init", "--quiet", "--initial-branch=main")
    run("add", ".")
    run("commit", "--quiet", "--message=Begin")
    return run
