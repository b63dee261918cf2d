import pytest

from tests.support.hub import Hub


@pytest.fixture(scope="session")
def hub(tmp_path_factory, model):
    """One Hub for all tests, under a path prefix. Each test uses accounts or servers of its own."""
    hub = Hub(tmp_path_factory.mktemp("hub"), model)
    yield hub.start()
    hub.stop()


@pytest.fixture(scope="session")
def lab(hub):
    """The collaboration account's server, where `viewer`, `editor` and `instructor` have roles."""
    return hub.spawn("lab")
