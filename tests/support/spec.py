"""Holds every reply and WebSocket message in the tests to openapi.yaml."""

import contextlib
import functools
import re
from pathlib import Path
from urllib.parse import quote

import jsonschema
import jsonschema_rs
import yaml

_FILE = Path(__file__).parents[2] / "jupyter_agents/api/openapi.yaml"
SPEC = yaml.load(_FILE.read_text(), yaml.CSafeLoader)
_PATTERNS = {path: re.compile(re.sub(r"{\w+}", "[^/]+", path)) for path in SPEC["paths"]}
METHODS = ("get", "post", "put", "patch", "delete")


def operations():
    return [(m, path) for path, item in SPEC["paths"].items() for m in METHODS if m in item]


@functools.cache
def _quick_validator(pointer):
    return jsonschema_rs.Draft202012Validator({**SPEC, "$ref": quote(pointer, safe="#/")})


def _validate(pointer, value):
    """jsonschema is slow, so it judges only what the quick validator refuses or cannot read."""
    quick = _quick_validator(pointer)
    with contextlib.suppress(ValueError):  # such as for half of a surrogate pair
        if quick.is_valid(value):
            return
    jsonschema.Draft202012Validator({**SPEC, "$ref": pointer}).validate(value)


def check_message(message, schema="ServerMessage"):
    _validate(f"#/components/schemas/{schema}", message)


def check_reply(method, path, response):
    assert response.status_code < 500, response.text
    pointer = "#/components/responses/Refused"
    if response.status_code < 400:
        template = next(t for t, pattern in _PATTERNS.items() if pattern.fullmatch(path))
        status = str(response.status_code)
        described = SPEC["paths"][template][method]["responses"][status]
        here = f"#/paths/{template.replace('/', '~1')}/{method}/responses/{status}"
        pointer = described.get("$ref", here)
        if "$ref" not in described and "application/json" not in described.get("content", {}):
            return
    _validate(pointer + "/content/application~1json/schema", response.json())
