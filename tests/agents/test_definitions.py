import pytest

from jupyter_agents.agents import variables
from jupyter_agents.agents.catalog import Catalog
from jupyter_agents.agents.definitions import Definition, parse
from jupyter_agents.core.errors import Invalid

CLEAN = '''\
title = "Réviseur"
driver = "codex"
permissions = "read-only"
instructions = """
Review.
Do not edit."""

[provider]
base_url = "http://127.0.0.1:8000/v1"
'''


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace(" = ", "\xa0=\u202f").replace('"\n', '"\u200b \r\n', 3).encode("utf-8-sig"),
        CLEAN.replace('"codex"', '" Codex "').replace("read-only", "Read-Only").encode(),
        ("\n\n  " + CLEAN.replace('/v1"', '/v1 "  ') + "\n\n").encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved):
    definition = parse("r", saved)

    assert definition == parse("r", CLEAN.encode())
    assert (definition.title, definition.instructions) == ("Réviseur", "Review.\nDo not edit.")


def test_the_path_of_an_environment_keeps_its_case():
    saved = b'driver = "codex"\nenvironment = " Prefix:/Users/Ada/Env "'
    assert parse("r", saved).environment == "prefix:/Users/Ada/Env"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("latin-1"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"driver = codex", "Line 1: .* Put text in quotes"),
        (b"guard = False", "Line 1: .* Write `true` or `false`"),
        (b"limit = 5,000", "Line 1: .* Write a number as"),
        ("driver = “codex”".encode(), "not with “"),
        (b"", "lacks `driver`"),
        (b'driver = "gpt"', "must be codex, claude"),
        (b'driver = "acp"', "needs a `command`"),
        (b'driver = "acp"\ncommand = "opencode acp"', "`command` must be a list, not text"),
        (b'Driver = "codex"', "Did you mean `driver`"),
        (CLEAN.encode() + b'model = "x"', "Line 10: The key `model` belongs above"),
        (b'driver = "codex"\n[env]\nA = "1"\nenvironment = "sandbox"', "`environment` belongs"),
        (b'driver = "codex"\nprovider.base_url = "localhost:8000"', "not an http"),
        (b'driver = "codex"\n[mcp_servers.papers]', "either `command` or `url`"),
        (b"x = " + b"[" * 5000, "nested too deeply"),
    ],
)
def test_a_bad_file_names_its_cause(content, cause):
    with pytest.raises(Invalid, match=cause):
        parse("bad", content)


def test_spaces_inside_a_text_are_kept():
    text = 'driver = "codex" # it\'s\ntitle = \'a\xa0b\'\ninstructions = """"\\"\nOui\xa0!"""\xa0'

    definition = parse("r", text.encode())

    assert (definition.title, definition.instructions) == ("a\xa0b", '""\nOui\xa0!')


def test_the_first_config_folder_wins(tmp_path):
    for place in ("user", "system"):
        (tmp_path / place / "agents").mkdir(parents=True)
        (tmp_path / place / "agents/codex.toml").write_text(f'driver = "codex"\ntitle = "{place}"')

    assert Catalog([tmp_path / "user", tmp_path / "system"], None).get("codex").title == "user"


def test_jupyters_tokens_never_reach_an_agent(monkeypatch):
    hidden = {"JUPYTERHUB_API_TOKEN", "JPY_API_TOKEN", "JUPYTER_TOKEN", "JUPYTER_TOKEN_FILE"}
    for name in (*hidden, "JUPYTER_GATEWAY_AUTH_TOKEN"):
        monkeypatch.setenv(name, "a-token")
    monkeypatch.setenv("CONDA_PREFIX", "value")

    env = variables.for_agent(Definition(driver="codex"))

    assert not {*hidden, "JUPYTER_GATEWAY_AUTH_TOKEN"} & set(env)
    assert env["CONDA_PREFIX"] == "value"
