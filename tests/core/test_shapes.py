"""Whatever is wrong with a request's body is said in plain words."""

import re

import msgspec
import pytest

from jupyter_agents.api.reference import document
from jupyter_agents.api.sessions.lifecycle import Choice, NewSession, Page, SessionEdit
from jupyter_agents.core import shapes

JARGON = re.compile(r"Expected|\$\.|`(str|int|array|object|bool)\b|\| null|not of a kind")


@pytest.mark.parametrize(
    ("shape", "given", "message"),
    [
        (Choice, {}, "It lacks `option`."),
        (NewSession, {"agent": None}, "`agent` must be text, not null."),
        (
            SessionEdit,
            {"title": "t" * 201},
            "`title` is too long: it has 201 characters, and may have 200.",
        ),
        (
            SessionEdit,
            {"permissions": "all"},
            "`permissions` must be read-only, ask, edit or auto.",
        ),
        (
            NewSession,
            {"agent": "a", "window": {"rows": 0}},
            "`window.rows` must be a whole number that is at least 1 and at most 200.",
        ),
        (
            NewSession,
            {"agent": "a", "command": ["a"] * 9999 + [True, 1]},
            "Item 10000 of `command` must be text, not true.",
        ),
        (
            NewSession,
            {"agent": "a", "command": ["a\0"]},
            "Item 1 of `command` has a character that is not allowed there.",
        ),
    ],
)
def test_a_fault_is_named_in_plain_words(shape, given, message):
    with pytest.raises(shapes.Misfit) as caught:
        shapes.convert(given, shape)

    assert str(caught.value) == message


def test_a_query_has_its_numbers_as_text():
    assert shapes.convert({"limit": "5"}, Page, strict=False).limit == 5
    with pytest.raises(shapes.Misfit, match="`limit` must be a whole number that is at least 1"):
        shapes.convert({"after": "3", "limit": "many"}, Page, strict=False)


def test_no_field_of_any_route_is_refused_in_jargon():
    operations = [method.operation for _, method in document.methods()]
    taken = [shape for each in operations for shape in (each.query, each.body)]
    bodies = {shape for shape in taken if isinstance(shape, type)}
    wrong = (None, True, -1, 1.5, "", "\0" * 5000, [], [None], [{}], {}, {"a": []})
    messages = []
    for shape in bodies:
        for field in msgspec.structs.fields(shape):
            for value in wrong:
                try:
                    shapes.convert({field.name: value}, shape)
                except shapes.Misfit as misfit:
                    messages.append(str(misfit))

    assert len(messages) > 500
    assert [message for message in messages if JARGON.search(message)] == []
