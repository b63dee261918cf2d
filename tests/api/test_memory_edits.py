"""Notes that change: under another person's editor, and after agents were given them."""

import json

from tests.api.test_jobs import turns
from tests.api.test_memory import no_note_left  # noqa: F401
from tests.support.client import Chat
from tests.support.notebooks import Hands
from tests.support.tasks import BLOCKS, ended, start_task, told
from tests.support.waiting import until


def edit(client, note, text, **more):
    return client.request("patch", f"memory/notes/{note['id']}", json={"text": text, **more})


def heard(chat, words="Go on."):
    turn = chat.run(f"{BLOCKS}  # {words}")
    return [(item["id"], item.get("note")) for item in told(turn, "project-memory")]


def test_a_save_over_someone_elses_edit_is_refused(server):
    ada, bo = server.client("Ada"), server.client("Bo")
    note = ada.post("memory/notes", text="Lengths are in cm.")

    first = edit(bo, note, "Lengths are in mm.", revision=note["revision"]).json()
    late = edit(ada, note, "Lengths are in inches.", revision=note["revision"])

    assert (late.status_code, "Bo has changed" in late.json()["message"]) == (409, True)
    assert ada.get("memory")["notes"] == [first]
    assert edit(ada, note, first["text"], revision=note["revision"]).json() == first
    assert edit(ada, note, "In mm, or inches.", revision=first["revision"]).is_success


def test_a_correction_reaches_every_session_that_had_the_note(server, folder):
    api = server.api
    note = api.post("memory/notes", text="Wombat lengths are in cm.")
    given, stranger = (api.start("fake", cwd=folder.name) for _ in range(2))
    assert heard(given, "wombat") == [(note["id"], note["text"])]
    fork = Chat(api, given.do("fork")["id"])
    hands = Hands(server, folder)
    assert "in cm" in hands("search_memory", query="wombat")
    hands("remember", text="Quolls sleep by day.")
    hands.end()
    task = start_task(given, "say('Numbats eat ants.')", title="Diet")
    ended(given, task)
    (woken,) = until(lambda: [turn for turn in turns(given) if turn["origin"] == "task"])
    given.finish(woken["id"])
    conclusion, written, _ = api.get("memory")["notes"]

    right = "Wombat lengths, " + "as measured, " * 100 + "are in mm."
    for each, text in (
        (note, right),
        (written, "Quolls hunt."),
        (conclusion, "They eat termites."),
    ):
        assert edit(server.client("Ada"), each, text).is_success

    assert heard(given) == [(note["id"], right), (conclusion["id"], "They eat termites.")]
    assert "told of changes to 2 notes" in given.events("notice")[-1]["text"]
    assert heard(fork) == [(note["id"], right)]
    assert heard(hands.chat) == [(note["id"], right), (written["id"], "Quolls hunt.")]
    assert heard(given, "wombat") == heard(stranger) == []

    hands.begin()
    api.call("delete", f"memory/notes/{note['id']}")
    assert heard(given) == [(note["id"], None)]
    assert heard(given) == []
    assert json.dumps({"id": note["id"], "deleted": True}) in hands("search_memory", query="none")
