"""What a prompt points at, and what completes `@` and `/`."""

import json

from jupyter_agents.testing import Say, Wait
from tests.support.waiting import until


def said(model):
    """The texts that the model was last sent as the user's."""
    request = model.requests[-1]
    messages = [m for m in request.get("messages", request.get("input")) if m.get("role") == "user"]
    blocks = [b for m in messages if isinstance(m["content"], list) for b in m["content"]]
    return [block["text"].rstrip("\n") for block in blocks if "text" in block]


def test_context_goes_in_blocks_of_its_own_beside_the_unchanged_text(server, folder):
    ada = server.client("Ada")
    chat = ada.start("fake", cwd=folder.name)
    cell = {"kind": "cell", "path": f"{folder.name}/a.ipynb", "cell": 2, "cell_id": "b"}
    cell |= {"text": "print('```')", "error": "NameError"}
    lines = {"kind": "selection", "path": "m.py", "first_line": 3, "last_line": 4, "text": "x"}
    text = "say(json.dumps(blocks))  \n"

    turn = chat.finish(chat.do("prompts", text=text, context=[cell, lines, lines])["turn"])

    first, second, last = json.loads(turn["reply"])
    assert "Ada points at cell 2 (id=b) of the notebook `a.ipynb`" in first
    assert "``````\nprint('```')\n``````\nIt failed with:\n```\nNameError\n```" in first
    assert "a selection at lines 3-4 in the file `../m.py`" in second
    assert last == turn["prompt"] == text
    assert chat.events("prompt")[0]["context"] == turn["context"] == [cell, lines]


def test_a_path_leads_from_where_a_linked_folder_really_is(server, folder):
    (folder / "runs/v2").mkdir(parents=True)
    (folder / "latest").symlink_to("runs/v2")
    chat = server.api.start("fake", cwd=f"{folder.name}/latest")
    context = [{"kind": "file", "path": f"{folder.name}/m.py"}]

    turn = chat.finish(chat.do("prompts", text="say(blocks[-2])", context=context)["turn"])

    assert "the file `../../m.py`" in turn["reply"]


def test_bad_context_is_refused_with_the_cause(server):
    chat = server.api.start("fake")
    for context, cause in [
        ([{"kind": "file", "path": "../x"}], "outside the project"),
        ([{"kind": "cell", "path": "a.ipynb"}], "needs its number"),
        ([{"kind": "selection", "path": "a"}], "needs its `text`"),
        ([{"kind": "selection", "path": "a", "text": "x" * 32_001}], "may have 32,000"),
        ([{"kind": "planet", "path": "a"}], "kind"),
        ([{"kind": "file", "path": "a"}] * 51, "50"),
    ]:
        body = {"text": "pass", "context": context}
        reply = server.api.request("post", f"{chat.path}/prompts", json=body)
        assert (reply.status_code, cause in reply.json()["message"]) == (400, True), reply.text
    assert server.api.get(f"{chat.path}/turns")["turns"] == []


def test_the_real_agents_take_context_and_their_own_commands(server, folder, agent, script, model):
    skill = folder / {"codex": ".agents", "claude": ".claude"}[agent] / "skills/tidy/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: tidy\ndescription: Tidy a file\n---\nSort every import.\n")
    chat, context = server.api.start(agent, cwd=folder.name), [{"kind": "file", "path": "m.py"}]

    turn = chat.prompt(script(Say("Looking."), wait := Wait(), Say(" Done.")))
    assert wait.reached.wait(40)
    steer = chat.do("prompts", text=(more := script(Say("That too."))), context=context)["turn"]
    chat.do(f"turns/{steer}/send")
    wait.release()
    assert chat.finish(turn)["reply"].endswith("That too.")
    assert said(model)[-1] == more and "points at the file `../m.py`" in said(model)[-2]

    commands = {c["name"]: c for c in server.api.get(f"{chat.path}/commands")["commands"]}
    assert commands["tidy"]["description"].startswith("Tidy a file") and "compact" in commands
    chat.finish(chat.do("prompts", text="/tidy this", context=context)["turn"])
    assert "Sort every import." in json.dumps(model.requests[-1])
    assert chat.run("/compact")["state"] == "completed"
    assert "summarize" in json.dumps(chat.events()).lower()


def test_an_acp_agents_commands_are_offered_also_once_it_has_stopped(server):
    chat = server.api.start("fake")
    offered = [{"name": "plan", "description": "Make a plan", "input": {"hint": "goal"}}]
    chat.run(f"update('available_commands_update', availableCommands={offered})")
    chat.do("stop")

    assert server.api.get(f"{chat.path}/commands")["commands"] == [
        {"name": "plan", "description": "Make a plan", "hint": "goal"}
    ]


def test_paths_complete_by_their_letters_with_the_best_first(server, folder):
    for path in ("x/Qürsday.csv", "qürs/notes.md", "qü_other_rs.py", ".ssh/qürs_key", "unlike.py"):
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).touch()

    def found():
        files = server.api.get("files", query="QÜRS")["files"]
        return [(f["path"].removeprefix(f"{folder.name}/"), f["folder"]) for f in files]

    assert until(lambda: len(found()) == 4 and found()) == [
        ("qürs", True),
        ("x/Qürsday.csv", False),
        ("qürs/notes.md", False),
        ("qü_other_rs.py", False),
    ]
    assert server.api.get("files", query="[^%_\\]")["files"] == []
