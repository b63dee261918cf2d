"""openapi.yaml is what the structs say, and the structs are those that the handlers use."""

from typing import Annotated

import pytest
from msgspec import Meta, Struct

from jupyter_agents.api.reference import document
from jupyter_agents.api.reference.schemas import Schemas
from jupyter_agents.core import shapes
from jupyter_agents.core.schema import doc


def test_openapi_yaml_is_current():
    is_current = document.FILE.read_text("utf-8") == document.current()
    assert is_current, "Run `make reference`, or `python -m docs.reference`."


class Plain(Struct):
    name: str
    size: Annotated[Annotated[int, Meta(le=9)] | None, doc("In bytes")] = None
    newer: Annotated[bool, doc(sent="maybe")] = False


class Sparse(Struct, omit_defaults=True):
    name: str
    size: int | None = None
    id: Annotated[str, doc(sent="always")] = ""
    private: Annotated[str, doc(sent="never")] = ""


def test_a_default_makes_a_field_optional_in_a_body_but_in_a_reply_only_if_it_is_omitted():
    body, reply = Schemas({}, incoming=True), Schemas({}, incoming=False)

    assert body.of(Plain)["required"] == ["name"]
    assert reply.of(Plain)["required"] == ["name", "size"]
    assert reply.of(Plain)["properties"]["size"] == {
        "type": ["integer", "null"],
        "maximum": 9,
        "description": "In bytes",
    }
    assert reply.of(Sparse) == {
        "type": "object",
        "required": ["name", "id"],
        "properties": {
            "name": {"type": "string"},
            "size": {"type": "integer"},
            "id": {"type": "string"},
        },
    }


def test_a_description_does_not_hide_what_a_field_must_be():
    with pytest.raises(shapes.Misfit, match="`size` must be a whole number that is at most 9"):
        shapes.convert({"name": "a", "size": 10}, Plain)
