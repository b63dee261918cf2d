"""What an agent is told of people's edits, what people see of its own, and taking over."""

from tests.support import notebooks
from tests.support.waiting import until

TELL = "say('|'.join(blocks[:-1]))"


def write(path, text):
    return f"with open({path!r}, 'w') as file: file.write({text!r})"


def warnings(chat):
    return [event["text"] for event in chat.events("notice") if event["level"] == "warning"]


def test_the_agent_hears_of_a_fix_and_taking_it_back_is_flagged(server, folder, opened):
    chat, path = server.api.start("fake"), f"{folder.name}/model.py"
    chat.run(write(path, "rate = 1\nsteps = 2\n"))
    ada = opened(folder / "model.py", autosave=False)
    ada.type("e-3", after="rate = 1")
    ada.is_heard()
    ada.client.save(f"{folder.name}/diary.txt", "not the agent's file")

    told = chat.run(TELL)["reply"]
    assert f"- {path}, changed by Ada\n  At line 1:\n  -rate = 1\n  +rate = 1e-3\n" in told
    assert "diary" not in told
    assert chat.run(TELL)["reply"] == ""

    chat.run(write(path, "rate = 1e-3\nsteps = 3\n"))
    assert warnings(chat) == []
    turn = chat.run(write(path, "rate = 1\nsteps = 4\n"))
    (warning,) = warnings(chat)
    assert f"took back an edit by Ada in {path}: “rate = 1e-3”" in warning
    ada.shows("steps = 4")
    chat.undo(turn)
    ada.shows("rate = 1e-3")


def test_a_notebook_left_broken_is_named_to_people_and_to_the_agent(server, folder):
    notebooks.write(folder / "study.ipynb", "a = 1")
    chat, path = server.api.start("fake"), f"{folder.name}/study.ipynb"
    turn = chat.run(write(path, "{"))
    assert f"left {path} broken. It is not valid JSON" in warnings(chat)[0]
    assert f"You left {path} broken" in chat.run(TELL)["reply"]
    chat.undo(turn)
    assert notebooks.sources(folder / "study.ipynb") == ["a = 1"]


def test_markers_follow_later_edits_until_they_are_kept_or_rejected(server, folder, opened):
    (file := folder / "list.txt").write_text("a\nb\nc\nd\ne\nf\n")
    chat, ada = server.api.start("fake"), opened(file)
    turn = chat.run(write(ada.path, "a\nB\nc\ne\nf\ng\nh\n"))["id"]
    ada.shows("h")
    ada.type("\nmine", after="a")

    def markers():
        return server.api.get("markers", path=ada.path)["markers"]

    until(lambda: [(m["start"], m["end"]) for m in markers()] == [(2, 3), (4, 4), (6, 8)])
    changed, deleted, added = markers()
    (folder / "link.txt").symlink_to("list.txt")
    assert server.api.get("markers", path=f"{folder.name}/link.txt")["markers"] == markers()
    chat.do("review/keep", turns=[turn], parts={ada.path: [changed["part"]]})
    chat.do("review/undo", turns=[turn], parts={ada.path: [deleted["part"]]})
    assert markers() == [added | {"start": 7, "end": 9}]
    until(lambda: ada.text == "a\nmine\nB\nc\nd\ne\nf\ng\nh\n")
    assert server.api.request("get", "markers", params={"path": "../x"}).status_code == 400


def test_taking_over_holds_the_queue_and_handing_back_tells_everything(server, folder):
    file = notebooks.write(folder / "study.ipynb", "a = 1", "b = 2", "c = 3")
    ada, path = server.client("Ada"), f"{folder.name}/{file.name}"
    chat = ada.start("fake")
    assert ada.request("post", f"{chat.path}/hand-back", json={}).status_code == 409
    assert ada.get(f"{chat.path}/last-edit") == {"edit": None}
    first = chat.prompt(f"sh('sed -i s/2/22/ {path}'); say('Edited.'); wait_for('never')")
    second = chat.prompt("say('Next.')")
    until(lambda: chat.events("text"))

    session = chat.do("take-over")
    assert (session["state"], session["taken_over"]["name"]) == ("idle", "Ada")
    assert [chat.turn(id)["state"] for id in (first, second)] == ["interrupted", "queued"]
    edit = ada.get(f"{chat.path}/last-edit")["edit"]
    assert (edit["path"], edit["at"]) == (path, 1)

    assert chat.do("hand-back")["taken_over"] is None
    assert chat.finish(second)["reply"] == "Next."
    assert [event["text"][:11] for event in chat.events("prompt")[1:]] == [
        "I took over",
        "say('Next.'",
    ]

    chat.do("take-over")
    ada.save(f"{folder.name}/plan.md", "A new plan.")
    assert f"- {folder.name}/plan.md, added by Ada" in chat.run(TELL)["reply"]
