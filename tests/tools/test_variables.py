"""A kernel's variables as part of the turn: its record, undo and redo, and what the agent hears."""

import psutil

from jupyter_agents.testing import Say
from tests.support import notebooks
from tests.support.notebooks import Hands, use
from tests.support.waiting import until

AT = {"path": "a.ipynb"}


def statuses(outcome):
    return {each["name"]: each["status"] for each in outcome["variables"]}


def held(name):
    return f"import os, time\nwhile not os.path.exists({name!r}): time.sleep(0.01)"


def test_a_real_agents_ruined_variable_comes_back(server, model, folder, agent, script):
    notebooks.write(folder / "a.ipynb", "posterior = list(range(3000))")
    chat = server.api.start(agent, cwd=folder.name)
    chat.run(script(use("run_cells", **AT), Say("Fitted.")))
    turn = chat.run(script(use("run_code", **AT, code="del posterior[2843:]"), Say("Done.")))

    assert turn["changes"] == [] and turn["variables"] == [
        {
            "notebook": f"{folder.name}/a.ipynb",
            "name": "posterior",
            "kind": "modified",
            "before": "list of 3,000 items",
            "after": "list of 2,843 items",
            "lost": None,
        }
    ]
    assert chat.events("variables")[-1]["variables"] == turn["variables"]
    (news := server.api.socket()).send(follow=True)
    news.receive()
    outcome = server.client("Grace").join(chat).undo(turn)
    assert outcome["id"] and outcome["complete"] and statuses(outcome) == {"posterior": "applied"}
    told = news.receive(lambda message: message.get("type") == "variables")
    news.close()
    assert (told["author"]["name"], told["names"], told["redo"]) == ("Grace", ["posterior"], False)

    chat.run(script(use("run_code", **AT, code="len(posterior)"), Say("Seen.")))
    assert chat.tools()[-1]["output"].endswith("\n3000")
    assert "a.ipynb is now list of 3,000 items" in str(model.requests[-1])


def test_files_and_variables_go_together_or_one_by_one(tools, server, folder):
    notebooks.write(folder / "a.ipynb")
    chat, path = tools.chat, f"{folder.name}/a.ipynb"

    def now():
        tools.begin()
        said = tools("run_code", **AT, code="print(a, b)").rpartition("\n")[2]
        assert tools.end()["variables"] == []
        return said, (folder / "out.txt").exists()

    def redo(outcome, **body):
        return server.api.post(f"history/restores/{outcome['id']}/undo", **body)

    def standing():
        review = server.api.get(f"{chat.path}/review", turn=turn["id"])
        return [undo["restore"] for undo in review["undos"]]

    tools("run_code", **AT, code="a = b = 1")
    tools.end(), tools.begin()
    tools("run_code", **AT, code="a = b = 2; open('out.txt', 'w').close()")
    turn = tools.end()

    preview = chat.undo(turn, preview=True)
    assert preview["id"] is None and statuses(preview) == {"a": "applied", "b": "applied"}
    only_a = chat.undo(turn, paths=[], variables=[{"notebook": path, "name": "a"}])
    assert now() == ("1 2", True) and standing() == [only_a["id"]]
    assert statuses(redo(only_a)) == {"a": "applied"} and standing() == []
    only_file = chat.undo(turn, paths=[f"{folder.name}/out.txt"])
    assert only_file["variables"] == [] and now() == ("2 2", False)
    redo(only_file)

    everything = chat.undo(turn)
    assert now() == ("1 1", False) and standing() == [everything["id"]]
    redo(everything, variables=[{"notebook": path, "name": "b"}])
    assert now() == ("1 2", True) and standing() == [everything["id"]]
    rest = redo(everything)
    assert rest["complete"] and now() == ("2 2", True) and standing() == []
    assert [event["undone"] for event in chat.events("variables_undo")] == [1, 0, 1, 0, 0]

    (session,) = server.api.http.get("api/sessions").json()
    server.api.http.delete(f"api/sessions/{session['id']}")
    outcome = chat.undo(turn)
    assert outcome["complete"] and statuses(outcome) == {"a": "already", "b": "already"}
    assert server.api.request("post", f"history/restores/{only_a['id']}/undo").status_code == 404


def test_a_late_cell_and_a_restart_are_undone(server, folder, meanwhile):
    notebooks.write(folder / "a.ipynb")
    tools = Hands(server, folder)
    tools("run_code", **AT, code="x = 1")
    tools.end(), tools.begin()
    tools("run_code", **AT, code="x = 2")
    tools("run_code", **AT, code=held("go") + "\nx = 3", wait=0)
    late, chat = tools.end(), tools.chat

    assert [each["after"] for each in late["variables"]] == ["2"]
    outcome = chat.undo(late)
    assert statuses(outcome) == {"x": "held"} and not outcome["complete"]
    (folder / "go").touch()
    until(lambda: chat.turn(late["id"])["variables"][0]["after"] == "3")

    chat.configure(permissions="ask")
    tools.begin()
    restart = meanwhile(tools, "restart_kernel", **AT)
    request = chat.request()
    assert "for 30 minutes undo can bring them back" in request["detail"]
    chat.answer(request)
    restart.result()
    turn = tools.end()
    assert {each["name"]: each["kind"] for each in turn["variables"]} == dict.fromkeys(
        ["x", "os", "time"], "deleted"
    )
    assert chat.undo(turn)["complete"] and statuses(chat.undo(late)) == {"x": "applied"}
    chat.configure(permissions="auto")
    tools.begin()
    assert tools("run_code", **AT, code="x, time.__name__").endswith("(1, 'time')")


def test_no_snapshot_outlives_a_killed_server(new_server):
    server = new_server()
    server.define_fake()
    notebooks.write(server.start().root / "a.ipynb")
    tools = Hands(server, server.root)
    tools("run_code", **AT, code="import os; x = os.getpid()")
    kernel = psutil.Process(int(tools.end()["variables"][0]["after"]))
    command = kernel.cmdline()
    tools.begin()
    tools("run_code", **AT, code="x = 0")
    turn = tools.end()

    def forks():
        every = psutil.process_iter(["cmdline"])
        return [each for each in every if each.info["cmdline"] == command and each != kernel]

    until(lambda: len(forks()) == 1)
    server.kill()
    until(lambda: not forks())
    chat = server.start().api.join(tools.chat)
    assert chat.turn(turn["id"])["variables"] == turn["variables"]
    assert chat.undo(turn)["variables"][0]["reason"] == "Its kernel has been shut down."
