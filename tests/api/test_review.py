"""Reviewing turns through the real server: keep, reject, undo, redo and resolve."""

import json

import pytest

from tests.support.work import cell, lines, notebook, sources, told, write


@pytest.fixture
def chat(server, folder):
    return server.client("Ada").start("fake", cwd=folder.name)


def review(chat, turn=None):
    return chat.client.get(f"{chat.path}/review", **({"turn": turn["id"]} if turn else {}))


def diff(chat, path, **query):
    return chat.client.get(f"{chat.path}/review/diff", path=path, **query)


def test_one_hunk_is_rejected_and_another_kept_for_everyone(server, folder, chat):
    file, path = folder / "fit.py", f"{folder.name}/fit.py"
    file.write_text(lines())
    turn = chat.run(write({"fit.py": lines(l2="wanted", l9="unwanted"), "junk.txt": "junk"}))
    grace = server.client("Grace").join(chat)
    news = grace.client.socket()
    news.send(follow=True)
    news.receive()
    wanted, unwanted = (hunk["id"] for hunk in diff(chat, path)["hunks"])

    chat.do("review/keep", parts={path: [wanted]})
    news.receive(lambda message: message.get("type") == "records")
    outcome = chat.do("review/undo", turns=[turn["id"]], parts={path: [unwanted]})

    assert file.read_text() == lines(l2="wanted")
    seen = review(grace, turn)
    fit, junk = seen["files"]
    assert (fit["kept"]["parts"], fit["undone"]["parts"]) == ([wanted], [unwanted])
    assert (junk["kept"], junk["undone"]) == (None, None)
    assert [(u["restore"], u["parts"]) for u in seen["undos"]] == [
        (outcome["id"], {path: [unwanted]})
    ]
    note = told(chat)
    assert "Ada undid some of your changes" in note
    assert "at line 9 was rejected:\n  -line 9\n  +unwanted" in note
    assert "+wanted" not in note

    chat.do("review/undo", turns=[turn["id"]], paths=[junk["path"]])
    grace.client.post(f"history/restores/{outcome['id']}/undo")
    assert file.read_text() == lines(l2="wanted", l9="unwanted")
    assert not (folder / "junk.txt").exists()
    assert [bool(file["undone"]) for file in review(chat)["files"]] == [False, True]
    assert "Grace put back your changes" in told(chat)
    news.close()


def test_one_cell_is_rejected(folder, chat):
    file, path = folder / "a.ipynb", f"{folder.name}/a.ipynb"
    file.write_text(notebook(cell("a", "x = 1"), cell("b", "y = 2")))
    edited = notebook(cell("a", "x = 10"), cell("b", "y = 20"), cell("c", "z = 3"))
    turn = chat.run(write({"a.ipynb": edited}))
    cells = diff(chat, path, turns=turn["id"])["cells"]
    assert [c["status"] for c in cells] == ["modified", "modified", "added"]

    chat.do("review/undo", turns=[turn["id"]], parts={path: [cells[1]["id"]]})

    assert sources(file) == ["x = 10", "y = 2", "z = 3"]
    assert "to cell 2 was rejected:\n  -y = 2\n  +y = 20" in told(chat)


def test_turns_are_undone_back_to_one_and_each_hears_of_its_own_files(folder, chat):
    first, second, third = (chat.run(write({f"{name}.txt": name})) for name in "abc")
    paths = [f"{folder.name}/{name}.txt" for name in "abc"]

    preview = chat.do("review/undo", since=second["id"], preview=True)
    assert (preview["id"], preview["applied"]) == (None, paths[1:])
    undo = chat.do("review/undo", since=second["id"])
    assert [file.name for file in folder.iterdir()] == ["a.txt"]
    assert [(e["turn"], e["applied"]) for e in chat.events("undo")] == [
        (second["id"], [paths[1]]),
        (third["id"], [paths[2]]),
    ]
    assert review(chat, first)["undos"] == []
    assert [undo["turns"] for undo in review(chat, third)["undos"]] == [2]

    redo = chat.client.post(f"history/restores/{undo['id']}/undo")
    assert len(list(folder.iterdir())) == 3
    assert (len(chat.events("redo")), review(chat)["undos"]) == (2, [])
    again = chat.client.post(f"history/restores/{redo['id']}/undo")
    assert [e["restore"] for e in chat.events("undo")[2:]] == [again["id"]] * 2


