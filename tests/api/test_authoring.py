"""Making, checking and changing definitions through the routes."""

import re

import pytest

from jupyter_agents.agents import authoring, template
from jupyter_agents.agents.built_in import BUILT_IN
from jupyter_agents.agents.definitions import Definition, parse


def test_a_definition_is_made_changed_and_deleted_and_no_edit_is_lost(server):
    def put(name, **body):
        return server.api.request("put", f"definitions/{name}", json=body)

    text = server.api.get("definition-template")["text"].replace("My agent", "Réviseur")
    file = server.home / ".jupyter/agents/mon réviseur.toml"

    made = put("mon réviseur", text=text).json()

    assert (file.read_text(), file.stat().st_mode & 0o777) == (text, 0o600)
    assert "Réviseur" in [d["title"] for d in server.api.get("definitions")["definitions"]]
    file.write_bytes(by_hand := text.replace("\n", "\r\n").encode("utf-8-sig"))
    for name, body, status, cause in [
        ("mon réviseur", {"text": text}, 409, "already have"),
        ("mon réviseur", {"text": text, "revision": made["revision"]}, 409, "has changed"),
        ("new", {"text": 'drivr = "codex"'}, 400, "Did you mean `driver`"),
        ("new", {"text": text + "#" * 2**20}, 413, "1 MiB"),
        ("..%2Fnew", {"text": text}, 400, "A name is"),
        (".new", {"text": text}, 400, "A name is"),
    ]:
        refused = put(name, **body)
        assert refused.status_code == status and cause in refused.json()["message"]
    assert file.read_bytes() == by_hand and not list(server.home.glob(".jupyter/**/*new.toml"))

    read = server.api.get("definitions/mon réviseur")
    assert read["text"] == text
    assert put("mon réviseur", text='driver = "claude"\n', revision=read["revision"]).is_success
    assert file.read_bytes() == b'driver = "claude"\r\n'
    assert server.api.post("definition-check", text="driver = 1")["line"] == 1
    server.api.call("delete", "definitions/mon réviseur")
    assert not file.exists()
    assert server.api.get("definitions/goose")["revision"] is None
    assert server.api.request("delete", "definitions/goose").status_code == 404


def test_a_copy_of_a_built_in_definition_is_the_same_definition():
    for name, definition in BUILT_IN.items():
        assert parse(name, template.render(definition).encode()) == definition


def test_every_example_in_the_template_is_sound():
    paragraphs = template.render(Definition("codex", "Mine")).split("\n\n")
    examples = [re.findall(r"^# (\[.*\]|\w+ = .*)$", each, re.MULTILINE) for each in paragraphs]

    assert sum(map(bool, examples)) >= 12
    for lines in filter(None, examples):
        assert authoring.check("\n".join(['driver = "codex"', *lines])).fault is None


@pytest.mark.parametrize(
    ("more", "line", "fault"),
    [
        ('# modle = "x"\nmodle = "x"', 3, "Did you mean `model`?"),
        ("title = Mine", 2, "not valid TOML"),
        ('title = """Mine\n', 2, "not valid TOML"),
        ('command = "codex"', 2, "Expected `array"),
        ('[provider]\nservice = "azure"', 3, "gateway, bedrock or vertex"),
        ('[provider]\nbase_url = "http://a"\nregion = "b"', 2, "`region` needs the `service`"),
        ('[provider]\nbase_url = "http://a"\napi_key_env = "sk-1"', 2, "not the key itself"),
        ('[mcp_server.papers]\ncommand = ["a"]', 2, "Did you mean `mcp_servers`?"),
        ('[mcp_servers."a.b"]\ncommand = ["a"]', None, "only a to z"),
    ],
)
def test_a_fault_is_named_with_its_line(more, line, fault):
    verdict = authoring.check(f'driver = "codex"\n{more}')

    assert verdict.line == line and fault in verdict.fault


def test_a_sound_definition_that_could_not_start_says_why():
    cloud = 'driver = "acp"\ncommand = ["sh"]\nprovider.service = "bedrock"'

    assert "Only Codex and Claude Code" in authoring.check(cloud).obstacle
    assert "was not found" in authoring.check('driver = "acp"\ncommand = ["absent"]').obstacle
