"""The review view: diffs of every kind, keeping and rejecting, undo, redo and conflicts."""

import base64
import os
import re

import pytest
from playwright.sync_api import expect

from tests.browser.axe import Axe
from tests.browser.lab import button
from tests.support.waiting import until
from tests.support.work import cell, lines, notebook, png, sources, write


class Review:
    def __init__(self, lab):
        self.view = lab.page.locator("[id^=jp-agents-view]:visible").last
        self.files = self.view.get_by_role("listbox", name="Changed files")
        self.progress = self.view.locator("header").get_by_role("status")

    def show(self, name):
        self.files.get_by_role("option", name=name).click()
        return self.view.get_by_role("region", name=name, exact=True)

    def part(self, name):
        return self.view.get_by_role("group", name=name, exact=True)


def tick(lab, name):
    return lab.dialog.get_by_role("checkbox", name=name)


@pytest.fixture
def chat(server):
    return server.client("Ada").start("fake")


def test_two_people_keep_and_reject_hunks_and_files(server, visit, chat):
    script = server.root / "fit.py"
    script.write_text(lines())
    chat.run(write({"fit.py": lines(l1="wanted", l3="also", l11="unwanted"), "junk.txt": "junk"}))
    ada, grace = visit("Ada"), visit("Grace")
    ada.command("agents:open", id=chat.id)
    button(ada.chat.changes, "Review").click()
    grace.command("agents:review", session=chat.id)
    mine, theirs = Review(ada), Review(grace)
    expect(theirs.view.locator(".cm-mergeView")).to_contain_text("line 11")
    expect(mine.view.locator(".cm-deletedChunk").last).to_have_text("line 11")

    button(mine.part("Line 1"), "Keep").click()
    button(mine.part("Line 11"), "Reject").press("Enter")
    expect(theirs.part("Line 1")).to_contain_text("Kept")
    expect(theirs.part("Line 11")).to_contain_text("Rejected")
    expect(button(mine.part("Line 11"), "Redo")).to_be_focused()
    expect(ada.chat.changes).to_contain_text("Partly undone by Ada")
    assert script.read_text() == lines(l1="wanted", l3="also")

    button(theirs.part("Line 3"), "Keep").click()
    expect(mine.progress).to_have_text("1 of 2 reviewed")
    mine.show("junk.txt")
    button(mine.part("The whole file"), "Reject").click()
    expect(theirs.progress).to_have_text("2 of 2 reviewed")
    assert not (server.root / "junk.txt").exists()

    button(theirs.part("Line 11"), "Redo").click()
    expect(theirs.part("Line 11")).not_to_contain_text("Rejected")
    assert script.read_text() == lines(l1="wanted", l3="also", l11="unwanted")
    chat.do("stop")
    ada.reload()
    expect(
        mine.files.get_by_role("option", name="junk.txt").get_by_label("Rejected")
    ).to_be_visible()
    assert chat.info()["state"] == "stopped"  # A panel that only comes back starts no agent.

    theirs.show("fit.py")
    grace.page.set_viewport_size({"width": 640, "height": 700})
    until(lambda: theirs.view.bounding_box()["width"] < 340)
    assert theirs.part("The whole file").bounding_box()["height"] < 30  # No label is broken up.


