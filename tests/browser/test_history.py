"""A file's history, a folder's, the project's, and the notice of a mass deletion."""

import zipfile

from playwright.sync_api import expect

from tests.browser.lab import button
from tests.browser.test_review import tick
from tests.support.waiting import until
from tests.support.work import write


def sidebar(lab, tab):
    lab.command("agents:history")
    history = lab.page.get_by_role("region", name="History", exact=True)
    history.get_by_role("tab", name=tab).click()
    return history


def test_a_files_versions_are_browsed_compared_restored_and_erased(server, lab):
    ada, grace = server.client("Ada"), server.client("Grace")
    ada.save("story.md", "# First\n")
    ada.start("unguarded").run(write({"story.md": "# Second\n"}))
    grace.save("story.md", "# Third\n")
    page, view = lab.page, lab.page.locator("[id^=jp-agents-view]:visible")
    shown = view.get_by_role("region", name="story.md")

    page.locator(".jp-DirListing-item", has_text="story.md").click(button="right")
    page.get_by_role("menuitem", name="Show File History").click()
    expect(shown.get_by_role("heading", name="Third")).to_be_visible()
    expect(shown).to_contain_text("Grace")
    slider = view.get_by_role("slider", name="Version")
    slider.press("ArrowLeft")
    expect(shown.get_by_role("heading", name="Second")).to_be_visible()
    expect(shown).to_contain_text("inferred")
    expect(shown.locator(".jp-Agents-evidence")).to_contain_text("nothing else")
    button(view, "Source").click()
    expect(shown.locator(".cm-content")).to_have_text("# Second")

    button(view, "Show Turn").click()
    expect(view.get_by_role("option", name="Modified story.md")).to_be_visible()
    lab.open("story.md")
    page.locator("[data-type=document-title]", has_text="story.md").click(button="right")
    page.get_by_role("menuitem", name="Show File History").click()
    button(view, "Compare").click()
    view.get_by_role("slider", name="Against").press("Home")
    expect(shown.locator(".cm-changedLine")).to_have_text(["# First", "# Third"])

    slider.press("Home")
    button(view, "Restore").click()
    lab.confirm("Restore")
    versions = view.get_by_role("listbox", name="Versions").get_by_role("option")
    expect(versions).to_contain_text(["restored", "Grace", "unguarded", "Ada"], ignore_case=True)
    assert (server.root / "story.md").read_text() == "# First\n"

    button(view, "Erase this file\u2019s history…").click()
    lab.confirm("Erase")
    expect(versions).to_have_count(1)


def test_the_project_goes_back_to_a_checkpoint_and_forward_again(server, lab, tmp_path):
    grace = server.client("Grace")
    (server.root / "work").mkdir()
    grace.save("work/model.py", "good")
    grace.save("paper.txt", "draft")
    history = sidebar(lab, "Checkpoints")
    button(history, "New checkpoint").click()
    lab.dialog.get_by_role("textbox").fill("It works")
    lab.confirm("Create")
    history.get_by_role("button", name="It works").click()
    chat = grace.start("fake", cwd="work", title="Rework")
    chat.run(write({"model.py": "bad"}))
    grace.save("paper.txt", "final")

    with lab.page.expect_download() as download:
        button(history, "Download the project as it was then").click()
    download.value.save_as(tmp_path / "project.zip")
    assert zipfile.ZipFile(tmp_path / "project.zip").read("work/model.py") == b"good"

    history = sidebar(lab, "Timeline")
    history.get_by_role("combobox", name="Author").select_option(label="Rework")
    expect(history.get_by_role("listitem")).to_have_count(1)
    history.get_by_role("button", name="model.py").filter(has_text="Rework").click()
    button(history, "Restore to Before…").click()
    expect(lab.dialog).to_contain_text("1 file will change")
    lab.dialog.get_by_role("checkbox", name="whole project").check()
    expect(lab.dialog).to_contain_text("2 files will change")
    lab.confirm("Restore")
    until(lambda: (server.root / "paper.txt").read_text() == "draft")

    history.get_by_role("combobox", name="Author").select_option(label="All people")
    history.get_by_role("button", name="Restored the project").click()
    button(history, "Undo").click()
    lab.confirm("Undo")
    expect(history.get_by_role("button", name="Restored the project")).to_contain_text("undone")
    assert (server.root / "paper.txt").read_text() == "final"

    grace.http.delete("api/contents/paper.txt").raise_for_status()
    deleted = sidebar(lab, "Deleted").get_by_role("listitem", name="paper.txt")
    expect(deleted).to_contain_text("Grace")
    button(deleted, "Restore").click()
    expect(deleted).to_have_count(0)
    assert (server.root / "paper.txt").read_text() == "final"

    button(sidebar(lab, "Disk"), "Check the Store").click()
    expect(history).to_contain_text("of 5 GiB used")
    expect(history).to_contain_text("read back whole")


