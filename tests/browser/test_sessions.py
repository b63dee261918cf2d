"""Starting, finding and ending sessions, and what shows when something is wrong."""

from functools import partial

from playwright.sync_api import expect

from jupyter_agents.testing import Fail, Say, Wait
from tests.browser.lab import button
from tests.support.server import TOKEN
from tests.support.waiting import alive, until


def test_a_card_starts_in_the_current_folder_beside_the_document(server, lab):
    (server.root / "work").mkdir()
    (server.root / "work/notes.txt").write_text("My notes")
    lab.open("work/notes.txt")
    lab.command("filebrowser:go-to-path", path="work")
    lab.command("launcher:create", cwd="work")
    lab.card("Codex (terminal)").click()  # It has no account, so it asks for that alone.
    expect(button(lab.dialog, "Sign In with ChatGPT")).to_be_visible()
    lab.confirm("Close")
    lab.card("Codex").click()

    expect(lab.chat.header).to_contain_text("Codex in work")
    expect(lab.chat.transcript).to_contain_text("What should Codex do?")
    expect(lab.editor).to_have_text("My notes")
    assert lab.editor.bounding_box()["x"] < lab.chat.panel.bounding_box()["x"]


def test_a_scripted_agent_says_so_and_suggests_prompts(server, model, visit):
    prompt = model.script("Show me around", pause := Wait(), Say("This is the project."))
    server.define("tour", driver="codex", title="Tour", scripted=True, suggestions=[prompt])
    server.api.start("fake")
    lab = visit("Ada")
    search, held = lab.sidebar().get_by_role("searchbox"), []
    lab.page.route("**/api/agents/sessions*", lambda route: held.append(route))
    lab.card("Tour (scripted model)").click()
    search.click()  # The session is slow to come, and she has gone on to something else.
    until(lambda: lab.page.evaluate("true") and held)  # Playwright hears nothing between calls.
    held[0].continue_()
    expect(lab.chat.header).to_contain_text("Scripted model")
    expect(button(lab.chat.transcript, prompt)).to_be_visible()
    expect(search).to_be_focused()

    button(lab.chat.transcript, prompt).click()
    expect(button(lab.chat.header, "Take Over")).to_be_visible()
    lab.page.add_style_tag(content=".jp-Agents-panel > * { max-width: 300px }")
    for label in (lab.chat.state, lab.chat.panel.get_by_text("Edit files")):
        until(partial(label.evaluate, "node => node.scrollWidth <= node.clientWidth"))
    pause.release()
    lab.chat.finishes("This is the project.")
    expect(button(lab.chat.transcript, prompt)).to_be_visible()


def test_a_session_is_renamed_shared_stopped_and_deleted(server, visit):
    ada = visit("Ada")
    sidebar = ada.sidebar()
    expect(sidebar).to_contain_text("No sessions yet")
    expect(sidebar).to_contain_text("History covers")
    chat = ada.start("fake")
    chat.ask("sh('sleep 600 & echo $! > job'); say('Training ' + 'began')", "Training began")
    job = int((server.root / "job").read_text())

    chat.menu("Rename Session…")
    title = ada.dialog.get_by_role("textbox")
    title.fill("long" * 60)
    button(ada.dialog, "Rename").click()
    expect(ada.dialog.get_by_role("alert")).to_contain_text("too long")
    expect(title).to_have_value("long" * 60)
    title.fill("<b>Training</b>")
    ada.confirm("Rename")
    expect(sidebar.get_by_role("listitem")).to_contain_text("<b>Training</b>")

    chat.menu("Share Session…")
    link = ada.page.evaluate("navigator.clipboard.readText()")
    assert "token" not in link
    button(ada.page, "Copy with Token").click()
    assert ada.page.evaluate("navigator.clipboard.readText()") == f"{link}&token={TOKEN}"
    grace = visit("Grace", query=link[link.index("?") :])
    expect(grace.chat.transcript).to_contain_text("Training began")

    ada.command("running:show-panel")
    expect(ada.page.get_by_role("treeitem", name="<b>Training</b> Ready")).to_be_visible()
    chat.menu("Stop Agent")
    expect(ada.dialog).to_contain_text("sleep 600")
    ada.confirm("Stop")
    expect(grace.chat.state).to_have_text("Stopped")
    until(lambda: not alive(job))

    button(ada.sidebar(), "Actions for <b>Training</b>").click()
    ada.page.get_by_role("menuitem", name="Delete Session…").click()
    ada.confirm("Delete")
    expect(grace.chat.panel).to_have_count(0)
    expect(sidebar).to_contain_text("No sessions yet")


def test_a_failure_gives_its_cause_and_a_way_on(server, model, visit):
    server.define("mine", provider=False, driver="acp", title="Mine", command=["no-such-agent"])
    lab = visit("Ada")
    lab.card("Mine").click()
    expect(lab.dialog).to_contain_text("no-such-agent")

    server.define_fake("mine", "signed-out", title="Mine")
    button(lab.dialog, "Check Again").click()
    lab.confirm("Start")
    expect(lab.chat.state).to_have_text("Failed")
    expect(lab.chat.transcript).to_contain_text("sign", ignore_case=True)

    server.define_fake("mine", title="Mine")
    button(lab.chat.transcript, "Restart Agent").click()
    expect(lab.chat.state).to_have_text("Ready")

    chat = lab.start("codex")
    chat.send(model.script("Spend", Fail(400, "The quota is spent.")))
    expect(chat.transcript.get_by_role("alert")).to_contain_text("The quota is spent.")
    model.script("Spend", Say("Topped up."))
    button(chat.transcript, "Send Again").click()
    chat.finishes("Topped up.")


def test_under_a_prefix_the_page_outlives_a_restart_of_the_server(new_server, visit):
    server = new_server(base_url="/user/ada/", lab=True)
    server.define_fake()
    (server.root / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9"/>')
    lab = visit("Ada", at=server.start())
    chat = lab.start("fake")
    chat.ask("say('![dot](dot.svg) ' + 'before'.upper())", "BEFORE")
    expect(chat.transcript.get_by_alt_text("dot")).to_have_js_property("naturalWidth", 9)

    server.stop()
    expect(chat.panel).to_contain_text("Reconnecting")
    server.start()
    [session] = server.api.get("sessions")["sessions"]
    server.api.post(f"sessions/{session['id']}/prompts", text="say('after'.upper())")
    expect(chat.transcript.get_by_text("AFTER", exact=True)).to_have_count(1)
    expect(chat.transcript.get_by_text("BEFORE", exact=True)).to_have_count(1)
    expect(chat.panel).not_to_contain_text("Reconnecting")


def test_with_no_launcher_and_a_faulty_store_the_sidebar_says_why(new_server, visit, tmp_path):
    (tmp_path / "not-a-folder").touch()
    server = new_server(f"--JupyterAgents.state_dir={tmp_path}/not-a-folder", lab=True)
    server.switch_off("@jupyterlab/launcher-extension")

    sidebar = visit("Ada", at=server.start()).sidebar()
    expect(sidebar).to_contain_text(server.api.get("status")["fault"].replace("`", ""))
    expect(button(sidebar, "New session")).to_be_disabled()
