"""The prompt box, its pickers, the queue, and the agent's questions."""

import json
import re

from playwright.sync_api import expect

from jupyter_agents.testing import Ask, Call, Say, Wait
from tests.browser.lab import button


def test_prompts_queue_and_can_be_edited_withdrawn_or_sent_now(model, lab):
    chat = lab.start("codex")
    pause = Wait()
    chat.send(model.script("Take your time", Say("Thinking hard."), pause))
    expect(chat.transcript).to_contain_text("Thinking hard.")
    # Codex drops the reply that it is steered out of, so the next one must hold the turn too.
    for text in ("A mistake", "A first draft", model.script("Urgent", Say("At once."), pause)):
        chat.send(text)
    expect(chat.queue).to_contain_text(["A mistake", "A first draft", "Urgent"])
    expect(chat.queue.first).to_contain_text("Queued by Ada")

    button(chat.queue.first, "Withdraw").click()
    expect(chat.queue).to_have_count(2)
    button(chat.queue.first, "Edit").click()
    chat.queue.get_by_role("textbox").fill(model.script("The final wording", Say("Noted.")))
    lab.page.keyboard.press("Enter")
    expect(chat.queue.first).to_contain_text("Queued by Ada")
    button(chat.queue.last, "Send now").click()
    expect(chat.queue).to_have_count(1)
    pause.release()

    chat.finishes("Noted.")
    expect(chat.prompts).to_contain_text(["Take your time", "Urgent", "The final wording"])
    expect(chat.transcript).not_to_contain_text("A mistake")


def test_keys_compose_send_and_interrupt_and_the_chosen_model_is_asked(server, model, lab):
    chat, keys = lab.start("codex"), lab.page.keyboard
    model.script("first line", Say("On it."), Wait())
    expect(chat.box).to_be_focused()
    keys.type("first line")
    keys.press("Shift+Enter")
    keys.type("second line")
    chat.box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    expect(chat.box).to_have_value("first line\nsecond line")

    lab.page.route("**/prompts*", lambda route: route.abort(), times=1)
    keys.press("Enter")
    expect(lab.page.get_by_text("Could not send the prompt")).to_be_visible()
    expect(chat.box).to_have_value("first line\nsecond line")

    keys.press("Enter")
    expect(chat.transcript).to_contain_text("On it.")
    expect(chat.box).to_be_empty()
    keys.press("Escape")
    chat.finishes("Interrupted")

    [session] = server.api.get("sessions")["sessions"]
    other = next(m for m in session["models"] if not m["default"] and "high" in m["efforts"])
    chat.pick("Model", other["label"])
    chat.pick("Effort", "High effort")

    button(chat.panel, "Permissions: Edit files").press("Enter")
    expect(chat.panel.get_by_role("menu")).to_contain_text("asks for the rest")
    keys.press("Home")
    keys.press("Enter")
    expect(button(chat.panel, "Permissions: Read only")).to_be_focused()

    chat.ask(model.script("Hello", Say("Hello to you.")), "Hello to you.")
    assert model.requests[-1]["model"] == other["id"]
    assert model.requests[-1]["reasoning"]["effort"] == "high"
    expect(chat.panel.get_by_role("img", name=re.compile(r"Context: \d+% used"))).to_be_visible()


def test_questions_take_a_choice_several_choices_or_words(model, lab):
    several = {**Ask("Which plots?", ["Loss", "Accuracy", "Time"]).as_json(), "multiSelect": True}
    chat = lab.start("claude")
    chat.send(
        model.script(
            "Interview me",
            Ask("Which scale?", ["Linear", "Logarithmic"]),
            Call("AskUserQuestion", {"questions": [several]}),
            Ask("Which colour?", ["Red", "Blue"]),
            Say("Thank you."),
        )
    )
    expect(button(chat.question, "Answer")).to_be_disabled()
    chat.question.get_by_role("radio", name="Logarithmic").check()
    button(chat.question, "Answer").click()

    chat.question.get_by_role("checkbox", name="Loss").check()
    chat.question.get_by_role("checkbox", name="Time").check()
    button(chat.question, "Answer").click()

    expect(chat.question).to_contain_text("Which colour?")
    chat.question.get_by_role("textbox").fill("Burnt sienna")
    lab.page.keyboard.press("Enter")

    chat.finishes("Thank you.")
    for answer in ("Logarithmic", "Loss, Time", "Burnt sienna"):
        expect(chat.transcript).to_contain_text(f"Ada answered: {answer}")
    assert "Burnt sienna" in json.dumps(model.requests[-1])
