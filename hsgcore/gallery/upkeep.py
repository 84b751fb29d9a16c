"""Fitting, grouping and calibrating a stored gallery, and loading it for search."""

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import numpy as np

from hsgcore.contracts import Features, Ints, State
from hsgcore.engine import Engine
from hsgcore.features.pipeline import Layout, Pipeline
from hsgcore.gallery.database import GalleryError
from hsgcore.gallery.searching import Searcher
from hsgcore.gallery.store import Header, Store
from hsgcore.search.acceptance import EnrolledImages, Recognizer

_ALWAYS_REFITTED = 100
"""Up to this many images, each one matters and a refit takes moments."""
_CHANGE_THAT_REFITS = 0.1
"""Refitting at every tenth of growth costs eleven fits of the final size in all."""


def is_due(store: Store, header: Header) -> bool:
    """Whether the gallery has changed enough since its last fit."""
    if not header.changes or not store.images:
        return False
    drift = abs(len(set(store.identities)) - header.fitted_identities)
    return (
        len(store.images) <= _ALWAYS_REFITTED
        or header.changes > _CHANGE_THAT_REFITS * header.fitted_images
        or drift > _CHANGE_THAT_REFITS * header.fitted_identities
    )


def refit(store: Store, header: Header, engine: Engine) -> None:
    """Fit, group and calibrate from the stored features alone."""
    recognizer = Recognizer.calibrated(_enrolled(store, header, engine, None, None))
    index, numbers = recognizer.index, recognizer.acceptor.state()
    store.save_state(index.projection.state())
    store.regroup(index.order)
    header.calibration = {
        "method": engine.recipe.acceptor,
        "state": {name: array.tolist() for name, array in numbers.items()},
    }
    header.fitted_images, header.fitted_identities = len(index.labels), len(index.identities)
    header.changes = 0


def load(store: Store, header: Header, engine: Engine) -> Searcher:
    """Make the gallery ready to search, with no fitting and no grouping."""
    # A removal goes ahead without the recipe's plugins, and may so leave a refit undone.
    overdue, calibration = is_due(store, header), header.calibration or {}
    enrolled = _enrolled(store, header, engine, None if overdue else store.state(), store.order)
    numbers = None
    if not overdue and calibration.get("method") == engine.recipe.acceptor:
        numbers = {name: np.array(values) for name, values in calibration["state"].items()}
    return Searcher(engine, Recognizer.calibrated(enrolled, numbers), store.images, store.revision)


def _enrolled(
    store: Store, header: Header, engine: Engine, state: State | None, order: Ints | None
) -> EnrolledImages:
    revision = store.revision

    def read(rows: Ints) -> Features:
        if store.in_transaction:
            return store.features(rows)
        with store.transaction():
            if store.revision != revision:
                raise GalleryError(f"{store.database.path} changed during the search: try again")
            return store.features(rows)

    with ThreadPoolExecutor(1) as reader:
        reading = reader.submit(engine.backend.stored, read, len(store.images), len(header.shapes))
        import_module("hsgcore.search.build")  # Numba takes about as long as the features.
        features = reading.result()
    pipeline = Pipeline(engine.composed, Layout(**header.layout or {}))
    index = engine.build_index(pipeline, features, store.identities, state=state, order=order)
    return EnrolledImages(
        index,
        lambda rows: tuple(array[rows] for array in features),
        engine.build_index,
        engine.progress,
    )
