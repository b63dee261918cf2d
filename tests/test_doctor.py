"""`jupyter agents doctor`, with a server and with none."""

import json
import shutil

CHECKS = {"server", "programs", "credentials", "guard", "watcher", "disk", "sandbox", "container"}


def examine(server, *options):
    done = server.cli("doctor", "--json", *options)
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["healthy"] else 1), done.stderr
    assert {finding["check"] for finding in report["checks"]} == CHECKS
    assert all(finding["fix"] for finding in report["checks"] if finding["status"] != "ok")
    return report["healthy"], {finding["title"]: finding for finding in report["checks"]}


def test_with_no_server_each_fault_comes_with_its_fix(new_server, tmp_path):
    (policy := tmp_path / "policy.toml").write_text(
        'allowed_agents = ["codex", "Claude", "typo"]\n'
    )
    env = {"PATH": str(tmp_path / "nothing"), "JUPYTER_AGENTS_POLICY": str(policy)}
    server = new_server(env=env)
    shutil.rmtree(agents := server.home / ".jupyter/agents")
    agents.mkdir()
    (agents / "typo.toml").write_text('driver = "codex"\nmodle = "x"\n')
    (tmp_path / "a-file").touch()

    healthy, found = examine(server, "--state-dir", str(tmp_path / "a-file/state"))

    assert not healthy
    assert {title: finding["status"] for title, finding in found.items()}.items() >= {
        "Codex": "ok",
        "Claude Code": "ok",
        "typo": "warning",
        "Codex account": "failed",
        "Guard": "ok",
        "Disk": "failed",
        "Sandbox": "warning",
        "Container": "warning",
    }.items()
    assert "has Claude, but no such agent" in found["Policy"]["detail"]
    assert "Did you mean `model`?" in found["typo"]["detail"]
    assert "bubblewrap" in found["Sandbox"]["fix"] and "podman" in found["Container"]["fix"]
    assert "cannot be watched" not in found["Watcher"]["detail"]
    assert list(server.root.iterdir()) == []


def test_a_running_server_is_asked_since_its_variables_count(server, monkeypatch):
    monkeypatch.delitem(server.env, "MODEL_KEY")

    done = server.cli("doctor")

    assert done.returncode == 0, done.stdout + done.stderr
    assert f"holds {server.root}" in done.stdout
    assert "Ready to start: codex, claude" in done.stdout
