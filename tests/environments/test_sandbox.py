"""What an agent in the sandbox sees and may do, by itself and through our tools."""

import json

from tests.support import notebooks
from tests.support.client import changes
from tests.support.isolation import IsolatedHands, shell
from tests.support.server import KEY, TOKEN
from tests.support.terminal import Terminal
from tests.support.waiting import until


def test_credentials_and_our_state_are_hidden(server, folder, git):
    (server.home / ".lab-key").write_text("password private")
    (server.home / "papers").mkdir(exist_ok=True)
    (server.home / "papers/draft").write_text("a draft")
    (server.root / "shared.txt").write_text("for all")
    chat = server.api.start("fake", cwd=folder.name, environment="sandbox")

    hidden = " ".join(
        f"{server.home}/{name}" for name in (".lab-key", "runtime", "papers", ".codex")
    )
    assert shell(chat, f"ls -d {hidden} {server.home}/data/agents/*/sessions.db 2>/dev/null") == ""
    everything = shell(chat, "cat /proc/*/environ | tr '\\0' ' '")
    assert "PATH=" in everything and TOKEN not in everything and "MODEL_KEY" not in everything
    assert shell(chat, "cat ../shared.txt") == "for all"
    assert shell(chat, "python -c 'import nbformat; print(1)'") == "1"
    for change in ("touch .git/hooks/pre-commit", "git config core.pager x", "mv .git old"):
        assert shell(chat, f"{change} 2>/dev/null || echo refused") == "refused"
    shell(chat, "git -c user.name=A -c user.email=a@example.org commit --allow-empty -m Inside")
    assert git("log", "-1", "--format=%s") == "Inside"

    wishes = {"variables": ["MODEL_KEY"], "readable": ["~/papers"]}
    chat = server.api.start(
        server.define_fake("given-more", environment="sandbox", isolation=wishes)
    )
    assert shell(chat, f"test $MODEL_KEY = {KEY} && cat ~/papers/draft") == "a draft"

    command = ["cat", str(server.home / ".lab-key")]
    terminal = Terminal.start(server.api, command, environment="sandbox")
    terminal.shows("cat:")
    assert "private" not in terminal.text()


def test_our_tools_are_no_way_out(server, folder):
    beside = notebooks.write(server.root / f"{folder.name}.ipynb", "x = 1")
    inside = notebooks.write(folder / "a.ipynb", "x = 1")
    (folder / "link.ipynb").symlink_to(beside)
    tools = IsolatedHands(server, folder, environment="sandbox")

    tools("edit_cell", path="a.ipynb", cell="a", source="x = 2")
    assert "x = 1" in tools("read_cells", path=str(beside), cells=["a"])
    for path in (str(beside), "link.ipynb"):
        assert "may change" in tools.refused("edit_cell", path=path, cell="a", source="x = 2")
    assert "outside your sandbox" in tools.refused("run_code", path="a.ipynb", code="1")
    listed = tools.post(json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).json()
    offered = {tool["name"] for tool in listed["result"]["tools"]}
    assert "edit_cell" in offered and not offered & {"run_cells", "run_code", "restart_kernel"}
    assert (notebooks.sources(inside), notebooks.sources(beside)) == (["x = 2"], ["x = 1"])

    tools = IsolatedHands(server, folder, environment="disposable-sandbox")
    tools("edit_cell", path="a.ipynb", cell="a", source="x = 3")
    assert "x = 3" in tools("read_cells", path="a.ipynb", cells=["a"])
    assert "outside your copy" in tools.refused("edit_cell", path=str(beside), cell="a", source="")
    assert "outside your sandbox" in tools.refused("run_code", path="a.ipynb", code="1")
    in_copy = f"@copies/{tools.chat.id}/{folder.name}/a.ipynb"
    opened = {"path": in_copy, "name": "", "type": "notebook", "kernel": {"name": "python3"}}
    assert "outside that isolation" in server.api.http.post("api/sessions", json=opened).text
    assert notebooks.sources(folder / "a.ipynb") == ["x = 2"]
    assert notebooks.sources(inside) == ["x = 2"]


