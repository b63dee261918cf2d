"""Files that people attach to prompts."""

import base64
import http.client
import json
from pathlib import Path
from urllib.parse import unquote

from jupyter_agents.testing import Run, Say
from tests.support.files import artifacts, attached, content, png, route, send, upload
from tests.support.server import TOKEN
from tests.support.waiting import until

MIB = 1 << 20


def test_an_agent_sees_an_image_reads_a_table_and_hands_a_file_back(
    server, folder, agent, script, model
):
    chat = server.api.start(agent, cwd=folder.name)
    picture, table = upload(chat, "plot", png()), upload(chat, "données 1.csv", b"a,b\n1,2\n")
    command = f"tail -n 1 '{table['location']}' > \"$JUPYTER_AGENTS_OUTBOX/last.csv\""

    turn = send(chat, script(Run(command), Say("Read.")), picture["file"], table["file"])

    assert (turn["state"], turn["reply"], turn["changes"]) == ("completed", "Read.", [])
    asked = json.dumps(model.requests[-1], ensure_ascii=False)
    assert table["location"] in asked
    image = {"codex": '"input_image"', "claude": '"type": "image"'}[agent]
    assert image in asked and base64.b64encode(png()).decode() in asked
    assert [each["path"] for each in chat.events("prompt")[0]["context"]] == [
        "plot",
        "données 1.csv",
    ]
    [file] = artifacts(chat)
    assert (file["name"], file["turn"], content(chat, file)) == ("last.csv", turn["id"], b"1,2\n")
    assert list(folder.iterdir()) == []


def test_awkward_names_stay_names(server, folder):
    chat = server.api.start("fake", cwd=folder.name)
    cases = {
        "re\u0301sume\u0301 final.TXT": "résumé final.TXT",
        "../../up.txt": "up.txt",
        "C:\\Users\\ada\\notes.txt": "notes.txt",
        "a..b": "a..b",
        "<img src=x onerror=alert(1)>.txt": "<img src=x onerror=alert(1)>.txt",
        "-rf $(id) 'q' \"d\"; 50%20+#?.txt": "-rf $(id) 'q' \"d\"; 50%20+#?.txt",
        "two\r\nlines\0.txt": "two__lines_.txt",
        "photo\u202egnp.exe": "photo_gnp.exe",
        "表" * 300 + ".csv": "表" * 65 + ".csv",
    }

    for given, name in cases.items():
        stored = upload(chat, given, given.encode())
        location = Path(stored["location"])
        assert (stored["file"]["name"], location.name) == (name, name)
        assert location.parents[1].name == "attachments"
        download = server.api.request("get", route(stored["file"], "content"))
        assert download.content == location.read_bytes() == given.encode()
        assert unquote(download.headers["Content-Disposition"].partition("''")[2]) == name

    for given in ("", "..", " . ", "folder/", "a/.."):
        reply = server.api.request("post", f"{chat.path}/attachments", params={"name": given})
        assert (reply.status_code, "not a file name" in reply.text) == (400, True), given


def begin_upload(server, chat, size, token=TOKEN):
    """Only the headers are sent."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.putrequest("POST", f"/api/agents/{chat.path}/attachments?name=big.bin")
    connection.putheader("Authorization", f"token {token}")
    connection.putheader(*(("Content-Length", size) if size else ("Transfer-Encoding", "chunked")))
    connection.endheaders()
    return connection


def test_uploads_are_refused_before_their_body_and_leave_nothing_when_cut_short(server, folder):
    chat = server.api.start("fake", cwd=folder.name)
    drafts = Path(upload(chat, "first", b"")["location"]).parents[2] / "drafts"

    assert begin_upload(server, chat, MIB, token="wrong").getresponse().status == 403
    reply = begin_upload(server, chat, 100 * MIB + 1).getresponse()
    assert (reply.status, b"over 100 MiB" in reply.read()) == (413, True)

    unannounced = begin_upload(server, chat, None)
    for _ in range(100):
        unannounced.send(b"%x\r\n%s\r\n" % (MIB, bytes(MIB)))
    until(lambda: sum(draft.stat().st_size for draft in drafts.iterdir()) > 99 * MIB)
    unannounced.send(b"1\r\nx")
    assert unannounced.getresponse().status == 413
    until(lambda: not any(drafts.iterdir()))

    abandoned = begin_upload(server, chat, 2 * MIB)
    abandoned.send(bytes(MIB))
    until(lambda: any(drafts.iterdir()))
    abandoned.close()
    until(lambda: not any(drafts.iterdir()))


def test_attachments_go_with_their_prompt_to_another_session(server, folder):
    first = server.api.start("fake", cwd=folder.name)
    second = server.api.start(server.define_fake("sighted", "images"), cwd=folder.name)
    picture, spare = upload(first, "a.png", png()), upload(first, "spare.txt", b"x")
    tell = "say(json.dumps([blocks[:-1], images]))"

    [block], images = json.loads(send(first, tell, picture["file"])["reply"])
    assert picture["location"] in block and images == []
    assert server.api.request("delete", route(picture["file"])).status_code == 409
    server.api.call("delete", route(spare["file"]))
    assert not Path(spare["location"]).exists()
    refused = server.api.request(
        "post", f"{first.path}/prompts", json={"text": "x", "context": [attached(spare["file"])]}
    )
    assert (refused.status_code, len(first.events("prompt"))) == (404, 1)

    Path(picture["location"]).write_text("An agent has spoilt its own copy.")
    [block], images = json.loads(send(second, tell, picture["file"])["reply"])
    server.api.call("delete", first.path)

    assert images == [["image/png", base64.b64encode(png()).decode()]]
    assert Path(block.splitlines()[2]).read_bytes() == png()
    assert not Path(picture["location"]).parents[2].exists()


def test_a_terminal_is_typed_the_paths(server, folder):
    command = ["bash", "--norc", "--noprofile"]
    shell = server.define("plain-shell", provider=False, driver="terminal", command=command)
    chat = server.api.start(shell, cwd=folder.name)
    file = upload(chat, "it's $(touch oops).txt", b"Hello\n")["file"]

    send(chat, "cp -t .", file)

    copy = folder / file["name"]
    until(lambda: copy.exists() and copy.read_bytes() == b"Hello\n")
    assert list(folder.iterdir()) == [copy]
