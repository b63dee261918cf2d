"""What is typed is kept, and keys and clicks do only what they were meant for."""

import re

from playwright.sync_api import expect

from jupyter_agents.testing import Ask, Run, Say
from tests.browser.lab import button
from tests.support import notebooks
from tests.support.client import Chat
from tests.support.waiting import until

WORDS = " add the next one"  # In a notebook, these keys add and delete cells.


def session_of(server, name="Grace"):
    """The one session, as someone else uses it through the routes."""
    [session] = server.api.get("sessions")["sessions"]
    return Chat(server.client(name), session["id"])


def beside_a_notebook(server, lab, agent):
    notebooks.write(server.root / "study.ipynb", "a = 1", "b = 2", "c = 3")
    lab.open("study.ipynb")
    chat = lab.start(agent)
    expect(chat.panel.get_by_role("list", name="Context")).to_contain_text("study.ipynb")
    return chat


def notebook_is_untouched(lab):
    expect(lab.page.locator(".jp-Cell .cm-content")).to_have_text(["a = 1", "b = 2", "c = 3"])
    expect(lab.page.locator(".jp-NotebookPanel:focus-within")).to_have_count(0)


def leftover(chat):
    return chat.panel.get_by_role("textbox", name="Unsent text")


def test_an_edit_holds_its_prompt_and_survives_whatever_happens_to_it(server, visit):
    ada = visit("Ada")
    keys = ada.page.keyboard
    chat = beside_a_notebook(server, ada, "fake")
    grace, editor = session_of(server), chat.queue.get_by_role("textbox")
    chat.send("wait_for('go')")
    chat.send("say('old') #")
    expect(chat.queue).to_contain_text(["old"])
    expect(chat.queue).to_have_count(1)
    button(chat.queue, "Edit").click()
    (queued,) = until(lambda: (queue := grace.info()["queue"])[0]["editors"] and queue)
    route = f"{grace.path}/turns/{queued['turn']}"

    # The turn ends in the middle of the typing.
    (server.root / "go").touch()
    expect(chat.state).to_have_text("Ready")
    keys.type(WORDS)
    expect(editor).to_have_value(f"say('old') #{WORDS}")
    expect(chat.transcript).not_to_contain_text("Working…")

    # Someone else sees that, and what is left when the tab closes.
    other = visit("Grace", query=f"?agent-session={grace.id}").chat
    expect(other.queue).to_contain_text("Ada is editing it")
    address = ada.page.url
    ada.page.goto("about:blank")
    expect(other.panel).to_contain_text("Ada left an edit unfinished. 1 prompt is held")
    grace.client.call("patch", route, json={"text": "say('hers')"})
    ada.page.goto(address)
    ada.ready()
    ada.command("agents:open", id=grace.id)
    expect(editor).to_have_value(f"say('old') #{WORDS}")
    expect(chat.queue).to_contain_text("Grace has changed it meanwhile, to: say('hers')")
    expect(button(other.panel, "Resume Queue")).to_have_count(0)
    editor.press("Enter")  # Replacing her text takes more than a habit.
    expect(editor).to_be_focused()

    # She sends it all the same, and the typing goes on where the cursor was.
    keys.press("Home")
    button(other.queue, "Send now").click()
    expect(leftover(chat)).to_be_focused()
    keys.type("pass; ")
    keys.press("Escape")
    keys.press("Enter")
    expect(chat.box).to_have_value(f"pass; say('old') #{WORDS}")
    expect(chat.box).to_be_focused()
    chat.finishes("hers")
    expect(chat.prompts).to_have_count(2)


def test_keys_stay_out_of_the_notebook_when_others_answer_or_delete(server, model, lab):
    chat, keys = beside_a_notebook(server, lab, "claude"), lab.page.keyboard
    grace = session_of(server)
    questions = [Ask(f"Which {what}?", ["This", "That"]) for what in ("colour", "size")]
    commands = [Run(f"python -c 'print({number})'") for number in (1, 2)]
    reply = Say("$$L = x^2$$.\n\n**Thank you.**")
    chat.send(model.script("Interview me", *questions, *commands, reply))

    chat.question.get_by_role("textbox").fill("Red, and")
    grace.answer(grace.request(), "allow_choice")
    expect(chat.question).to_contain_text("Which size?")
    keys.type(WORDS)
    expect(leftover(chat)).to_have_value(f"Red, and{WORDS}")
    button(chat.panel, "Discard").click()

    chat.question.get_by_role("textbox").click()  # Nothing is typed yet.
    grace.answer(grace.request(), "allow_choice")
    expect(chat.approval).to_contain_text("print(1)")
    keys.type(WORDS)
    expect(leftover(chat)).to_have_value(WORDS)
    button(chat.panel, "Move to Prompt Box").click()

    # Keys that were meant for one approval do not answer the next.
    button(chat.approval, "Allow").focus()
    grace.answer(grace.request())
    expect(chat.approval).to_contain_text("print(2)")
    keys.type(f"{WORDS}\n")
    expect(chat.panel.locator(":focus")).to_have_count(1)
    button(chat.approval, "Reject").click()
    chat.finishes("Thank you.")
    notebook_is_untouched(lab)
    expect(chat.transcript.locator("mjx-container")).to_have_count(1)
    expect(chat.transcript.get_by_role("strong")).to_have_text("Thank you.")

    # Who answered is in the call's own row.
    rows = chat.transcript.get_by_role("button", name=re.compile("print"))
    expect(rows).to_have_text([re.compile("Allowed by Grace$"), re.compile("Rejected by Ada$")])
    expect(chat.transcript.get_by_role("button", name="answered")).to_have_count(2)  # Questions.

    chat.box.click()
    keys.press("End")
    server.api.call("delete", grace.path)
    expect(chat.panel).to_contain_text("This session was deleted.")
    keys.type(WORDS)
    expect(leftover(chat)).to_have_value(WORDS * 2)
    button(chat.panel, "Discard").click()
    expect(chat.panel).to_have_count(0)

    # With nothing typed, its panel closes at once.
    lab.start("fake")
    server.api.call("delete", session_of(server).path)
    expect(chat.panel).to_have_count(0)
    keys.type(WORDS)
    notebook_is_untouched(lab)


