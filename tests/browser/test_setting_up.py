"""The set-up screens on their second use, and with someone else at work in them."""

import pytest
from playwright.sync_api import expect

from jupyter_agents.testing import Say, Wait
from tests.browser.lab import VIEW, button
from tests.support.accounts import holders
from tests.support.model_server import serving
from tests.support.waiting import until


def test_a_definition_is_saved_again_and_again_and_harms_no_other(new_server, visit, model):
    server = new_server(
        "--JupyterAgents.allowed_agents=codex", "--JupyterAgents.allowed_agents=goose", lab=True
    )
    lab = visit("Ada", at=server.start())
    page, view = lab.page, lab.page.locator(VIEW)
    text, verdict = (
        view.get_by_role("textbox", name="Definition"),
        view.locator(".jp-Agents-finding"),
    )
    folder = server.home / ".jupyter/agents"

    def save(line):
        text.press("ControlOrMeta+End")
        page.keyboard.insert_text(f"# {line}\n")
        button(view, "Save").click()

    lab.command("agents:definitions", name="codex")
    for line in ("First", "Second", "Third"):
        save(line)
        expect(verdict).to_contain_text("Running sessions take up changes")
        until(lambda line=line: (folder / "codex.toml").read_text().endswith(f"# {line}\n"))
        expect(button(view, "Test")).to_be_enabled()
    with (folder / "codex.toml").open("a") as file:
        file.write("# By hand\n")
    save("Fourth")
    expect(lab.dialog).to_contain_text("# By hand")
    lab.confirm("Cancel")
    assert (folder / "codex.toml").read_text().endswith("# By hand\n")
    button(view, "Save").click()
    lab.confirm("Overwrite")
    until(lambda: (folder / "codex.toml").read_text().endswith("# Third\n# Fourth\n"))

    button(view, "New").click()
    view.get_by_label("Name").fill("goose")
    button(view, "Save").click()
    expect(lab.dialog).to_contain_text("Replace the built-in Goose?")
    lab.confirm("Cancel")
    view.get_by_label("Name").fill("mine")
    expect(verdict).to_contain_text("does not allow 'mine'")
    button(view, "Save").click()
    lab.confirm("Save Anyway")
    expect(button(view, "Delete…")).to_be_visible()
    assert sorted(file.stem for file in folder.iterdir()) == ["claude", "codex", "mine"]

    model.script("This is a test of the connection", held := Wait())
    view.get_by_label("Agent", exact=True).select_option("codex")
    expect(text).to_contain_text("# Fourth")
    button(view, "Test").click()
    assert held.reached.wait(60)
    until(lambda: server.api.get("sessions")["sessions"][0]["watchers"])
    page.reload()
    until(lambda: server.api.get("sessions")["sessions"] == [])


@pytest.fixture
def bo(server):
    yield (bo := server.client("Bo"))
    for note in bo.get("memory")["notes"]:
        bo.call("delete", f"memory/notes/{note['id']}")


