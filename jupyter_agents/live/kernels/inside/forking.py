"""Takes a snapshot: a fork of the kernel that sleeps. A run waits for this module alone."""

from __future__ import annotations

import _thread
import contextlib
import gc
import importlib
import json
import os
import socket
import sys
import warnings

from .hooks import around_next_cell, shell

FOLDER = os.path.dirname(__file__)
taking = False  # The fork that is under way is a snapshot.


def around_run(client: str, before: str, after: str, unless_cells: int | None) -> None:
    """Take the snapshots `before` and `after` around the next cell that this client sends.

    If the kernel has run just `unless_cells` cells by then, nobody has used it since the last
    snapshot, which will do for `before`.
    """

    def begin() -> None:
        if cells_run() != unless_cells:
            take(before)

    around_next_cell(client, begin, lambda: take(after))


def take(name: str) -> None:
    """The snapshot answers on a socket of this name, and lives while the server holds its line."""
    with contextlib.suppress(OSError), _socket() as line, _socket() as listener:
        line.connect(os.path.join(FOLDER, "server"))
        try:
            listener.bind(os.path.join(FOLDER, name))
            listener.listen()
            child = _fork()
        except OSError as error:
            line.sendall(json.dumps({"name": name, "error": error.strerror}).encode() + b"\n")
            return
        if child:
            _thread.start_new_thread(_reap, (child,))
            return
        try:
            gc.disable()  # A finalizer here could delete the kernel's temporary files.
            os.setsid()  # A restart kills the kernel's process group.
            _let_go_of_files({line.fileno(), listener.fileno()})
            if not os.fork():  # The kernel's own `os.wait()` must find no child of ours.
                hello = {"name": name, "pid": os.getpid(), "cells": cells_run()}
                line.sendall(json.dumps(hello).encode() + b"\n")
                importlib.import_module(".serving", __package__).serve(line, listener)
        finally:
            os._exit(0)


def _fork() -> int:
    global taking
    taking = True
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python and some libraries warn of any fork.
            return os.fork()
    finally:
        taking = False


def _socket() -> socket.socket:
    made = socket.socket(socket.AF_UNIX)
    made.settimeout(None)  # A notebook may have set a default.
    return made


def cells_run() -> int:
    return len(shell().history_manager.input_hist_raw)


def _reap(child: int) -> None:
    with contextlib.suppress(OSError):
        os.waitpid(child, 0)


def _let_go_of_files(spared: set[int]) -> None:
    """Each number stays taken, since the kernel's objects still believe that it is theirs."""
    null = os.open(os.devnull, os.O_RDWR)
    for number in map(int, os.listdir("/dev/fd")):
        if number not in spared:
            with contextlib.suppress(OSError):
                os.dup2(null, number)
    sys.stdout = sys.stderr = os.fdopen(null, "w")