def test_a_shell_in_the_sandbox_has_turns_and_survives_ctrl_c(server, folder):
    terminal = Terminal.shell(server.api, cwd=folder.name, environment="sandbox")
    terminal.type("touch made; echo a$((1 + 1)); sleep 600\r")
    terminal.shows("a2")
    until(lambda: "sleep 600" in json.dumps(server.api.get(f"{terminal.path}/jobs")))
    terminal.type("\x03")
    assert changes(terminal.ended(1)) == {f"{folder.name}/made": "added"}
    assert "b4" in terminal.run("echo b$((2 + 2))")["reply"]


def test_a_program_in_the_project_that_became_a_link_reveals_nothing(server, folder, tmp_path):
    (private := tmp_path / "private.sh").write_text("#!/bin/sh\nexit 42\n")
    private.chmod(0o755)
    (folder / "go.sh").symlink_to(private)

    def error(program):
        terminal = Terminal.start(server.api, [program], cwd=folder.name, environment="sandbox")
        return terminal.wait_for("failed")["error"]

    assert "code 42" in error(str(private))
    (link := tmp_path / "link").symlink_to(folder)
    for program in ("./go.sh", str(folder / "go.sh"), str(link / "go.sh")):
        assert "code 127" in error(program)


def test_a_home_folder_keeps_its_start_up_files_and_a_refused_sandbox_says_why(
    new_server, tmp_path
):
    (programs := tmp_path / "bin").mkdir()
    server = new_server("--ContentsManager.allow_hidden=True")
    server.root = home = server.home
    server.env["PATH"] = f"{programs}:{server.env['PATH']}"
    (home / ".bashrc").write_text("export LAB_KEY=private\n")
    (home / ".bash_history").symlink_to("/dev/null")
    server.define_fake(environment="sandbox")
    (bwrap := programs / "bwrap").write_text(
        "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n"
    )
    bwrap.chmod(0o755)
    server.start()

    listed = {each["name"]: each for each in server.api.get("environments")["environments"]}
    assert listed["project"]["launchable"] and not listed["disposable-sandbox"]["launchable"]
    assert "No permissions" in listed["sandbox"]["reason"] and listed["sandbox"]["fix"]
    fake = next(d for d in server.api.get("definitions")["definitions"] if d["name"] == "fake")
    assert (fake["launchable"], fake["reason"]) == (False, listed["sandbox"]["reason"])
    chat = server.api.start("fake")
    turn = chat.run("sh('touch ran')")
    assert turn["state"] == "failed" and listed["sandbox"]["reason"] in turn["error"]
    assert not (home / "ran").exists()
    last = server.api.get(f"{chat.path}/launch")["steps"][-1]
    assert (last["name"], last["status"]) == ("environment", "failed")

    bwrap.unlink()
    assert shell(chat, "echo work >notes; cat .bashrc; ls -A runtime .jupyter | wc -w") == "2"
    assert (home / "notes").read_text() == "work\n"
    for path in (".bashrc", ".bash_profile", ".zshenv", ".jupyter/x.py", ".config/x", "data/x"):
        assert shell(chat, f"(echo x >>{path}) 2>/dev/null || echo refused") == "refused"
    assert shell(chat, "rm -f .bashrc 2>/dev/null || echo refused") == "refused"
    copied = server.api.start("fake", environment="disposable-sandbox")
    assert shell(copied, "cat notes .bashrc; echo x >.zlogout; echo 1 >new") == "work"
    assert copied.do("copy/apply")["applied"] == ["new"]
    assert (home / ".bashrc").read_text() == "export LAB_KEY=private\n"
    tools = IsolatedHands(server, home.relative_to(home), environment="sandbox")
    version = server.api.get("history/versions", path=".bashrc")["versions"][0]["id"]
    assert "hidden" in tools.refused("file_history", path="notes", version=version)
    assert "hidden" in tools.refused("publish_file", path=".bashrc")
