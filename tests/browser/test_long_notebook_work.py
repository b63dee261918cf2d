"""An agent at work in old, large and long-running notebooks, as two people see it."""

import json

from playwright.sync_api import expect

from jupyter_agents.testing import Run, Say
from tests.support import notebooks
from tests.support.notebooks import PNG, use
from tests.support.waiting import until

TRAIN = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.02)\nprint('fitted', rate)"


def cells(lab):
    return lab.page.locator(".jp-Notebook:visible .jp-Cell .cm-content")


def test_cells_are_added_fixed_by_a_person_and_left_running(server, visit, script, model):
    file = notebooks.write(server.root / "old.ipynb", "first = 0", "last = 0", minor=4)
    plot = {"output_type": "display_data", "metadata": {}, "data": {"image/png": PNG[:64] * 4000}}
    large = notebooks.write(server.root / "plots.ipynb", *["plot()"] * 85, outputs=[plot])
    assert large.stat().st_size > 20 << 20
    ada, grace = visit("Ada"), visit("Grace")
    for lab in (ada, grace):
        lab.open(file.name)
    chat = ada.start("trusted")

    added = [{"source": "rate = 1"}, {"source": TRAIN}]
    insert = use("insert_cells", path=file.name, after=1, cells=added)
    chat.ask(script(insert, use("read_notebook", path=large.name), Say("Added.")), "Added.")

    expect(cells(grace)).to_contain_text(["first = 0", "rate = 1", "fitted", "last = 0"])
    assert notebooks.sources(file) == ["first = 0", "rate = 1", TRAIN, "last = 0"]
    outline = json.dumps(model.requests[-1]["input"][-1])
    assert "85. id=" in outline and len(outline) < 25_000

    cells(grace).nth(1).click()
    grace.page.keyboard.press("End")
    grace.page.keyboard.type("50")
    expect(cells(ada).nth(1)).to_have_text("rate = 150")
    chat.ask(script(Run("sed -i 's/rate = 150/rate = 1/' old.ipynb"), Say("Reset.")), "Reset.")

    assert "changed by Grace" in json.dumps(model.requests[-1])
    expect(chat.transcript).to_contain_text("took back an edit by Grace")
    (session,) = server.api.get("sessions")["sessions"]
    turn = server.api.get(f"sessions/{session['id']}/turns")["turns"][-1]
    server.api.post(f"sessions/{session['id']}/turns/{turn['id']}/undo")
    expect(cells(grace).nth(1)).to_have_text("rate = 150")

    run = use("run_cells", path=file.name, cells=[2, 3], wait=0)
    chat.ask(script(run, Say("It is running.")), "It is running.")
    for lab in (ada, grace):
        lab.page.close()
    (server.root / "go").touch()

    until(lambda: notebooks.printed(file, 2) == "fitted 150\n")
