"""Finding, putting away and exporting sessions."""

import json

from jupyter_agents.testing import Run, Say, Write
from tests.support.accounts import holders
from tests.support.tasks import start_task, state_of
from tests.support.waiting import until


def found(server, query, **more):
    return server.api.get("search", query=query, **more)


def marked(match):
    return "".join(f"[{p['text']}]" if p["match"] else p["text"] for p in match["snippet"])


def test_search_finds_prompts_replies_and_tool_calls(server, folder, script):
    chat = server.api.start("codex", cwd=folder.name)
    reply = "The Café's <b>regression</b> is in 数据分析 mode."
    chat.run(script(Run("echo zebra$((6*7))"), Say(reply)) + " Mind the heteroscedasticity.")
    events = {event["seq"]: event["type"] for event in chat.events()}

    def one(query):
        (match,) = found(server, query)["matches"]
        assert match["session"] == chat.id
        return match["kind"], events[match["seq"]], marked(match)

    assert one("HETEROSC")[:2] == ("prompt", "prompt")
    assert one("zebra42")[:2] == ("tool", "tool")
    assert one("regression cafe") == (
        "reply",
        "text",
        "The [Café]'s <b>[regression]</b> is in 数据分析 mode.",
    )
    assert "数[据分]析" in one("据分")[2]
    assert "[is in]" in one('"is in')[2].replace("] [", " ")
    for syntax in ('"in is"', "cafe OR zebra42", "NEAR(cafe", "text:cafe", "'; DROP TABLE words"):
        assert found(server, syntax)["matches"] == []
    for bad in ({"query": " * "}, {"query": "a " * 40}, {"query": "a", "start": "junk"}, {}):
        assert server.api.request("get", "search", params=bad).status_code == 400
    assert chat.id in server.cli("search", "heteroscedasticity").stdout


def test_search_keeps_up_with_a_growing_reply_pages_and_forgets(server, folder):
    chat, other = (server.api.start("fake", cwd=folder.name) for _ in range(2))
    wait = "while not os.path.exists('go'): time.sleep(0.02)"
    turn = chat.prompt(f"import time\nsay('xylo' + 'pho')\n{wait}\nsay('nist plays')")
    until(lambda: found(server, "xylopho")["matches"])
    (folder / "go").touch()
    chat.finish(turn)
    assert [marked(m) for m in found(server, "xylopho")["matches"]] == ["[xylophonist] plays"]

    for number in range(5):
        (chat, other)[number % 2].run(f"say('quok' + 'ka {number}')")
    pages = [found(server, "quokka", limit=2)]
    other.run("say('quok' + 'ka, too late')")
    while pages[-1]["next"]:
        pages.append(found(server, "quokka", limit=2, start=pages[-1]["next"]))
    assert [[marked(m)[-1] for m in page["matches"]] for page in pages] == [
        ["4", "3"],
        ["2", "1"],
        ["0"],
    ]

    server.api.call("delete", chat.path)
    assert {match["session"] for match in found(server, "quokka")["matches"]} == {other.id}
    assert holders(server.home / "data/agents", "xylophonist") == []


def test_an_archived_session_is_stopped_kept_and_woken_by_a_prompt(server):
    chat = server.api.start("fake")
    chat.run("say('arch' + 'aeopteryx')")
    task = start_task(chat, "cancelled.wait()")  # Its result would wake the session.

    archived = chat.do("archive")

    assert state_of(task) == "cancelled"
    assert (archived["archived"], archived["state"]) == (True, "stopped")
    assert found(server, "archaeopteryx")["matches"]
    assert chat.id not in server.cli("list").stdout
    assert not chat.do("archive", archived=False)["archived"]
    assert server.cli("archive", chat.id).returncode == 0 and chat.info()["archived"]
    assert chat.run("say('back')")["reply"] == "back"
    assert not chat.info()["archived"]
    assert server.cli("rename", chat.id, "Old birds").returncode == 0
    assert chat.info()["title"] == "Old birds"
    assert server.cli("delete", chat.id).returncode == 0
    assert server.api.get("sessions")["sessions"] == []


def test_a_session_is_exported_as_markdown_and_json(server, folder, script):
    ada = server.client("Ada <b>")
    chat = ada.start("codex", cwd=folder.name, title="Plan/é\n# <i>")
    turn = chat.run(prompt := script(Write("a`b.txt", "new\n"), Say("Wrote **it**.")))
    chat.undo(turn)

    markdown = ada.request("get", f"{chat.path}/export")
    whole = json.loads(ada.request("get", f"{chat.path}/export", params={"format": "json"}).text)

    assert markdown.headers["content-disposition"].endswith("''Plan%20%C3%A9%20i.md")
    assert markdown.text.startswith("# Plan/é \\# \\<i\\>\n\nCodex in ")
    assert f"## Ada \\<b\\>\n\n{prompt}\n\n## Codex\n\n- " in markdown.text
    assert (
        f"Wrote **it**.\n\nChanged files:\n\n- added: `` {folder.name}/a`b.txt ``" in markdown.text
    )
    assert "undid the changes" in markdown.text
    assert whole["events"] == chat.events()
    assert whole["turns"] == ada.get(f"{chat.path}/turns")["turns"]
    assert ada.request("get", f"{chat.path}/export", params={"format": "pdf"}).status_code == 400
