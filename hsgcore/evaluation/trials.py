"""One recipe on one split: a job that stands alone, and pickles."""

import gc
import hashlib
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from hsgcore._util.threads import Progress, no_progress
from hsgcore.contracts import Ints
from hsgcore.engine import Engine
from hsgcore.errors import HsgError
from hsgcore.evaluation.answering import MOST_RANKS, Answerer
from hsgcore.evaluation.features import offset
from hsgcore.evaluation.outcome import Outcome
from hsgcore.evaluation.rows import RowFeatures
from hsgcore.features.pipeline import Layout, Pipeline
from hsgcore.recipe import Recipe
from hsgcore.registry import Registry
from hsgcore.search.acceptance import EnrolledImages, Recognizer
from hsgcore.search.index import Index

_REHEARSED_IMAGES = 160


@dataclass
class Trial:
    """All that a worker needs. It reads no file but those that the recipe's plugins name."""

    recipe: Recipe
    layout: Layout
    labels: Ints
    """The identity of every row of the data."""
    gallery: RowFeatures
    probes: Iterable[RowFeatures]
    """A list, unless a lone trial streams them in this process."""
    probe_rows: Ints
    registry: Registry | None = None
    fits_acceptor: bool = True
    """Otherwise the probes are only ranked."""
    order: Ints | None = None
    """The grouping of an earlier trial that groups alike."""
    grouping_seconds: float = 0.0
    """What that trial spent on it."""
    rehearse: bool = False
    """Run a small gallery first, so that loading code is not timed as this recipe's work."""


def run_trial(trial: Trial, progress: Progress = no_progress, client: Any = None) -> Outcome:
    """With a Dask `client`, its workers hold the gallery."""
    gallery = trial.gallery
    if trial.rehearse and not client:
        _rehearse(trial)
    grouping: list[float] = []

    def watched(task: str, done: int, total: int) -> None:
        if task == "Grouping":
            grouping.append(time.perf_counter())
        progress(task, done, total)

    engine = Engine(recipe=trial.recipe, registry=trial.registry, progress=watched, client=client)
    pipeline = Pipeline(engine.composed, trial.layout)
    started = time.perf_counter()
    index = engine.build_index(
        pipeline, gallery.features, trial.labels[gallery.rows], order=trial.order
    )
    enroll_seconds, memory = time.perf_counter() - started, _memory(index)
    recognizer, built = None, time.perf_counter()
    if trial.fits_acceptor:
        enrolled_images = EnrolledImages(index, gallery.features_at, engine.build_index, progress)
        recognizer = Recognizer.calibrated(enrolled_images)
    seconds = {
        "extract_gallery": gallery.seconds,
        "enroll": enroll_seconds + trial.grouping_seconds,
        "group": grouping[-1] - grouping[0] if grouping else trial.grouping_seconds,
        "calibrate": time.perf_counter() - built if recognizer else 0.0,
        "extract_probes": 0.0,
    }
    answerer = Answerer(index, recognizer, gallery.rows, trial.labels, trial.probe_rows)
    enrolled = dict(zip(gallery.digests, gallery.rows.tolist(), strict=True))
    content, failures = hashlib.sha256(), dict(gallery.failures)
    _add_to_digest(content, gallery, trial.labels)
    parts, duplicates, done = [], [], 0
    for piece in trial.probes:
        _add_to_digest(content, piece, trial.labels)
        searching = offset(progress, done, len(trial.probe_rows))
        done += len(piece.rows) + len(piece.failures)
        failures |= piece.failures
        seconds["extract_probes"] += piece.seconds
        parts.append(answerer.unanswered(np.array(list(piece.failures), np.int64)))
        twins = np.array([enrolled.get(digest, -1) for digest in piece.digests], np.int64)
        duplicates += np.column_stack([piece.rows, twins])[twins >= 0].tolist()
        if (twins < 0).any():
            new = piece.only(twins < 0)
            parts.append(answerer.answered(new.rows, new.features, new.boxes, searching))
    seconds |= {"search": answerer.search_seconds, "accept": answerer.accept_seconds}
    columns = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    return Outcome(
        gallery=gallery.rows,
        gallery_boxes=np.array(gallery.boxes, np.int32),
        order=index.order,
        known=np.isin(trial.labels[columns["probes"]], index.identities),
        duplicates=np.array(duplicates, np.int64).reshape(-1, 2),
        near_duplicates=np.array(answerer.copies, np.int64).reshape(-1, 2),
        failures=list(failures.items()),
        kept_ranks=answerer.top,
        people=len(index.identities),
        levels=index.levels,
        seconds=seconds,
        memory=memory,
        digest=content.hexdigest(),
        **columns,
    )


def _rehearse(trial: Trial) -> None:
    gallery = trial.gallery
    some = slice(None, None, -(-len(gallery.rows) // _REHEARSED_IMAGES))
    features = tuple(np.ascontiguousarray(array[some]) for array in gallery.features)
    with suppress(HsgError):  # So few images may not suit the recipe; the trial itself will tell.
        engine = Engine(recipe=trial.recipe, registry=trial.registry)
        pipeline = Pipeline(engine.composed, trial.layout)
        index = engine.build_index(pipeline, features, trial.labels[gallery.rows[some]])
        index.search(tuple(array[:8] for array in features), MOST_RANKS)


def _add_to_digest(content: Any, images: RowFeatures, labels: Ints) -> None:
    content.update(b"".join(images.digests) + labels[images.rows].astype("<i8").tobytes())


def _memory(index: Index) -> int:
    on_workers = getattr(index.hierarchy, "feature_bytes", None)
    return held_bytes(index) if on_workers is None else on_workers + held_bytes(index.projection)


def held_bytes(root: object) -> int:
    """The size of the arrays that an object holds, each counted once however it is viewed."""
    seen, waiting, total = set(), [root], 0
    while waiting:
        item = waiting.pop()
        if id(item) in seen or isinstance(item, type | ModuleType | FunctionType):
            continue
        seen.add(id(item))
        if not isinstance(item, np.ndarray):
            waiting += gc.get_referents(item)
        elif isinstance(item.base, np.ndarray):
            waiting.append(item.base)
        else:
            total += item.nbytes
    return total
