"""Which files make the policy, and what a person's own files and variables can do to it."""

from pathlib import Path

import pytest

from jupyter_agents.agents import policy
from jupyter_agents.agents.catalog import Catalog
from jupyter_agents.core.errors import Forbidden, Missing


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Writes the system's policy file, and reads the policy."""
    (folder := tmp_path / "etc").mkdir()
    monkeypatch.setattr(policy, "SYSTEM_FOLDERS", (folder,))
    monkeypatch.setattr(policy, "_last", ({}, policy.Policy()))
    monkeypatch.setattr(policy, "_SETTLE", 0)

    def write(content):
        (folder / policy.FILE).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return policy.refresh()

    return write


def define(folder, name, text):
    (folder / "agents").mkdir(parents=True, exist_ok=True)
    (folder / f"agents/{name}.toml").write_text(text)


def test_a_file_from_notepad_reads_like_a_clean_one(system):
    rules = system(
        '\ufeffmax_permissions = " Ask "\r\ninstructions = """\r\nExpliquez à fond.\r\n"""'
    )
    assert (rules.off, rules.max_permissions, rules.instructions) == (
        None,
        "ask",
        "Expliquez à fond.",
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("enabled = flase", "not valid TOML"),
        ("enable = false", "Did you mean `enabled`?"),
        ('enabled = "no"', "`enabled`"),
        ("turns_per_day = -1", "`turns_per_day`"),
        ('max_permissions = "all"', "`max_permissions` must be read-only"),
        ('timezone = "Mars/Olympus"', "`timezone` must be"),
        ('[provider]\nbase_url = "http://gateway.test"\nenabled = false', "belongs above"),
        ("enabled = true".encode("utf-16"), "not UTF-8"),
        ("", "empty"),
    ],
)
def test_a_broken_file_switches_agents_off_until_it_is_mended(system, content, cause):
    assert policy.FILE in (off := system(content).off) and cause in off
    with pytest.raises(Forbidden, match="Agents are off"):
        Catalog([], None).get("codex")
    assert system("enabled = true").off is None


def test_a_named_file_that_is_missing_or_a_dead_link_switches_agents_off(
    system, tmp_path, monkeypatch
):
    assert policy.refresh().off is None
    (link := tmp_path / "etc" / policy.FILE).symlink_to(tmp_path / "unmounted")
    assert "No such file" in policy.refresh().off
    link.unlink()
    monkeypatch.setenv(policy.VARIABLE, str(tmp_path / "unmounted"))
    assert "No such file" in policy.refresh().off


def test_a_second_file_can_only_add_rules(system, tmp_path, monkeypatch):
    mine = tmp_path / "mine"
    define(mine, "codex", 'driver = "terminal"\ncommand = ["sh"]')
    (mine / "policy.toml").write_text(
        'enabled = true\nown_definitions = true\nallowed_agents = ["codex", "claude"]\n'
        'max_permissions = "auto"\nturns_per_day = 999\ntokens_per_day = 7\n'
        'environment = "project"\nprovider.base_url = "http://mine.test"'
    )
    monkeypatch.setenv(policy.VARIABLE, str(mine / "policy.toml"))
    rules = system(
        'own_definitions = false\nallowed_agents = ["codex"]\nmax_permissions = "ask"\n'
        'turns_per_day = 5\nenvironment = "sandbox"\nprovider.base_url = "http://site.test"'
    )

    assert (rules.allowed_agents, rules.turns_per_day, rules.tokens_per_day) == (["codex"], 5, 7)
    codex = Catalog([mine], ["codex", "claude"]).get("codex")
    assert (codex.driver, codex.permissions, codex.environment) == ("codex", "ask", "sandbox")
    assert codex.provider.base_url == "http://site.test"
    assert system("enabled = false").off


def test_a_persons_definitions_give_way_to_the_sites(system, tmp_path):
    define(tmp_path / "etc", "tutor", 'driver = "codex"\ninstructions = "Be brief."')
    for name in ("tutor", "codex", "mine"):
        define(tmp_path / "home", name, 'driver = "claude"\npermissions = "auto"')
    catalog = Catalog([tmp_path / "home"], None)

    system('instructions = "Explain."\nmax_permissions = "edit"')
    assert (catalog.get("mine").instructions, catalog.get("mine").permissions) == (
        "Explain.",
        "edit",
    )

    system('instructions = "Explain."\nallowed_agents = ["tutor", "codex"]')
    assert catalog.get("tutor").instructions == "Be brief.\n\nExplain."
    assert catalog.get("codex").driver == "codex"
    assert [listing.name for listing in catalog.listings()] == ["codex", "tutor"]
    with pytest.raises(Forbidden, match="It allows: tutor, codex"):
        catalog.get("claude")

    system("own_definitions = false")
    assert catalog.get("tutor").driver == "codex"
    with pytest.raises(Missing):
        catalog.get("mine")
    with pytest.raises(Forbidden, match="only its own agents"):
        catalog.get("command")


def test_a_required_environment_still_allows_a_private_copy_in_it(system):
    rules = system('environment = "sandbox"')
    assert rules.placed("project") == rules.placed("container") == "sandbox"
    assert rules.placed("disposable-container") == "disposable-sandbox"
    rules.check_environment("disposable-sandbox")
    with pytest.raises(Forbidden, match="`sandbox`"):
        rules.check_environment("project")


def test_the_sample_is_sound_with_every_line_in_use(system):
    sample = (Path(__file__).parents[2] / "deploy/agents-policy.toml").read_text()
    assert system(sample).off is None
    rules = system(sample.partition("\n\n")[2].replace("\n# ", "\n"))
    assert rules.off is None and rules.provider and "tutor" in rules.instructions
