"""The process that guards one session's cells: `python -I -S host.py LISTENER_FD SETTING`.

It ends when its standard input does, and takes along whatever the cells have left running.
"""

import os
import sys


def _guard(listener: int, setting: str) -> None:
    import socket

    from jupyter_agents.agents.guard.cells.tracer import CellTracer
    from jupyter_agents.agents.guard.keeper import Keeper

    def end() -> None:
        keeper.close()
        os._exit(0)

    os.set_inheritable(listener, False)
    keeper = Keeper(setting, of_kernels=True)
    tracer = CellTracer(keeper, keeper.shared)
    lifeline = tracer.start(["/bin/sh", "-c", "read _"])  # A tracer runs while it has a process.
    keeper.start(tracer)
    tracer.listen(socket.socket(fileno=listener), idle=end)
    tracer.run(lambda pid, _: end() if pid == lifeline else None)


if __name__ == "__main__":
    sys.path.append(os.path.abspath(f"{__file__}/../../../../.."))
    _guard(int(sys.argv[1]), sys.argv[2])
