"""A Podman of each test server's own, and a small image made from this machine's programs."""

import contextlib
import re
import shutil
import subprocess
from pathlib import Path

import psutil

BASE = "localhost/base:test"


def podman_settings(folder):
    """Variables that keep Podman's state in `folder`, and let it run inside a virtual machine."""
    (folder := folder / "podman").mkdir(exist_ok=True)
    (folder / "run").mkdir(mode=0o700, exist_ok=True)
    (folder / "containers.conf").write_text(
        "[containers]\n"
        'default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]\n'
        'netns = "host"\n'
        "[engine]\n"
        'runtime = "runc"\n'
        'cgroup_manager = "cgroupfs"\n'
        'events_logger = "none"\n'
        'lock_type = "file"\n'
        f'tmp_dir = "{folder}/tmp"\n'
    )
    (folder / "storage.conf").write_text(
        f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/images"\nrunroot = "{folder}/run"\n'
        f'rootless_storage_path = "{folder}/images"\n'
    )
    return {
        "CONTAINERS_CONF": str(folder / "containers.conf"),
        "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
        "XDG_RUNTIME_DIR": str(folder / "run"),
    }


def end_podman(folder):
    """Without root, Podman leaves a process behind, which holds its namespaces."""
    with contextlib.suppress(FileNotFoundError, psutil.Error):
        holder = psutil.Process(int((folder / "podman/tmp/pause.pid").read_text()))
        if holder.name().startswith(("catatonit", "podman")):
            holder.kill()


def podman(server, *arguments, **options):
    done = subprocess.run(["podman", *arguments], env=server.env, capture_output=True, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().split()


def none_left(server):
    """Podman may fail to list a container that it is removing."""
    done = subprocess.run(["podman", "ps", "--all", "--quiet"], env=server.env, capture_output=True)
    return (done.returncode, done.stdout) == (0, b"")


def import_base(server):
    """Busybox, with bash for Claude Code and git. No registry is needed."""
    root = server.folder / "podman/base"
    helpers = Path(subprocess.check_output(["git", "--exec-path"], text=True).strip())
    programs = [Path(shutil.which(name, path=server.env["PATH"])) for name in ("bash", "git")]
    programs.append(helpers / "git-remote-http")
    linked = subprocess.check_output(["ldd", *programs], text=True)
    libraries = {Path(path) for path in re.findall(r"(/\S+) \(0x", linked)}
    libc = next(path for path in libraries if path.name == "libc.so.6")
    libraries |= {
        libc.with_name(f"lib{n}") for n in ("rt.so.1", "pthread.so.0", "dl.so.2", "m.so.6")
    }
    for file in (*programs, *libraries):
        (copy := root / file.relative_to("/")).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    for name in ("git-receive-pack", "git-upload-pack"):
        (root / "usr/bin" / name).symlink_to("git")
    (root / "bin").mkdir(exist_ok=True)
    shutil.copy(shutil.which("busybox"), root / "bin")
    for name in subprocess.check_output(["busybox", "--list"], text=True).split():
        if name != "busybox":
            (root / "bin" / name).symlink_to("busybox")
    archive = subprocess.check_output(["tar", "-C", root, "-c", "."])
    podman(server, "import", "--change=ENV PATH=/usr/bin:/bin", "-", BASE, input=archive)
