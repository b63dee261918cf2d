"""Runs a command apart from the machine, in Linux's namespaces, which need no privilege."""

import shlex


def apart(command, *, offline=False, own_processes=False, disk=None):
    """`disk` is a folder and a size such as "4m": a file system that small is mounted there.

    With `own_processes`, the command is the first process, and all others end with it.
    """
    options, steps = ["--map-root-user"], []
    if offline:
        options.append("--net")
        steps.append("ip link set lo up")
    if own_processes:
        options += ["--mount-proc", "--pid", "--kill-child"]
    if disk:
        folder, size = disk
        options.append("--mount")
        steps.append(shlex.join(["mount", "-t", "tmpfs", f"-osize={size}", "none", str(folder)]))
    return ["unshare", *options, "sh", "-c", " && ".join([*steps, 'exec "$@"']), "-", *command]
