"""Attempts through the real server: trying, comparing, keeping, and taking that back."""

import json
import subprocess

import pytest

from jupyter_agents.testing import Call, Run, Say, Write
from tests.support import notebooks
from tests.support.client import Chat
from tests.support.course import Site
from tests.support.isolation import shell
from tests.support.traced import AS_USER
from tests.support.waiting import until
from tests.support.work import lines, told, write

# Each rival runs the same prompt, and edits the line that its definition names.
EDIT = """import os, pathlib
n, file = os.environ["LINE"], pathlib.Path("fit.py")
file.write_text(file.read_text().replace(f"line {n}\\n", f"way {n}\\n"))
pathlib.Path(f"notes{n}.md").write_text(n)
say(f"Way {n}.")"""


def define_rivals(server):
    return [server.define_fake(f"way{n}", env={"LINE": str(n)}) for n in (2, 9)]


def attempt(api, text, **body):
    """Until each has answered."""
    tried = api.post("attempts", text=text, **body)
    rivals = [Chat(api, id) for id in tried["sessions"]]
    for rival in rivals:
        turn = rival.finish(api.get(f"{rival.path}/turns")["turns"][0]["id"])
        assert turn["state"] == "completed", turn["error"]
    return f"attempts/{tried['id']}", rivals


def files(folder):
    return {file.name: file.read_text() for file in folder.iterdir() if file.is_file()}


def standings(api, route):
    return [result["standing"] for result in api.get(route)["results"]]


def test_one_is_kept_across_a_restart_and_that_is_undone(new_server):
    server = new_server()
    agents, root = define_rivals(server), server.root
    (root / "fit.py").write_text(lines())
    route, (first, second) = attempt(server.start().api, EDIT, agents=agents)
    assert files(root) == {"fit.py": lines()}
    server.stop()
    api = first.client = second.client = server.start().api
    api.save("fit.py", lines(l5="mine"))

    seen = api.get(route)
    assert [f"attempts/{each['id']}" for each in api.get("attempts")["attempts"]] == [route]
    assert seen["text"] == EDIT
    assert [(r["reply"], [c["path"] for c in r["changes"]]) for r in seen["results"]] == [
        ("Way 2.", ["fit.py", "notes2.md"]),
        ("Way 9.", ["fit.py", "notes9.md"]),
    ]
    preview = api.post(f"{route}/keep", session=second.id, preview=True)
    assert (preview["applied"], files(root)) == (
        ["fit.py", "notes9.md"],
        {"fit.py": lines(l5="mine")},
    )

    kept = api.post(f"{route}/keep", session=second.id)
    assert files(root) == {"fit.py": lines(l5="mine", l9="way 9"), "notes9.md": "9"}
    assert standings(api, route) == ["put_away", "kept"]
    assert api.request("post", f"{route}/keep", json={"session": first.id}).status_code == 409
    api.post(f"{route}/take", session=first.id, paths=["notes2.md"])
    assert [r["applied"] for r in api.get(route)["results"]] == [
        ["notes2.md"],
        ["fit.py", "notes9.md"],
    ]

    undone = api.post(f"history/restores/{kept['id']}/undo")
    assert files(root) == {"fit.py": lines(l5="mine"), "notes2.md": "2"}
    assert standings(api, route) == ["open", "open"]
    second.run(write({"more.md": "in the copy"}))
    assert "more.md" not in files(root)

    api.post(f"history/restores/{undone['id']}/undo")
    assert standings(api, route) == ["put_away", "kept"]
    assert second.run(write({"next.md": "in the project"}))["changes"][0]["path"] == "next.md"
    assert files(root)["next.md"] == "in the project"
    in_copy = api.get(f"{second.path}/turns")["turns"][0]["id"]
    assert api.request("post", f"{second.path}/turns/{in_copy}/undo").status_code == 409
    assert second.do("fork")["attempt"] is None


