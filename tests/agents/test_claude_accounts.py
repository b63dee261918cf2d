"""What is particular to a Claude account: who may spend on it, and the Keychain."""

import hashlib
import json
import sys

import pytest

from jupyter_agents.agents.credentials import keychain
from jupyter_agents.agents.credentials.accounts import PROGRAMS, Accounts
from jupyter_agents.core.errors import Conflict
from jupyter_agents.core.records import Person

CLAUDE, HOST, GUEST = PROGRAMS["claude"], Person("host", "Host"), Person("guest", "Guest")


def sign_in(accounts, person):
    lease = accounts.vault.draft(accounts.owner(person), "claude")
    accounts.add_sign_in(person, CLAUDE, lease, None)
    lease.release()
    return lease.folder


def test_a_key_can_be_shared_and_a_subscription_cannot(tmp_path):
    accounts, env = Accounts(tmp_path, "server", "host"), {"HOME": str(tmp_path)}
    accounts.add_key(HOST, CLAUDE, "dummy-key-of-the-host")
    accounts.share(HOST, CLAUDE, True)
    assert accounts.find(GUEST, CLAUDE, env).owner == HOST

    sign_in(accounts, HOST)  # It takes the place of the key that was shared.

    assert accounts.find(GUEST, CLAUDE, env) is None
    assert not accounts.is_shared(accounts.own(HOST, CLAUDE, env))
    with pytest.raises(Conflict, match="terms let only you"):
        accounts.share(HOST, CLAUDE, True)

    accounts.remove(HOST, CLAUDE)
    assert accounts.own(HOST, CLAUDE, env | {"ANTHROPIC_API_KEY": "dummy"}).shareable
    assert not accounts.own(HOST, CLAUDE, env | {"CLAUDE_CODE_OAUTH_TOKEN": "dummy"}).shareable
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": {"a": 1}}))
    assert not accounts.own(HOST, CLAUDE, env).shareable


def test_a_removed_sign_in_leaves_the_keychain_once_that_is_unlocked(tmp_path, monkeypatch):
    security, log, locked = tmp_path / "security", tmp_path / "log", tmp_path / "locked"
    security.write_text(f'#!/bin/sh\n[ -e {locked} ] && exit 36\necho "$@" >>{log}\n')
    security.chmod(0o755)
    monkeypatch.setattr(keychain, "SECURITY", str(security))
    monkeypatch.setattr(sys, "platform", "darwin")
    accounts = Accounts(tmp_path)
    home = sign_in(accounts, HOST)
    assert not log.exists()

    locked.touch()
    accounts.remove(HOST, CLAUDE)
    locked.unlink()
    accounts.vault.sweep()

    suffix = hashlib.sha256(str(home).encode()).hexdigest()[:8]
    assert f"delete-generic-password -s Claude Code-credentials-{suffix}\n" in log.read_text()
    assert not home.exists()
