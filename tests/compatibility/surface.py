"""Lists the public surface, one line for each thing that a program may rely on.

python -m tests.compatibility.surface > tests/compatibility/surface.txt
"""

import argparse
import re
from pathlib import Path

import yaml

import jupyter_agents
from jupyter_agents import cli, hub
from jupyter_agents.agents.built_in import BUILT_IN
from jupyter_agents.agents.definitions import Container, Definition, Isolation, McpServer, Provider
from jupyter_agents.agents.environments import ENVIRONMENTS
from jupyter_agents.agents.policy import VARIABLE, Rules
from jupyter_agents.app import JupyterAgents
from jupyter_agents.hub import HubAuthorizer, roles
from jupyter_agents.sessions.course import audit
from jupyter_agents.sessions.files.exchange import OUTBOX
from tests.support import spec


def resolved(node):
    while "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        node = spec.SPEC["components"][kind][name]
    return node


def fields(schema, prefix=""):
    """A schema's fields and their fixed values. A named schema is listed on its own."""
    for value in schema.get("enum", [schema["const"]] if "const" in schema else []):
        yield f"{prefix} = {value}"
    if "$ref" in schema:
        yield f"{prefix} is {schema['$ref'].rpartition('/')[2]}"
        for base in resolved(schema).get("allOf", ()):  # What extends a schema is still one of it.
            yield from fields(base, prefix) if "$ref" in base else ()
    for inner in [*schema.get("allOf", ()), *schema.get("oneOf", ()), *schema.get("anyOf", ())]:
        yield from fields(inner, prefix)
    if "items" in schema:
        yield from fields(schema["items"], f"{prefix}[]")
    for name, inner in schema.get("properties", {}).items():
        yield from list(fields(inner, f"{prefix}.{name}")) or [f"{prefix}.{name}"]


def routes():
    for method, path in spec.operations():
        item, route = spec.SPEC["paths"][path], f"route {method.upper()} {path}"
        operation = item[method]
        for parameter in map(
            resolved, [*item.get("parameters", ()), *operation.get("parameters", ())]
        ):
            if parameter["in"] == "query":
                yield f"{route} ?{parameter['name']}"
        parts = {"body": operation.get("requestBody", {}), **operation["responses"]}
        for part, described in parts.items():
            content = resolved(described).get("content", {}).get("application/json", {})
            if described and part != "4XX":
                named = f"{route} {part}"
                yield from list(fields(content.get("schema", {}), named)) or [named]
    for name, schema in spec.SPEC["components"]["schemas"].items():
        yield from fields(schema, f"schema {name}")


def commands():
    (group,) = (a for a in cli._parser()._actions if isinstance(a, argparse._SubParsersAction))
    for name, parser in group.choices.items():
        for action in parser._actions:
            yield from (f"command {name} {word}" for word in action.option_strings or [action.dest])


def lab_commands():
    """Saved workspaces, people's shortcuts and other extensions name them."""
    ids = Path(__file__).parents[2] / "labextension/src/common/commands.ts"
    return [f"lab-command {id}" for id in re.findall(r"'(agents:[\w-]+)'", ids.read_text())]


def surface():
    lines = [*routes(), *commands(), *lab_commands()]
    lines += [f"setting {name}" for name in JupyterAgents.class_own_traits(config=True)]
    for table in (Definition, Provider, McpServer, Isolation, Container, Rules):
        lines += [f"key {table.__name__}.{name}" for name in table.__struct_fields__]
    for module in (jupyter_agents, hub):
        lines += [f"python {module.__name__}.{name}" for name in module.__all__]
    lines += [f"agent {name}" for name in BUILT_IN]
    lines += [f"environment {name}" for name in ENVIRONMENTS]
    lines += [f"variable {name}" for name in (OUTBOX, VARIABLE)]
    lines += [f"scope {name}" for name in (roles.EDIT, roles.ADMIN)]
    lines += [
        f"setting HubAuthorizer.{name}" for name in HubAuthorizer.class_own_traits(config=True)
    ]
    for file in Path(audit.__file__).with_name("event_schemas").iterdir():
        schema = yaml.safe_load(file.read_text())
        lines += fields(schema, f"audit {schema['$id']}")
    return sorted(set(lines))


if __name__ == "__main__":
    print(*surface(), sep="\n")
