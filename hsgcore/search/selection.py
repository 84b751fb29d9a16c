"""Fitting and calling a recipe's selector, and holding it to its contract."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from hsgcore._util.threads import batches, parallel_map
from hsgcore.contracts import Features, Floats, Ints, State
from hsgcore.contracts.selector import Codes, Selector
from hsgcore.errors import InputError, PluginError, RecipeError, argument
from hsgcore.features.pipeline import Pipeline
from hsgcore.features.projection import Projection
from hsgcore.features.stages import fit_stage
from hsgcore.recipe import NONE
from hsgcore.recipe.adapters import name_of

_STATE_PREFIX = "selector."
_FITTED = "selects"
"""This entry of a state tells a selector that learns nothing from one that was never fitted."""
_VALUES_IN_A_BATCH = 2**21


@dataclass(frozen=True)
class Selection:
    """A fitted selector, and the part of the projected features that it sees."""

    selector: Selector
    part: int

    @classmethod
    def fit(cls, projection: Projection, features: Features, labels: Ints) -> "Selection":
        pipeline = projection.pipeline
        selection = cls._unfitted(pipeline)
        vectors = projection.project_all(features)[selection.part]
        fit_stage(selection.selector, vectors, labels, pipeline.recipe.seed)
        return selection

    @classmethod
    def restore(cls, pipeline: Pipeline, state: State) -> "Selection | None":
        """None if `state` is that of a gallery which is searched exhaustively."""
        if _FITTED not in state or pipeline.recipe.selector == NONE:
            return None
        names = [name for name in state if name.startswith(_STATE_PREFIX)]
        selection = cls._unfitted(pipeline)
        try:
            selection.selector.restore({n.removeprefix(_STATE_PREFIX): state[n] for n in names})
        except (KeyError, ValueError) as error:
            raise InputError(f"the selector's state is invalid: {error}") from error
        return selection

    @classmethod
    def _unfitted(cls, pipeline: Pipeline) -> "Selection":
        return cls(copy.deepcopy(pipeline.recipe.selector), _selected_part(pipeline))

    def state(self) -> State:
        arrays = self.selector.state().items()
        return {_FITTED: np.ones(1)} | {_STATE_PREFIX + n: np.asarray(a) for n, a in arrays}

    def candidates(self, images: int) -> int:
        return min(max(1, int(self.selector.candidates(images))), images)

    def encode(self, parts: list[Floats]) -> Codes:
        vectors = parts[self.part]
        slices = batches(len(vectors), _VALUES_IN_A_BATCH // vectors.shape[1], least=256)
        return np.concatenate(list(parallel_map(self._encoded, [vectors[s] for s in slices])))

    def _encoded(self, vectors: Floats) -> Codes:
        codes = np.asarray(self.selector.encode(vectors))
        if codes.dtype != np.uint8 or codes.ndim != 2 or len(codes) != len(vectors):
            name = name_of(self.selector)
            raise PluginError(f"the selector {name} did not give a row of bytes for each image")
        return codes


class CheckedLookup:
    """A selector's lookup. It pickles as its codes, so a library's handles need not."""

    def __init__(self, selection: Selection, codes: Codes) -> None:
        self._selection, self._codes = selection, codes
        try:
            self._lookup = selection.selector.lookup(codes)
        except ValueError as error:
            raise InputError(f"the selector's codes are invalid: {error}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        return CheckedLookup, (self._selection, self._codes)

    def select(self, probes: Floats, count: int) -> tuple[Ints, Floats]:
        count = min(count, len(self._codes))
        rows, scores = map(np.asarray, self._lookup.select(probes, count))
        if not (
            rows.shape == scores.shape == (len(probes), count)
            and are_distinct_rows(rows, len(self._codes))
        ):
            raise PluginError(
                f"the selector {name_of(self._selection.selector)} did not give each probe "
                f"{count} distinct rows, with their scores"
            )
        return rows.astype(np.int64, copy=False), scores.astype(np.float32, copy=False)


def are_distinct_rows(rows: Ints, images: int) -> bool:
    """Whether each probe's entries of (p, k) are different rows of so many images."""
    if rows.dtype.kind not in "iu":
        return False
    ascending = np.sort(rows)
    within = ascending[:, 0].min() >= 0 and ascending[:, -1].max() < images
    return bool(within and (ascending[:, 1:] != ascending[:, :-1]).all())


def may_select(pipeline: Pipeline, images: int) -> bool:
    """Whether a gallery of this size is worth fitting the recipe's selector to."""
    selector = pipeline.recipe.selector
    return bool(selector != NONE and images >= selector.min_images)


def codes_of(pipeline: Pipeline, state: State, features: Features) -> Codes | None:
    """The codes of images that join a fitted gallery, or None if it is searched exhaustively."""
    selection = Selection.restore(pipeline, state)
    if selection is None:
        return None
    return selection.encode(Projection.restore(pipeline, state).project_all(features))


def _selected_part(pipeline: Pipeline) -> int:
    """The weightiest of the parts that are vectors and are scored from the first level on."""
    eligible = [
        index
        for index, part in enumerate(pipeline.parts)
        if part.branch.applies(1, last=pipeline.recipe.flat or pipeline.recipe.depth == 1)
        and pipeline.chains[part.chains[0]].gives == "vector"
    ]
    if not eligible:
        raise RecipeError(
            "a selector needs vectors, but no branch gives any at the first level: "
            f"set {argument('selector', NONE)}"
        )
    return max(eligible, key=lambda index: pipeline.parts[index].weight)
