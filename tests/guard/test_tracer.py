"""The tracer by itself, on real programs: what it reports, and that they behave as without it."""

import contextlib
import errno
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil
import pytest

from jupyter_agents.agents.guard.calls import GO, IGNORE, PRETEND
from jupyter_agents.agents.guard.tracing import commands, probe
from tests.support.traced import AS_USER, Traced
from tests.support.waiting import alive, descendants, until


@pytest.fixture(params=["as it is", "ordinary user"])
def trace(request, tmp_path):
    started = []

    def start(command, wrapper=(), **options):
        user = AS_USER if request.param == "ordinary user" else []
        started.append(Traced(tmp_path, command, [*wrapper, *user], **options))
        return started[-1]

    yield start
    for traced in started:
        traced.close()


ONCE = pytest.mark.parametrize("trace", ["ordinary user"], indirect=True)


def python(code):
    return [sys.executable, "-I", "-S", "-u", "-c", f"import os, sys\n{textwrap.dedent(code)}"]


def waits_in(pid, *names):
    until(lambda: any(name in Path(f"/proc/{pid}/wchan").read_text() for name in names))


def test_every_kind_of_change_is_reported_by_its_real_path(trace, tmp_path):
    (tmp_path / "d/e").mkdir(parents=True)
    (tmp_path / "d/old").write_text("old")
    (tmp_path / "short").symlink_to("d/e")
    (tmp_path / "long").symlink_to(tmp_path / "d/old")
    (tmp_path / "dangling").symlink_to("d/new")
    traced = trace(
        python("""
        import ctypes, struct, threading
        open("d/old").close(), open("/dev/null", "w").close(), os.listdir()
        d = os.open("d", os.O_RDONLY)
        open("short/../a", "w").close()
        open("dangling", "w").close()
        open(f"/proc/self/fd/{d}/b", "w").close()
        open(f"/dev/fd/{d}//./e/" + os.fsdecode(b"\\xff"), "w").close()
        os.truncate("long", 1)
        os.chmod("long", 0o600)
        os.utime("long", follow_symlinks=False)
        os.unlink("long")
        os.mkdir("f/", dir_fd=d)
        os.rename("f", "short/g", src_dir_fd=d)
        os.rmdir("e/g", dir_fd=d)
        os.link("d/a", "hard")
        os.symlink("d/a", "soft")
        os.mkfifo("pipe")
        os.close(os.open("pipe", os.O_RDWR))
        fd = os.open("d", os.O_TMPFILE | os.O_WRONLY)
        os.link(f"/proc/self/fd/{fd}", "named", src_dir_fd=d)
        os.posix_fallocate(fd, 0, 9), os.close(fd)
        how = struct.pack("3Q", os.O_WRONLY | os.O_CREAT, 0o600, 0x10)
        os.close(ctypes.CDLL(None).syscall(437, d, b"/../rooted", how, ctypes.c_long(24)))
        os.chdir("short")
        thread = threading.Thread(target=os.mkdir, args=["by thread"])
        thread.start(), thread.join()
        for call in (lambda: os.rmdir("missing"), lambda: os.mkdir("refused")):
            try: call()
            except OSError as error: print(error.errno)
        libc = ctypes.CDLL(None, use_errno=True)
        print(libc.syscall(425, 1, ctypes.create_string_buffer(120)), ctypes.get_errno())
        sys.exit(7)
        """)
    )

    assert traced.finish().split() == [*map(str, (errno.ENOENT, errno.EACCES, -1, errno.ENOSYS))]
    assert traced.process.returncode == 7
    assert not (tmp_path / "d/e/refused").exists()
    assert traced.of("go", "kind", "path", "source") == [
        *[("open", path, None) for path in ("d/a", "d/new", "d/b", "d/e/\udcff")],
        ("truncate", "d/old", None),
        ("chmod", "d/old", None),
        ("times", "long", None),
        ("unlink", "long", None),
        ("mkdir", "d/f", None),
        ("rename", "d/e/g", "d/f"),
        ("rmdir", "d/e/g", None),
        ("link", "hard", "d/a"),
        ("symlink", "soft", None),
        ("mknod", "pipe", None),
        ("link", "named", None),
        ("open", "named", None),
        ("open", "d/rooted", None),
        ("mkdir", "d/e/by thread", None),
        ("rmdir", "d/e/missing", None),
    ]
    assert ("open", "named", 9) in traced.of("after", "kind", "path", "size")
    assert not any(report["shared"] for report in traced.of("after"))


