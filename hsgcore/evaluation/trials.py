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
from hsgcore.evaluation.features import Reading, offset
from hsgcore.evaluation.outcome import Outcome
from hsgcore.features.pipeline import Layout, Pipeline
from hsgcore.recipe import Recipe
from hsgcore.search.index import Index

MOST_RANKS, _FEWEST_RANKS = 100, 10
_MOST_SCORES = 20_000_000
_REHEARSED_IMAGES = 160


@dataclass
class Trial:
    """All that a worker needs. It reads no file but those that the recipe's plugins name."""

    recipe: Recipe
    layout: Layout
    labels: Ints
    """The identity of every row of the data."""
    gallery: Reading
    probes: Iterable[Reading]
    """A list, unless a lone trial streams them in this process."""
    probe_count: int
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

    engine = Engine(recipe=trial.recipe, progress=watched, client=client)
    pipeline = Pipeline(engine.composed, trial.layout)
    started = time.perf_counter()
    index = engine.build_index(
        pipeline, gallery.features, trial.labels[gallery.rows], order=trial.order
    )
    seconds = {
        "extract_gallery": gallery.seconds,
        "enroll": time.perf_counter() - started + trial.grouping_seconds,
        "group": grouping[-1] - grouping[0] if grouping else trial.grouping_seconds,
        "extract_probes": 0.0,
        "search": 0.0,
    }
    people = len(index.identities)
    top = min(people, MOST_RANKS, max(_FEWEST_RANKS, _MOST_SCORES // trial.probe_count))
    enrolled = dict(zip(gallery.digests, gallery.rows.tolist(), strict=True))
    content, failures = hashlib.sha256(), dict(gallery.failures)
    _note(content, gallery, trial.labels)
    parts, duplicates, done = [], [], 0
    for piece in trial.probes:
        _note(content, piece, trial.labels)
        searching = offset(progress, done, trial.probe_count)
        done += len(piece.rows) + len(piece.failures)
        failures |= piece.failures
        seconds["extract_probes"] += piece.seconds
        parts.append(_unanswered(np.array(list(piece.failures), np.int64), top))
        if len(piece.rows):
            answered = _answered(index, trial, piece, top, seconds, searching)
            twins = np.array([enrolled.get(digest, -1) for digest in piece.digests])
            parts.append({key: column[twins < 0] for key, column in answered.items()})
            duplicates += np.column_stack([piece.rows, twins])[twins >= 0].tolist()
    columns = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    return Outcome(
        gallery=gallery.rows,
        gallery_boxes=np.array(gallery.boxes, np.int32),
        order=index.order,
        known=np.isin(trial.labels[columns["probes"]], index.identities),
        duplicates=np.array(duplicates, np.int64).reshape(-1, 2),
        failures=list(failures.items()),
        people=people,
        levels=index.levels,
        seconds=seconds,
        memory=_memory(index),
        digest=content.hexdigest(),
        **columns,
    )


def _rehearse(trial: Trial) -> None:
    gallery = trial.gallery
    some = slice(None, None, -(-len(gallery.rows) // _REHEARSED_IMAGES))
    features = tuple(np.ascontiguousarray(array[some]) for array in gallery.features)
    with suppress(HsgError):  # So few images may not suit the recipe; the trial itself will tell.
        engine = Engine(recipe=trial.recipe)
        pipeline = Pipeline(engine.composed, trial.layout)
        index = engine.build_index(pipeline, features, trial.labels[gallery.rows[some]])
        index.search(tuple(array[:8] for array in features), MOST_RANKS)


def _note(content: Any, reading: Reading, labels: Ints) -> None:
    content.update(b"".join(reading.digests) + labels[reading.rows].astype("<i8").tobytes())


def _answered(
    index: Index,
    trial: Trial,
    piece: Reading,
    top: int,
    seconds: dict[str, float],
    progress: Progress,
) -> dict[str, Any]:
    started = time.perf_counter()
    results = index.search(piece.features, top, progress=progress)
    seconds["search"] += time.perf_counter() - started
    images = trial.gallery.rows[results.answers.images]
    right = np.array(index.identities)[results.answers.labels] == trial.labels[piece.rows, None]
    scores = results.answers.scores
    found, place = right.any(axis=1), right.argmax(axis=1)
    return {
        "probes": piece.rows,
        "boxes": np.array(piece.boxes, np.int32),
        "ranks": np.where(found, place + 1, 0),
        "matches": images[:, 0],
        "true_matches": np.where(found, images[np.arange(len(images)), place], -1),
        "evidence": scores - scores[:, 1:5].mean(axis=1, keepdims=True) if top > 1 else scores,
    }


def _unanswered(rows: Ints, top: int) -> dict[str, Any]:
    return {
        "probes": rows,
        "boxes": np.zeros((len(rows), 4), np.int32),
        "ranks": np.zeros(len(rows), np.int64),
        "matches": np.full(len(rows), -1),
        "true_matches": np.full(len(rows), -1),
        "evidence": np.full((len(rows), top), -np.inf, np.float32),
    }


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
