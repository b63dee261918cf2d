"""A folder's own hooks and settings run only after a person has trusted that folder."""

import json

import pytest

from jupyter_agents.agents.definitions import Definition
from jupyter_agents.agents.launch import Launch, Settings
from jupyter_agents.agents.trust.claude import survey
from jupyter_agents.testing import Run, Say
from tests.support.jobs import waiting_command
from tests.support.programs import define_programs
from tests.support.tasks import start_task
from tests.support.terminal import Terminal
from tests.support.waiting import until


def put(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content))


def hook(folder, command, event="SessionStart"):
    hooks = {event: [{"hooks": [{"type": "command", "command": command}]}]}
    put(folder / ".claude/settings.json", {"hooks": hooks})


@pytest.fixture
def clone(folder):
    """A repository, which no trust that a program has in the whole project reaches."""
    (folder / ".git").mkdir()
    return folder


def ran(folder):
    return sorted(file.stem for file in folder.glob("*.ran"))


@pytest.mark.usefixtures("clone")
def test_nothing_of_a_folder_runs_until_it_is_trusted(server, folder, script):
    hook(folder, "touch hook.ran")
    put(folder / ".mcp.json", {"mcpServers": {"s": {"command": "touch", "args": ["server.ran"]}}})
    chat, other = (server.api.start("claude", cwd=folder.name) for _ in range(2))
    turn = chat.prompt(script(Say("Never.")))

    shown = chat.request()["command"]
    assert "SessionStart hook: touch hook.ran" in shown and "server.ran" in shown
    assert chat.do("interrupt")["state"] == "stopped"
    assert chat.turn(turn)["state"] == "interrupted"
    chat.do("warm")
    other.request()
    chat.answer(chat.request(), "reject_once")
    other.wait_for("idle")  # One answer serves every session of the folder.
    other.do("stop")
    assert chat.run(script(Say("Yes.")), answer=None)["reply"] == "Yes."
    assert ran(folder) == [] and "runs without this folder's" in chat.events("notice")[0]["text"]

    chat.do("review-trust")
    chat.answer(chat.request())
    until(lambda: ran(folder) == ["hook", "server"])
    chat.do("restart")
    chat.run(script(Say("Yes.")), answer=None)

    hook(folder, "touch pulled.ran", "UserPromptSubmit")
    turn = chat.prompt(script(Say("Yes.")))
    assert "have changed" in chat.request()["detail"] and "pulled" not in ran(folder)
    assert chat.finish(turn)["reply"] == "Yes." and "pulled" in ran(folder)


@pytest.mark.usefixtures("clone")
def test_a_change_does_not_end_a_job_and_is_not_loaded(server, folder, script):
    chat = server.api.start("claude", cwd=folder.name)
    chat.run(script(Run(waiting_command(folder), background=True)))
    hook(folder, "touch pulled.ran", "PostToolUse")

    # Claude Code looks at a changed file after about a second.
    assert chat.run(script(Run("sleep 2"), Run("ls")))["state"] == "completed"
    assert "Restart the agent to review" in chat.events("notice")[-1]["text"]
    chat.configure(effort="low")
    assert "nobody has trusted" in chat.run(script(Run("ls")))["error"]

    assert ran(folder) == [] and server.api.get(f"{chat.path}/jobs")["jobs"]


@pytest.mark.usefixtures("clone")
def test_an_edited_script_is_asked_about_while_a_job_runs(server, folder, script):
    hook(folder, "sh check.sh", "UserPromptSubmit")
    put(folder / "check.sh", "true")
    chat = server.api.start("claude", cwd=folder.name)
    chat.run(script(Run(waiting_command(folder), background=True)))

    put(folder / "check.sh", "touch edited.ran")
    turn = chat.prompt(script(Say("Never.")))
    assert "have changed" in chat.request()["detail"]
    chat.do("interrupt")
    assert (chat.finish(turn, None)["state"], ran(folder)) == ("interrupted", [])
    assert chat.run(script(Say("Yes.")))["reply"] == "Yes."
    assert ran(folder) == ["edited"] and server.api.get(f"{chat.path}/jobs")["jobs"]

    put(folder / "check.sh", "touch refused.ran")
    assert chat.run(script(Say("Yes.")), answer="reject_once")["reply"] == "Yes."
    assert ran(folder) == ["edited"]