def test_neither_text_of_a_note_is_lost_and_a_title_is_found(lab, bo):
    page, view = lab.page, lab.page.locator(VIEW)
    path = f"memory/notes/{bo.post('memory/notes', text='Lengths are in cm.')['id']}"
    box, alert = view.get_by_role("textbox", name="Note", exact=True), view.get_by_role("alert")

    def stored():
        return sorted(note["text"] for note in bo.get("memory")["notes"])

    def type_while(mine, method, **body):
        button(view.get_by_role("listitem").filter(has_text=bo.get(path)["text"]), "Edit").click()
        box.fill(mine)
        bo.call(method, path, **body)

    lab.command("agents:memory")
    view.get_by_role("searchbox").fill("lengths")
    type_while("Lengths: inches.", "patch", json={"text": "Use mm."})  # It no longer matches.
    expect(alert).to_contain_text("Bo changed this note")
    expect(alert).to_contain_text("Use mm.")
    button(view, "Keep Both").click()
    expect(box).to_have_count(0)
    assert stored() == ["Lengths: inches.", "Use mm."]

    view.get_by_role("searchbox").fill("")
    expect(view.get_by_role("listitem")).to_have_count(2)
    type_while("Use km.", "patch", json={"text": "Use m."})
    button(view, "Replace Theirs").click()
    expect(box).to_have_count(0)
    assert stored() == ["Lengths: inches.", "Use km."]

    type_while("Use miles.", "delete")
    expect(alert).to_contain_text("was deleted")
    page.reload()
    lab.ready()
    lab.command("agents:memory")
    expect(box).to_have_value("Use miles.")
    button(view, "Save as New Note").click()
    expect(box).to_have_count(0)
    assert stored() == ["Lengths: inches.", "Use miles."]

    for title in ("Résumé of Q3/Q4 budget: final", "Other"):
        bo.start("fake", title=title)
    sidebar = lab.sidebar()
    expect(sidebar).to_contain_text("Other")
    sidebar.get_by_role("searchbox").fill('resume "Q4 budget"')
    expect(sidebar.get_by_role("listitem")).to_contain_text(["Résumé of Q3/Q4"])
    expect(sidebar).not_to_contain_text("Other")


def test_a_model_server_is_connected_in_one_dialog(server, lab, model, script):
    page, dialog, chat = lab.page, lab.dialog, lab.chat
    address, key = dialog.get_by_label("Address"), dialog.get_by_label("API key", exact=True)
    with serving(model, key="dummy-key-of-the-lab") as mock:
        page.get_by_role("menuitem", name="Settings").click()
        page.get_by_role("menuitem", name="Agent Accounts…").click()
        button(dialog, "Connect a Model Server…").click()
        # Picking a name only fills in the address. Nothing is sent until a button is pressed.
        for name, port in (("Ollama", 11434), ("LM Studio", 1234), ("vLLM", 8000)):
            dialog.get_by_label("Server", exact=True).select_option(name)
            expect(address).to_have_value(f"http://127.0.0.1:{port}/v1")
        address.fill(mock.address)
        expect(address).to_have_value(mock.address)
        expect(button(dialog, "Test and Save")).to_be_disabled()
        dialog.get_by_label("Model", exact=True).fill("qwen3:8b")
        key.fill("a-mistyped-key")
        key.press("Enter")
        expect(dialog.get_by_role("alert")).to_contain_text("The server refused the key.")
        key.fill(mock.key)
        button(dialog, "List Models").click()
        dialog.get_by_role("combobox", name="Model", exact=True).select_option("org/Llama-4")
        assert mock.key not in page.content()
        lab.confirm("Test and Save")

        lab.card("org/Llama-4 (Codex)").click()
        expect(chat.state).to_have_text("Ready")
        chat.ask(script(Say("From the lab.")), "From the lab.")
        assert (model.requests[-1]["model"], mock.keys[-1]) == ("org/Llama-4", mock.key)
        assert [file.name for file in holders(server.home, mock.key)] == ["key.json"]

        mock.key = "a-new-dummy-key"
        chat.send("Still there?")
        button(chat.panel, "Change Account…").click()
        button(dialog, "Replace API Key").click()
        dialog.get_by_label("API key from").fill(mock.key)
        button(dialog, "Save").click()
        expect(chat.panel.get_by_role("group", name="Account")).to_have_count(0)
        expect(chat.state).to_have_text("Ready")
        chat.ask(script(Say("On the new key.")), "On the new key.")

        page.get_by_role("menuitem", name="Settings").click()
        page.get_by_role("menuitem", name="Agent Accounts…").click()
        listed = dialog.get_by_role("region", name=mock.address.removeprefix("http://"))
        button(listed, "Remove").click()
        button(listed, "Remove").click()
        expect(listed).to_contain_text("with no key")
        assert holders(server.home, mock.key) == []
