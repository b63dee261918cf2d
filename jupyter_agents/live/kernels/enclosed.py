"""Starts a kernel for a private copy, through a command that keeps the kernel in that copy."""

import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Protocol

from jupyter_client.provisioning.local_provisioner import LocalProvisioner

from ...core.errors import Conflict

_ELSEWHERE = "runs on another machine or in a container, where no private copy can be kept apart"


class Enclosure(Protocol):
    @property
    def root(self) -> Path:
        """The copy's folder that stands for the project."""

    async def wrap(
        self, command: list[str], env: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """What to run in place of a kernel's command, at its start and at each restart."""


class _Provisioner(LocalProvisioner):
    enclosure: Enclosure

    async def launch_kernel(self, cmd: list[str], **kwargs: Any) -> Any:
        cmd, kwargs["env"] = await self.enclosure.wrap(cmd, dict(kwargs["env"]))
        return await super().launch_kernel(cmd, **kwargs)


async def start(
    manager: Any, enclosure: Enclosure, notebook: Path, name: str | None, id: str | None = None
) -> str:
    """Gives the new kernel's id. `notebook` is where that lies on the disk."""
    if getattr(getattr(manager.parent, "gateway_config", None), "gateway_enabled", False):
        raise Conflict(f"Each kernel of this server {_ELSEWHERE}.")
    if not hasattr(manager.pre_start_kernel, "encloses"):
        manager.pre_start_kernel = _enclosing(manager.pre_start_kernel)
    env = {**os.environ, "JPY_SESSION_NAME": str(notebook)}
    folder = str(notebook.parent)
    return str(
        await manager.start_kernel(
            kernel_name=name, kernel_id=id, cwd=folder, env=env, enclosure=enclosure
        )
    )


def enclosure_of(kernel_manager: Any) -> Enclosure | None:
    provisioner = kernel_manager.provisioner
    return provisioner.enclosure if isinstance(provisioner, _Provisioner) else None


def divert(
    session_manager: Any,
    wanted: Callable[[str], bool],
    start_there: Callable[[str, str | None, str | None], Awaitable[str]],
) -> None:
    """Jupyter leaves it to `start_there` to start the kernel for a path that is `wanted`, whoever
    asks. That gets the path, the kernel's name and any id that the kernel must have."""
    usual = session_manager.start_kernel_for_session

    async def start_kernel_for_session(
        session_id: str, path: Any, name: Any, type: Any, kernel_name: Any, **more: Any
    ) -> Any:
        if isinstance(path, str) and wanted(path):
            return await start_there(path, kernel_name, more.get("kernel_id"))
        return await usual(session_id, path, name, type, kernel_name, **more)

    session_manager.start_kernel_for_session = start_kernel_for_session


def _enclosing(usual: Callable[..., Any]) -> Callable[..., Any]:
    def pre_start_kernel(kernel_name: str | None, kwargs: dict[str, Any]) -> Any:
        enclosure = kwargs.pop("enclosure", None)
        kernel, name, id = usual(kernel_name, kwargs)
        if enclosure:
            wanted = kernel.kernel_spec.metadata.get("kernel_provisioner", {})
            if wanted.get("provisioner_name", "local-provisioner") != "local-provisioner":
                raise Conflict(f"The kernel `{name}` {_ELSEWHERE}.")
            provisioner = _Provisioner(kernel_id=id, kernel_spec=kernel.kernel_spec, parent=kernel)
            provisioner.enclosure, kernel.provisioner = enclosure, provisioner
        return kernel, name, id

    pre_start_kernel.encloses = True  # type: ignore[attr-defined]
    return pre_start_kernel
