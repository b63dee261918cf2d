"""The page that a student hands in."""

import html
import json
import re

from tests.support.server import KEY
from tests.support.tasks import ended, start_task


def test_a_hand_in_shows_whose_each_change_was(server, folder):
    ada, name = server.client("Ada <i>"), folder.name
    ada.save(f"{name}/hw.py", "def mean(xs):\n    pass\n")
    chat = ada.start("fake", cwd=name, title="<script>Week 1</script>")
    chat.run(
        "sh('sed -i s/pass/return_the_mean/ hw.py; echo PRIVATE_$((6*7)) > .env');"
        "sh('echo $MODEL_KEY > key.txt'); say('<img src=x> Solved. **So** ![a](b) [c](d)')"
    )
    ada.save(f"{name}/hw.py", "def mean(xs):\n    return_the_mean\nmine = 1\n")
    chat.undo(chat.run("sh('echo regretted > extra.txt')"))

    reply = ada.request("get", f"{chat.path}/hand-in")

    assert reply.headers["Content-Disposition"].startswith("attachment")
    page = reply.text
    assert not re.search("<(script|img|i>)", page) and "&lt;img src=x&gt; Solved." in page
    assert "<strong>So</strong> ![a](b) [c](d)" in page
    assert "<del>-    pass</del><ins>+    return_the_mean</ins>" in page and "mine = 1" not in page
    assert "PRIVATE_42" not in page and KEY not in page
    rows = [html.unescape(re.sub("<.*?>", " ", row)) for row in re.findall("<tr><td>.*", page)]
    rows = {row.split()[0].removeprefix(f"{name}/"): " ".join(row.split()[1:]) for row in rows}
    assert re.fullmatch(r"modified, \+1 −1.* Ada <i> → fake\??, turn 1 → Ada <i>", rows["hw.py"])
    assert "return_the_mean</ins>" in server.cli("export", "--hand-in", chat.id).stdout
    assert "undone" in rows["extra.txt"] and "undone" not in rows["key.txt"]


def test_every_export_names_each_turns_model_and_program(server):
    chat = server.api.start(server.define_fake("named", "named"))
    first = chat.run("say('One.')")
    chat.configure(model="large")
    chat.run("say('Two.')")
    unanswered = chat.run("1 / 0")

    assert (first["model"], first["program"]) == ("small", "Fake <b> 1.2.3")
    assert (unanswered["model"], unanswered["program"]) == (None, "Fake <b> 1.2.3")
    turns = json.loads(server.cli("export", "--json", chat.id).stdout)["turns"]
    assert [turn["model"] for turn in turns] == ["small", "large", None]
    for route, program in (("export", r"Fake \<b\>"), ("hand-in", "Fake &lt;b&gt;")):
        text = server.api.request("get", f"{chat.path}/{route}").text
        for model in ("small", "large"):
            assert f"Model: {model}. Program: {program} 1.2.3." in text


def test_a_hand_in_has_the_work_of_the_sessions_tasks(server, folder):
    chat = server.api.start("fake", cwd=folder.name)
    ended(chat, start_task(chat, "sh('echo $((6*7)) > solved.txt')", title="<b>Do it"))

    page = server.api.request("get", f"{chat.path}/hand-in").text

    assert re.search(r'<tr><td><code>\S+/solved.txt.*href="#turn-\d">fake\??, turn', page)
    assert "in the task “&lt;b&gt;Do it”" in page and "<ins>+42</ins>" in page
