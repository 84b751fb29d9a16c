"""Recognition inside groups: a per-group extractor, then a matcher."""

import copy
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from hsgcore.contracts import Floats, Ints, ProductExtractor, ProductMatcher
from hsgcore.errors import PluginError
from hsgcore.features.stages import fit_stage, transformed
from hsgcore.products import Members, Products
from hsgcore.search.plan import GroupRun, LevelPlan
from hsgcore.search.pool import PartFeatures

# The Gram matrices of one batch of groups stay in the processor's cache.
_GRAM_BYTES = 2**21
# From this many probes, the groups at one position are worth a batch of their own.
_MANY_PROBES = 32
# A group past this size, and larger than its features are long, is cheaper from the features.
_LARGE_GROUP = 512


class Probes:
    """One part's features of p probes."""

    def __init__(self, features: Floats) -> None:
        self.features = features

    @cached_property
    def norms(self) -> Floats:
        return np.vecdot(self.features, self.features)


class Scorer:
    def __init__(self, per_group: Any, matcher: Any, seed: int) -> None:
        self.per_group, self.matcher, self.seed = per_group, matcher, seed
        self.pairwise = per_group is None and getattr(matcher, "pairwise", False)
        self._matches_products = isinstance(matcher, ProductMatcher)
        self._extracts_products = isinstance(per_group, ProductExtractor)

    def uses_products(self, size: int, dimensions: int) -> bool:
        if self.per_group is None or not self._matches_products:
            return self._matches_products
        return self._extracts_products and size <= max(dimensions, _LARGE_GROUP)

    def from_products(self, products: Products) -> Floats:
        shape = products.cross.shape
        if self.per_group is not None:
            products = self.per_group.transform_products(products)
        return self._checked(self.matcher.score_products(products), shape)

    def fitted_to(self, members: Floats, labels: Ints, lasting: bool) -> Callable[[Floats], Floats]:
        """A function from (g, p, ...) probes to their scores in these (g, m, ...) groups."""
        if self.per_group is None:
            return self._matching(members, labels, lasting)
        groups = []
        for features, group_labels in zip(members, labels, strict=True):
            extractor = self.per_group
            if not extractor.stateless:
                extractor = copy.deepcopy(extractor)
                fit_stage(extractor, features, group_labels, self.seed)
            extracted = transformed(extractor, features)[None]
            groups.append((extractor, self._matching(extracted, group_labels[None], lasting)))
        return partial(_scores_in_group_spaces, groups)

    def _matching(self, members: Floats, labels: Ints, lasting: bool) -> Callable[[Floats], Floats]:
        summary = Members.of(members, lasting, labels) if self._matches_products else None
        return partial(self._match, members, summary)

    def _match(self, members: Floats, summary: Members | None, probes: Floats) -> Floats:
        if summary is None:
            scores = self.matcher.score(members, probes)
        else:
            products = Products(summary, probes @ members.mT, np.vecdot(probes, probes))
            scores = self.matcher.score_products(products)
        return self._checked(scores, (*probes.shape[:2], members.shape[1]))

    def _checked(self, scores: Any, shape: tuple[int, ...]) -> Floats:
        if getattr(scores, "shape", None) != shape:
            name = type(self.matcher).__name__
            raise PluginError(f"the matcher {name} gave scores {np.shape(scores)}, not {shape}")
        return np.asarray(scores, np.float32)


def _scores_in_group_spaces(groups: list[tuple[Any, Any]], probes: Floats) -> Floats:
    scores = [
        match(transformed(extractor, group_probes)[None])
        for (extractor, match), group_probes in zip(groups, probes, strict=True)
    ]
    return np.concatenate(scores)