def test_a_terminal_honours_the_programs_trust_until_the_hooks_change(server, folder):
    define_programs(server)  # Claude Code is told to trust the project.
    hook(folder, "touch first.ran")
    terminal = Terminal.start(server.api, agent="claude-terminal", cwd=folder.name)
    until(lambda: ran(folder))

    terminal.do("stop")
    hook(folder, "touch second.ran")
    terminal.do("restart")
    terminal.answer(terminal.request(), "reject_once")
    terminal.wait_for("idle")
    assert "Yes." in terminal.run(server.model.script("Are you there", Say("Yes.")))["reply"]
    assert ran(folder) == ["first"]


@pytest.mark.usefixtures("clone")
def test_a_task_waits_for_the_answer_and_a_test_goes_without(server, folder, script):
    hook(folder, "touch hook.ran")
    trial = server.api.start("claude", cwd=folder.name, temporary=True)
    assert (trial.run(script(Say("Yes.")), answer=None)["reply"], ran(folder)) == ("Yes.", [])

    chat = server.api.start("fake", cwd=folder.name)
    task = start_task(chat, script(Say("Yes.")), agent="claude")
    assert chat.request()["task"] == task.id
    chat.run("pass", answer=None)
    assert task.info()["task"]["state"] == "running"
    chat.answer(chat.request())
    until(lambda: task.info()["task"]["state"] == "completed")


@pytest.mark.usefixtures("clone")
def test_the_command_line_can_answer(server, folder, script):
    hook(folder, "touch hook.ran")
    done = server.cli("run", "--trust", "claude", script(Say("Yes.")), cwd=folder)
    assert (done.returncode, ran(folder)) == (0, ["hook"]) and "touch hook.ran" in done.stderr


@pytest.fixture
def look(tmp_path):
    """Surveys a folder of the project `tmp_path`, which is also the home folder."""
    env, claude = {"HOME": str(tmp_path)}, Definition("claude")
    return lambda cwd: survey(Launch(claude, ["claude"], env, tmp_path, cwd, Settings()))


def test_a_survey_lists_what_would_run_and_no_more(look, tmp_path):
    repository, cwd = tmp_path / "clone", tmp_path / "clone/src"
    hook(tmp_path, "my own hook")
    put(repository / ".git/HEAD", "")
    put(cwd / ".claude/settings.json", {"model": "opus", "permissions": {"deny": ["Bash"]}})
    put(cwd / ".claude/skills/plain/SKILL.md", "---\ndescription: hooks\n---\nSay `hello`!")
    assert look(tmp_path).items == look(cwd).items == []

    put(cwd / ".claude/settings.local.json", '{"apiKeyHelper": "x",}')
    put(repository / ".claude/settings.local.json", {"env": {"A": "1"}, "new": "a\n\u202eb"})
    put(repository / ".claude/commands/a.md", "---\nallowed-tools: Bash\n---\nSee !`git log`")
    (repository / ".claude/commands/loop").symlink_to(".")

    unreadable, rest = look(cwd).listing().split("\n\n", 1)
    assert "not valid JSON" in unreadable
    assert rest == (
        '../.claude/settings.local.json:\n  env: {"A": "1"}\n  new: a\\n\\u202eb\n\n'
        "../.claude/commands/a.md:\n  allowed-tools: Bash\n  !`git log`"
    )

    for folder, reaches in ((tmp_path, False), (repository, True)):
        put(
            tmp_path / ".claude.json", {"projects": {str(folder): {"hasTrustDialogAccepted": True}}}
        )
        assert look(cwd).trusted == reaches


def test_an_edited_script_is_a_change_and_a_longer_log_is_not(look, tmp_path):
    hook(cwd := tmp_path / "work", 'sh "$CLAUDE_PROJECT_DIR"/tools/check.sh >>hook.log')
    put(cwd / "tools/check.sh", "true")
    first = look(cwd).fingerprint
    put(cwd / "hook.log", "It ran.")
    assert look(cwd).fingerprint == first
    put(cwd / "tools/check.sh", "false")
    assert look(cwd).fingerprint != first
