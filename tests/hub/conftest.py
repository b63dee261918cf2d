import pytest

from tests.support.clock import Clock
from tests.support.hub import Hub


@pytest.fixture(scope="session")
def clock(tmp_path_factory):
    """That of the Hub's wake service, and of any server that is given its `env`."""
    return Clock(tmp_path_factory.mktemp("clock"))


@pytest.fixture(scope="session")
def hub(tmp_path_factory, model, clock):
    """One Hub for all tests, under a path prefix. Each test uses accounts or servers of its own."""
    config = f"""
(wake,) = (each for each in c.JupyterHub.services if each["name"] == "agents-wake")
wake["environment"].update({clock.env!r})
"""
    hub = Hub(tmp_path_factory.mktemp("hub"), model, config)
    yield hub.start()
    hub.stop()


@pytest.fixture(scope="session")
def lab(hub):
    """The collaboration account's server, where `viewer`, `editor` and `instructor` have roles."""
    return hub.spawn("lab")
