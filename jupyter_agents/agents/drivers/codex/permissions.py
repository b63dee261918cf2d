"""Each permission mode in Codex's terms, within what an organisation's requirements allow."""

from pathlib import Path
from typing import NamedTuple

from ...definitions import Permissions
from ...processes.json_lines import Json

READ, WORKSPACE, FULL = "read-only", "workspace-write", "danger-full-access"
_PROFILES = {READ: ":read-only", WORKSPACE: ":workspace", FULL: ":danger-full-access"}
# `untrusted` asks before every command and edit, and we answer for those that need no person.
# `on-request` asks only to leave the sandbox, so it asks enough only in the read-only one.
_ASKING = [
    ("untrusted", FULL),
    ("untrusted", WORKSPACE),
    ("untrusted", READ),
    ("on-request", READ),
    ("never", READ),
]
# Best first. With full access, what a person has approved runs as it would in their own terminal:
# it reaches the project's services, and works where the kernel allows no sandbox.
CHOICES: dict[Permissions, list[tuple[str, str]]] = {
    "read-only": [("never", READ), ("on-request", READ), ("untrusted", READ)],
    "ask": _ASKING,
    "edit": _ASKING,
    "auto": [(a, box) for a in ("never", "on-request") for box in (FULL, WORKSPACE)] + _ASKING,
}


class Policy(NamedTuple):
    approval: str
    sandbox: str | None  # None leaves the organisation's own profile in force.
    limits: str | None = None  # what the requirements take from the mode, in words


class Allowed:
    def __init__(self, requirements: Json | None, settings: Json, outbox: Path | None) -> None:
        """`settings` are Codex's own, as they hold in the session's folder."""
        given = requirements or {}
        self._approvals = given.get("allowedApprovalPolicies")
        self._profiles = given.get("allowedPermissionProfiles")
        self._sandboxes = given.get("allowedSandboxModes") or list(_PROFILES)
        if self._profiles is not None:
            self._sandboxes = [box for box, name in _PROFILES.items() if self._profiles.get(name)]
        self._workspace, self._outbox = settings.get("sandbox_workspace_write") or {}, outbox

    def policy(self, mode: Permissions) -> Policy:
        choices = [c for c in CHOICES[mode] if self._approvals is None or c[0] in self._approvals]
        allowed = (choice for choice in choices if choice[1] in self._sandboxes)
        approval, sandbox = next(allowed, ("untrusted", None))
        limits = []
        if sandbox != FULL and mode != "read-only":
            limits.append("commands run in Codex's sandbox, which may keep them off the network")
        if mode == "auto" and approval != "never":
            limits.append("it may ask for approval")
        if mode != "read-only" and (approval, sandbox) == ("never", READ):
            limits = ["it can only read"]
        return Policy(approval, sandbox, ", and ".join(limits) or None)

    def for_thread(self) -> Json:
        """A thread that opens with more makes Codex trust the folder in the person's settings."""
        policy = self.policy("read-only")
        return self.for_turn(policy) if self._profiles else {**_asking(policy), "sandbox": READ}

    def for_turn(self, policy: Policy) -> Json:
        if policy.sandbox is None:
            return _asking(policy)
        if self._profiles:
            return {**_asking(policy), "permissions": _PROFILES[policy.sandbox]}
        return {**_asking(policy), "sandboxPolicy": self._sandbox(policy.sandbox)}

    def _sandbox(self, name: str) -> Json:
        if name != WORKSPACE:
            return {"type": "readOnly" if name == READ else "dangerFullAccess"}
        outbox = [str(self._outbox)] if self._outbox else []
        return {
            "type": "workspaceWrite",
            "writableRoots": [*self._workspace.get("writable_roots", []), *outbox],
            "networkAccess": bool(self._workspace.get("network_access")),
        }


def _asking(policy: Policy) -> Json:
    return {"approvalPolicy": policy.approval}
