"""What an agent's run puts out is drawn at once, with no network, and only that is trusted."""

import json

from playwright.sync_api import expect

from tests.browser.test_notebook_tools import cell, open_with_kernel, run
from tests.support import notebooks
from tests.support.notebooks import Hands
from tests.support.waiting import until

AT = {"path": "a.ipynb"}
# Each cell's code, and what is there once it has been drawn.
DRAWN = {
    "%config InlineBackend.figure_format = 'svg'\n"
    "import matplotlib.pyplot as plt; plt.figure(figsize=(2, 1)); plt.plot([1, 3]);": (
        ".jp-RenderedSVG img"
    ),
    "import plotly.express as px; px.bar(y=[3], height=200)": ".js-plotly-plot .barlayer .point",
    "import altair as alt; from IPython.display import HTML\n"
    "chart = alt.Chart(alt.Data(values=[{'x': 1}])).mark_bar().encode(x='x:Q')\n"
    "HTML(chart.to_html(inline=True, fullhtml=False, embed_options={'renderer': 'svg'}))": (
        ".vega-embed .mark-rect path"
    ),
    "from bokeh import plotting, resources; plotting.output_notebook(resources.INLINE)\n"
    "figure = plotting.figure(height=120); figure.line([1, 2], [1, 3]); plotting.show(figure)": (
        ".bk-Figure"
    ),
    "import ipywidgets; ipywidgets.interact(lambda x: print('twice', 2 * x), x=21);": (
        ".widget-output pre:has-text('twice 42')"
    ),
}


def scripted(name):
    return {"text/html": f"<script>(window.ran ??= []).push('{name}')</script><b>{name}</b>"}


def output(name):
    return {"output_type": "display_data", "metadata": {}, "data": scripted(name)}


def opened(visit, name, at):
    lab, complaints = visit(name, at), []
    lab.page.set_viewport_size({"width": 1200, "height": 2200})  # Cells out of view are not drawn.
    lab.page.route(lambda url: not url.startswith(at.url), lambda route: route.abort())
    lab.page.on("console", lambda said: said.type == "error" and complaints.append(said.text))
    open_with_kernel(lab, "a.ipynb")
    return lab, complaints


def test_charts_and_widgets_are_drawn_without_a_reload(new_server, visit):
    server = new_server(lab=True)
    server.switch_off("jupyterlab-jupytext")
    server.define_fake()
    file = notebooks.write(server.root / "a.ipynb", *DRAWN)
    lab, complaints = opened(visit, "Ada", server.start())
    tools = Hands(server, server.root)

    assert "failed" not in tools("run_cells", **AT, wait=3600)

    for number, drawn in enumerate(DRAWN.values(), 1):
        expect(cell(lab, number).locator(drawn)).to_have_count(1)
    cell(lab, 5).locator(".noUi-handle").press("ArrowRight")
    expect(cell(lab, 5).locator(".jp-Cell-outputArea pre")).to_have_text(["twice 44"])
    assert [len(saved["outputs"]) for saved in notebooks.cells(file)][:3] == [1, 1, 1]
    assert [text for text in complaints if "Yjs" in text] == []
    tools.end()


def test_trust_follows_the_outputs_in_every_browser(server, visit):
    sources = [
        f"display({scripted('run')}, raw=True)",
        "pass",
        "h = display('first', display_id=True)",
    ]
    document = notebooks.document(*sources, "h.update('updated')")
    for place, name in enumerate(["stale", "foreign"]):
        document["cells"][place] |= {"outputs": [output(name)], "metadata": {"collapsed": False}}
    (file := server.root / "a.ipynb").write_text(json.dumps(document, indent=1))
    labs, complaints = zip(*(opened(visit, name, server) for name in ("Ada", "Grace")), strict=True)
    tools = Hands(server, server.root)

    tools("run_cells", **AT, cells=[1, 3])
    for lab in labs:
        expect(cell(lab, 1).locator(".jp-OutputArea b")).to_have_text(["run"])
        lab.page.wait_for_function("window.ran")

    saved = json.loads(file.read_text())
    assert saved["cells"][1] == document["cells"][1]
    saved["cells"][0] |= {"outputs": [output("written")], "metadata": {"trusted": True}}
    file.write_text(json.dumps(saved, indent=1))
    for lab in labs:
        expect(cell(lab, 1).locator(".jp-OutputArea b")).to_have_text(["written"])
        assert lab.page.evaluate("window.ran") == ["run"]

    def shows(text):
        for lab in labs:
            expect(cell(lab, 3).locator(".jp-OutputArea-output")).to_have_text([text])
        until(lambda: text in str(notebooks.cells(file)[2]["outputs"]))

    run(labs[0], 4)  # Ada's cell updates the agent's display.
    shows("'updated'")
    run(labs[0], 3)
    shows("'first'")
    tools("run_cells", **AT, cells=[4])  # The agent's cell updates Ada's.
    shows("'updated'")

    assert [len(saved["outputs"]) for saved in notebooks.cells(file)] == [1, 1, 1, 0]
    assert [text for said in complaints for text in said if "Yjs" in text] == []
    tools.end()
