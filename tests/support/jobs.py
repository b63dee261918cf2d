"""A command for an agent to run, which the test can watch and end."""

from tests.support.waiting import until


def waiting_command(folder, name="job"):
    """A command that notes its process id, and runs until the file `go` appears."""
    (folder / f"{name}.py").write_text(
        "import os, time\n"
        f"open('{name}.pid', 'w').write(str(os.getpid()))\n"
        "while not os.path.exists('go'):\n"
        "    print('epoch', flush=True)\n"
        "    time.sleep(0.05)\n"
    )
    return f"python {name}.py"


def pid_of(folder, name="job"):
    file = folder / f"{name}.pid"
    return int(until(lambda: file.exists() and file.read_text()))