def test_cells_images_and_binaries_are_shown_and_nothing_in_them_runs(server, lab, chat):
    def shown(**data):
        data = {kind.replace("_", "/"): value for kind, value in data.items()}
        return {"output_type": "display_data", "metadata": {}, "data": data}

    beacon = f"{server.url}beacon"
    html = (
        f"<table><tr><td>0.93</td></tr></table><img src='{beacon}' onerror='window.ran = 1'>"
        f"<script>window.ran = 1</script><p style='background: url({beacon})'>x</p>"
    )
    plot = shown(image_png=base64.b64encode(png(40, 30)).decode())
    printed = {"output_type": "stream", "name": "stdout", "text": ["one\n", "two\n"]}
    by_line = shown(text_plain=["three\n", "four"])  # as Jupyter saves them
    after = [
        cell("a", "import os"),
        cell("b", "plot(2)", plot, printed, by_line) | {"execution_count": 7},
        cell("c", "score()", shown(text_html=html), shown(application_javascript="window.ran = 1")),
        cell("d", "broken()", 5, {"output_type": "stream"}),
        {"id": "e", "cell_type": "markdown", "metadata": {}, "source": f"# Done\n![]({beacon})"},
    ]
    book = server.root / "a.ipynb"
    book.write_text(notebook(after[0], cell("b", "plot(1)", shown(text_plain="old plot"))))
    (server.root / "plot.png").write_bytes(png(8, 6))
    (server.root / "weights.bin").write_bytes(bytes(2048))
    files = {"a.ipynb": notebook(*after), "plot.png": png(12, 9), "weights.bin": bytes(3072)}
    turn = chat.run(write(files))
    asked = []
    lab.page.on("request", lambda request: asked.append(request.url))
    lab.command("agents:review", session=chat.id, turn=turn["id"], path="plot.png")
    review = Review(lab)

    expect(review.view.get_by_role("figure", name="Before")).to_contain_text("8 \u00d7 6")
    expect(review.view.get_by_role("figure", name="After")).to_contain_text("12 \u00d7 9")
    expect(review.show("weights.bin").get_by_role("figure")).to_contain_text(["2 KiB", "3 KiB"])
    cells = review.show("a.ipynb")
    expect(cells.get_by_role("button", name="1 unchanged cell")).to_be_visible()
    expect(cells.get_by_role("figure", name="Before")).to_contain_text("old plot")
    expect(cells.get_by_role("figure", name="After").locator("img")).to_be_visible()
    texts = cells.get_by_role("figure", name="After").locator("pre")
    expect(texts).to_have_text([re.compile(r"^one\ntwo\n$"), re.compile(r"^three\nfour$")])
    expect(cells.get_by_role("cell", name="0.93")).to_be_visible()
    cells.get_by_role("region", name="5th cell of 5").scroll_into_view_if_needed()
    expect(cells.get_by_role("heading", name="Done")).to_be_visible()

    button(review.part("Cell [7], 2nd of 5"), "Reject").click()
    expect(review.part("Cell [7], 2nd of 5")).to_contain_text("Rejected")
    assert sources(book)[:3] == ["import os", "plot(1)", "score()"]
    assert lab.page.evaluate("window.ran") is None
    assert beacon not in asked


def test_turns_are_undone_back_to_one_and_redone(server, lab, chat):
    _, second, _ = (chat.run(write({f"{name}.txt": name})) for name in "abc")
    lab.command("agents:open", id=chat.id)
    cards = lab.chat.transcript.get_by_role("region", name="Changed files").get_by_role("status")
    lab.command("agents:review", session=chat.id, turn=second["id"])

    button(Review(lab).view, "Undo Back to Here").click()
    expect(lab.dialog.get_by_role("listitem")).to_have_text(
        ["b.txt is removed", "c.txt is removed"]
    )
    lab.confirm("Undo")
    expect(cards).to_have_text(["", "Undone by Ada", "Undone by Ada"])
    expect(lab.chat.transcript).to_contain_text("Ada undid earlier changes to b.txt.")
    assert [file.name for file in server.root.iterdir()] == ["a.txt"]

    button(lab.chat.changes, "Redo").click()
    expect(lab.dialog).to_contain_text("Redo the 2 turns")
    lab.confirm("Redo")
    expect(cards).to_have_text(["", "", ""])
    assert len(list(server.root.iterdir())) == 3


def test_conflicts_are_resolved_in_the_merge_view(server, lab, chat):
    script, book = server.root / "fit.py", server.root / "z.ipynb"
    script.write_bytes(lines().replace("\n", "\r\n").encode())
    book.write_text(notebook(cell("a", "x = 1\n\n\ny = 1\n\n\nend")))
    edited = lines(l2="agent", l9="agent").replace("\n", "\r\n")
    chat.run(write({"fit.py": edited, "z.ipynb": notebook(cell("a", "x = 2\n\n\ny = 2\n\n\nend"))}))
    chat.client.save("fit.py", edited.replace("agent", "person", 1))
    chat.client.save("z.ipynb", notebook(cell("a", "x = 3\n\n\ny = 2\n\n\nend\nmine = 1")))
    lab.command("agents:open", id=chat.id)

    button(lab.chat.changes, "Undo").click()
    expect(lab.dialog).to_contain_text("Left alone because of a conflict")
    lab.confirm("Undo")
    button(lab.chat.changes, "Resolve…").click()
    review = Review(lab)
    result = review.view.get_by_role("textbox", name="Result")
    button(review.view, "Resolve…").click()
    result.get_by_text("person").click()
    lab.page.keyboard.press("End")
    lab.page.keyboard.type(" again")
    button(review.view, "Save Result").click()
    expect(review.progress).to_have_text("1 of 2 reviewed")
    assert script.read_bytes() == lines(l2="person again").replace("\n", "\r\n").encode()

    button(review.show("z.ipynb"), "Resolve…").click()
    expect(review.view.get_by_role("textbox", name="Without the agent")).to_contain_text("mine = 1")
    expect(result).to_have_text("x = 3y = 1endmine = 1")
    button(review.view, "Take these lines").press("Enter")
    expect(result).to_contain_text("x = 1")
    button(review.view, "Save Result").click()
    expect(lab.chat.changes.get_by_role("status")).to_have_text("Undone by Ada")
    assert sources(book) == ["x = 1\n\n\ny = 1\n\n\nend\nmine = 1"]