def test_a_sessions_review_leaves_out_a_turn_that_stands_undone(folder, chat):
    file, path = folder / "fit.py", f"{folder.name}/fit.py"
    file.write_text(lines())
    first = chat.run(write({"fit.py": lines(l2="first")}))
    second = chat.run(write({"fit.py": lines(l2="first", l9="second")}))
    assert review(chat)["files"][0]["added"] == 2

    chat.undo(second)

    (left,) = review(chat)["files"]
    assert (left["turns"], left["added"], left["undone"]) == ([first["id"]], 1, None)
    assert diff(chat, path, turns=first["id"])["after_text"] == lines(l2="first")


def test_undoing_one_session_keeps_the_work_of_another(server, folder, chat):
    (folder / "shared.py").write_text(lines())
    other = server.api.start("fake", cwd=folder.name)
    first = chat.run(write({"shared.py": lines(l2="first"), "first.txt": "1"}))
    other.run(write({"shared.py": lines(l2="first", l3="second"), "second.txt": "2"}))

    outcome = chat.undo(first)

    assert [action["action"] for action in outcome["actions"]] == ["delete", "merge"]
    assert {file.name: file.read_text() for file in folder.iterdir()} == {
        "shared.py": lines(l3="second"),
        "second.txt": "2",
    }
    assert other.events("undo") == []


def test_a_conflict_stays_open_until_someone_resolves_it(folder, chat):
    file, path = folder / "fit.py", f"{folder.name}/fit.py"
    file.write_text(lines())
    turn = chat.run(write({"fit.py": lines(l2="agent", l9="agent")}))
    chat.client.save(path, lines(l2="person", l9="agent"))

    assert [entry["path"] for entry in chat.undo(turn)["conflicts"]] == [path]
    assert [entry["path"] for entry in review(chat)["conflicts"]] == [path]
    view = chat.client.get(f"{chat.path}/review/conflict", path=path, turns=turn["id"])
    assert (view["undone"], view["merged"]) == (lines(), lines(l2="person"))

    answer = {"turns": [turn["id"]], "path": path, "text": lines(l2="both")}
    stale = chat.client.request(
        "post", f"{chat.path}/review/conflict", json={**answer, "version": "1"}
    )
    assert stale.status_code == 409
    chat.do("review/conflict", **answer, version=view["version"])

    assert file.read_text() == lines(l2="both")
    assert review(chat)["conflicts"] == []
    assert path in told(chat)


def test_a_cells_conflict_is_resolved_while_someone_types_in_another(folder, chat):
    def book(first, notes):
        return notebook(cell("a", first), cell("b", notes))

    file, path = folder / "a.ipynb", f"{folder.name}/a.ipynb"
    file.write_text(book("x = 1", ""))
    turn = chat.run(write({"a.ipynb": book("x = 2", "")}))
    chat.client.save(path, book("x = 3", ""))
    view = chat.client.get(f"{chat.path}/review/conflict", path=path, turns=turn["id"])
    answer = {"turns": [turn["id"]], "path": path, "version": view["version"]}
    answer["cells"] = {view["cells"][0]["id"]: "x = 13"}

    chat.client.save(path, book("x = 4", ""))
    refused = chat.client.request("post", f"{chat.path}/review/conflict", json=answer)
    chat.client.save(path, book("x = 3", "typed"))
    chat.do("review/conflict", **answer)

    assert (refused.status_code, sources(file)) == (409, ["x = 13", "typed"])


