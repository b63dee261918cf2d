"""Work that takes long: an agent's jobs, and a person's own cells when their tab has gone."""

from playwright.sync_api import expect

from jupyter_agents.testing import Run, Say
from tests.browser.lab import button
from tests.support import notebooks
from tests.support.jobs import pid_of, waiting_command
from tests.support.notebooks import PLOT, use
from tests.support.waiting import alive, quiet_for_a_while, until

NOTEBOOK = "jupyterapp.shell.currentWidget.content"
KERNEL = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"


def waiting(name):
    return (
        f"import os, time\nprint('begun', flush=True)\nopen('{name}.awaited', 'w').close()\n"
        f"while not os.path.exists('{name}'): time.sleep(0.02)\nprint('fitted')"
    )


def test_jobs_show_their_output_and_one_is_stopped(server, lab, script, model):
    notebooks.write(server.root / "fit.ipynb", waiting("fitted"))
    chat = lab.start("trusted")
    steps = Run(waiting_command(server.root), True), use("run_cells", path="fit.ipynb", wait=0)
    chat.ask(script(*steps, Say("Both run.")), "Both run.")

    jobs = chat.panel.get_by_role("list", name="Running jobs").get_by_role("listitem")
    expect(jobs).to_contain_text(["begun", "epoch"])
    button(jobs, "python job.py").click()
    expect(jobs.get_by_role("group", name="Output")).to_contain_text("epoch\nepoch")

    button(jobs, "Stop “python job.py”").click()
    expect(jobs).to_have_count(1)
    until(lambda: not alive(pid_of(server.root)))

    model.script("A job that you left running has ended", Say("The fit is done."))
    (server.root / "fitted").touch()
    chat.finishes("The fit is done.")
    expect(jobs).to_have_count(0)


def test_a_persons_cells_keep_their_outputs_when_the_tab_is_closed(server, visit):
    sources = "print('quick')", waiting("go"), PLOT, "print('quick')", waiting("later"), "1 / 0"
    file = notebooks.write(server.root / "own.ipynb", *sources)
    ada = visit("Ada")
    ada.open(file.name)
    ada.page.wait_for_function(
        "jupyterapp.shell.currentWidget.sessionContext.session?.kernel?.status === 'idle'"
    )
    ada.page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(ada.page.locator(".jp-OutputArea-output")).to_contain_text(["quick", "begun"])

    ada.page.evaluate(f"{NOTEBOOK}.widgets[4].model.sharedModel.updateSource(0, 0, '# queued\\n')")
    until(lambda: notebooks.sources(file)[4].startswith("# queued"))

    # The connection is dead for a while before Jupyter notices, and three cells end meanwhile.
    ada.page.evaluate(f"{KERNEL}._ws.onmessage = null")
    (server.root / "go").touch()
    until((server.root / "later.awaited").exists)
    ada.page.close()
    until(lambda: notebooks.printed(file, 4) == "begun\n")
    again = visit("Ada")
    again.open(file.name)
    (server.root / "later").touch()

    shown = ["quick", "fitted", "", "quick", "fitted", "ZeroDivisionError"]
    expect(again.page.locator(".jp-OutputArea-output")).to_contain_text(shown)
    expect(again.page.locator(".jp-InputPrompt")).to_have_text([f"[{n}]:" for n in range(1, 7)])
    until(lambda: notebooks.cells(file)[5]["execution_count"])
    both = "begun\nfitted\n"
    printed = [notebooks.printed(file, place) for place in range(6)]
    assert printed == ["quick\n", both, "", "quick\n", both, ""]
    assert [len(cell["outputs"]) for cell in notebooks.cells(file)] == [1] * 6

    # A tab that comes back, as when a laptop wakes, is sent what it missed and doubles nothing.
    (server.root / "go").unlink()
    again.page.locator(".jp-InputPrompt").nth(1).click()
    again.page.evaluate("void jupyterapp.commands.execute('notebook:run-cell')")
    output = again.page.locator(".jp-OutputArea-output").nth(1)
    expect(output).to_have_text("begun")
    again.page.evaluate(f"{KERNEL}._clearSocket()")
    (server.root / "go").touch()
    until(lambda: notebooks.cells(file)[1]["execution_count"] == 7)
    again.page.evaluate(f"{KERNEL}.reconnect()")
    quiet_for_a_while()
    expect(output).to_have_text("begun fitted")
    expect(again.page.locator(".jp-OutputArea-output")).to_have_count(6)
