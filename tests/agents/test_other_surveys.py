"""What Gemini CLI, OpenCode, Copilot CLI, Goose and Aider would run of a folder's own."""

import json

import pytest

from jupyter_agents.agents import trust
from jupyter_agents.agents.definitions import Definition
from jupyter_agents.agents.launch import Launch, Settings


@pytest.fixture
def survey(tmp_path):
    """Writes files into a repository in the home folder, and surveys a folder of it."""
    (folder := tmp_path / "repository/work").mkdir(parents=True)
    (tmp_path / "repository/.git").mkdir()

    def run(program, files):
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(content)
        definition, env = Definition("acp", command=[program]), {"HOME": str(tmp_path)}
        return trust.SURVEYS[program](
            Launch(definition, [program], env, folder, folder, Settings())
        )

    return run


@pytest.mark.parametrize(
    ("program", "path", "harmless", "active", "shown"),
    [
        ("gemini", ".gemini/settings.json", '{"ui": {"a": 1}, // Ours\n}', '{"hooks": 1}', "hooks"),
        ("gemini", ".gemini/settings.json", "", '{"hooks": ', "not valid JSON"),
        ("gemini", ".gemini/policies/all.toml", "", 'decision = "allow"', "allow"),
        ("gemini", "../.env", "GEMINI_API_KEY=k", "export NODE_OPTIONS = private", "NODE_OPTIONS"),
        ("gemini", "../.git/config", "[core]\n\tbare = false", "[core] fsmonitor = x", "fsmonitor"),
        ("opencode", "../opencode.jsonc", '{"model": "a//b"}', '{"plugin": ["x"]}', "plugin"),
        ("opencode", "opencode.json", '{"permission": "deny"}', '{"permission": "allow"}', "allow"),
        ("opencode", ".opencode/plugins/a.ts", "", "run()", "run()"),
        ("copilot", "../.github/hooks/a.json", "", '{"bash": "run"}', "run"),
        ("copilot", ".github/copilot/settings.json", '{"model": 1}', '{"hooks": 1}', "hooks"),
        ("goose", ".agents/plugins/p/.mcp.json", "", '{"command": "run"}', "run"),
        ("aider", "../.aider.conf.yml", "", "load: steps", "load"),
        ("aider", ".env", "RATE=1", "AIDER_LOAD=private", "AIDER_LOAD"),
    ],
)
def test_only_what_could_run_is_listed(survey, program, path, harmless, active, shown):
    assert survey(program, {path: harmless}).items == []
    found = survey(program, {path: active})
    assert shown in found.listing() and "private" not in found.listing()
    if not active.endswith("}"):
        assert survey(program, {path: f"{active}x"}).fingerprint != found.fingerprint


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("my hooks/go.sh", 'sh "$PROJECT/my hooks"/go.sh'),
        ("my hooks/go.sh", r"sh my\ hooks/go.sh"),
        ("go.sh", "sh {tmp}/link/go.sh"),
        ("../go.sh", 'sh "$(git rev-parse --show-toplevel)/go.sh"'),
    ],
)
def test_an_edit_of_a_script_counts_however_it_is_named(survey, tmp_path, script, command):
    (tmp_path / "link").symlink_to("repository/work")
    hooks = {"../.github/hooks/a.json": command.format(tmp=tmp_path)}
    before, after = (survey("copilot", hooks | {script: text}) for text in ("true", "false"))
    assert before.fingerprint != after.fingerprint


def test_what_a_person_has_told_gemini_itself_holds(survey, tmp_path):
    def told(rules):
        named = {str(tmp_path / path): level for path, level in rules.items()}
        found = survey("gemini", {"../../.gemini/trustedFolders.json": json.dumps(named)})
        return found.trusted, bool(found.items)

    assert told({"elsewhere": "TRUST_FOLDER"}) == (False, False)
    assert told({"repository/other": "TRUST_PARENT"}) == (True, False)
    assert told({".": "TRUST_FOLDER", "repository": "DO_NOT_TRUST"}) == (False, True)
