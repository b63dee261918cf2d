"""A person asks how an output was made, and who wrote each line and cell."""

from playwright.sync_api import expect

from jupyter_agents.testing import Edit, Say
from tests.browser.lab import VIEW, button
from tests.browser.test_notebook_tools import cell, open_with_kernel, run
from tests.support import notebooks
from tests.support.notebooks import use

LOAD = "rows = open('rows.txt').read().split()"
COUNT = "print(len(rows) * 111)"


def test_an_outputs_origin_and_the_authors_in_the_margin(server, visit, script):
    ada, agent = server.client("Ada"), server.api.start("trusted")
    ada.save("rows.txt", "1\n2\n3\n")
    ada.save("before.py", "one = 1\ntwo = 2\n")
    agent.run(script(Edit("before.py", "two = 2", "two = 22"), Say("Done.")))
    ada.http.patch("api/contents/before.py", json={"path": "after.py"}).raise_for_status()
    notebooks.write(server.root / "origin.ipynb", LOAD)
    page = (lab := visit("Ada")).page
    view = page.locator(VIEW)

    lab.open("after.py")
    labels = page.locator(".jp-FileEditor .jp-Agents-whoLabel")
    for count in (2, 0, 2):
        lab.command("agents:who-wrote-this")
        expect(labels).to_have_count(count)
    expect(labels.first).to_have_attribute("data-name", "Ada")
    labels.last.click()
    expect(view).to_contain_text("two = 22")

    open_with_kernel(lab, "origin.ipynb")
    run(lab, 1)
    expect(cell(lab, 1)).to_contain_text("[1]")
    prompt = script(
        use("run_code", path="origin.ipynb", code="rows.pop()"),
        use("insert_cells", path="origin.ipynb", cells=[{"source": COUNT}]),
        Say("Done."),
    )
    agent.run(prompt)
    run(lab, 2)
    expect(cell(lab, 2).locator(".jp-OutputArea")).to_contain_text("222")
    lab.command("agents:who-wrote-this")
    expect(button(cell(lab, 2), "Written by Trusted. Review this turn")).to_be_visible()

    (server.root / "rows.txt").write_text("1\n")
    cell(lab, 2).locator(".jp-OutputArea-output").click(button="right")
    page.get_by_role("menuitem", name="How Was This Made?").click()
    expect(view.locator(".jp-Agents-runs code")).to_have_text([LOAD, "rows.pop()", COUNT])
    for said in (prompt, "Run by Ada, written by Trusted", "1 input has changed", "does not show"):
        expect(view).to_contain_text(said)
    button(view, "Export as Notebook").click()
    expect(cell(lab, 3)).to_contain_text("rows.pop()")
    page.wait_for_function("jupyterapp.shell.currentWidget.sessionContext?.session?.kernel")
