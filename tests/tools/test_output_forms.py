"""The agent gets each output in its most useful form, and hears of what is left out."""

import base64
import io
import json

import pytest
from PIL import Image

from jupyter_agents.tools.notebooks import forms
from jupyter_agents.tools.notebooks.wording import Report
from tests.support import notebooks
from tests.support.notebooks import PNG

AT = {"path": "a.ipynb"}


def reported(*bundles):
    report = Report()
    report.outputs([{"output_type": "display_data", "data": data} for data in bundles], 24_000)
    return report.result()


def picture(encoded):
    return Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB")


def test_what_real_libraries_display_is_put_into_words_or_pictures(tools, folder):
    setup = (
        "from IPython.display import *\nimport pandas as pd, altair as alt\n"
        "frame = pd.DataFrame({'mass_kg': [1.5, 2.25]}, index=['ant', 'bee'])"
    )
    wanted = {
        "HTML('<h1>Fit</h1><p>r &lt; <b>0.9</b></p>')": "# Fit\n\nr < **0.9**",
        "frame.style.format('{:.1f}').highlight_max()": "| mass_kg |\n| --- | --- |\n| ant | 1.5 |",
        "frame": "     mass_kg\nant     1.50\nbee     2.25",
        "JSON({'é': [1, None, True]})": '{"é": [1, null, true]}',
        r"Latex(r'$\alpha^2$')": r"$\alpha^2$",
        "Markdown('*done*')": "*done*",
        "IFrame('report.html', 9, 9)": "Not shown: an embedded page.",
        "Javascript('1')": "[not shown: application/javascript]",
        "import plotly.express as px; px.line(frame, y='mass_kg')": '"y": [1.5, 2.25]',
        "alt.Chart(frame).mark_bar().encode(x='mass_kg')": '"mark": {"type": "bar"}',
        "import ipywidgets; ipywidgets.IntSlider(7)": "IntSlider(value=7)\n[An interactive widget",
        "%config InlineBackend.figure_format = 'svg'\nframe.plot(color='red');": "[image 1]",
    }
    notebooks.write(folder / "a.ipynb", setup, *wanted)

    ran = tools.result("run_cells", **AT, wait=3600)["content"]
    read = [tools("read_cells", **AT, cells=[n + 2]) for n in range(len(wanted))]

    for form, of_run, of_reading in zip(
        wanted.values(), ran[0]["text"].split("## Cell")[2:], read, strict=True
    ):
        assert form in of_run and form in of_reading.partition("### Output")[2]
    assert ran[0]["text"].count(" object") == 1  # Javascript's, which has no other text
    assert (255, 0, 0) in {colour for _, colour in picture(ran[1]["data"]).getcolors(1 << 20)}


@pytest.mark.parametrize(
    ("data", "wanted"),
    [
        (  # R's coef(lm(mpg ~ wt, mtcars))
            {
                "text/html": "<dl><dt>(Intercept)</dt><dd>37.285126167342</dd></dl>",
                "text/markdown": "(Intercept)\n:   37.285126167342wt\n:   -5.34447157272268\n\n",
                "text/latex": "\\begin{description*}\n\\item[wt] -5.34\n\\end{description*}\n",
                "text/plain": "(Intercept)          wt \n  37.285126   -5.344472 ",
            },
            "(Intercept)          wt \n  37.285126   -5.344472 ",
        ),
        ({"text/markdown": "'&lt;a&gt;'", "text/plain": '[1] "<a>"'}, '[1] "<a>"'),
        ({"text/plain": "_\bU_\bs_\be:"}, "Use:"),
        ({"text/html": ["<b>from\n", "R</b>"]}, "**from\nR**"),
        ({"text/plain": "<function f at 0x1>"}, "<function f at 0x1>"),
        (
            {"text/plain": "Model()", "text/html": "<p>ab</p>" * 20},
            "Model()\n" + "ab\n\n" * 19 + "ab",
        ),
        (
            {"text/html": "<script>draw(" + "1" * 9_000_000},
            "[HTML, given as text. Not shown: what its scripts draw.]",
        ),
        ({"text/html": "<div>" * 5000 + "deep"}, "<div>" * 2400),
        (
            {"application/pdf": "AAAA", "text/plain": "<Figure>"},
            "<Figure>\n[not shown: application/pdf]",
        ),
        ({"application/vnd.plotly.v1+json": "bad"}, '"bad"'),
        ({"image/svg+xml": "<svg"}, "[image/svg+xml, which could not be drawn]\n<svg"),
        ({"image/png": PNG, "text/plain": "x**2"}, "x**2\n[image 1]"),
    ],
    ids=lambda value: "" if isinstance(value, dict) else repr(value[:20]),
)
def test_the_form_that_tells_most_is_chosen(data, wanted):
    text = reported(data).text
    assert text == wanted or ("characters left out" in text and text.startswith(wanted))


def test_pictures_inside_html_are_attached_and_long_charts_abridged():
    html = f'<img alt="cat" src="data:image/png;base64,{PNG}">'
    chart = {"data": [{"y": [*range(10_000)]}], "layout": {"template": {"big": 1}}}

    result = reported({"text/html": html}, {"application/vnd.plotly.v1+json": chart})

    assert result.images == [("image/png", PNG)] and PNG not in result.text
    described = json.loads(result.text.rpartition("\n")[2])
    assert described == {"layout": {}, "data": [{"y": [*range(12), "… 9988 more"]}]}


def test_a_drawing_is_bounded_and_takes_in_no_file(tmp_path):
    Image.new("RGB", (9, 9), "red").save(hidden := tmp_path / "hidden.png")
    tall = f'<svg width="10" height="100"><image href="{hidden}" width="10" height="100"/></svg>'

    drawn = picture(reported({"image/svg+xml": tall}).images[0][1])

    assert (drawn.size, drawn.getcolors()) == ((100, 1000), [(100_000, (255, 255, 255))])


def test_a_long_word_after_an_angle_bracket_is_read_once():
    text = "<" + "a" * 2_000_000 + "\nx"  # hours, for a search that goes back over the word
    assert forms.own_text({"text/plain": text}) == text