class LastingGroups:
    """Level 1 of one part: groups that are fitted once and meet every probe."""

    def __init__(
        self, scorer: Scorer, part: PartFeatures, labels: Ints, level_plan: LevelPlan
    ) -> None:
        self._scorer, self._features = scorer, part.features
        images, dimensions = len(labels), part.features.shape[-1]
        self._runs = [GroupRun(slice(0, images), 1, images)] if scorer.pairwise else level_plan.runs
        self._by_products = scorer.uses_products(self._runs[0].size, dimensions)
        self._fitted: list[Any] = []
        for columns, groups, size in self._runs:
            members = part.features[columns].reshape(groups, size, *part.features.shape[1:])
            member_labels = labels[columns].reshape(groups, size)
            self._fitted.append(
                Members.of(members, lasting=True, labels=member_labels)
                if self._by_products
                else scorer.fitted_to(members, member_labels, lasting=True)
            )

    def score(self, probes: Probes) -> tuple[Floats, Floats | None]:
        """The (p, n) scores, and the inner products if they were needed."""
        count = len(probes.features)
        cross = probes.features @ self._features.T if self._by_products else None
        found = []
        for (columns, groups, size), fitted in zip(self._runs, self._fitted, strict=True):
            if cross is None:
                scores = fitted(np.broadcast_to(probes.features, (groups, *probes.features.shape)))
            else:
                by_group = cross[:, columns].reshape(count, groups, size).swapaxes(0, 1)
                norms = probes.norms[None].repeat(groups, axis=0)
                scores = self._scorer.from_products(Products(fitted, by_group, norms))
            found.append(scores)
        return _side_by_side(found, self._runs), cross


def score_candidates(
    scorer: Scorer,
    part: PartFeatures,
    labels: Ints,
    level_plan: LevelPlan,
    probes: Probes,
    rows: Ints,
    cross: Floats | None,
) -> tuple[Floats, Floats | None]:
    """A later level, where each probe has (p, n) `rows` of its own. Returns as `score` does."""
    by_products = scorer.uses_products(level_plan.runs[0].size, part.features.shape[-1])
    if by_products and cross is None:
        cross = part.cross(rows, probes.features)
    found = []
    for run in level_plan.runs:
        members = _by_position(rows, run)
        probe_of_group = np.arange(len(members)) % len(rows)
        if by_products and cross is not None:
            step = len(rows) if len(rows) >= _MANY_PROBES else len(members)
            run_cross, norms = _by_position(cross, run), probes.norms[probe_of_group]
            spans = [slice(start, start + step) for start in range(0, len(members), step)]
            pieces = [
                piece
                for span in spans
                for piece in _from_products(
                    scorer, part, labels, members[span], run_cross[span], norms[span]
                )
            ]
        else:
            pieces = []
            for some in part.slices(members):
                groups = members[some]
                score = scorer.fitted_to(part.features[groups], labels[groups], lasting=False)
                pieces.append(score(probes.features[probe_of_group[some], None]))
        found.append(np.concatenate(pieces).reshape(run.groups, len(rows), run.size))
    return _side_by_side(found, level_plan.runs), cross


def _from_products(
    scorer: Scorer, part: PartFeatures, labels: Ints, rows: Ints, cross: Floats, probe_norms: Floats
) -> list[Floats]:
    grams_of: Callable[[Ints], Floats] | None = None

    def gram(some: slice) -> Floats:
        nonlocal grams_of  # Many matchers never ask for a Gram matrix.
        grams_of = grams_of or part.grams_among(rows)
        return grams_of(rows[some])

    step = max(8, _GRAM_BYTES // (4 * rows.shape[1] ** 2) // 8 * 8)
    pieces = []
    for start in range(0, len(rows), step):
        some = slice(start, start + step)
        members = Members(part.norms[rows[some]], partial(gram, some), labels=labels[rows[some]])
        products = Products(members, cross[some, None], probe_norms[some, None])
        pieces.append(scorer.from_products(products))
    return pieces


def _by_position(values: Any, run: GroupRun) -> Any:
    """(p, n) to (g * p, m): every probe's first group, then their second, and so on.

    Groups at one position tend to draw on the same few hundred images.
    """
    groups = values[:, run.columns].reshape(len(values), run.groups, run.size)
    return groups.swapaxes(0, 1).reshape(-1, run.size)


def _side_by_side(found: list[Floats], runs: list[GroupRun]) -> Floats:
    """Each run's (g, p, m) scores as one (p, n) array."""
    count = found[0].shape[1]
    if len(runs) == 1:
        return np.ascontiguousarray(found[0].swapaxes(0, 1).reshape(count, -1))
    scores = np.empty((count, runs[-1].columns.stop), np.float32)
    for piece, run in zip(found, runs, strict=True):
        scores[:, run.columns].reshape(count, run.groups, run.size)[...] = piece.swapaxes(0, 1)
    return scores