def test_resolving_one_hunks_conflict_leaves_the_others_alone(folder, chat):
    file, path = folder / "fit.py", f"{folder.name}/fit.py"
    file.write_text(lines())
    turns = [chat.run(write({"fit.py": lines(l2="agent", l9="agent")}))["id"]]
    chat.client.save(path, lines(l2="person", l9="agent"))
    part = diff(chat, path)["hunks"][0]["id"]
    chat.do("review/keep")

    def resolve(side):
        chat.do("review/undo", turns=turns, parts={path: [part]})
        assert [conflict["parts"] for conflict in review(chat)["conflicts"]] == [[part]]
        view = chat.client.get(f"{chat.path}/review/conflict", path=path, parts=part)
        answer = {"parts": [part], "version": view["version"], "text": view[side]}
        chat.do("review/conflict", turns=turns, path=path, **answer)
        assert review(chat)["conflicts"] == []
        return review(chat)["files"][0]

    unchanged = resolve("merged")
    assert (unchanged["undone"], unchanged["kept"]["parts"]) == (None, [part])
    undone = resolve("forced")["undone"]
    assert (undone["whole"], undone["parts"], [*undone["restores"]]) == (False, [part], [part])
    assert file.read_text() == lines(l9="agent")


def test_a_running_turn_can_be_looked_at_but_not_undone(server, folder, chat):
    go = server.folder / f"go-{folder.name}"
    turn = chat.prompt(write({"early.txt": "so far"}) + f"\nask()\nwait_for({str(go)!r})")
    chat.answer(chat.request())

    assert [file["kind"] for file in review(chat)["files"]] == ["added"]
    refusal = chat.client.request("post", f"{chat.path}/review/undo", json={"since": turn})
    assert (refusal.status_code, (folder / "early.txt").exists()) == (409, True)
    go.touch()
    chat.finish(turn)


def test_bad_requests_name_their_cause_and_change_nothing(server, folder, chat):
    path = f"{folder.name}/a.txt"
    turn = chat.run(write({"a.txt": "a"}))["id"]
    foreign = server.api.start("fake", cwd=folder.name).run(write({"b.txt": "b"}))["id"]
    for route, body, status, cause in [
        ("undo", {}, 400, "either"),
        ("undo", {"turns": [turn], "since": turn}, 400, "either"),
        ("undo", {"turns": [foreign]}, 404, "no turn"),
        ("undo", {"since": ""}, 404, "no turn"),
        ("undo", {"turns": [turn], "parts": {path: ["nope"]}}, 400, "no such hunk"),
        ("undo", {"turns": [turn], "parts": {path: "all"}}, 400, "parts"),
        ("undo", {"turns": [turn], "paths": ["../x"]}, 400, "project"),
        ("keep", {"turns": [foreign]}, 404, "no turn"),
        ("conflict", {"turns": [turn], "path": path, "version": "1"}, 400, "exactly one"),
    ]:
        reply = chat.client.request("post", f"{chat.path}/review/{route}", content=json.dumps(body))
        assert (reply.status_code, cause in reply.json()["message"]) == (status, True), reply.text
    missing = chat.client.request("get", f"{chat.path}/review/diff", params={"path": "other"})
    assert missing.status_code == 404
    assert sorted(file.name for file in folder.iterdir()) == ["a.txt", "b.txt"]


def test_going_back_to_a_turn_follows_the_order_in_which_turns_ran(server, folder):
    chat = server.api.start("fake", cwd=folder.name)
    chat.prompt("ask()")
    chat.request()
    later, urgent = chat.prompt("sh('touch later')"), chat.prompt("sh('touch urgent')")
    chat.do(f"turns/{urgent}/send")
    chat.finish(later)

    def back_to(turn):
        applied = chat.do("review/undo", since=turn, preview=True)["applied"]
        return [path.removeprefix(f"{folder.name}/") for path in applied]

    assert (back_to(later), back_to(urgent)) == (["later"], ["later", "urgent"])
    assert [t["id"] for t in server.api.get(f"{chat.path}/review")["turns"]] == [urgent, later]


