"""Exports and the shell name what a turn changed outside the project, and never its contents."""

from jupyter_agents.history.records import Change
from jupyter_agents.sessions.records import Changes
from jupyter_agents.sessions.transcript.path_filter import PathFilter
from tests.support.downgrade import DOWNGRADE, make_environment


def test_every_listing_has_packages_and_what_is_outside(server, folder):
    make_environment(folder)
    (notes := server.home / "diary.txt").write_text("a private line\n")
    chat = server.api.start("fake", cwd=folder.name)
    write = "sh -c 'echo 1 > made.txt' --password=an-argument-to-hide"
    chat.run(f"for each in {[DOWNGRADE, 'echo >> ~/diary.txt', write]}: sh(each)")

    pages = [server.api.request("get", f"{chat.path}/{to}").text for to in ("export", "hand-in")]
    for listing in (*pages, server.cli("show", chat.id).stdout):
        for part in (str(notes), "outside", "(3 files)", "tabulate 0.9.0 → 0.8.10"):
            assert part in listing
        assert "a private line" not in listing
    for view in ("diff", "conflict"):
        reply = server.api.request("get", f"{chat.path}/review/{view}", params={"path": str(notes)})
        assert reply.is_client_error
    (made,) = server.api.get("history/versions", path=f"{folder.name}/made.txt")["versions"]
    assert "echo 1 > made.txt" in made["command"] and "an-argument" not in made["command"]

    assert server.cli("undo", chat.id, "--path", str(notes)).returncode == 0
    assert notes.read_text() == "a private line\n" and (folder / "made.txt").exists()
    notes.unlink()


def test_a_viewer_is_not_told_of_hidden_files_outside_the_project():
    outside = [Change(path, "modified", "exact", files=1) for path in ("/a/.rc", "/a/seen")]
    event = Changes([], [], 0, "Edited .rc and seen", outside=outside, total_outside=2)

    shown = PathFilter(lambda path: "/." not in path).within(event)

    assert [change["path"] for change in shown["outside"]] == ["/a/seen"]
    assert (shown["total_outside"], shown["title"]) == (1, "Edited seen")