def test_paths_are_translated_out_of_a_sandbox(trace, tmp_path):
    for name in ("with space/inner", "fixed"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "single").touch()
    (tmp_path / "with space/link").symlink_to("/mnt/work/inner")
    script = """
        cd /mnt/work; echo >a; echo >link/b; echo >/mnt/file; echo >/mnt/private; mv a inner/c
        exec 3<inner; echo >/proc/self/fd/3/d; echo >/mnt/fixed/e; echo >$0/same; echo >/dev/shm/f
    """
    mounts = [
        *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/mnt"),
        *("--bind", tmp_path / "with space", "/mnt/work", "--bind", tmp_path, tmp_path),
        *(
            "--bind",
            tmp_path / "single",
            "/mnt/file",
            "--ro-bind",
            tmp_path / "fixed",
            "/mnt/fixed",
        ),
    ]
    traced = trace(["bwrap", "--unshare-pid", *mounts, "busybox", "sh", "-c", script, tmp_path])

    traced.finish()
    assert [path.removeprefix("with space") for (path,) in traced.of("go", "path")] == [
        *("/a", "/inner/b", "single", "/inner/c", "/inner/d", "same")
    ]


def test_an_open_ends_when_the_last_of_our_processes_has_closed_the_file(trace, tmp_path):
    (tmp_path / "old").write_text("old\n")
    shell = trace(["bash"])

    for name in ("new", "old"):
        shell.type(f"mkfifo ignored-{name}; exec 3>>{name}; (read <ignored-{name}; echo job >&3) &")
        shell.ask(f"exec 3>&-; echo also >>{name}; cat {name} >/dev/null; echo")
        shell.do("settle")
        assert (name,) not in shell.of("after", "path")
        with (tmp_path / name).open():  # as `tail -f` has it
            shell.type(f"echo >ignored-{name}")
            size = {"new": 9, "old": 13}[name]
            for _ in range(2):
                assert (
                    shell.wait("after", path=name).items()
                    >= {"size": size, "shared": False}.items()
                )
    shell.type("for n in $(seq 200); do echo $n >>old; (echo $n >>old) & done; wait")
    shell.finish()
    assert not any(report["shared"] for report in shell.of("after"))


@pytest.mark.parametrize("exists", [False, True])
def test_someone_elses_write_to_an_open_file_is_noticed(trace, tmp_path, exists):
    shell = trace(["bash"])
    tracer = psutil.Process(shell.process.pid)

    def shared(name, meanwhile, unseen=False):
        file = tmp_path / name
        if exists:
            file.touch()
        shell.ask(f"exec 3>>{name}; echo ours >&3; echo")
        if unseen:  # The tracer is slow, so the kernel merges the two closes.
            tracer.suspend()
            until(lambda: tracer.status() == "stopped")
        meanwhile(file)
        shell.ask("exec 3>&-; echo")
        tracer.resume()
        return shell.wait("after", path=name)["shared"]

    def append(file):
        with file.open("a") as opened:
            opened.write("theirs")

    def replace(file):
        (tmp_path / "saved").write_text("theirs")
        (tmp_path / "saved").replace(file)

    def flood(file):
        for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2 + 1):
            os.close(os.open(file, os.O_RDONLY))

    kept_open = []
    assert not shared("read", Path.read_text)
    assert shared("appended", append)
    assert shared("merged", append, unseen=True)
    assert shared("overflowed", flood, unseen=True)
    assert shared("replaced", replace)
    assert shared("still", lambda file: kept_open.append(file.open("a")))
    kept_open[0].close()
    assert not shared("still", lambda _: None)


