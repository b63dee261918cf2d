"""A restore tells which of each turn's files and parts it undid or redid."""

from jupyter_agents.history.records import Effect
from tests.history.project import ADA, numbered


async def test_undo_redo_and_the_undo_of_a_redo_each_tell_what_they_did(make_project):
    project = await make_project({"a": numbered(20)})
    history = project.history
    first = await project.run("sed -i 's/line 2$/top/; s/line 18/end/' a; echo b > b")
    second = await project.run("echo c > c")
    top = (await history.turn_diff([first], "a")).hunks[0].id

    async def effects(outcome):
        found = await history.effects(outcome.id, [first, second])
        return found[first], found[second]

    part = await project.undo(first, parts={"a": [top]})
    assert await effects(part) == (Effect(undone={("a", top)}, partly=True), Effect())

    rest = await project.undo(first, second)
    undone = Effect(undone={("a", ""), ("b", "")}), Effect(undone={("c", "")})
    assert await effects(rest) == undone

    redo = await history.undo_restore(rest.id, ADA)
    redone = Effect(redone={("a", ""), ("b", "")}, partly=True), Effect(redone={("c", "")})
    assert await effects(redo) == redone
    assert redone[0].paths == {"a", "b"}

    assert await effects(await history.undo_restore(redo.id, ADA)) == undone


async def test_a_rewind_tells_only_of_the_turns_that_still_stood(make_project):
    project = await make_project({"a": "a"})
    checkpoint = await project.history.checkpoint("", ADA)
    first, second = await project.run("echo 1 > a"), await project.run("echo 2 > a")
    await project.undo(second)

    outcome = await project.history.restore(ADA, checkpoint)

    effects = await project.history.effects(outcome.id, [first, second])
    assert effects == {first: Effect(undone={("a", "")}), second: Effect()}
