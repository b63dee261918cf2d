"""Containers on real Podman, with a shell as the agent."""

import base64
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from tests.support import containers
from tests.support.containers import none_left, podman
from tests.support.isolation import arguments
from tests.support.terminal import Terminal
from tests.support.waiting import alive, until

PASSWORD = "git-password-for-tests"


def start_shell(server, cwd="", environment="container", **keys):
    keys = {"container": {"image": containers.BASE}, "env": {"PS1": "ready> "}} | keys
    command = ["bash", "--norc", "--noprofile"]
    name = server.define("shell", False, driver="terminal", command=command, **keys)
    terminal = Terminal.start(server.api, agent=name, cwd=cwd, environment=environment)
    terminal.shows("ready>")
    return terminal


def run(terminal, command):
    """The command's exit code."""
    mark = os.urandom(3).hex()
    terminal.type(f"{command}; echo {mark}''=$?.\r")
    return int(until(lambda: re.search(rf"{mark}=(\d+)\.", terminal.screen()))[1])


@pytest.fixture
def forge(tmp_path, server):
    """Serves the bare repositories in `tmp_path` to whoever has the password."""
    login = "Basic " + base64.b64encode(f"tester:{PASSWORD}".encode()).decode()

    class Backend(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.headers.get("Authorization") != login:
                self.wfile.write(b"HTTP/1.0 401 No\r\nWWW-Authenticate: Basic\r\n\r\n")
                return
            path, _, query = self.path.partition("?")
            env = server.env | {
                "GIT_PROJECT_ROOT": str(tmp_path),
                "GIT_HTTP_EXPORT_ALL": "1",
                "REMOTE_USER": "tester",
                "REQUEST_METHOD": self.command,
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            }
            reply = subprocess.check_output(["git", "http-backend"], input=body, env=env)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Backend) as http:
        threading.Thread(target=http.serve_forever, args=(0.02,)).start()
        host = f"127.0.0.1:{http.server_port}"
        (server.home / ".git-credentials").write_text(f"http://tester:{PASSWORD}@{host}\n")
        (server.home / ".gitconfig").write_text(
            "[credential]\nhelper = store\n[user]\nname = Owner\nemail = owner@example.org\n"
        )
        yield f"http://{host}"
        (server.home / ".gitconfig").unlink()
        http.shutdown()


def test_only_a_definition_that_opts_in_can_push(server, folder, git, image, forge, tmp_path):
    for name, url in (("served", f"{forge}/served"), ("local", tmp_path / "local")):
        git("init", "--quiet", "--bare", tmp_path / name)
        git("remote", "add", name, url)

    terminal = start_shell(server, folder.name)
    assert run(terminal, "git commit -q --allow-empty -m Inside") == 0
    assert run(terminal, "GIT_TERMINAL_PROMPT=0 git push served main || git push local main") != 0

    terminal = start_shell(server, folder.name, isolation={"git_credentials": True})
    assert run(terminal, "git push served main && git push local main") == 0
    for name in ("served", "local"):
        assert (
            git("log", "-1", "--format=%s by %an", "main", cwd=tmp_path / name) == "Inside by Owner"
        )
    assert PASSWORD not in arguments(server)


def test_a_disposable_container_changes_only_its_copy(server, folder, image):
    (odd := folder / 'a, "b": é').mkdir()
    terminal = start_shell(server, f"{folder.name}/{odd.name}", "disposable-container")
    assert run(terminal, "echo made >result") == 0
    assert not (odd / "result").exists()
    terminal.do("stop")
    assert terminal.do("copy/apply")["applied"] == [f"{folder.name}/{odd.name}/result"]
    assert (odd / "result").read_text() == "made\n"
    until(lambda: none_left(server))


def test_a_silent_command_keeps_its_turn_in_a_container(server, folder, image):
    terminal = start_shell(server, folder.name)
    turn = terminal.run("sleep 4; touch late.txt")
    assert [change["path"] for change in turn["changes"]] == [f"{folder.name}/late.txt"]


def test_limits_hold_and_a_killed_server_leaves_no_container(new_server, shared_server, image):
    server = new_server(env=containers.podman_settings(shared_server.folder)).start()
    limited = {"image": image, "cpus": 0.5, "memory": " 200 MiB"}
    expected = [str(200 << 20), "500000000"]
    if os.geteuid() != 0 and not os.path.exists("/sys/fs/cgroup/cgroup.controllers"):
        name = server.define("limited", driver="codex", environment="container", container=limited)
        assert "cannot limit" in server.api.start(name).wait_for("failed")["error"]
        limited, expected = {"image": image}, ["0", "0"]
    terminal = start_shell(server, container=limited)
    assert run(terminal, "env -i nohup sleep 600 >/dev/null 2>&1 & sleep 601 & true") == 0

    limits = "{{.HostConfig.Memory}} {{.HostConfig.NanoCpus}} {{.State.Pid}}"
    *limits, first = podman(
        server, "inspect", f"--format={limits}", f"jupyter-agents-{terminal.id}"
    )
    assert limits == expected
    until(lambda: "sleep 601" in str(server.api.get(f"{terminal.path}/jobs")))
    inside = psutil.Process(int(first)).children(recursive=True)
    server.kill()
    until(lambda: not any(map(alive, inside)) and none_left(server))


def test_a_program_that_the_image_lacks_is_named_with_the_fix(server, image):
    keys = {"environment": "container", "container": {"image": image}}
    chat = server.api.start(
        server.define("lacking", False, driver="acp", command=["goose"], **keys)
    )

    assert "The image has no program goose. Install it" in chat.wait_for("failed")["error"]
