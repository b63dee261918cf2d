"""Search finds titles, questions and answers by the same rules as the rest."""

import contextlib
import sqlite3

from jupyter_agents.sessions.store import schema
from jupyter_agents.testing import Ask, Say


def test_a_title_is_found_by_its_words(server):
    title = "Résumé of Q3/Q4 budget: final"
    chat = server.api.start("fake", title=title)
    server.api.start("fake", title="数据分析 draft")

    def titles(query):
        return [each["title"] for each in server.api.get("search", query=query)["titles"]]

    for query in ("budget final", "resume", '"Q4 budget"', "FINAL bud", "Re\u0301sume\u0301"):
        assert titles(query) == [title], query
    assert titles('"final budget"') == titles("budget draft") == titles(chat.id) == []
    assert titles("据分") == ["数据分析 draft"]
    assert title in server.cli("search", "resume").stdout
    chat.configure(title="Forecast")
    assert (titles("resume"), titles("forecast")) == ([], ["Forecast"])


def test_questions_and_typed_answers_are_found_also_in_an_older_index(new_server, script):
    server = new_server()
    server.define_fake()
    chat = server.start().api.start("codex")

    def found(query):
        matches = server.api.get("search", query=query)["matches"]
        return [m["kind"] for m in matches if m["kind"] in ("question", "answer")]

    turn = chat.prompt(script(Ask("Which scale?", ["Celsius", "Kelvin"]), Say("Fine.")))
    request = chat.request()
    assert found("scale") == ["question"]  # So the answer is indexed apart from its question.
    chat.answer(request, "allow_text", text="Réaumur, please")
    chat.finish(turn)
    server.api.start("fake").run("ask()")
    assert (found("reaumur"), found("yes")) == (["answer"], [])

    server.stop()
    (file,) = server.home.glob("data/agents/*/sessions.db")
    with contextlib.closing(sqlite3.connect(file)) as db, db:
        db.execute("DELETE FROM passages WHERE kind IN ('question', 'answer')")
        db.executescript(schema.MIGRATIONS[schema.MIGRATIONS.index(schema.WITH_ANSWERS)])
    server.start()
    assert (found("scale"), found("reaumur")) == (["question"], ["answer"])