@ONCE
def test_someone_who_had_a_file_open_all_along_shares_it_unless_they_are_idle(trace, tmp_path):
    shell, log = trace(["bash"]), tmp_path / "log"
    with log.open("a"):
        os.utime(log, (1, 1))
        shell.type("touch -d '-1 hour' log")
        assert not shell.wait("after")["shared"]
        shell.ask("exec 3>>log; echo")
        os.utime(log, (time.time() + 1000,) * 2)  # as a write long after ours would
        shell.type("exec 3>&-")
        assert shell.wait("after")["shared"]
        shell.type("echo ours >>log")  # They wrote just before.
        assert shell.wait("after")["shared"]


@ONCE
def test_a_file_that_cannot_be_watched_counts_as_shared(trace):
    limit = 'echo 0 >/proc/sys/user/max_inotify_watches; exec "$@"'
    shell = trace(["bash"], ["unshare", "--map-root-user", "sh", "-c", limit, "-"])

    shell.ask("exec 3>log; echo")
    shell.do("settle")
    assert not shell.of("after")
    shell.type("echo line >&3; exec 3>&-")
    assert shell.wait("after").items() >= {"size": 5, "shared": True}.items()


def test_an_open_file_is_followed_to_its_new_names(trace):
    traced = trace(
        python("""
        os.mkdir("d")
        with open("d/a", "wb", 0) as file:
            for old, new in (("d/a", "d/b"), ("d", "e"), ("e/b", "refused")):
                file.write(b"x")
                try: os.rename(old, new)
                except PermissionError: pass
            os.unlink("e/b")
        with open("ignored", "w") as file:
            file.write("buffered")
            os.rename("ignored", "final")
        """)
    )

    traced.finish()
    story = [(r["event"], r["kind"], r["path"], r.get("size")) for r in traced.heard]
    assert [step for step in story if step[1] == "open" or step[0] == "go"][1:] == [
        *[("go", "open", "d/a", None), ("after", "open", "d/a", 1), ("go", "rename", "d/b", None)],
        *[("go", "open", "d/b", None), ("after", "open", "d/b", 2), ("go", "rename", "e", None)],
        *[("go", "open", "e/b", None), ("after", "open", "e/b", 3)],
        *[("go", "open", "e/b", None), ("after", "open", "e/b", 3), ("go", "unlink", "e/b", None)],
        *[("go", "rename", "final", None), ("go", "open", "final", None)],
        ("after", "open", "final", 8),
    ]
    assert ("unlink", True) in traced.of("go", "kind", "still_open")
    assert not any(report["shared"] for report in traced.of("after"))


def test_a_held_call_stops_one_thread_until_it_is_released_or_interrupted(trace, tmp_path):
    shell = trace(["bash"], stderr=subprocess.DEVNULL)
    catching = 'import os\ntry: os.mkdir("held-caught")\nexcept BaseException: print("interrupted")'

    for name, verdict in {"a": GO, "b": IGNORE, "c": errno.EPERM, "d": PRETEND}.items():
        shell.type(f"mkdir held-{name} &")
        shell.wait("held")
        assert shell.ask(f"touch other-{name}; echo went on") == "went on"
        assert not (tmp_path / f"held-{name}").exists()
        shell.do("release", f"held-{name}", verdict)
        assert shell.ask("wait $!; echo $?") == ("1" if verdict == errno.EPERM else "0")
    for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT):
        shell.type("mkdir held-signalled; echo $?")
        os.kill(shell.wait("held")["pid"], number)
        shell.wait("withdrawn")
        assert shell.process.stdout.readline() == f"{128 + number}\n"
    shell.do("release", "held-signalled", GO)
    shell.type(f"{sys.executable} -ISc '{catching}'")
    os.kill(shell.wait("held")["pid"], signal.SIGINT)
    shell.wait("withdrawn")
    assert shell.process.stdout.readline() == "interrupted\n"
    shell.type("mkdir held-suspended")
    os.kill(pid := shell.wait("held")["pid"], signal.SIGSTOP)
    shell.wait("withdrawn")
    os.kill(pid, signal.SIGCONT)
    shell.wait("held")
    shell.do("release", "held-suspended", GO)

    shell.finish()
    assert {path.name for path in tmp_path.glob("held-*")} == {"held-a", "held-b", "held-suspended"}


