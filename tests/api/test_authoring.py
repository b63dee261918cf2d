"""Making, checking and changing definitions through the routes."""

import re

import pytest

from jupyter_agents.agents import policy
from jupyter_agents.agents.built_in import BUILT_IN
from jupyter_agents.agents.catalog import Catalog
from jupyter_agents.agents.definitions import Definition, parse
from jupyter_agents.agents.setup import authoring, template


def check(text, name=None, allowed=None):
    return authoring.check(Catalog([], allowed), text, name, lambda _: None)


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
        assert check("\n".join(['driver = "codex"', *lines])).fault is None


@pytest.mark.parametrize(
    ("more", "line", "fault"),
    [
        ('# modle = "x"\nmodle = "x"', 3, "Did you mean `model`?"),
        ("title = Mine", 2, "not valid TOML"),
        ('title = """Mine\n', 2, "not valid TOML"),
        ('command = "codex"', 2, '`command` must be a list, not text. For example: `["'),
        ('[provider]\nservice = "azure"', 3, "gateway, bedrock or vertex"),
        ('[provider]\nbase_url = "http://a"\nregion = "b"', 4, "`region` needs the `service`"),
        ('[provider]\nbase_url = "http://a"\napi_key_env = "sk-1"', 4, "not the key itself"),
        ('[mcp_server.papers]\ncommand = ["a"]', 2, "Did you mean `mcp_servers`?"),
        ('[mcp_servers."a.b"]\ncommand = ["a"]', 2, "only a to z"),
        ('[env]\nA = "1"\nmodel = "x"', 4, "`model` belongs above the first [table]"),
        ('[env]\ninstructions = """\nBe\nkind."""', 3, "Here it is part of [env]."),
        ('[env]\nsuggestions = [\n"a",\n]', 3, "`suggestions` belongs above"),
        ('[env]\nbase_url = "http://a"', 3, "`base_url` belongs below [provider]"),
        ('[mcp_servers.a]\nurl = "http://a"\n[mcp_servers.a.headers]\nmodel = "x"', 5, "above"),
        ('base_url = "http://a"', 2, "`base_url` belongs below [provider]"),
        ('[env]\nA = "1"\nPORT = 8000', 4, "`env.PORT` must be text, not 8000."),
        ('[env]\nA = "1"\n"A=B" = "2"', 4, "cannot have a key named 'A=B'"),
        ('[provider]\n\n# [\nbase_url = "http://a:port"', 5, "not an http"),
        ('[mcp_servers.a]\nurl = "http://a"\n[mcp_servers.b]\nurl = "b"', 5, "not an http"),
        ('[mcp_servers.a]\ncommand = ["a"]\n[mcp_servers.b]\ncommand = []', 5, "not be empty"),
        ('instructions = """\ncpus = [\n"""\n[container]\ncpus = 0', 6, "at least 0.01"),
        ('[container]\nimage = "a"\r\nmemory = "lots"\r\n', 4, "a size such as"),
        ('[isolation]\nreadable = ["a", 2]', 3, "Item 2 of `isolation.readable` must be text"),
        ('scripted = "yes"', 2, "`scripted` must be true or false, not text."),
        ('driver = "claude"', 2, "set further up already"),
    ],
)
def test_a_fault_is_named_with_its_line(more, line, fault):
    verdict = check(f'driver = "codex"\n{more}')

    assert verdict.line == line and fault in verdict.fault


def test_a_variable_may_have_a_keys_name_where_that_is_plainly_meant():
    assert check('driver = "codex"\nenv = { model = "x" }').fault is None
    assert check('driver = "codex"\n[env]\nMODEL = "x"').fault is None


def test_a_name_that_replaces_an_agent_or_is_not_allowed_is_pointed_out(monkeypatch):
    text = 'driver = "codex"'

    assert [check(text, name).replaces for name in ("claude", "mine")] == ["Claude Code", None]
    assert "`allowed_agents`" in check(text, "mine", allowed=["codex"]).barred
    assert check(text, "mine", allowed=["mine"]).barred is None
    for reader in ("current", "refresh"):
        monkeypatch.setattr(policy, reader, lambda: policy.Policy(allowed_agents=["tutor"]))
    assert check(text, "mine").barred == "This site does not allow 'mine'. It allows: tutor."


def test_a_sound_definition_that_could_not_start_says_why():
    cloud = 'driver = "acp"\ncommand = ["sh"]\nprovider.service = "bedrock"'

    assert "Only Codex and Claude Code" in check(cloud).obstacle
    assert "was not found" in check('driver = "acp"\ncommand = ["absent"]').obstacle
