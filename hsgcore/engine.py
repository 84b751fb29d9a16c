"""The `Engine` that programs use: a recipe, the backend that runs it, and an index."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hsgcore._util.threads import Progress, no_progress
from hsgcore.backends import backend_for
from hsgcore.contracts import Features, Ints, State
from hsgcore.contracts.selector import Codes
from hsgcore.errors import HsgError, InputError
from hsgcore.features.faces import FaceFinder
from hsgcore.features.pipeline import Pipeline
from hsgcore.features.projection import Projection, fitting_rows, learns
from hsgcore.features.reading import Reader
from hsgcore.recipe import Recipe, RecipeLike
from hsgcore.recipe.compose import compose
from hsgcore.registry import Registry, default_registry
from hsgcore.search.index import Index
from hsgcore.search.labels import Numbered, numbered
from hsgcore.search.results import Results
from hsgcore.search.selected import SelectedHierarchy
from hsgcore.search.selection import Selection, may_select
from hsgcore.sources import array_source, as_batch

if TYPE_CHECKING:
    from distributed import Client


class Engine:
    """A recognizer composed from a recipe: `fit` it to a gallery, then `search` it.

    `recipe` is a TOML file, a mapping or a `Recipe`. Any recipe key may follow, with a plugin
    given by name or as an object. With a Dask `client`, its workers extract, hold the gallery
    and search it.
    """

    def __init__(
        self,
        preset: str | None = None,
        recipe: RecipeLike | None = None,
        *,
        registry: Registry | None = None,
        progress: Progress = no_progress,
        client: "Client | None" = None,
        **changes: Any,
    ) -> None:
        registry = registry or default_registry()
        self.recipe = Recipe.build(preset, recipe, registry=registry, **changes)
        self.composed = compose(self.recipe, registry)
        """The recipe with objects in the place of names."""
        self.progress = progress
        self.backend = backend_for(client, self.recipe, registry)
        self._index: Index | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"progress": no_progress}

    @property
    def index(self) -> Index:
        if self._index is None:
            raise HsgError("the engine has no gallery yet: call fit first")
        return self._index

    @property
    def identities(self) -> list[Any]:
        """Each enrolled identity once, in order of appearance."""
        return list(self.index.identities)

    @property
    def levels(self) -> list[int]:
        """The number of groups at each level."""
        return self.index.levels

    @property
    def order(self) -> Ints:
        """The gallery's indices, with each level-1 group's together."""
        return self.index.order

    def fit(self, images: Any, identities: Iterable[Hashable]) -> Self:
        """Enroll (n, h, w) or (n, h, w, 3) RGB images, a list of them, or (n, d) vectors.

        Any earlier gallery is forgotten.
        """
        batch = as_batch(images)
        identities = _checked_identities(identities, len(batch))
        self._index = None  # So that two galleries are never held at once.
        if _holds_vectors(batch):
            reader = Reader.for_vectors(self.composed, len(batch[0]))
        else:
            reader = Reader.for_new_gallery(self.composed, array_source(batch))
        features = self._extractor(reader, batch, self.progress)(slice(None))
        index = self.build_index(reader.pipeline, features, identities)
        index.hierarchy.warm_up()
        self._index = index
        return self

    def search(self, probes: Any, top: int | None = 5, *, trace: bool = False) -> Results:
        """Each probe's `top` identities, or all of them for None. `trace` adds its path."""
        batch, index = as_batch(probes), self.index
        pipeline = index.pipeline
        if len(batch):
            pipeline.expect(_holds_vectors(batch))
        if len(batch) and pipeline.layout.framing:
            reader = Reader.for_source(pipeline, array_source(batch))
        else:
            reader = Reader(pipeline, FaceFinder(pipeline.recipe))
        features = self._extractor(reader, batch, no_progress)
        return index.search_batches(features, len(batch), top, trace, self.progress)

    def build_index(
        self,
        pipeline: Pipeline,
        features: Features,
        identities: Any,
        *,
        state: State | None = None,
        order: Ints | None = None,
        progress: Progress | None = None,
    ) -> Index:
        """An index of what `pipeline` has extracted. The engine is left as it is.

        `identities` has an entry for each image, or is `Numbered`. An earlier `index.state()`
        spares fitting, and an `order` spares grouping: it is cut into equal groups as it stands.
        """
        progress, backend = progress or self.progress, self.backend
        labels, names = _numbered(identities)
        fitted_rows = np.empty(0, np.int64)
        if state is None:
            projection, selection, fitted_rows = self._fitted(pipeline, features, labels, progress)
        else:
            projection = Projection.restore(pipeline, state)
            selection = Selection.restore(pipeline, state)
        if selection is None:
            hierarchy = backend.build(projection, features, labels, order, progress)
        else:
            holder = backend.hold(projection, selection, features, progress)
            hierarchy = SelectedHierarchy(projection, selection, holder, labels)
        return Index(projection, hierarchy, labels, names, fitted_rows)

    def open_index(
        self,
        pipeline: Pipeline,
        read: Callable[[Ints], Features],
        identities: Any,
        *,
        state: State | None = None,
        order: Ints | None = None,
        codes: Codes | None = None,
    ) -> Index:
        """`build_index` for stored features, of which `read(rows)` gives any rows.

        With an earlier index's `state` and `codes`, only the candidates of a search are read.
        """
        labels, names = identities = _numbered(identities)
        if state is None or codes is None or not (selection := Selection.restore(pipeline, state)):
            features = self.backend.stored(read, len(labels), len(pipeline.chains))
            return self.build_index(pipeline, features, identities, state=state, order=order)
        if len(codes) != len(labels):
            raise InputError(f"there are {len(labels)} images, but {len(codes)} codes")
        projection = Projection.restore(pipeline, state)
        holder = self.backend.hold_stored(projection, selection, read, codes, self.progress)
        hierarchy = SelectedHierarchy(projection, selection, holder, labels)
        return Index(projection, hierarchy, labels, names)

    def _fitted(
        self, pipeline: Pipeline, features: Features, labels: Ints, progress: Progress
    ) -> tuple[Projection, Selection | None, Ints]:
        """All that is learnt from a gallery, and the rows that it is learnt from."""
        images = len(labels)
        if not learns(pipeline) and not may_select(pipeline, images):
            return Projection.restore(pipeline, {}), None, np.empty(0, np.int64)
        progress("Fitting extractors", 0, 1)
        rows = fitting_rows(labels, pipeline.recipe.seed)
        projection = self.backend.fit(pipeline, features, labels, rows)
        selection = None
        if may_select(pipeline, images):
            selection = self.backend.fit_selection(projection, features, labels, rows)
            if selection.candidates(images) == images:
                selection = None
        progress("Fitting extractors", 1, 1)
        return projection, selection, np.arange(images)[rows]

    def _extractor(
        self, reader: Reader, batch: Any, progress: Progress
    ) -> Callable[[slice], Features]:
        return self.backend.extractor(replace(reader, refuses_blank=False), batch, progress)


def _holds_vectors(batch: Any) -> bool:
    return isinstance(batch, np.ndarray) and batch.ndim == 2


def _numbered(identities: Any) -> Numbered:
    if isinstance(identities, Numbered):
        return identities
    return Numbered(*numbered(_as_list(identities)))


def _as_list(identities: Any) -> list[Any]:
    return identities.tolist() if hasattr(identities, "tolist") else list(identities)


def _checked_identities(identities: Any, count: int) -> list[Any]:
    if isinstance(identities, str | bytes) or not isinstance(identities, Iterable):
        raise InputError("identities must be a sequence, with one for each image")
    listed = _as_list(identities)
    if len(listed) != count:
        raise InputError(f"there are {count} images, but {len(listed)} identities")
    if not count:
        raise InputError("the gallery is empty")
    try:
        distinct = set(listed)
    except TypeError:
        raise InputError("each identity must be one name or number") from None
    if any(name is None or name != name for name in distinct):
        raise InputError("an identity is missing: it is None or NaN")
    return listed
