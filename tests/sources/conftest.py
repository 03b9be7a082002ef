import socket

import pytest

from loopback import serve


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses that a download asked for; they are recorded and not taken."""
    asked = []
    monkeypatch.setattr("invarix.io.download.sleep", asked.append)
    return asked


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    look_up = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"a mirror is set, yet {host} was looked up")
        return look_up(host, *arguments, **options)

    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
def mirror(tmp_path):
    (tmp_path / "mirror").mkdir()
    return tmp_path / "mirror"


@pytest.fixture
def server(mirror):
    with serve(mirror) as running:
        yield running
