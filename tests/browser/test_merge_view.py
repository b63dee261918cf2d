"""What is typed in the merge view stays until its author saves or discards it."""

from playwright.sync_api import expect

from tests.browser.lab import button
from tests.browser.test_review import Review
from tests.support.work import cell, lines, notebook, sources, write


def test_typing_outlasts_other_files_a_reload_and_a_save(server, lab):
    script, book = server.root / "fit.py", server.root / "z.ipynb"
    script.write_text(lines())
    book.write_text(notebook(cell("a", "x = 1"), cell("b", "y = 1")))
    chat = server.client("Ada").start("fake")
    by_agent = notebook(cell("a", "x = 2"), cell("b", "y = 2"))
    turn = chat.run(write({"fit.py": lines(l2="agent"), "z.ipynb": by_agent}))
    chat.client.save("fit.py", lines(l2="person"))
    chat.client.save("z.ipynb", notebook(cell("a", "x = 3"), cell("b", "y = 3")))
    lab.command("agents:open", id=chat.id)
    button(lab.chat.changes, "Undo").click()
    lab.confirm("Undo")
    lab.command("agents:review", session=chat.id, turn=turn["id"])
    review = Review(lab)
    result = review.view.get_by_role("textbox", name="Result")

    def add(after, text):
        result.get_by_text(after).click()
        lab.page.keyboard.press("End")
        lab.page.keyboard.type(text)

    button(review.show("fit.py"), "Resolve…").click()
    add("person", " typed")
    button(review.show("z.ipynb"), "Resolve…").click()
    add("x = 3", "0")
    add("y = 3", "0")
    leave_out = review.view.get_by_label("Leave this cell out").first
    leave_out.check()
    leave_out.uncheck()
    review.show("fit.py")
    expect(result).to_contain_text("person typed")
    lab.reload()
    review.show("fit.py")
    expect(result).to_contain_text("person typed")

    chat.client.save("fit.py", lines(l2="person saved"))
    button(review.view, "Save Result").click()
    expect(review.view).to_contain_text("The file was saved meanwhile")
    expect(result).to_contain_text("saved")
    assert script.read_text() == lines(l2="person saved")
    chat.client.save("fit.py", lines(l2="person saved", l6="elsewhere"))
    button(review.view, "Save Result").click()
    expect(result).to_have_count(0)
    assert script.read_text() == lines(l2="person typed\nperson saved", l6="elsewhere")

    # The second cell no longer conflicts, so its result has no place to go.
    chat.client.save("z.ipynb", notebook(cell("a", "x = 3"), cell("b", "y = 2")))
    review.show("z.ipynb")
    expect(result).to_have_text("x = 30")
    expect(review.view.get_by_role("region", name="What you typed")).to_contain_text("y = 30")
    button(review.view, "Save Result").click()
    expect(result).to_have_count(0)
    assert sources(book) == ["x = 30", "y = 1"]