def test_a_conflict_in_redo_is_resolved_from_the_dialog_and_from_the_card(server, lab, chat):
    names = ["fit.py", "plot.py"]
    for name in names:
        (server.root / name).write_text(lines())
    chat.undo(chat.run(write(dict.fromkeys(names, lines(l2="agent", l9="agent")))))
    for name in names:
        chat.client.save(name, lines(l2="person"))
    lab.command("agents:open", id=chat.id)
    review = Review(lab)

    button(lab.chat.changes, "Redo").click()
    lab.confirm("Resolve…")
    expect(review.view.get_by_role("textbox", name="With the agent")).to_contain_text("agent")
    button(review.view, "Save Result").click()
    expect(review.view.get_by_role("heading", name="plot.py")).to_be_visible()
    assert (server.root / "fit.py").read_text() == lines(l2="person", l9="agent")

    expect(lab.chat.changes).to_contain_text("1 file was changed since, and could not be redone.")
    button(lab.chat.changes, "Resolve…").click()
    expect(review.view).to_contain_text("This could not be redone.")
    button(review.view, "Resolve…").click()
    button(review.view, "Take these lines").click()
    button(review.view, "Save Result").click()
    expect(lab.chat.changes).not_to_contain_text("could not be redone")
    expect(lab.chat.changes.get_by_role("status")).to_have_text("")
    assert (server.root / "plot.py").read_text() == lines(l2="agent", l9="agent")


def test_what_was_kept_is_spared_and_the_sessions_diff_follows_what_stands(server, lab, chat):
    script = server.root / "fit.py"
    script.write_text(lines())
    first = chat.run(write({"fit.py": lines(l1="one", l6="six")}))
    chat.run(write({"fit.py": lines(l1="one", l6="six", l11="eleven"), "junk.txt": "junk"}))
    lab.command("agents:open", id=chat.id)
    lab.command("agents:review", session=chat.id)
    review = Review(lab)

    for name in ("Line 6", "Line 11"):
        button(review.part(name), "Reject").click()
        expect(review.part(name)).to_contain_text("Rejected")
    button(review.part("Line 6"), "Redo").click()
    expect(review.part("Line 6")).not_to_contain_text("Rejected")
    assert script.read_text() == lines(l1="one", l6="six")

    button(review.part("Line 1"), "Keep").click()
    button(review.view, "Reject the Rest").click()
    tick(lab, "fit.py").uncheck()
    lab.confirm("Reject")
    expect(review.files.get_by_role("option", name="junk.txt")).to_have_attribute(
        "data-undone", "true"
    )
    assert script.read_text() == lines(l1="one", l6="six")

    lab.command("agents:review", session=chat.id, turn=first["id"])
    button(review.view, "Undo Turn").click()
    expect(lab.dialog).to_contain_text("Undo also takes back what was marked Kept in fit.py.")
    lab.confirm("Reject the Rest")
    expect(review.part("Line 6")).to_contain_text("Rejected")
    assert script.read_text() == lines(l1="one")