def test_what_was_taken_and_then_replaced_is_offered_again(server, folder):
    api, file, path = server.api, folder / "fit.py", f"{folder.name}/fit.py"
    file.write_text("mine")
    text = "import os; sh(f'printf {os.environ[\"LINE\"]} > fit.py; echo same > same.md')"
    route, (first, second) = attempt(api, text, agents=define_rivals(server), cwd=folder.name)

    api.post(f"{route}/take", session=first.id, paths=[folder.name])
    api.post(f"{route}/take", session=second.id, paths=[folder.name], overwrite=[path])
    assert files(folder) == {"fit.py": "9", "same.md": "same\n"}
    preview = api.post(f"{route}/keep", session=first.id, preview=True)
    assert ([each["path"] for each in preview["conflicts"]], preview["applied"]) == ([path], [])
    api.post(f"{route}/take", session=first.id, paths=[path], overwrite=[path])
    assert file.read_text() == "2"

    (folder / "same.md").unlink()
    assert api.post(f"{route}/keep", session=first.id)["complete"]
    assert files(folder) == {"fit.py": "2", "same.md": "same\n"}


def test_keep_leaves_what_was_taken_and_then_edited(server, folder):
    api, here = server.api, folder.name
    for name in ("fit.py", "log.py"):
        (folder / name).write_text(lines())
    chat = api.start("fake", cwd=here)
    turn = chat.run(write({"fit.py": lines(l2="first try")}))
    text = write({"fit.py": lines(l2="way"), "log.py": lines() + "debug\n", "new.md": "a\n"})
    route, (rival, _) = attempt(api, text, agents=["fake"] * 2, session=chat.id, turn=turn["id"])
    api.save(f"{here}/log.py", lines(l1="mine"))
    api.post(f"{route}/take", session=rival.id, paths=[here], overwrite=[f"{here}/fit.py"])
    edited = {"fit.py": lines(l2="my way"), "log.py": lines(l1="mine"), "new.md": "a\nb\n"}
    for name, content in edited.items():
        api.save(f"{here}/{name}", content)

    again = api.post(f"{route}/take", session=rival.id, paths=[here], preview=True)
    assert again["applied"] == [f"{here}/log.py"]
    assert api.post(f"{route}/keep", session=rival.id)["complete"]
    assert files(folder) == edited


def test_an_earlier_turn_is_tried_again_and_replaced_in_one_step(server, folder):
    api, file = server.api, folder / "fit.py"
    chat = api.start("fake", cwd=folder.name)
    chat.run(write({"fit.py": lines()}) + "\nsay('The groundwork.')")
    turn = chat.run(write({"fit.py": lines(l2="first try"), "first.md": "x"}))
    chat.run(write({"fit.py": lines(l2="first try", l7="more of it")}) + "\nsay('A sequel.')")
    api.save(f"{folder.name}/fit.py", lines(l2="first try", l7="more of it", l12="mine"))
    before = files(folder)

    text = f"{EDIT}\nsay('\\n'.join(blocks[:-1]))"
    asked = {"agents": define_rivals(server), "session": chat.id, "turn": turn["id"]}
    route, (rival, _) = attempt(api, text, **asked)

    result = api.get(route)["results"][0]
    assert "The groundwork." in result["reply"] and "A sequel." not in result["reply"]
    query = {"path": f"{folder.name}/fit.py", "since_made": True}
    diff = api.get(f"{rival.path}/copy/diff", **query)
    assert (diff["before_text"], diff["after_text"]) == (lines(), lines(l2="way 2"))
    assert files(folder) == before

    kept = api.post(f"{route}/keep", session=rival.id)
    assert kept["complete"]
    assert files(folder) == {"fit.py": lines(l2="way 2", l12="mine"), "notes2.md": "2"}
    assert len(chat.events("undo")) == 2 and "first.md" in told(chat)
    api.post(f"history/restores/{kept['id']}/undo")
    assert files(folder) == before and len(chat.events("redo")) == 2

    # A person has changed a line of the turn that is replaced. It stays, unless they say so.
    api.save(f"{folder.name}/fit.py", lines(l2="my own", l7="more of it"))
    clash = api.post(f"{route}/keep", session=rival.id, preview=True)
    assert [entry["path"] for entry in clash["conflicts"]] == [query["path"]]
    assert query["path"] not in clash["applied"]
    assert api.post(f"{route}/keep", session=rival.id, overwrite=[query["path"]])["complete"]
    assert file.read_text() == lines(l2="way 2")


