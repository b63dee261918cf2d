"""Finds and changes the credential that a person's agents run on. These calls read the disk.

On a lone server everyone is one person. On a Hub each has their own, and what the server's Unix
user is signed in with is its Hub owner's.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from jupyter_core.paths import jupyter_runtime_dir
from msgspec import Struct
from msgspec.structs import replace

from ...core.errors import Conflict, Invalid, Missing
from ...core.records import Person, now
from .. import policy, variables
from ..definitions import Definition, Provider
from .claude import Claude
from .codex import Codex
from .endpoint import KEY_VARIABLE, PREFIX, Endpoint, key_in
from .program import Program
from .vault import Lease, Slot, Stored, Vault, digest

CredentialTarget = Program | Endpoint  # what a credential is for

PROGRAMS: dict[str, Program] = {program.name: program for program in (Codex(), Claude())}
MAX_KEY = 4096
PLACE = "under Agent Accounts, in JupyterLab's Settings menu."
WHERE = f"Sign in or add an API key {PLACE}"
NEW_SITE_KEY = (
    "Stop your server and start it again, under File ▸ Hub Control Panel on a Hub. If that does "
    "not help, ask whoever runs this site."
)
SERVED = (
    "Keys and sign-ins lie in this project's hidden folders, which Jupyter serves because "
    "`ContentsManager.allow_hidden` is on. Whoever may edit here can open them."
)
_VAULT = ".credentials"  # Hidden, so that Jupyter does not serve it where it lies in the project.
_SHORTEST_KEY = 12  # of a program's. Whoever runs an endpoint picks its keys.


class SignedOut(Invalid):
    def __init__(self, message: str, program: str | None) -> None:
        super().__init__(message)
        self.program = program  # whose sign-in to offer


def _signed_out(
    target: CredentialTarget, person: Person | None, variable: str | None = None
) -> SignedOut:
    """`variable` is the one that should have held the key."""
    whose = f" for {person.name}" if person else ""
    if isinstance(target, Program):
        return SignedOut(f"{target.title} is not signed in{whose}. {WHERE}", target.name)
    unset = f" or in the variable `{variable}`, which is not set" if variable else ""
    message = f"{target.title} has no key{whose} stored here{unset}. Add one {PLACE}"
    return SignedOut(message, target.name)


def _no_site_key(variable: str) -> SignedOut:
    """Offered a sign-in, a student would hand a private key to the site's gateway."""
    cause = f"This server started without the site's key, in `{variable}`."
    return SignedOut(f"{cause} {NEW_SITE_KEY}", None)


class Credential(Struct, frozen=True):
    """The part that may be shown. `server` is what the server's Unix user is signed in with."""

    program: str
    owner: Person | None  # None on a lone server
    kind: Literal["key", "sign-in", "server", "none"]  # `none`: an endpoint is asked with no key
    id: str | None = None
    added: str | None = None
    detail: str | None = None  # the account's address, or where the server's own was found
    shareable: bool = True


class Issued(Struct, frozen=True):
    """A credential as one runtime has it."""

    credential: Credential
    env: dict[str, str]  # all of the runtime's variables
    lease: Lease | None = None
    provider: Provider | None = None  # in place of the definition's, naming the key's variable


def program_named(name: str) -> Program:
    if name not in PROGRAMS:
        raise Missing(f"Credentials are kept for {' and '.join(PROGRAMS)}, not for {name[:80]!r}.")
    return PROGRAMS[name]


def program_of(definition: Definition) -> Program | None:
    """The program that a definition runs, in a chat or a terminal, if it is one of ours."""
    if definition.driver == "terminal" and definition.command:
        return PROGRAMS.get(Path(definition.command[0]).name)
    return PROGRAMS.get(definition.driver)


def needed_by(definition: Definition) -> Program | None:
    """The program whose credential a definition takes from a person, unless it has its own."""
    program = program_of(definition)
    if program is None or definition.provider:
        return None
    own = (program.home_variable, *program.account_variables)
    return None if any(name in definition.env for name in own) else program


def target_of(definition: Definition) -> CredentialTarget | None:
    """What a definition takes a person's credential for, unless it has its own."""
    return needed_by(definition) or Endpoint.of(definition)


def checked_key(key: str, target: CredentialTarget) -> str:
    """Without the quotes and spaces that come along when a key is copied."""
    key = key.strip().strip("\ufeff\u200b\"'").strip().removeprefix("Bearer ")
    least = _SHORTEST_KEY if isinstance(target, Program) else 1
    if not least <= len(key) <= MAX_KEY or not re.fullmatch("[!-~]+", key):
        raise Invalid(
            f"That is not an API key. Paste the whole key from {target.key_from}: one word "
            f"of {least} to {MAX_KEY:,} letters, digits and punctuation."
        )
    return key


