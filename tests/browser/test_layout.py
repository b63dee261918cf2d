"""Whose tabs a window shows, and where things open after a reload."""

import re

from playwright.sync_api import expect

from tests.browser.lab import Lab, button
from tests.support import notebooks
from tests.support.waiting import until

LAYOUT = "layout-restorer:data"


def tabs(lab):
    return lab.page.locator("#jp-main-dock-panel").get_by_role("tab")


def test_after_a_reload_a_chat_keeps_its_half_and_notebooks_open_beside_it(server, lab):
    notebooks.write(server.root / "study.ipynb", "x = 1")
    page, chat = lab.page, lab.chat
    lab.card("fake").click()
    expect(chat.state).to_have_text("Ready")
    notebook = page.locator(".jp-Notebook:visible")

    def is_left_of_the_chat(widget):
        until(lambda: (box := widget.bounding_box()) and box["x"] < chat.panel.bounding_box()["x"])
        expect(chat.box).to_be_visible()

    lab.reload()
    is_left_of_the_chat(page.locator(".jp-Launcher"))
    tabs(lab).filter(has_text="Launcher").locator(".lm-TabBar-tabCloseIcon").click()
    page.wait_for_function("sessionStorage['jupyter-agents:1:launcher'] === 'false'")
    lab.reload()
    expect(tabs(lab)).to_have_text(["fake"])  # That is how she wanted it.
    page.locator(".jp-DirListing-item", has_text="study.ipynb").dblclick()
    is_left_of_the_chat(notebook)

    chat.box.click()
    lab.command("launcher:create")  # It opens over the chat, and what it makes must not.
    page.locator(".jp-LauncherCard[data-category=Notebook]:visible").first.click()
    expect(page.locator(".jp-Launcher")).to_have_count(0)
    is_left_of_the_chat(notebook)
    expect(notebook).not_to_contain_text("x = 1")


def test_collaborators_have_tabs_of_their_own(server, browser):
    for name in ("ada.txt", "grace.txt"):
        (server.root / name).touch()
    chat = server.api.start("fake")

    def remembers(workspace, name):
        route = f"lab/api/workspaces/{workspace}"
        until(lambda: name in str(server.api.http.get(route).json()["data"].get(LAYOUT)))

    def visit(name, query=""):
        labs.append(Lab.visit(browser, server, name, query))
        return labs[-1]

    labs = []
    try:
        ada = visit("Ada")
        ada.open("ada.txt")
        remembers("default", "ada.txt")
        grace = visit("Grace")
        expect(tabs(grace)).to_have_text(["Launcher"])
        grace.open("grace.txt")
        expect(grace.page).to_have_url(guest := re.compile(r"/workspaces/(guest-\w+)"))
        remembers(guest.search(grace.page.url)[1], "grace.txt")

        ada.page.goto("about:blank")
        grace.page.goto(server.lab_url())
        expect(tabs(grace)).to_have_text(["grace.txt"])
        ada.page.goto(server.lab_url())
        expect(tabs(ada)).to_have_text(["ada.txt"])
        ada.page.close()
        grace.page.close()

        invited = visit("Alan", f"?agent-session={chat.id}")
        expect(button(invited.chat.header, "Session actions")).to_be_visible()
        expect(tabs(invited).filter(has_text=".txt")).to_have_count(0)
    finally:
        for lab in labs:
            lab.page.context.close()
        server.api.http.delete("lab/api/workspaces/default")