def test_an_undo_takes_what_is_ticked_and_waits_for_a_file_that_is_open(server, lab):
    root, chat = server.root, server.client("Ada").start("unguarded")
    (root / "data").mkdir()
    for name in ["run.log", "zoo.py", *(f"data/{number:02}.csv" for number in range(30))]:
        (root / name).write_text("old")
    chat.run("sh('rm -r data; echo new | tee run.log zoo.py made.txt')")
    lab.command("agents:open", id=chat.id)
    card = lab.chat.changes
    button(card, "25 more…").click()
    expect(card.locator(".jp-Agents-fileName").nth(32)).to_have_text("29.csv")
    assert card.locator(".jp-Agents-fileName").all_inner_texts()[:4] == [
        *("run.log", "zoo.py", "made.txt", "00.csv")
    ]

    with (root / "run.log").open("a"):
        button(card, "Undo").click()
        held = lab.dialog.get_by_role("region", name="Held back for now")
        expect(held).to_contain_text(f"(process {os.getpid()}) has it open")
        inferred = lab.dialog.get_by_role("region", name="Inferred to be the agent")
        inferred.get_by_role("checkbox").first.uncheck()
        tick(lab, "run.log").uncheck()
        expect(button(lab.dialog, "Undo")).to_be_disabled()
        tick(lab, "run.log").press("Enter")
        for name in ("run.log", "zoo.py"):
            tick(lab, name).press("Space")
        button(lab.dialog, "30 files").click()
        tick(lab, "03.csv").check()
        expect(tick(lab, "data/")).to_be_checked(indeterminate=True)
        expect(lab.dialog).to_contain_text("2 files will change")
        Axe(lab.page).passes(held)
        button(lab.dialog, "Undo").click()

        expect(button(lab.dialog, "Undo Again")).to_be_visible()
        expect(card).to_contain_text("has it open")
        expect(card).to_contain_text("Partly undone")
        assert (root / "run.log").read_text() == "new\n"
    lab.confirm("Undo Again")
    expect(card).not_to_contain_text("has it open")
    assert {str(file.relative_to(root)): file.read_text() for file in root.rglob("*.*")} == {
        **dict.fromkeys(["run.log", "zoo.py", "data/03.csv"], "old"),
        "made.txt": "new\n",
    }

    button(card, "Undo").click()
    lab.confirm("Undo")
    expect(card.get_by_role("status")).to_have_text("Undone by Ada")


def test_doubtful_changes_are_named_by_cause_and_ticked_one_by_one(server, lab):
    chat, other = server.client("Ada").start("unguarded"), server.api.start("unguarded")
    busy = other.prompt("say('Busy'); wait_for('done')")
    until(lambda: other.events("text"))
    turn = chat.run(write({"mine.txt": "agent", "job.out": "job"}))
    other.do("interrupt")
    other.finish(busy)
    cause = turn["changes"][0]["cause"].replace("`", "")
    lab.command("agents:open", id=chat.id)
    assert cause in lab.chat.changes.get_by_text("ambiguous").first.get_attribute("title")

    button(lab.chat.changes, "Undo").click()
    expect(lab.dialog.get_by_role("region", name="Doubtful")).to_contain_text(cause)
    expect(lab.dialog).to_contain_text("No file will change")
    expect(button(lab.dialog, "Undo")).to_be_disabled()
    tick(lab, "mine.txt").check()
    expect(lab.dialog).to_contain_text("1 file will change")
    lab.confirm("Undo")
    expect(lab.chat.changes.get_by_role("status")).to_have_text("Partly undone by Ada")
    assert [file.name for file in server.root.iterdir()] == ["job.out"]


def test_markers_follow_a_renamed_notebook(server, lab, chat):
    book, renamed = server.root / "Untitled.ipynb", server.root / "study.ipynb"
    book.write_text(notebook(cell("a", "x = 1"), cell("b", "y = 1")))
    chat.run(write({book.name: notebook(cell("a", "x = 2"), cell("b", "y = 2"))}))
    chips = lab.page.locator(".jp-Agents-editChip:visible")
    chat.client.http.patch(f"api/contents/{book.name}", json={"path": renamed.name})
    own = ["import os", "y = 2", "print(y)"]
    chat.client.save(book.name, notebook(*map(cell, "cde", own)))

    for file in (book, renamed):
        with lab.page.expect_response(f"**/markers?path={file.name}*") as markers:
            lab.command("docmanager:open", path=file.name, kernelPreference={"shouldStart": False})
        assert len(markers.value.json()["markers"]) == (2 if file == renamed else 0)
    expect(chips).to_have_count(2)
    button(chips.first, "Keep").click()
    expect(chips).to_have_count(1)
    button(chips, "Reject").click()
    expect(chips).to_have_count(0)
    until(lambda: sources(renamed) == ["x = 2", "y = 1"])
    assert sources(book) == own
