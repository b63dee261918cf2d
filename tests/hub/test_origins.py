"""What a viewer learns of how a file was made."""

from tests.support import notebooks
from tests.support.notebooks import Hands


def test_a_viewer_sees_agents_runs_but_not_peoples_own(lab):
    (folder := lab.root / "origins").mkdir()
    notebooks.write(folder / "a.ipynb")
    tools = Hands(lab, folder)
    tools("run_code", path="a.ipynb", code="base = 1")
    notebooks.run_as_person(lab, "base += 41", "origins/a.ipynb")
    tools("run_code", path="a.ipynb", code="open('sum.txt', 'w').write(str(base))")
    tools.end()

    def codes(role):
        runs = lab.client(role).get("history/origin", path="origins/sum.txt")["runs"]
        return [run["code"] for run in runs[:-1]]

    assert (codes("editor"), codes("viewer")) == (["base = 1", "base += 41"], ["base = 1"])
    lab.api.call("delete", tools.chat.path)
    for session in lab.api.http.get("api/sessions").json():
        if session["path"] == "origins/a.ipynb":
            lab.api.http.delete(f"api/sessions/{session['id']}")
