"""Holds every reply and WebSocket message in the tests to openapi.yaml."""

import functools
import re
from pathlib import Path

import jsonschema
import yaml

import jupyter_agents.api

SPEC = yaml.safe_load(Path(jupyter_agents.api.__file__).with_name("openapi.yaml").read_text())
METHODS = ("get", "post", "put", "patch", "delete")


def operations():
    return [(m, path) for path, item in SPEC["paths"].items() for m in METHODS if m in item]


@functools.cache
def _validator(pointer):
    return jsonschema.Draft202012Validator({**SPEC, "$ref": pointer})


def check_message(message, schema="ServerMessage"):
    _validator(f"#/components/schemas/{schema}").validate(message)


def check_reply(method, path, response):
    assert response.status_code < 500, response.text
    pointer = "#/components/responses/Refused"
    if response.status_code < 400:
        template = next(
            t for t in SPEC["paths"] if re.fullmatch(re.sub(r"{\w+}", "[^/]+", t), path)
        )
        status = str(response.status_code)
        described = SPEC["paths"][template][method]["responses"][status]
        here = f"#/paths/{template.replace('/', '~1')}/{method}/responses/{status}"
        pointer = described.get("$ref", here)
        if "$ref" not in described and "application/json" not in described.get("content", {}):
            return
    _validator(pointer + "/content/application~1json/schema").validate(response.json())
