"""The engine's work, spread over the workers of a Dask cluster.

backend:   the `Backend`
calls:     what workers are asked to do, described so that it can be done again
dispatch:  submitting calls, and repeating those that are lost
workers:   which workers may be given work
admission: checking that a worker has the same plugins
reading:   extraction
features:  features that stay where they are
hierarchy: the client's side of a gallery whose blocks are on the workers
shard:     a worker's side of it
holder:    both sides of a gallery with a selector
"""

from hsgcore.errors import ClusterError

try:
    import distributed  # noqa: F401
except ModuleNotFoundError:
    raise ClusterError("a cluster needs Dask: pip install 'dask[distributed]'") from None

from hsgcore.backends.dask.backend import dask_backend, map_jobs
from hsgcore.backends.dask.connection import connect

__all__ = ["connect", "dask_backend", "map_jobs"]