@ONCE
def test_no_call_is_interrupted_by_a_signal_that_would_not_have(trace):
    traced = trace(
        python("""
        import ctypes, select, signal
        libc, epoll = ctypes.CDLL(None, use_errno=True), select.epoll()
        epoll.register(0, select.EPOLLIN)
        def wait(limit):
            print(os.getpid())
            ready = libc.epoll_wait(epoll.fileno(), ctypes.create_string_buffer(16), 1, limit)
            print(ready, ctypes.get_errno() if ready < 0 else "")
        signal.signal(signal.SIGUSR1, lambda *_: None)
        wait(-1), input(), wait(-1), wait(200)
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
        for _ in range(500):
            os.mkdir("ignored"), os.rmdir("ignored")
        signal.setitimer(signal.ITIMER_REAL, 0)
        print("done")
        """)
    )
    said = traced.process.stdout.readline
    pid = int(said())

    for number in (signal.SIGCHLD, signal.SIGWINCH, signal.SIGPIPE, signal.SIGCONT):
        waits_in(pid, "ep_poll", "epoll")
        os.kill(pid, number)
    waits_in(pid, "ep_poll", "epoll")
    assert traced.ask("") == "1"
    said(), waits_in(pid, "ep_poll", "epoll"), os.kill(pid, signal.SIGUSR1)
    assert said() == f"-1 {errno.EINTR}\n"
    with contextlib.suppress(ProcessLookupError):
        until(lambda: not alive(pid) or os.kill(pid, signal.SIGWINCH))  # The limit still comes.
    assert [said().strip() for _ in range(3)] == [str(pid), "0", "done"]


@ONCE
def test_job_control_works_and_a_job_stays_with_its_turn(trace):
    keys, terminal = os.openpty()
    on_terminal = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    shell = trace(
        ["bash", "--norc", "+o", "history"],
        ["setsid", "--ctty"],
        start_new_session=False,
        **on_terminal,
    )

    def running(name):
        return until(lambda: descendants(shell.process.pid, lambda p: p.name() == name))[0]

    shell.do("turn", "first")
    os.write(keys, b"(sleep 100; mkdir late; echo mkdir piped) | sh &\n")
    job = running("sleep")
    os.write(keys, b"tail -f /dev/null\n")
    waits_in(running("tail").pid, "poll", "sleep")
    os.write(keys, b"\x1amkdir suspended\n")
    shell.wait("after", path="suspended")
    assert running("tail").status() == "tracing-stop"
    os.write(keys, b"fg\n")
    waits_in(running("tail").pid, "poll", "sleep")
    tail = running("tail")
    os.write(keys, b"\x03")
    until(lambda: not alive(tail))
    os.write(keys, b"mkdir code-$?; busybox sh\nexec 3>log 4>held\n")
    shell.wait("held")
    shell.do("turn", "second")
    shell.do("release", "held", GO)
    shell.wait("held", turn="second", resumed=True)
    job.terminate()
    shell.wait("after", path="piped")
    os.write(keys, b"mkdir typed\n")
    shell.wait("after", path="typed")
    assert shell.of("go", "path", "turn") == [
        *[("suspended", "first"), ("code-130", "first"), ("log", "first"), ("log", "second")],
        *[("held", "first"), ("late", "first"), ("piped", "first"), ("typed", "second")],
    ]
    os.close(keys), os.close(terminal)


