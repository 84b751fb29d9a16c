"""A recipe's score for two images alone, with all that it learns taken from other images."""

import copy
from typing import Any, NamedTuple

import numpy as np

from hsgcore._util.threads import batches, parallel_map
from hsgcore.contracts import Features, Floats, Ints, ProductMatcher
from hsgcore.evaluation.outcome import Scores
from hsgcore.features.pipeline import Part, Pipeline
from hsgcore.features.projection import Projection, fitting_rows, learns
from hsgcore.features.stages import fit_stage, transformed
from hsgcore.products import Products
from hsgcore.recipe import NONE

_COHORT = 15
_IMAGES_FOR_PER_GROUP = 1000
_VALUES_AT_ONCE = 2**22


class _PartScoring(NamedTuple):
    part: int
    weight: float
    per_group: Any
    matcher: Any

    @property
    def needs_cohort(self) -> bool:
        return not getattr(self.matcher, "pairwise", False)


class PairScorer:
    """Fitted on the `training` rows of the features, whose people are `labels`.

    A matcher whose scores depend on the group meets each image in a cohort of training images.
    """

    def __init__(
        self, pipeline: Pipeline, features: Features, training: Ints, labels: Ints
    ) -> None:
        self._features, self._parts = features, _scored_parts(pipeline)
        self.weights = np.array([part.weight for part in self._parts])
        self._cohort: list[Floats] = []
        seed = pipeline.recipe.seed
        if learns(pipeline):
            some = fitting_rows(labels, seed)
            self._projection = Projection.fit(pipeline, self._at(training[some]), labels[some])
        else:
            self._projection = Projection.restore(pipeline, {})
        group = np.argsort(labels, stable=True)[:_IMAGES_FOR_PER_GROUP]
        for place, part in enumerate(self._parts):
            if part.per_group is not None and not part.per_group.stateless:
                members = self._projection.project_all(features, training[group])[part.part]
                self._parts[place] = part._replace(per_group=copy.deepcopy(part.per_group))
                fit_stage(self._parts[place].per_group, members, labels[group], seed)
        if any(part.needs_cohort for part in self._parts):
            self._cohort = self._extracted(training[:: -(-len(training) // _COHORT)])

    def scores(self, pairs: Ints) -> Scores:
        """(pairs, parts) scores for (pairs, 2) rows of the features, alike in either order."""
        values = sum(array[0].size for array in self._features)
        most = _VALUES_AT_ONCE // (values * (1 + _COHORT if self._cohort else 2))
        lots = [pairs[some] for some in batches(len(pairs), most)]
        return np.concatenate(list(parallel_map(self._scores_of_a_lot, lots)), dtype=np.float64)

    def _scores_of_a_lot(self, pairs: Ints) -> Any:
        firsts, seconds = map(self._extracted, pairs.T)
        both_ways = [
            self._match(place, first, second) + self._match(place, second, first)
            for place, (first, second) in enumerate(zip(firsts, seconds, strict=True))
        ]
        return np.column_stack(both_ways) / 2

    def _at(self, rows: Ints) -> Features:
        return tuple(array[rows] for array in self._features)

    def _extracted(self, rows: Ints) -> list[Floats]:
        projected = self._projection.project(self._at(rows))
        return [
            projected[part] if per_group is None else transformed(per_group, projected[part])
            for part, _, per_group, _ in self._parts
        ]

    def _match(self, place: int, enrolled: Floats, probes: Floats) -> Floats:
        part, members = self._parts[place], enrolled[:, None]
        if part.needs_cohort:
            cohort = np.broadcast_to(
                self._cohort[place], (len(members), *self._cohort[place].shape)
            )
            members = np.concatenate([members, cohort], axis=1)
        matcher = self._projection.matcher(part.part, part.matcher)
        if isinstance(matcher, ProductMatcher):
            return matcher.score_products(Products.of(members, probes[:, None]))[:, 0, 0]
        return matcher.score(members, probes[:, None])[:, 0, 0]


def needs_training(pipeline: Pipeline) -> bool:
    """Whether a pair's score depends on any other image."""
    return learns(pipeline) or any(
        part.needs_cohort or (part.per_group is not None and not part.per_group.stateless)
        for part in _scored_parts(pipeline)
    )


def _scored_parts(pipeline: Pipeline) -> list[_PartScoring]:
    """Those of the last level, each with its pairwise matcher: the last level's, or level 1's."""
    recipe = pipeline.recipe
    last = 1 if recipe.flat else recipe.depth or 2

    def scoring(number: int, part: Part, level: int) -> _PartScoring:
        per_group, matcher = recipe.scoring(part.branch, level, level == last)
        return _PartScoring(number, part.weight, None if per_group == NONE else per_group, matcher)

    chosen = []
    for number, part in enumerate(pipeline.parts):
        if part.branch.applies(last, True):
            levels = [scoring(number, part, level) for level in (last, 1)]
            chosen.append(next((each for each in levels if not each.needs_cohort), levels[0]))
    return chosen
