"""Queued prompts that wait for a person: during an edit, after Stop, and after Take Over."""

import pytest

from tests.support.waiting import until


@pytest.fixture
def chat(server, folder):
    """Ada's session, in a turn that lasts until the file `go` exists."""
    chat = server.client("Ada").start("fake", cwd=folder.name)
    chat.prompt("say('first'); wait_for('go')")
    until(lambda: chat.events("text"))
    return chat


class Editor:
    """One browser tab in which a queued prompt is open."""

    def __init__(self, chat, turn):
        self.chat, self.turn, self.socket = chat, turn, chat.client.socket()
        self.say("open")

    def say(self, state):
        self.socket.send(editing={"session": self.chat.id, "turn": self.turn, "state": state})
        self.socket.send()  # Its refusal shows that the server has read what came before.
        assert "A message has" in self.socket.receive()["error"]

    def save(self, text):
        self.chat.client.call("patch", f"{self.chat.path}/turns/{self.turn}", json={"text": text})
        self.say("finished")


def replies(chat):
    """In the order in which their turns ran."""
    return [chat.turn(event["turn"])["reply"] for event in chat.events("prompt")]


def holds(chat):
    held = [queued["held"] for queued in chat.info()["queue"]]
    return [hold and (hold["cause"], hold["by"] and hold["by"]["name"]) for hold in held]


def test_a_prompt_waits_for_all_its_editors_and_those_behind_it_wait_too(server, folder, chat):
    edited, behind = chat.prompt("say('old')"), chat.prompt("say('behind')")
    ada, grace = Editor(chat, edited), Editor(server.client("Grace").join(chat), edited)
    (folder / "go").touch()

    queue = chat.wait_for("idle")["queue"]
    assert [[each["name"] for each in q["editors"]] for q in queue] == [["Ada", "Grace"], []]
    ada.save("say('new')")
    assert chat.info()["state"] == "idle"
    grace.say("finished")

    chat.finish(behind)
    assert replies(chat) == ["first", "new", "behind"]
    Editor(chat, edited)  # Too late, which holds nothing up.
    assert chat.run("say('last')")["reply"] == "last"


def test_an_edit_whose_tab_closes_holds_its_prompt_but_no_new_one(folder, chat):
    edited, behind = chat.prompt("say('old')"), chat.prompt("say('behind')")
    Editor(chat, edited).socket.close()
    until(lambda: holds(chat) == [("edit", "Ada")] * 2)
    (folder / "go").touch()
    chat.run("say('meanwhile')")
    chat.wait_for("idle")

    again = Editor(chat, edited)
    assert holds(chat) == [None, None]
    again.say("left")
    assert holds(chat) == [("edit", "Ada")] * 2
    Editor(chat, edited).save("say('new')")

    chat.finish(behind)
    assert replies(chat) == ["first", "meanwhile", "new", "behind"]


def test_a_dead_connection_that_is_noticed_late_holds_nothing(folder, chat):
    edited = chat.prompt("say('old')")
    dead, reconnected = Editor(chat, edited), Editor(chat, edited)
    dead.say("left")
    reconnected.save("say('new')")
    (folder / "go").touch()
    assert chat.finish(edited)["reply"] == "new"


@pytest.mark.parametrize("method, route", [("delete", ""), ("post", "/send")])
def test_anyone_can_get_the_queue_past_a_forgotten_editor(folder, chat, method, route):
    edited, behind = chat.prompt("say('old')"), chat.prompt("say('behind')")
    editor = Editor(chat, edited)
    (folder / "go").touch()
    chat.wait_for("idle")

    chat.client.call(method, f"{chat.path}/turns/{edited}{route}", json={})

    assert chat.finish(behind)["reply"] == "behind"
    editor.socket.close()


def test_a_prompt_that_is_saved_after_its_agent_crashed_gets_a_new_one(server, folder):
    chat = server.api.start("fake", cwd=folder.name)
    chat.prompt("wait_for('go'); os._exit(3)")
    editor = Editor(chat, chat.prompt("say('old')"))
    (folder / "go").touch()
    chat.wait_for("failed")

    editor.save("say('new')")

    assert chat.finish(editor.turn)["reply"] == "new"


def test_stop_holds_the_queue_until_it_is_resumed(chat):
    held = [chat.prompt(f"say('{word}')") for word in ("one", "two", "three")]
    editor = Editor(chat, held[0])

    chat.do("stop")
    editor.save("say('edited')")

    assert (chat.info()["state"], holds(chat)) == ("stopped", [("stop", "Ada")] * 3)
    chat.run("say('new')")
    chat.do(f"turns/{held[2]}/send")
    chat.finish(held[2])
    chat.do("restart")
    assert len(chat.wait_for("idle")["queue"]) == 2
    chat.do("resume")
    chat.finish(held[1])
    assert replies(chat) == ["first", "new", "three", "edited", "two"]


def test_restarting_a_stopped_agent_resumes_its_queue(chat):
    queued = chat.prompt("say('kept')")
    chat.do("stop")
    chat.do("restart")
    assert chat.finish(queued)["reply"] == "kept"


def test_a_prompt_that_hands_back_goes_ahead_of_the_queue(chat):
    queued = chat.prompt("say('queued')")
    chat.do("take-over")
    Editor(chat, queued).save("say('edited')")
    assert chat.do("resume")["taken_over"]["name"] == "Ada"

    chat.prompt("say('new')")

    chat.finish(queued)
    assert replies(chat) == ["first", "new", "edited"]