def test_a_folder_goes_back_alone_and_comes_back_with_its_files(server, lab, tmp_path):
    grace, work = server.client("Grace"), server.root / "étude 1"
    work.mkdir()
    names = [f"{work.name}/{name}" for name in ("a.py", "b.py", "c.py")]
    for name in [*names, "paper.txt"]:
        grace.save(name, "good")
    chat = grace.start("fake", title="Rework")
    chat.run(write(dict.fromkeys([*names, "paper.txt"], "bad")))
    chat.run(write({"elsewhere.txt": "x"}))
    page, view = lab.page, lab.page.locator("[id^=jp-agents-view]:visible")

    lab.command("filebrowser:refresh")
    page.locator(".jp-DirListing-item", has_text=work.name).click(button="right")
    page.get_by_role("menuitem", name="Show Folder History").click()
    view.get_by_role("button", name="a.py, b.py, c.py").filter(has_text="Rework").click()
    expect(view).not_to_contain_text("elsewhere.txt")
    with page.expect_download() as download:
        button(view, "Download the folder as it was then").click()
    download.value.save_as(tmp_path / "folder.zip")
    archive = zipfile.ZipFile(tmp_path / "folder.zip")
    assert [archive.read(each) for each in archive.namelist() if "." in each] == [b"good"] * 3

    button(view, "Restore to Before…").click()
    tick(lab, "c.py").uncheck()
    lab.confirm("Restore")
    expect(page.get_by_text("Restored 2 files")).to_be_visible()
    texts = [(server.root / name).read_text() for name in [*names, "paper.txt"]]
    assert texts == ["good", "good", "bad", "bad"]

    grace.save(names[0], "later")
    view.get_by_role("button", name=f"Restored {work.name}").click()
    button(view, "Undo").click()
    button(lab.dialog, "Undo").click()
    lab.confirm("Resolve…")
    expect(view.get_by_role("textbox", name="Without the restore")).to_have_text("bad")
    button(view, "Leave As It Is").click()
    expect(page.get_by_text("All conflicts are resolved")).to_be_visible()

    chat.run(f"import shutil; shutil.rmtree({work.name!r})")
    deleted = sidebar(lab, "Deleted").get_by_role("listitem", name=work.name)
    deleted.get_by_role("button").first.click()
    button(view.filter(has_text="This folder was deleted"), "Restore").click()
    lab.confirm("Restore")
    expect(page.get_by_text("Restored 3 files")).to_be_visible()
    expect(page.get_by_text("This folder was deleted")).to_have_count(0)
    assert [(server.root / name).read_text() for name in names] == ["later", "bad", "bad"]


def test_a_mass_deletion_is_brought_back_from_a_browser_that_opens_later(server, visit):
    data = server.root / "samples"
    data.mkdir()
    for number in range(500):
        (data / f"{number}.csv").write_text(str(number))
    ada = visit("Ada")

    server.api.start("fake").run("sh('rm -r samples')")

    def notice(lab):
        return lab.page.locator(".Toastify__toast", has_text="deleted 500 files in “samples”")

    expect(notice(ada)).to_be_visible()
    grace = visit("Grace")
    button(notice(grace), "Bring Back").click()
    expect(grace.page.get_by_text("Restored 500 files")).to_be_visible()
    expect(notice(ada)).to_have_count(0)
    assert sorted(int(file.read_text()) for file in data.iterdir()) == list(range(500))
