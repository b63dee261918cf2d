"""Comments on a review, through the real server."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.work import cell as code
from tests.support.work import lines, notebook, write


def test_two_people_comment_and_one_prompt_brings_it_all(server, folder):
    (folder / "fit.py").write_text(lines())
    ada = server.client("Ada").start("fake", cwd=folder.name)
    grace, route = server.client("Grace").join(ada), f"{ada.path}/review/comments"
    turn = ada.run(write({"fit.py": lines(l2="alpha = 1")}))
    line = {"path": f"{folder.name}/fit.py", "line": 2, "quote": "alpha = 1", "replaced": "line 2"}
    cell = {"path": f"{folder.name}/a.ipynb", "cell": 3, "cell_id": "plot"}
    news = grace.client.socket()
    news.send(follow=True)
    news.receive()

    first = ada.do("review/comments", text="Why?", spot=line, turns=[turn["id"]])
    news.receive(lambda message: message.get("type") == "records")
    news.close()
    grace.do("review/comments", text="Label the axes.", spot=cell)
    grace.do("review/comments", text="Use 0.5.", spot=line)
    junk = grace.do("review/comments", text="Never mind.", spot=cell)
    grace.client.call("delete", f"{route}/{junk['id']}")

    def edit(who, text):
        return who.client.request("patch", f"{route}/{first['id']}", json={"text": text})

    assert [edit(grace, "Mine").status_code, edit(ada, " ").status_code] == [403, 400]
    assert edit(ada, "Why 1?").json()["text"] == "Why 1?"
    for bad in ({"spot": {"path": "../x"}}, {"spot": line, "turns": ["none"]}):
        assert ada.client.request("post", route, json={"text": "x", **bad}).is_client_error

    # The agent is told where the line and the cell are by now.
    ada.client.save(line["path"], "import os\n" + lines(l2="alpha = 1"))
    ada.client.save(cell["path"], notebook(code("data", ""), code("plot", "")))

    def send(who):
        return who.client.request("post", f"{ada.path}/review/send")

    with ThreadPoolExecutor() as pool:
        sent, late = sorted(pool.map(send, [ada, grace]), key=lambda reply: reply.status_code)
    assert (sent.status_code, late.status_code) == (202, 409)
    prompted = ada.finish(sent.json()["turn"])
    assert prompted["prompt"] == (
        "Please deal with these comments on your changes.\n\n"
        "1. a.ipynb, cell 2 (id=plot)\nGrace: Label the axes.\n\n"
        "2. fit.py, line 3\n- line 2\n> alpha = 1\nAda: Why 1?\nGrace: Use 0.5."
    )
    assert [each["sent"] for each in grace.client.get(route)["comments"]] == [prompted["id"]] * 3
    assert edit(ada, "Too late").status_code == 409


def test_comments_wait_again_when_their_prompt_is_withdrawn(server, folder):
    chat = server.client("Ada").start("fake", cwd=folder.name)
    chat.prompt("cancelled.wait()")
    chat.do("review/comments", text="Shorter.", spot={"path": f"{folder.name}/notes.md"})

    chat.client.call("delete", f"{chat.path}/turns/{chat.do('review/send')['turn']}")

    (comment,) = chat.client.get(f"{chat.path}/review/comments")["comments"]
    assert (comment["text"], comment["sent"]) == ("Shorter.", None)
