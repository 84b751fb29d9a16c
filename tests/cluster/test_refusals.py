import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from hsgcore import Engine
from hsgcore.backends.dask import connect, workers
from hsgcore.errors import ClusterError, PluginError, RecipeError
from tests.cluster.processes import install_plugin


@contextmanager
def lone_worker(processes, client, **environment):
    pid = processes.add_worker(environment=environment)
    processes.settle(client)
    try:
        yield
    finally:
        processes.kill(pid)


def test_an_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr("hsgcore.backends.dask.connection.CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
    with pytest.raises(ClusterError, match=f"cannot reach the scheduler at {address}"):
        connect(address).__enter__()


def test_a_port_that_never_answers(monkeypatch):
    monkeypatch.setattr("hsgcore.backends.dask.connection.CONNECT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(ClusterError, match="reach"):
        connect(f"127.0.0.1:{mute.getsockname()[1]}").__enter__()


@pytest.mark.parametrize("address", ["", "tcp://", "127.0.0.1", "127.0.0.1:x", "127.0.0.1:99999"])
def test_what_is_no_address(address):
    with pytest.raises(RecipeError, match="HOST:PORT"):
        connect(address).__enter__()


def test_an_address_is_no_client():
    with pytest.raises(ClusterError, match=r"must be a blocking dask\.distributed\.Client"):
        Engine(client="the address")


def test_without_dask_the_extra_is_named():
    script = (
        "import sys; sys.modules['distributed'] = None; import hsgcore; hsgcore.Engine(client=1)"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stderr.endswith("pip install 'dask[distributed]'\n")


def test_no_workers(connection, monkeypatch):
    monkeypatch.setattr(workers, "JOIN_SECONDS", 0.3)
    with pytest.raises(ClusterError, match="has no workers"):
        Engine(client=connection)


def test_a_plugin_that_cannot_travel(connection):
    class Locked:
        def __init__(self):
            self.lock = threading.Lock()

        def score(self, members, probes):
            raise AssertionError

    with pytest.raises(PluginError, match="the matcher Locked cannot be sent to workers"):
        Engine(matcher=Locked(), client=connection)


def test_a_worker_that_lacks_a_plugin(processes, connection, registry):
    with lone_worker(processes, connection):
        Engine("paper", registry=registry, client=connection)
        with pytest.raises(ClusterError, match=r"127\.0\.0\.1.* cannot load .* outside/widen"):
            Engine(extractors=["widen"], registry=registry, client=connection)


@pytest.mark.parametrize(
    ("package", "environment", "message"),
    [
        ({"version": "2.0"}, {}, "has version 2.0 of the extractor outside/widen"),
        ({"change": "Widen.input_size = 8, 32"}, {}, "has other code for the extractor"),
        ({}, {"WIDEN_MODEL": "second"}, "has another model for the extractor"),
    ],
)
def test_a_worker_whose_plugin_differs(
    package, environment, message, processes, connection, registry, tmp_path
):
    folder = install_plugin(tmp_path, **package)
    with (
        lone_worker(processes, connection, PYTHONPATH=folder, **environment),
        pytest.raises(ClusterError, match=message),
    ):
        Engine(extractors=["widen"], registry=registry, client=connection)
