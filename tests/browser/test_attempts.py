"""The real Codex and Claude Code try one prompt, each with its own kernel, and one is kept."""

import json

from playwright.sync_api import expect

from jupyter_agents.testing import Call, Choose, Say, Write
from tests.browser.axe import Axe
from tests.browser.lab import button
from tests.support.work import cell, notebook, sources

SQUARE = (
    "from IPython.display import SVG\nprint('fit', {fit})\n"
    'SVG(\'<svg xmlns="http://www.w3.org/2000/svg" width="{side}" height="{side}">'
    '<rect width="100%" height="100%" fill="teal"/></svg>\')'
)


def tool(name, **arguments):
    return Call(name, {"path": "fit.ipynb", **arguments}, server="jupyter_agents")


def way(request):
    name, fit, side = (
        ("sum", "sum(x)", 90) if "claude" in request["model"] else ("max", "max(x)", 60)
    )
    return [
        tool("edit_cell", cell="fit", source=SQUARE.format(fit=fit, side=side)),
        tool("run_cells", cells=["fit"]),
        Write(f"{name}.md", f"By the {name}.\n"),
        Say(f"I took the {name}."),
    ]


def test_codex_and_claude_code_are_compared_and_one_is_kept(server, lab, script):
    file = server.root / "fit.ipynb"
    document = json.loads(notebook(cell("data", "x = [3, 4, 5]"), cell("fit", "pass")))
    document["metadata"]["kernelspec"] = {"name": "python3", "display_name": "Python 3"}
    file.write_text(json.dumps(document))
    server.define("codex", driver="codex", title="Codex", permissions="auto")
    chat = lab.start("codex")
    chat.ask(script(tool("run_cells", cells=["data"]), Say("Loaded.")), "Loaded.")
    prompt = script(Choose(way))

    chat.box.fill(prompt)
    button(chat.panel, "Try Several Ways…").click()
    lab.confirm("Cancel")
    expect(chat.box).to_have_value(prompt)
    button(chat.panel, "Try Several Ways…").click()
    lab.dialog.get_by_label("Agent 2").select_option("claude")

    lab.confirm("Start")

    view = lab.page.locator("[id^=jp-agents-view]:visible")
    heads = [view.locator(".jp-Agents-rival").nth(at) for at in (0, 1)]
    codex, claude = (
        view.get_by_role("region", name=f"Conversation of attempt {n}") for n in (1, 2)
    )
    button(claude.get_by_role("form", name="Approval"), "Allow").click()
    expect(claude).to_contain_text("I took the sum.")
    expect(codex).to_contain_text("I took the max.")

    # Each had the variable of the project's kernel, without running its cell.
    rows = view.get_by_role("region", name="fit.ipynb", exact=True)
    for number, fit, side in ((1, 5, 60), (2, 12, 90)):
        outputs = rows.get_by_role("group", name=f"Attempt {number}").locator("figure")
        expect(outputs).to_contain_text(f"fit {fit}")
        expect(outputs.locator("img")).to_have_js_property("naturalWidth", side)
        expect(heads[number - 1].get_by_role("status")).to_have_text("Ready")
        expect(heads[number - 1]).to_contain_text("tokens")
    assert sources(file)[1] == "pass" and not list(server.root.glob("*.md"))
    Axe(lab.page).passes(rows)

    box = claude.get_by_role("textbox", name="Prompt", exact=True)
    box.fill(script(Write("more.md", "More.\n"), Say("And more.")))
    box.press("Enter")
    expect(claude).to_contain_text("And more.")
    expect(heads[1]).to_contain_text("3 changes")
    expect(heads[1].get_by_role("status")).to_have_text("Ready")
    button(heads[1], "Keep This One").click()
    expect(lab.dialog).to_contain_text("3 files will change")
    lab.confirm("Keep")
    expect(heads[0].get_by_role("status")).to_have_text("Put away")
    assert "fit 12" in file.read_text() and (server.root / "more.md").exists()

    other = view.get_by_role("region", name="max.md", exact=True)
    button(other, "Take").click()
    lab.confirm("Take")
    expect(button(other, "Take Again")).to_be_visible()
    assert (server.root / "max.md").read_text() == "By the max.\n"
    button(other, "Open attempt 1’s file").click()
    expect(lab.editor).to_contain_text("By the max.")

    lab.command("application:close-all")
    sessions = server.api.get("sessions")["sessions"]
    lab.command("agents:open", id=next(each["id"] for each in sessions if not each["attempt"]))
    expect(chat.box).to_have_value("")
    button(chat.panel, "Go On There").click()
    expect(chat.transcript).to_contain_text("And more.")
    last = script(Write("here.txt", "Here.\n"), Say("In the project now."))
    chat.ask(last, "In the project now.")
    assert (server.root / "here.txt").exists()
    assert any(
        last in each and "I took the sum." in each for each in map(str, server.model.requests)
    )
