"""A night's work: scheduled in the evening, answered from a phone, and reviewed in the morning."""

from playwright.sync_api import expect

from tests.browser.lab import VIEW, Lab, button
from tests.support.receiver import SECRET, Receiver
from tests.support.waiting import until

PHONE = {"viewport": {"width": 375, "height": 667}, "is_mobile": True, "has_touch": True}
NIGHTLY = "ask('Run the nightly fit?', kind='execute'); sh('echo 0.93 >> fit.txt')"
LEAVE = "() => { document.hasFocus = () => false; dispatchEvent(new Event('blur')); }"
COME_BACK = """() => {
    const now = Date.now;
    Date.now = () => now() + 11 * 60_000;
    delete document.hasFocus;
    dispatchEvent(new Event('focus'));
    Date.now = now;
}"""


def test_a_prompt_is_scheduled_answered_on_a_phone_and_reviewed(lab, server, browser):
    page, dialog = lab.page, lab.dialog
    with Receiver() as receiver:
        lab.page.get_by_role("menuitem", name="Settings").click()
        lab.page.get_by_role("menuitem", name="Agent Notifications").click()
        address = dialog.get_by_role("textbox", name="New address")
        address.fill("syslog://local0")
        address.press("Enter")
        expect(dialog.get_by_role("alert")).to_contain_text("An address starts with")
        address.fill(receiver.url())
        address.press("Enter")
        button(dialog, "Test json://127.0.0.1").click()
        expect(dialog).to_contain_text("Delivered")
        assert SECRET not in page.content()
        lab.confirm("Close")

        chat = lab.start("fake")
        chat.box.fill(NIGHTLY)
        button(chat.panel, "Schedule…").click()
        expect(dialog.get_by_role("status", name="Next times")).to_contain_text("Once, on")
        dialog.get_by_label("When").select_option("Custom")
        dialog.get_by_label("Cron expression").fill("30 2 29 2 *")
        expect(dialog).to_contain_text("At 02:30 on February 29")
        expect(dialog).to_contain_text("it stops until someone answers")
        lab.confirm("Schedule")
        expect(chat.box).to_have_value("")
        listed = lab.sidebar().get_by_role("list", name="Schedules").get_by_role("listitem")

        def choose(item):
            listed.get_by_role("button", name="Actions for").click()
            page.get_by_role("menuitem", name=item).click()

        choose("Pause")
        expect(listed).to_contain_text("Paused.")
        choose("Edit…")
        expect(dialog.get_by_label("Cron expression")).to_have_value("30 2 29 2 *")
        dialog.get_by_label("Permissions").select_option("Ask first")
        expect(dialog).to_contain_text("stops before each edit")
        lab.confirm("Save")
        choose("Run Now")
        expect(listed).to_contain_text("Needs an answer")
        page.goto(f"{server.url}api")

        link = receiver.wait_for("needs an answer")["message"].split()[-1]
        assert "nightly" not in str(receiver.got)
        with browser.new_context(**PHONE) as context:
            cookies = server.client("Ada").http.cookies.items()
            context.add_cookies([{"name": k, "value": v, "url": server.url} for k, v in cookies])
            phone = Lab(context.new_page())
            phone.page.goto(link)
            phone.ready()
            expect(button(phone.chat.approval, "Yes")).to_be_in_viewport(ratio=1)
            until(lambda: phone.chat.panel.bounding_box()["width"] > 350)
            button(phone.chat.approval, "Yes").tap()
            expect(phone.chat.changes).to_contain_text("fit.txt")
            expect(phone.chat.state).to_have_text("Ready")

    (address,) = server.api.get("notifications")["addresses"]
    server.api.call("delete", f"notifications/addresses/{address['id']}")
    (session,) = server.api.get("sessions")["sessions"]
    server.api.post(f"sessions/{session['id']}/seen")
    route = f"schedules/{server.api.get('schedules')['schedules'][0]['id']}"
    server.api.call("patch", route, json={"permissions": "auto"})
    server.api.post(f"{route}/run")
    until(lambda: server.api.get(route)["last"]["state"] == "completed")
    lab.enter(server, "Ada", "/workspaces/morning")
    away = page.get_by_role("region", name="While you were away")
    expect(away).to_contain_text("1 turn ran · 1 file changed")
    button(away, "Review").click()
    expect(dialog.get_by_role("listitem", name=session["title"])).to_contain_text("fit.txt")
    button(dialog, "Review Changes").click()
    expect(page.locator(VIEW)).to_contain_text("0.93")
    page.evaluate(LEAVE)
    server.api.call("patch", route, json={"text": "1 / 0"})
    server.api.post(f"{route}/run")
    until(lambda: server.api.get(route)["last"]["state"] == "failed")
    page.evaluate(COME_BACK)
    expect(away).to_contain_text("1 failed")
    button(away, "Dismiss").click()
    lab.sidebar()
    choose("Delete…")
    lab.confirm("Delete")
    expect(listed).to_have_count(0)

    lab.command("agents:open", id=session["id"])
    chat.box.fill("wait_for('never')")
    chat.box.press("Alt+Enter")
    warning = chat.panel.get_by_role("region", name="Before you leave")
    button(warning, "Set Session and Task to “Never ask”").click()
    expect(button(chat.panel, "Permissions: Never ask")).to_be_visible()
    expect(warning).to_have_count(0)
