from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.notebooks import Hands


@pytest.fixture(autouse=True)
def no_kernel_left(shared_server):
    yield
    for session in shared_server.api.http.get("api/sessions").json():
        shared_server.api.http.delete(f"api/sessions/{session['id']}")


@pytest.fixture
def tools(server, folder):
    return Hands(server, folder)


@pytest.fixture
def meanwhile():
    """`meanwhile(function, …)` makes a call that will have to wait, and gives its future."""
    pool = ThreadPoolExecutor()
    yield pool.submit
    pool.shutdown(wait=False)