def test_real_rivals_start_from_before_a_turn_and_cannot_reach_the_project(server, folder, script):
    def use(tool, **arguments):
        return Call(tool, arguments, server="jupyter_agents")

    def code(source):
        return use("run_code", path="a.ipynb", code=source)

    notebooks.write(folder / "a.ipynb", "pass")
    with (folder / "data.bin").open("wb") as data:
        data.truncate(2 << 20)
    chat = server.api.start("codex", cwd=folder.name)
    chat.run(script(code("rows = [1, 2, 3]"), Say("The groundwork.")))
    turn = chat.run(script(code("rows.pop(); extra = 1"), Say("A false start.")))
    text = script(
        code("print('I have', rows, 'extra' in dir()); mine = 1"),
        Run(f"echo more >> data.bin; echo stray > {folder}/stray.txt"),
        use("remember", text="Mine is the best way."),
    )
    server.model.requests = []

    asked = {"agents": ["codex", "claude"], "session": chat.id, "turn": turn["id"]}
    route, rivals = attempt(server.api, text, **asked)
    server.api.post(f"{route}/put-away")

    assert all("I have [1, 2, 3] False" in rival.tools()[0]["output"] for rival in rivals)
    heard = [json.dumps(request) for request in server.model.requests if text in str(request)]
    assert len(heard) >= 8  # Each rival's prompt, and the results of its three calls.
    assert all("The groundwork." in each and "A false start." not in each for each in heard)
    assert sorted(path.name for path in folder.iterdir()) == ["a.ipynb", "data.bin"]
    assert (folder / "data.bin").stat().st_size == 2 << 20
    assert "best way" not in str(server.api.get("memory"))
    results = server.api.get(route)["results"]
    assert [[c["path"] for c in r["changes"]] for r in results] == [[f"{folder.name}/data.bin"]] * 2
    kept = server.api.post(f"{route}/keep", session=rivals[1].id)
    assert kept["complete"]
    own, replaced = kept["warnings"]
    assert f"`mine` in {folder.name}/a.ipynb" in own and "`extra`, `rows` in" in replaced
    assert chat.undo(turn)["complete"]
    assert notebooks.run_as_person(server, "print(rows)", f"{folder.name}/a.ipynb") == "[1, 2, 3]\n"
    assert (folder / "data.bin").read_bytes().endswith(b"\0more\n")


def test_rivals_begin_with_the_same_variables_and_keep_says_what_stays_behind(server, folder):
    def look(at=""):
        path = f"{at}{folder.name}/a.ipynb"
        body = {"path": path, "name": "", "type": "notebook", "kernel": {"name": "python3"}}
        server.api.http.post("api/sessions", json=body).raise_for_status()
        return notebooks.run_as_person(server, "n = globals().get('n', 0) + 1; print(n)", path)

    notebooks.write(folder / "a.ipynb", "pass")
    assert look() == "1\n"
    route, rivals = attempt(server.api, "pass", agents=["fake", "fake"], cwd=folder.name)
    assert [look(), look(f"@copies/{rivals[0].id}/")] == ["2\n", "2\n"]
    assert [look(), look(f"@copies/{rivals[1].id}/")] == ["3\n", "2\n"]

    packages = 'python -c "import sysconfig; print(sysconfig.get_path(\\"purelib\\"))"'
    shell(rivals[0], f"mkdir $({packages})/thing-2.dist-info")
    shell(rivals[0], "echo \"load('$PWD/data')\" >astray.py; touch unwanted.py")
    unwanted = f"{folder.name}/unwanted.py"
    kept = server.api.post(f"{route}/keep", session=rivals[0].id, without=[unwanted])
    assert "astray.py` leads into the copy" in " ".join(kept["warnings"])
    assert "pip install thing==2" in " ".join(kept["warnings"])
    assert "pip install thing==2" in (heard := told(rivals[0])) and unwanted in heard


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"agents": ["fake"]}, "2 to 4"),
        ({"agents": ["fake", "nobody"]}, "nobody"),
        ({"agents": ["fake", "command"]}, "terminal"),
        ({"models": ["one"]}, "as many"),
        ({"turn": "x"}, "needs its `session`"),
        ({"text": " "}, "empty"),
        ({"context": [{"kind": "attachment", "path": "a", "file": "gone"}]}, ""),
    ],
)
def test_a_refusal_leaves_no_session(server, folder, body, said):
    body = {"text": "pass", "agents": ["fake", "fake"], "cwd": folder.name, **body}

    reply = server.api.request("post", "attempts", json=body)

    assert reply.is_client_error and said in reply.json()["message"]
    assert server.api.get("sessions")["sessions"] == []


