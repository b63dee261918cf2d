"""Keeps a kernel's ports for it, which Jupyter lets go of a second or more before it binds them.

With many servers on one machine, another connection sometimes takes one, and the kernel dies.
"""

import socket

from jupyter_client.connect import port_names
from jupyter_server.services.kernels.kernelmanager import ServerKernelManager


class KernelManager(ServerKernelManager):
    def __init__(self, **traits):
        super().__init__(cache_ports=False, **traits)
        # Linux lets a server listen on a port that is only bound, and gives it to nobody else.
        self.held = [socket.socket() for _ in port_names]
        for name, held in zip(port_names, self.held, strict=True):
            held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            held.bind((self.ip, 0))
            setattr(self, name, held.getsockname()[1])