class Accounts:
    def __init__(self, state_dir: Path, server: str = "", hub_owner: str | None = None) -> None:
        """`server` tells this server from others that share `state_dir`."""
        self.personal = hub_owner is not None
        self.vault = Vault(state_dir / _VAULT)
        self._server, self._hub_owner = server, hub_owner
        self._seen: dict[tuple[str | None, str], Slot] = {}

    def owner(self, person: Person) -> Person | None:
        return person if self.personal else None

    def own(
        self, person: Person, program: CredentialTarget, env: Mapping[str, str]
    ) -> Credential | None:
        owner, name = self.owner(person), program.name
        if stored := self._slot(owner, name).stored:
            lends = stored.kind == "key" or (isinstance(program, Program) and program.lends_sign_in)
            return Credential(
                name, owner, stored.kind, stored.id, stored.added, stored.account, lends
            )
        if self._owns_server(person) and (found := program.own(env)):
            lends = isinstance(program, Program) and program.lends_own(env)
            return Credential(name, owner, "server", detail=found, shareable=lends)
        return None

    def find(
        self, person: Person, program: CredentialTarget, env: Mapping[str, str]
    ) -> Credential | None:
        """The person's own credential, or else one that somebody shares on this server."""
        if (own := self.own(person, program, env)) or not self.personal:
            return own
        for slot in self.vault.slots(program.name):
            lender = slot.owner if self._server in slot.shared_on else None
            if lender and (lent := self.own(lender, program, env)) and lent.shareable:
                return lent
        return None

    def check(self, person: Person, definition: Definition) -> Credential | None:
        """A definition's credential for this person; None if it needs none. Raises `SignedOut`."""
        if (program := needed_by(definition)) is None:
            return self.check_endpoint(person, definition)
        if found := self.find(person, program, variables.for_agent(definition)):
            return found
        # A wrapper, or a command with arguments, may have a way of its own or need none.
        if self._owns_server(person) and definition.command not in (None, [program.name]):
            return Credential(program.name, self.owner(person), "server")
        raise _signed_out(program, self.owner(person))

    def check_endpoint(self, person: Person, definition: Definition) -> Credential | None:
        """As `check`, for a gateway alone. One that nobody has a key for may well need none."""
        if definition.provider is None or (endpoint := Endpoint.of(definition)) is None:
            return None
        if found := self.find(person, endpoint, {}):
            return found
        variable = definition.provider.api_key_env
        if variable and policy.current().provides(definition.provider):
            raise _no_site_key(variable)
        if variable or any(slot.stored for slot in self.vault.slots(endpoint.name)):
            raise _signed_out(endpoint, self.owner(person), variable)
        return Credential(endpoint.name, None, "none")

    def key_for(self, person: Person, endpoint: Endpoint) -> str | None:
        found = self.find(person, endpoint, {})
        return self._key(found) if found else None

    def endpoints(self) -> set[Endpoint]:
        """The endpoints that anyone has a key for."""
        slots = self.vault.slots(f"{PREFIX}*")
        return {Endpoint(slot.address) for slot in slots if slot.stored and slot.address}

    def check_guest(self, person: Person, definition: Definition) -> None:
        """Refuse a guest with no credential early. The owner's program may find its own."""
        if not self._owns_server(person):
            self.check(person, definition)
        self.check_endpoint(person, definition)

    def issue(
        self, person: Person, definition: Definition, env: dict[str, str], cwd: Path
    ) -> Issued | None:
        """The credential for one runtime. Release the lease when that runtime has ended."""
        if (program := needed_by(definition)) is None:
            return self._issue_for_endpoint(person, definition, env)
        try:
            credential = self.check(person, definition)
        except SignedOut:
            # The program knows best. But in a terminal it would offer a sign-in for all to see.
            if definition.driver == "terminal" or not self._owns_server(person):
                raise
            credential = Credential(program.name, self.owner(person), "server")
        assert credential
        key = program.ignored_key(env) if credential.kind == "server" else None
        if credential.kind == "server" and key is None:
            return Issued(credential, env)
        if file := program.overriding_file(cwd):
            raise Conflict(
                f"{file} names an account, which would pay in place of yours. Take it out of "
                "that file, or start the session in another folder."
            )
        place = (credential.owner, program.name)
        lease = self.vault.draft(*place, digest(key)) if key else self.vault.lease(*place)
        if lease is None:  # The key was removed just now.
            raise _signed_out(program, credential.owner)
        try:
            if key:
                program.store_key(lease.folder, key)
            more = program.fill_home(lease.folder, env)
        except BaseException:
            lease.release()
            raise
        return Issued(credential, at_home(program, lease.folder, env) | more, lease)

    def add_key(self, person: Person, program: CredentialTarget, key: str) -> None:
        key = checked_key(key, program)
        lease = self.vault.draft(self.owner(person), program.name)
        try:
            with self.vault.edit(self.owner(person), program.name) as slot:
                program.store_key(lease.folder, key)
                slot.stored = Stored(lease.folder.name, "key", now())
                slot.address = program.address if isinstance(program, Endpoint) else None
        finally:
            lease.release()
        self._slot(self.owner(person), program.name)

    def add_sign_in(
        self, person: Person, program: Program, lease: Lease, account: str | None
    ) -> None:
        with self.vault.edit(self.owner(person), program.name) as slot:
            for file in lease.folder.iterdir():
                if file.is_file() and not file.is_symlink():
                    file.chmod(0o600)
            slot.stored = Stored(lease.folder.name, "sign-in", now(), account)
        self._slot(self.owner(person), program.name)

    def remove(self, person: Person, program: CredentialTarget) -> None:
        with self.vault.edit(self.owner(person), program.name) as slot:
            if slot.stored is None:
                raise Missing(f"You have no key or sign-in stored here for {program.title}.")
            slot.stored, slot.shared_on = None, []
        self._slot(self.owner(person), program.name)

    def share(self, person: Person, program: CredentialTarget, shared: bool) -> None:
        if not self.personal:
            raise Conflict("Without JupyterHub, everyone on a server has the same credential.")
        own = self.own(person, program, os.environ)
        if shared and own is None:
            raise Conflict(f"You have no credential for {program.title} to share.")
        if shared and own and not own.shareable:
            raise Conflict(
                f"{program.key_from}'s terms let only you use your sign-in. To pay for others, "
                "add an API key and share that."
            )
        with self.vault.edit(person, program.name) as slot:
            others = [server for server in slot.shared_on if server != self._server]
            slot.shared_on = [*others, self._server] if shared else others
        self._slot(person, program.name)

    def secrets(self, env: Mapping[str, str]) -> set[str]:
        """Everyone's secrets, since any agent here could read and print any of them."""
        keys = {key for home in self.vault.homes(f"{PREFIX}*") if (key := key_in(home))}
        return keys | {
            secret
            for program in PROGRAMS.values()
            for home in (program.home(env), *self.vault.homes(program.name))
            for secret in program.secrets(home)
        }

    # These two answer from what was last read, so the event loop may call them.

    def is_shared(self, credential: Credential) -> bool:
        return credential.shareable and self._server in self._last_seen(credential).shared_on

    def has_changed(self, credential: Credential) -> bool:
        stored = self._last_seen(credential).stored
        return (stored and stored.id) != credential.id

    def _issue_for_endpoint(
        self, person: Person, definition: Definition, env: dict[str, str]
    ) -> Issued | None:
        credential, endpoint = self.check_endpoint(person, definition), Endpoint.of(definition)
        if not (credential and endpoint and definition.provider):
            return None
        env = variables.unproxied(env, endpoint.host) if endpoint.is_local else env
        if credential.kind == "none":
            return Issued(credential, env)
        if (key := self._key(credential)) is None:  # The key was removed just now.
            raise _signed_out(endpoint, credential.owner)
        provider = replace(definition.provider, api_key_env=KEY_VARIABLE)
        return Issued(credential, {**env, KEY_VARIABLE: key}, provider=provider)

    def _key(self, credential: Credential) -> str | None:
        if (lease := self.vault.lease(credential.owner, credential.program)) is None:
            return None
        try:
            return key_in(lease.folder)
        finally:
            lease.release()

    def _last_seen(self, credential: Credential) -> Slot:
        owner = credential.owner
        return self._seen.get((owner.username if owner else None, credential.program), Slot())

    def _slot(self, owner: Person | None, program: str) -> Slot:
        slot = self.vault.slot(owner, program)
        self._seen[owner.username if owner else None, program] = slot
        return slot

    def _owns_server(self, person: Person) -> bool:
        return self._hub_owner in (None, person.username)


def lie_inside(root: Path, state_dir: Path) -> bool:
    """Whether a project holds our credentials, the programs' own, or the server's token."""
    places = (state_dir, Path.home(), Path(jupyter_runtime_dir()))
    return any(place.resolve().is_relative_to(root) for place in places)


def runs_on_stored(definition: Definition, env: Mapping[str, str]) -> bool:
    """Whether a runtime's variables lead to a credential of ours."""
    program = needed_by(definition)
    return program is not None and _VAULT in Path(env.get(program.home_variable, "")).parts


def at_home(program: Program, folder: Path, env: Mapping[str, str]) -> dict[str, str]:
    """The variables with which the program knows of no account but the one in this folder."""
    kept = {name: value for name, value in env.items() if name not in program.account_variables}
    return {**kept, program.home_variable: str(folder)}