def test_none_starts_unless_the_limits_have_room_for_all(new_server, tmp_path):
    site = Site(tmp_path / "site")
    server = new_server("--JupyterAgents.max_runtimes=3", env=site.env)
    server.define_fake()
    api = server.start().api
    busy = api.start("fake")
    busy.prompt("say('Busy.'); cancelled.wait()")
    until(lambda: busy.events("text"))

    def refusal(count):
        reply = api.request("post", "attempts", json={"text": "pass", "agents": ["fake"] * count})
        return reply.status_code, reply.json()["message"]

    status, message = refusal(3)
    assert status == 409 and "room for 2 more" in message
    site.set(turns_per_day=2)
    status, message = refusal(2)
    assert status == 429 and "has 1 left" in message
    site.set(turns_per_day=3)
    attempt(api, "pass", agents=["fake", "fake"])
    assert "used up" in refusal(2)[1]


def test_the_commands_try_compare_and_keep(server, folder):
    (folder / "fit.py").write_text(lines())

    tried = server.cli("try", *define_rivals(server), EDIT, cwd=folder)

    assert tried.returncode == 0, tried.stderr
    assert f"Way 9.\n  modified {folder.name}/fit.py" in tried.stdout
    id = tried.stdout.split()[-2]
    assert server.cli("keep", id, "2", cwd=folder).returncode == 0
    assert server.cli("keep", id, "1", "fit.py", cwd=folder).returncode == 0
    assert files(folder) == {"fit.py": lines(l2="way 2", l9="way 9"), "notes9.md": "9"}
    start = server.api.start("fake", cwd=folder.name).wait_for("idle")["id"][:8]
    assert server.cli("try", "fake", "fake", "pass", "--session", start).returncode == 0


def test_with_no_guard_real_rivals_are_still_kept_from_the_project(new_server, script):
    server = new_server()
    root = server.root
    server.popen = lambda command, **options: subprocess.Popen([*AS_USER, *command], **options)
    (server.home / ".jupyter/jupyter_server_config.py").write_text(
        "from jupyter_agents.agents.guard.tracing import probe\n"
        "probe.wrong_system = lambda: 'The guard needs Linux.'"
    )
    notebooks.write(root / "a.ipynb", "pass")
    (root / "old").mkdir()
    (root / "old/notes.txt").write_text("old\n")
    (root / "fit.py").write_text(f"import shutil; shutil.rmtree('{root}/old')")
    before = files(root)
    agents = [server.define(name, driver=name, permissions="auto") for name in ("codex", "claude")]
    code = f"open('own.txt', 'w').close(); open('{root}/fit.py', 'a')"
    text = script(
        Call("run_code", {"path": "a.ipynb", "code": code}, server="jupyter_agents"),
        Run(f"cat {root}/old/notes.txt > read.txt; python fit.py"),
        Run(f"echo stray > {root}/stray.txt"),
    )

    route, rivals = attempt(server.start().api, text, agents=agents)
    for rival in rivals:
        rival.run(script(Write(f"{root}/written.txt", "stray\n")), answer=None)

    assert files(root) == before and (root / "old/notes.txt").exists()
    heard = json.dumps(server.model.requests)
    for result in server.api.get(route)["results"]:
        assert [change["path"] for change in result["changes"]] == ["own.txt", "read.txt"]
        for name in ("stray.txt", "written.txt", "fit.py", "old"):
            assert f"{result['session']}/copy/root/{name}" in heard
    assert all("The guard cannot run" in str(each.events("notice")) for each in rivals)
