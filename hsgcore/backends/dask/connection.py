"""Connecting to a scheduler by its address."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from distributed import Client, Security, rpc
from distributed.comm.addressing import get_address_host_port

from hsgcore.errors import ClusterError, RecipeError

CONNECT_SECONDS = 5

_TLS_ADVICE = (
    "Dask takes certificates from its configuration, or from the variables "
    "DASK_DISTRIBUTED__COMM__TLS__CA_FILE, ...__CLIENT__CERT and ...__CLIENT__KEY."
)


@contextmanager
def connect(address: str) -> Iterator[Client]:
    """A client that other Dask code does not pick up. TLS comes from Dask's configuration."""
    try:
        # An empty address would have Dask start a cluster, or take one from its configuration.
        host, port = get_address_host_port(address, strict=False)
    except ValueError:
        host, port = "", 0
    if not host or not 0 < port < 2**16:
        raise RecipeError(f"write the scheduler as tls://HOST:PORT or tcp://HOST:PORT: {address!r}")
    try:
        # A `Client` would wait for ever on a port that accepts a connection and says nothing.
        role = asyncio.run(asyncio.wait_for(_identity(address), CONNECT_SECONDS + 1))["type"]
    except Exception as error:  # Whatever listens there may answer with anything.
        raise ClusterError(_refusal(address, error)) from error
    if role.endswith(("Worker", "Nanny")):
        raise ClusterError(f"{address} is a worker: give the address of its scheduler")
    with Client(address, set_as_default=False) as client:
        yield client


async def _identity(address: str) -> Any:
    security = Security().get_connection_args("client")
    async with rpc(address, timeout=CONNECT_SECONDS, connection_args=security) as remote:
        return await remote.identity()


def _refusal(address: str, error: BaseException) -> str:
    while isinstance(error.__cause__, Exception):
        error = error.__cause__
    garbled = isinstance(error, MemoryError | TimeoutError) or not str(error)
    cause = "no Dask scheduler answers there" if garbled else str(error).rstrip(".")
    advice = _TLS_ADVICE if address.startswith("tls:") else "If it uses TLS, write tls://."
    return f"cannot reach the scheduler at {address}: {cause}. {advice}"