def test_a_held_queue_says_so_and_leaves_room_for_an_approval(server, lab):
    lab.page.set_viewport_size({"width": 1024, "height": 600})
    chat = beside_a_notebook(server, lab, "fake")
    command = "\n".join(f"echo line {number}" for number in range(5))
    chat.send(f"ask('Run this?', kind='execute', rawInput={{'command': {command!r}}})")
    expect(chat.approval).to_be_visible()
    for number in range(5):
        chat.send(f"say('Queued {number}.')")
    expect(chat.queue).to_have_count(5)
    for whole in (chat.approval.locator("pre"), button(chat.approval, "Yes"), chat.box):
        expect(whole).to_be_in_viewport(ratio=0.99)
    expect(button(chat.queue.first, "Edit")).to_be_in_viewport(ratio=1)

    button(chat.header, "Take Over").dblclick(delay=100)
    expect(chat.panel).to_contain_text("Ada has taken over. The agent and its queue wait")
    expect(chat.state).to_have_text("Ready")
    expect(chat.transcript).not_to_contain_text("Working…")

    chat.menu("Stop Agent")
    expect(chat.state).to_have_text("Stopped")
    chat.ask("say('Something else.')", "Something else.")
    expect(chat.panel).to_contain_text("Ada stopped the agent. 5 prompts are held")
    expect(chat.queue).to_have_count(5)
    expect(chat.transcript).not_to_contain_text("Queued 0.")
    button(chat.panel, "Resume Queue").click()
    chat.finishes("Queued 4.")
    expect(chat.panel).not_to_contain_text("held")


def second_click(lab):
    """The rest of a slow double click, on whatever is under the pointer by now."""
    lab.page.mouse.down(click_count=2)
    lab.page.mouse.up(click_count=2)


def test_two_presses_send_once(server, lab):
    chat, keys = lab.start("fake"), lab.page.keyboard
    grace = session_of(server)
    chat.send("sh('test -e mended'); say('It ' + 'works.')")
    again = button(chat.transcript, "Send Again")
    again.dblclick()
    expect(chat.prompts).to_have_count(2)

    # Nor does a press count while the last one is on its way.
    slow = []
    lab.page.route("**/prompts*", lambda route: slow.append(route), times=1)
    expect(again).to_be_visible()
    (server.root / "mended").touch()
    again.press("Enter")
    again.press("Enter")
    until(lambda: lab.page.evaluate("1") and slow)[0].continue_()
    chat.finishes("It works.")

    # The second click may land on the next prompt's button, or the next approval's.
    chat.send("say(ask('First?') + ' then ' + ask('Second?') + ' then ' + ask('Third?'))")
    expect(chat.approval).to_contain_text("First?")
    chat.send("say('Kept.')")
    chat.send("say('Withdrawn.')")
    expect(chat.queue).to_have_count(2)
    button(chat.queue.last, "Withdraw").click()
    expect(chat.queue).to_have_count(1)
    button(chat.queue, "Withdraw").hover()
    second_click(lab)
    button(chat.approval, "Yes").click()
    expect(chat.approval).to_contain_text("Second?")
    button(chat.approval, "Yes").hover()
    second_click(lab)

    # Enter, held down, does not go on to send what is in the prompt box.
    chat.box.fill("say('Not yet.')")
    button(chat.approval, "No").focus()
    keys.down("Enter")
    expect(chat.approval).to_contain_text("Third?")
    keys.down("Enter")
    button(chat.approval, "Yes").focus()
    keys.down("Enter")
    keys.up("Enter")
    button(chat.approval, "No").click()

    chat.finishes("Kept.")
    expect(chat.transcript).to_contain_text("yes then no then no")
    expect(chat.box).to_have_value("say('Not yet.')")
    assert len(grace.events("prompt")) == 5
