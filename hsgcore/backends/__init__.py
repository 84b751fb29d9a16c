"""Where an engine's work is done: in this process, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

from hsgcore._util.threads import Progress
from hsgcore.backends.local import LocalBackend
from hsgcore.contracts import Features, Ints
from hsgcore.contracts.selector import Codes
from hsgcore.features.pipeline import Pipeline
from hsgcore.features.projection import Projection
from hsgcore.features.reading import Extracted, Reader
from hsgcore.recipe import Recipe
from hsgcore.registry import Registry
from hsgcore.search.index import Searchable
from hsgcore.search.selected import Holder
from hsgcore.search.selection import Selection
from hsgcore.sources import Source


class Backend(Protocol):
    """Features that a backend returns may stay where they are until `numpy.asarray` asks."""

    def pieces(self, reader: Reader, source: Source, progress: Progress) -> Iterator[Extracted]:
        """A source's faces and features, a few thousand at a time."""

    def read(self, reader: Reader, source: Source, progress: Progress) -> Extracted:
        """All the `pieces` at once."""

    def extractor(
        self, reader: Reader, batch: Any, progress: Progress
    ) -> Callable[[slice], Features]:
        """A function that gives the features of a slice of these arrays, one face each."""

    def stored(self, read: Callable[[Ints], Features], count: int, branches: int) -> Features:
        """The features of `count` images that `read(rows)` gives, as `build` needs them."""

    def fit(
        self, pipeline: Pipeline, features: Features, labels: Ints, rows: Ints | slice
    ) -> Projection:
        """Learn from these rows."""

    def build(
        self,
        projection: Projection,
        features: Features,
        labels: Ints,
        order: Ints | None,
        progress: Progress,
    ) -> Searchable:
        """Group the gallery, unless an `order` is given, and fit level 1."""

    def fit_selection(
        self, projection: Projection, features: Features, labels: Ints, rows: Ints | slice
    ) -> Selection:
        """Fit the recipe's selector to these rows."""

    def hold(
        self, projection: Projection, selection: Selection, features: Features, progress: Progress
    ) -> Holder:
        """Project and encode a gallery that has a selector."""

    def hold_stored(
        self,
        projection: Projection,
        selection: Selection,
        read: Callable[[Ints], Features],
        codes: Codes,
        progress: Progress,
    ) -> Holder:
        """`hold` for a gallery whose codes are known, and whose features `read(rows)` gives."""


def backend_for(client: Any, recipe: Recipe, registry: Registry) -> Backend:
    """The cluster behind a Dask `client`, or this process for None."""
    if client is None:
        return LocalBackend()
    from hsgcore.backends.dask import dask_backend  # Dask is optional, and slow to import.

    return dask_backend(client, recipe, registry)
