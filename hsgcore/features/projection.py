"""All that is learnt from the whole gallery: fitted extractors and fitted matchers."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from hsgcore._util.threads import one_thread
from hsgcore.arrays import fused
from hsgcore.contracts import Features, Floats, Ints, State, Stored
from hsgcore.errors import PluginError
from hsgcore.features.pipeline import Part, Pipeline
from hsgcore.features.stages import (
    VALUES_AT_ONCE,
    fit_stage,
    in_batches,
    transformed,
    uses_features,
)
from hsgcore.recipe.adapters import name_of
from hsgcore.recipe.compose import is_fitted_matcher

# Fitting needs its images in one place, so it learns from this many at most.
MAX_FITTING_IMAGES = 20_000
_IMAGES_OF_AN_IDENTITY_AT_ONCE = 8


@dataclass(frozen=True)
class Projection:
    """Turns stored features into those that are compared. `fit` and `restore` make one."""

    pipeline: Pipeline
    stages: list[list[Any]]
    """For each chain, fitted copies of its `fitted` stages."""
    matchers: list[list[Any]]
    """For each part, fitted copies of the matchers that learn."""

    @classmethod
    def fit(cls, pipeline: Pipeline, features: Features, labels: Ints) -> "Projection":
        projection, seed = cls._unfitted(pipeline), pipeline.recipe.seed
        # LAPACK rounds differently on more threads, and a grouper that looks at the features
        # would turn that into other groups: on another machine, or on a cluster's worker.
        with one_thread() if uses_features(pipeline.recipe.grouper) else nullcontext():
            for stages, batch in zip(projection.stages, features, strict=True):
                _fit_chain(stages, batch, labels, seed)
            if any(projection.matchers):
                parts = projection.project_all(features)
                for matchers, batch in zip(projection.matchers, parts, strict=True):
                    for matcher in matchers:
                        fit_stage(matcher, batch, labels, seed)
        return projection

    @classmethod
    def restore(cls, pipeline: Pipeline, state: State) -> "Projection":
        projection = cls._unfitted(pipeline)
        for prefix, plugin in projection._storable():
            names = (name for name in state if name.startswith(prefix))
            plugin.restore({name.removeprefix(prefix): state[name] for name in names})
        return projection

    @classmethod
    def _unfitted(cls, pipeline: Pipeline) -> "Projection":
        stages = [
            [stage if stage.stateless else copy.deepcopy(stage) for stage in chain.fitted]
            for chain in pipeline.chains
        ]
        matchers = [copy.deepcopy(_learning_matchers(pipeline, part)) for part in pipeline.parts]
        return cls(pipeline, stages, matchers)

    def state(self) -> State:
        """Every fitted array, named `branch.stage.name` or `matcher.part.number.name`."""
        return {
            prefix + name: np.asarray(array)
            for prefix, plugin in self._storable()
            for name, array in plugin.state().items()
        }

    def matcher(self, part: int, matcher: Any) -> Any:
        """The fitted copy of one of the recipe's matchers, or itself if it learns nothing."""
        originals = _learning_matchers(self.pipeline, self.pipeline.parts[part])
        pairs = zip(originals, self.matchers[part], strict=True)
        return next((fitted for original, fitted in pairs if original is matcher), matcher)

    def project(self, features: Features) -> list[Floats]:
        """Each part's features, for one batch: the fitted stages, then fusion."""
        outputs = list(features)
        for index, stages in enumerate(self.stages):
            for stage in stages:
                outputs[index] = transformed(stage, outputs[index])
        return [self._joined(outputs, part) for part in self.pipeline.parts]

    def project_all(self, features: Features, order: Ints | None = None) -> list[Floats]:
        """`project` for any number of images, into new arrays; with `order`, for those rows."""

        def projected(some: slice) -> Sequence[Floats]:
            rows = np.arange(some.start, some.stop) if order is None else order[some]
            return self.project(tuple(array[rows] for array in features))

        total = len(features[0] if order is None else order)
        return list(in_batches(projected, total, _rows_at_once(features), least=128))

    def _joined(self, outputs: list[Floats], part: Part) -> Floats:
        if len(part.chains) == 1:
            return np.ascontiguousarray(outputs[part.chains[0]])
        weights = [self.pipeline.chains[index].weight for index in part.chains]
        return fused([outputs[index] for index in part.chains], weights)

    def _storable(self) -> Iterator[tuple[str, Stored]]:
        for prefix, plugin in self._learners():
            if not isinstance(plugin, Stored):
                raise PluginError(f"{name_of(plugin)} needs state and restore to be stored")
            yield prefix, plugin

    def _learners(self) -> Iterator[tuple[str, Any]]:
        for branch, stages in enumerate(self.stages):
            for position, stage in enumerate(stages):
                if not stage.stateless:
                    yield f"{branch}.{position}.", stage
        for part, matchers in enumerate(self.matchers):
            for position, matcher in enumerate(matchers):
                yield f"matcher.{part}.{position}.", matcher


def learns(pipeline: Pipeline) -> bool:
    """Whether there is anything to fit."""
    return any(chain.fitted for chain in pipeline.chains) or any(
        _learning_matchers(pipeline, part) for part in pipeline.parts
    )


def fitting_rows(labels: Ints, seed: int) -> Ints | slice:
    """The rows that a projection learns from.

    Identities take turns to add a few images, so that a supervised extractor still finds both
    many identities and several images of each.
    """
    if len(labels) <= MAX_FITTING_IMAGES:
        return slice(None)
    random = np.random.default_rng(seed)
    turns = random.permutation(labels.max() + 1)[labels]
    rows = np.lexsort((random.random(len(labels)), turns))
    place_in_identity = np.arange(len(rows)) - np.searchsorted(turns[rows], turns[rows])
    by_round = np.argsort(place_in_identity // _IMAGES_OF_AN_IDENTITY_AT_ONCE, kind="stable")
    return np.sort(rows[by_round[:MAX_FITTING_IMAGES]])


def _learning_matchers(pipeline: Pipeline, part: Part) -> list[Any]:
    """The distinct matchers that may score a part at some level, and that learn."""
    recipe = pipeline.recipe
    if part.branch.matcher is not None:
        matchers = [part.branch.matcher]
    else:
        matchers = [recipe.matcher, *(level.matcher for level in recipe.levels.values())]
    return list({id(each): each for each in matchers if is_fitted_matcher(each)}.values())


def _fit_chain(stages: list[Any], batch: Floats, labels: Ints, seed: int) -> None:
    for index, stage in enumerate(stages):
        if not stage.stateless:
            fit_stage(stage, batch, labels, seed)
        if not all(later.stateless for later in stages[index + 1 :]):
            batch = _through(stage, batch)


def _rows_at_once(features: Sequence[Floats]) -> int:
    return max(64, 2 * VALUES_AT_ONCE // sum(array[0].size for array in features))


def _through(stage: Any, batch: Floats) -> Floats:
    step = _rows_at_once([batch])
    return in_batches(lambda some: [transformed(stage, batch[some])], len(batch), step)[0]
