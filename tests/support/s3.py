"""A real S3 server, seaweedfs, on loopback, behind a line that a test can cut."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading

import psutil

from tests.support.waiting import until

BUCKET, KEY, SECRET = "backups", "dummy-key", "dummy-secret"
PORTS = [
    f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


class Line:
    """Passes connections on to a port, until it has carried `allowance` more bytes there."""

    def __init__(self, port):
        self.allowance, self._port = float("inf"), port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self._port))
                for ends in ((near, far, 1), (far, near, 0)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, target, counts):
        with source, contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self.allowance -= len(data) * counts
                if self.allowance < 0:
                    break
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def seaweedfs(folder):
    """Gives the line to it, and the variables that lead a client there and nowhere else."""
    path = os.pathsep.join([f"{sys.prefix}/seaweedfs/bin", os.environ["PATH"]])
    program = shutil.which("weed", path=path)
    assert program, "This test needs seaweedfs, which `make test` installs."
    folder.mkdir()
    credentials = [{"accessKey": KEY, "secretKey": SECRET}]
    identity = {"name": "ada", "credentials": credentials, "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    with contextlib.ExitStack() as stack:
        ports = {name: _held_port(stack) for name in PORTS}
        options = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-dir=."]
        options += [
            "-s3",
            "-s3.config=s3.json",
            "-s3.port.iceberg=0",
            "-master.volumeSizeLimitMB=64",
        ]
        options += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock", "-volume.max=20"]
        options += ["-master.raftHashicorp", "-master.electionTimeout=1s", "-volume.minFreeSpace=0"]
        log = stack.enter_context((folder / "log").open("w"))
        process = psutil.Popen(
            [program, "server", *options, *(f"-{name}={port}" for name, port in ports.items())],
            cwd=folder,
            env={"HOME": str(folder), "TMPDIR": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        stack.callback(process.wait)
        stack.callback(process.kill)

        def listening():
            assert process.poll() is None, (folder / "log").read_text()
            return {c.laddr for c in process.net_connections() if c.status == "LISTEN"}

        until(lambda: ports["s3.port"] in {port for _, port in listening()}, timeout=120)
        assert {address for address, _ in listening()} == {"127.0.0.1"}
        line = stack.enter_context(contextlib.closing(Line(ports["s3.port"])))
        env = {
            "FSSPEC_S3_ENDPOINT_URL": line.url,
            "AWS_ENDPOINT_URL": line.url,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_MAX_ATTEMPTS": "1",
        }
        until(lambda: run_client(env, folder, f"makedirs({BUCKET!r}, exist_ok=True)"), timeout=120)
        yield line, env


def run_client(env, folder, call):
    """In a process of its own, which has none of this machine's own settings or keys."""
    code = f"import fsspec; fsspec.filesystem('s3').{call}"
    env = {**env, "HOME": str(folder)}
    return subprocess.run([sys.executable, "-c", code], cwd=folder, env=env).returncode == 0


def _held_port(stack):
    """Linux lets a server listen on a port that is only bound, and gives it to nobody else."""
    held = stack.enter_context(socket.socket())
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    held.bind(("127.0.0.1", 0))
    return held.getsockname()[1]
