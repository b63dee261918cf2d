"""The review view: diffs of every kind, keeping and rejecting, undo, redo and conflicts."""

import base64

import pytest
from playwright.sync_api import expect

from tests.browser.lab import button
from tests.support.work import cell, lines, notebook, png, sources, write


class Review:
    def __init__(self, lab):
        self.view = lab.page.locator("[id^=jp-agents-view]:visible")
        self.files = self.view.get_by_role("listbox", name="Changed files")
        self.progress = self.view.locator("header").get_by_role("status")

    def show(self, name):
        self.files.get_by_role("option", name=name).click()
        return self.view.get_by_role("region", name=name, exact=True)

    def part(self, name):
        return self.view.get_by_role("group", name=name, exact=True)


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
    after = [
        cell("a", "import os"),
        cell("b", "plot(2)", plot),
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
    expect(cells.get_by_role("cell", name="0.93")).to_be_visible()
    cells.get_by_role("region", name="Cell 5").scroll_into_view_if_needed()
    expect(cells.get_by_role("heading", name="Done")).to_be_visible()

    button(review.part("Cell 2"), "Reject").click()
    expect(review.part("Cell 2")).to_contain_text("Rejected")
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
    assert [file.name for file in server.root.iterdir()] == ["a.txt"]

    button(lab.chat.changes, "Redo").click()
    expect(lab.dialog).to_contain_text("Redo the 2 turns")
    lab.confirm("Redo")
    expect(cards).to_have_text(["", "", ""])
    assert len(list(server.root.iterdir())) == 3


def test_conflicts_are_resolved_in_the_merge_view(server, lab, chat):
    script, book = server.root / "fit.py", server.root / "z.ipynb"
    script.write_bytes(lines().replace("\n", "\r\n").encode())
    book.write_text(notebook(cell("a", "x = 1")))
    edited = lines(l2="agent", l9="agent").replace("\n", "\r\n")
    chat.run(write({"fit.py": edited, "z.ipynb": notebook(cell("a", "x = 2"))}))
    chat.client.save("fit.py", edited.replace("agent", "person", 1))
    chat.client.save("z.ipynb", notebook(cell("a", "x = 3")))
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
    button(review.view, "Take these lines").press("Enter")
    expect(result).to_have_text("x = 1")
    button(review.view, "Save Result").click()
    expect(lab.chat.changes.get_by_role("status")).to_have_text("Undone by Ada")
    assert sources(book) == ["x = 1"]
