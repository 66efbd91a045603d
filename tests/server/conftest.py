import pytest

from tests.support.commands import wait_until
from tests.support.server import Server


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), "--max-upload", 1, "--queue", 3) as server:
        yield server


@pytest.fixture
def server(shared_server):
    """A server with a stub scanner. Scans that the test left blocked end with it."""
    shared_server.block_scans()
    yield shared_server
    shared_server.unblock_scans()
    wait_until(lambda: shared_server.get_queue_length() == 0)
