"""The sidebar says how old the backup is, or why there is none."""

from playwright.sync_api import expect

from tests.browser.lab import button
from tests.packs.packing import all_bytes
from tests.support.waiting import until


def test_a_fault_is_shown_until_the_backup_works_and_turns_are_then_backed_up(
    new_server, visit, tmp_path
):
    (disk := tmp_path / "disk").write_text("not mounted")
    server = new_server(f"--JupyterAgents.backup_url={disk}/{{project}}", lab=True)
    server.define_fake()
    lab = visit("Ada", at=server.start())
    sidebar = lab.sidebar()
    expect(sidebar).to_contain_text(f"The backup failed. {disk}/project cannot be")

    button(sidebar, "Try Again").click()
    disk.unlink()
    server.api.post("backup")  # That try may have come too early.
    expect(sidebar).to_contain_text("Backed up")
    expect(sidebar.get_by_title("Show Project History")).to_be_visible()

    def held():
        backup = until(lambda: not (now := server.api.get("status")["backup"])["running"] and now)
        assert backup["fault"] is None
        return all_bytes(disk / "project")

    assert b"42nd" not in held()
    before = server.api.get("status")["backup"]["time"]
    chat = server.api.start("fake")
    chat.run("sh('echo $((6 * 7))nd > result.txt'); say('A ' + 'remark.')")
    until(lambda: server.api.get("status")["backup"]["time"] > before)
    assert b"42nd" in held() and b"A remark." in held()
    server.api.call("delete", chat.path)
    assert b"42nd" in held() and b"A remark." not in held()