def test_a_withdrawn_prompt_takes_no_number(chat):
    first = chat.prompt(f"ask('Go on?')\n{write({'a.txt': 'a'})}")
    chat.request()
    chat.client.call("delete", f"{chat.path}/turns/{chat.prompt('say(1)')}")
    chat.finish(first)
    chat.run(write({"b.txt": "b"}))

    assert [turn["number"] for turn in review(chat)["turns"]] == [1, 2]


@pytest.mark.parametrize("again", [{"l3": "v = 30"}, {"l9": "v = 30"}])
def test_a_change_that_is_made_again_after_its_rejection_is_open(folder, chat, again):
    file, path = folder / "fit.py", f"{folder.name}/fit.py"
    file.write_text(original := lines(l3="v = 3", l9="v = 3"))
    base = {"l3": "v = 3", "l9": "v = 3", "l12": "other"}
    first = chat.run(write({"fit.py": lines(**base | {"l3": "v = 30"})}))
    chat.do("review/undo", turns=[first["id"]], parts={path: [diff(chat, path)["hunks"][0]["id"]]})
    second = chat.run(write({"fit.py": lines(**base | again)}))
    turns = [first["id"], second["id"]]
    assert review(chat)["files"][0]["undone"] is None

    chat.do("review/undo", turns=turns, parts={path: [diff(chat, path)["hunks"][0]["id"]]})

    assert review(chat, second)["files"][0]["undone"]["whole"]
    assert chat.undo(second)["conflicts"] == []
    assert chat.do("review/undo", turns=turns)["complete"] and file.read_text() == original


def test_the_rest_is_rejected_and_what_was_kept_stays(folder, chat):
    file, path = folder / "fit.py", f"{folder.name}/fit.py"
    file.write_text(lines())
    turn = chat.run(write({"fit.py": lines(l2="wanted", l9="not"), "good": "1", "junk": "2"}))
    wanted = diff(chat, path)["hunks"][0]["id"]
    chat.do("review/keep", paths=[f"{folder.name}/good"], parts={path: [wanted]})
    assert [a["kept"] for a in chat.undo(turn, preview=True)["actions"]] == [True, True, False]

    chat.do("review/undo", turns=[turn["id"]], spare_kept=True)

    assert {f.name: f.read_text() for f in folder.iterdir()} == {
        "fit.py": lines(l2="wanted"),
        "good": "1",
    }
    assert "undid some of your changes" in told(chat)


def test_a_conflict_in_a_redo_is_resolved(folder, chat):
    file, path = folder / "fit.py", f"{folder.name}/fit.py"
    file.write_text(lines())
    undo = chat.undo(chat.run(write({"fit.py": lines(l2="agent", l9="agent")})))["id"]
    chat.client.save(path, lines(l2="person"))
    route = f"history/restores/{undo}"

    assert not chat.client.post(f"{route}/undo")["complete"]
    assert [conflict["restore"] for conflict in review(chat)["conflicts"]] == [undo]
    view = chat.client.get(f"{route}/conflict", path=path)
    chat.client.post(f"{route}/conflict", path=path, version=view["version"], text=view["merged"])

    assert file.read_text() == lines(l2="person", l9="agent")
    assert (review(chat)["conflicts"], review(chat)["files"][0]["undone"]) == ([], None)


def test_the_card_starts_with_the_edits(folder, chat):
    (folder / "data").mkdir()
    for number in range(210):
        (folder / f"data/{number}").write_text(str(number))
    (folder / "script.py").write_text("old")
    (folder / "data/weights").write_bytes(bytes(1 << 20))
    chat.run("sh('rm -r data; echo new > script.py')")
    card = chat.events("changes")[0]
    first = [(each["path"], each["size"]) for each in card["changes"][:2]]
    assert first == [(f"{folder.name}/script.py", None), (f"{folder.name}/data/weights", 1 << 20)]
    assert card["deleted"] == 211
