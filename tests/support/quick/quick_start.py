"""A server extension that spares each test's server work on which no test depends."""

import gc

import jupyterlab.commands

# JupyterLab starts Yarn to learn where packages come from, though it will fetch none.
jupyterlab.commands._yarn_config = lambda logger: {"yarn config": {}, "npm config": {}}


def _jupyter_server_extension_points():
    return [{"module": __name__}]


def _load_jupyter_server_extension(server):
    gc.freeze()  # What has been imported stays, so the collector need not go through it again.
