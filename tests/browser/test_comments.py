"""Two people comment in a review, and send it all as one prompt."""

from playwright.sync_api import expect

from tests.browser.lab import button
from tests.browser.test_review import Review
from tests.support.work import cell, lines, notebook, write


def number(within, line):
    return within.locator(".cm-merge-b .cm-lineNumbers").get_by_text(str(line), exact=True).last


def say(review, text):
    box = review.view.get_by_role("textbox", name="Comment")
    expect(box).to_be_focused()
    box.fill(text)
    box.press("Enter")
    expect(box).to_have_count(0)


def test_comments_are_shared_kept_and_sent_as_one_prompt(server, visit):
    chat = server.client("Ada").start("fake")
    (server.root / "fit.py").write_text(lines())
    (server.root / "a.ipynb").write_text(notebook(cell("plot", "x = 1\nplot(x)")))
    edited = notebook(cell("plot", "x = 2\nplot(x)"))
    chat.run(write({"fit.py": lines(l2="alpha = 1"), "a.ipynb": edited}))
    ada, grace = visit("Ada"), visit("Grace")
    for lab in (ada, grace):
        lab.command("agents:review", session=chat.id, path="fit.py")
    mine, theirs = Review(ada), Review(grace)

    number(mine.view, 2).click()
    say(mine, "Why <b>1</b>?")
    expect(theirs.view.locator(".cm-content").get_by_role("article")).to_contain_text("<b>1</b>")
    button(theirs.view, "Reply").click()
    say(theirs, "Use 0.5.")
    mine.view.locator(".cm-merge-b .cm-collapsedLines").click()
    number(mine.view, 11).click()
    say(mine, "And this.")
    expect(theirs.view.get_by_role("region", name="Comments: Line 11")).to_be_visible()

    # The agent moves the lines while Grace types. Her text and her cursor stay.
    number(theirs.view, 4).click()
    expect(theirs.view.get_by_role("textbox", name="Comment")).to_be_focused()
    grace.page.keyboard.type("Half a ")
    chat.run(write({"fit.py": "import os\n" + lines(l2="alpha = 1")}))
    expect(theirs.view).to_contain_text("import os")
    grace.page.keyboard.type("thought")
    expect(theirs.view.get_by_role("textbox", name="Comment")).to_have_value("Half a thought")
    above = theirs.view.locator(".cm-line:has(+ div > [aria-label='Comments: Line 3'])")
    expect(above).to_have_text("alpha = 1")
    grace.page.reload()
    grace.ready()
    grace.command("agents:review", session=chat.id, path="fit.py")
    expect(theirs.view.get_by_role("textbox", name="Comment")).to_have_value("Half a thought")

    button(mine.show("a.ipynb"), "Comment on 1st cell of 1").click()
    say(mine, "Label the axes.")
    expect(button(theirs.view, "4 comments, 1 unfinished")).to_be_visible()
    button(mine.view, "Send to Agent").click()

    expect(ada.chat.prompts.last).to_contain_text("a.ipynb, cell 1 (id=plot)")
    expect(ada.chat.prompts.last).to_contain_text("Ada: Why <b>1</b>?\nGrace: Use 0.5.")
    expect(theirs.view.get_by_role("article").first).to_contain_text("Sent")
    expect(button(theirs.view, "1 unfinished")).to_be_visible()
