"""What a turn and its undoing tell history, the transcript and the agent."""

from jupyter_agents.history.records import Change
from jupyter_agents.sessions.briefing import notes
from jupyter_agents.sessions.records import Context, TurnRecord
from jupyter_agents.sessions.review import overview, undoing
from jupyter_agents.sessions.store.database import SessionStore, put_turn
from tests.history.project import ADA
from tests.sessions.in_process import run, start


async def test_a_rewind_past_an_undo_is_what_stands_to_be_redone(sessions):
    project, session = sessions.services.workspace, await start(sessions)
    (file := project.root / "a.txt").write_text("first")
    checkpoint = await project.checkpoint("Before", ADA)
    turn = await run(session, "sh('echo agent > a.txt')")
    await undoing.undo(session, [turn["id"]], ADA)
    file.write_text("a person's")

    rewind = await undoing.restore(
        sessions, project, ADA, lambda history: history.restore(ADA, checkpoint)
    )

    review = await overview.review(session, turn["id"])
    assert [undo.restore for undo in review.undos] == [rewind.id]


async def test_a_turn_is_read_back_as_it_was_last_stored_however_many_its_changes(tmp_path):
    store, later = SessionStore(), TurnRecord("later", ADA, "")
    await store.open(tmp_path / "sessions.db")
    for count in (0, 2000, 2001, 1):
        changes = [Change(f'"é"/{number}', "deleted", "exact") for number in range(count)]
        turn = TurnRecord("first", ADA, '"changes":[]', "completed", changes=changes)
        await store.write(put_turn("s", turn), put_turn("s", later))
        assert await store.turns("s") == [turn, later]
    assert await store.turns("s", open=True) == [later]
    await store.close()


def test_notes_are_stored_as_their_text_and_read_back_with_their_kind():
    context = Context()
    left = [notes.about_project("<task-result>"), notes.task_result({"id": "t"})]
    left += [notes.task_reminder("Fit it"), notes.site_instructions(None)]

    notes.add(context, *left)

    assert context.notes[0] == "<project-note>\n<task-result>\n</project-note>"
    assert (notes.pending(context), notes.pending_results(context)) == (left, [left[1]])
