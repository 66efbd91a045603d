import pytest

from tests.support.stub_scanner import create_stub_scanner


@pytest.fixture
def stub_scanner(monkeypatch):
    return create_stub_scanner(monkeypatch)