@ONCE
def test_a_shell_that_waits_for_the_agent_goes_on_to_the_next_turn(trace):
    program = """
        const shell = require('child_process').spawn('sh', {stdio: ['pipe', 1, 2]});
        process.stdin.pipe(shell.stdin), console.log(shell.pid);
        require('fs').writeFileSync('own', '');
    """
    agent = trace(["node", "-e", f"process.stdin.once('data', () => {{ {program} }})"])
    agent.do("turn", "first")
    pid = int(agent.ask(""))

    agent.ask("setsid sh -c 'until [ -e go ]; do sleep 0.02; done; echo >late' & echo")
    waits_in(pid, "unix_stream")
    agent.do("turn", "second")
    agent.type("touch 'a b' go")

    agent.finish()
    assert agent.of("go", "path", "turn", "command") == [
        ("own", "first", "node"),
        *[(name, "second", "touch 'a b' go") for name in ("a b", "go")],
        ("late", "first", "until [ -e go ]; do sleep 0.02; done; echo >late"),
    ]


@pytest.mark.parametrize(
    ("words", "command"),
    [
        (["/usr/bin/sed", "-i", "s/a b/c/", "x"], "sed -i 's/a b/c/' x"),
        (["/env/bin/python3", "/env/bin/pip", "install", "six"], "pip install six"),
        (["python3", "train.py"], "python3 train.py"),
        (["/bin/bash", "-o", "pipefail", "-lc", "echo >x"], "echo >x"),
        (["bash", "run.sh", "-c", "x"], "bash run.sh -c x"),
        (["rm", *["file"] * 1000], f"rm {'file ' * 59}f…"),
    ],
)
def test_a_command_is_named_as_a_person_knows_it(words, command):
    assert commands.describe(words, is_agent=False) == command


@ONCE
def test_what_cannot_work_under_the_guard_is_named(trace, tmp_path):
    for name in ("needs", "manages"):  # This program takes the rights of the group `shadow`.
        (tmp_path / name).symlink_to(shutil.which("chage"))
    (tmp_path / "debugger").symlink_to(sys.executable)
    libc = "import ctypes, os; libc = ctypes.CDLL(None)"
    traced = trace(
        f"""
        ./needs 2>&-; ./manages --help; false; ./debugger -ISc '{libc}; libc.ptrace(0, 0, 0, 0)'
        {sys.executable} -ISc 'import sys; sys.path += ["{Path(__file__).parents[2]}"]
from jupyter_agents.agents.guard.tracing.probe import obstacle; print(obstacle())'
        """
    )

    assert "itself being traced" in traced.finish()
    assert traced.of("cannot_run", "program")[:2] == [("needs",), ("debugger",)]
    assert probe.obstacle() is None


@ONCE
def test_a_program_that_hides_is_named_whether_or_not_it_has_written_before(trace, tmp_path):
    for name in ("early", "late"):
        (tmp_path / name).symlink_to(sys.executable)
    hide, write = "import ctypes; ctypes.CDLL(None).prctl(4, 0)", 'open("file", "w")'
    traced = trace(f"./early -BISc '{hide}; {write}'; ./late -BISc '{write}; {hide}; {write}'")

    traced.finish()
    assert traced.of("cannot_see", "program") == [("early",), ("late",)]


@ONCE
def test_no_process_outlives_a_killed_tracer(trace):
    shell = trace(["bash"])
    daemon = int(shell.ask("(setsid env -i sleep 100 & echo $!)"))
    shell.type("mkdir held")
    held = shell.wait("held")["pid"]

    shell.process.kill()

    until(lambda: not alive(daemon) and not alive(held))
