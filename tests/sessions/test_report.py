"""The project's report counts what survives of agents' work, and says no more than it knows."""

import json
import re

from jupyter_agents.history.records import PackageChange
from jupyter_agents.live.kernels.variables.records import VariableChange
from jupyter_agents.sessions import export
from jupyter_agents.sessions.records import GitOperation
from jupyter_agents.sessions.reports import facts, handin, project, report_page
from jupyter_agents.sessions.review import undoing
from jupyter_agents.sessions.transcript.path_filter import PathFilter
from tests.history.project import ADA, numbered
from tests.sessions import in_process
from tests.support import notebooks


async def test_the_report_follows_lines_through_edits_undos_reviews_and_renames(sessions):
    root, history = sessions.services.root, sessions.services.history
    assert (await project.report(sessions, bool)).statement.startswith("No use of an AI")
    (root / "a.py").write_text(numbered(10))
    (root / "mine.png").write_bytes(b"\0mine")
    notebooks.write(root / "n.ipynb", "mine = 1", "old = 1")
    session = await in_process.start(sessions)

    async def agent(script, session=session):
        return (await in_process.run(session, f"sh({script!r})"))["id"]

    cells = json.dumps(notebooks.document("mine = 1", "old = 2", "new = 1"))
    first = await agent(
        "sed -i 's/line 1/kept/; s/line 4/unread/; s/line 7/rewritten/' a.py; "
        f"echo '{cells}' > n.ipynb; seq 500 > t.csv; echo x > .hidden.py; mv mine.png moved.png"
    )
    await undoing.undo(session, [await agent("echo undone >> a.py; echo 1 > gone.py")], ADA)
    hunk = (await history.turn_diff([first], "a.py")).hunks[0]
    await history.keep([first], ["n.ipynb"], parts={"a.py": [hunk.id]})
    (root / "a.py").write_text((root / "a.py").read_text().replace("rewritten", "mine"))
    await history.refresh()
    for turn in await session.transcript.turns():
        turn.model = "small"  # This agent names none.
        session.transcript.save_turn(turn)
    (root / "a.py").rename(root / "b.py")
    (root / "t.csv").rename(root / "<b>.csv")
    erased = await sessions.create("fake", ADA, "", None, None)
    await agent("echo Words > paper.md", erased)
    await sessions.delete(erased)

    report = await project.report(sessions, lambda path: not path.startswith("."))

    counts = {f.path: (f.by_agents, f.total, f.reviewed) for f in report.files}
    assert counts == {
        "<b>.csv": (1, 1, 0),
        "b.py": (2, 10, 1),
        "n.ipynb": (2, 3, 2),
        "paper.md": (1, 1, 0),
    }
    passages = [(p.start, p.turn, p.reviewed) for p in report.files[1].passages]
    assert passages == [(2, first, True), (5, first, False)]
    assert [(use.model, use.turns) for use in report.agents] == [("small", 2), (None, 1)]
    assert re.sub(r"(On|From|As of) \d[^,]*", "Then", report.statement) == (
        "Then, we used the AI coding agent fake (small), in 3 turns of 2 sessions. "
        "Then, agents had written 2 of the 10 lines in 1 code file, all or part of 2 of the "
        "3 cells in 1 notebook, 1 of the 1 line in 1 text file and the present version of "
        "1 other file. A person marked 1 of the 2 lines of code, 2 of the 2 cells, "
        "0 of the 1 line of text and 0 of the 1 other file as reviewed."
    )
    assert any(limit.startswith("Deleted sessions: 1.") for limit in report.limits)
    assert any(limit.startswith("Files that Jupyter hides") for limit in report.limits)
    page = report_page.write(report, str).decode()
    assert "<b>" not in page and "Reviewed: lines 2.<br>Not reviewed: lines 5." in page

    session.record.agent = "command"
    assert "own command: 1." in str((await project.report(sessions, bool)).limits)


async def test_exports_and_hand_ins_list_what_a_turn_changed_besides_files(sessions):
    session = await in_process.start(sessions)
    await in_process.run(session, "say('Done.')")
    (turn,) = await session.transcript.turns()
    turn.variables = [VariableChange("n.ipynb", "df", "modified", "9 rows", "8 rows")]
    turn.packages = [PackageChange("scipy", "1", "2")]
    turn.git = [GitOperation("commit", "Committed it", "abcdef012")]
    session.transcript.save_turn(turn)

    markdown = b"".join([piece async for piece in export.as_markdown(session, PathFilter(None))])
    ran = await facts.turns_of(sessions.services.store, [session])
    page = handin.Page([session.record], str, ran).turn(ran[0].turn, [], [], {}, None)

    for said in ("df in n.ipynb, modified: 9 rows → 8 rows", "scipy 1 → 2", "it (abcdef0)"):
        assert said in markdown.decode() and said in page.decode()
