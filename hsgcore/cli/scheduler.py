"""The --scheduler flag that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

SchedulerFlag = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Send the faces to this Dask cluster, as tls://HOST:PORT."
    ),
]


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client of that scheduler, or None if there is no address."""
    if address is None:
        yield None
        return
    import logging

    from hsgcore.backends.dask import connect

    # Dask logs, with tracebacks, failures that are either overcome or reported as an error here.
    for name in ("distributed", "tornado", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with connect(address) as client:
        yield client
