"""How alike two faces must be to be sorted together, with no labels to learn from.

Different people's cosines are taken to be normal after Fisher's z transform. An embedding may
declare that law; otherwise it is estimated from the album's least alike pairs.
"""

from statistics import NormalDist

import numpy as np

from hsgcore.albums.reading import Workspace, as_vectors
from hsgcore.arrays import fisher_z, unit_rows
from hsgcore.contracts import Features, Floats, Ints
from hsgcore.contracts.acceptor import ImpostorPrior
from hsgcore.features.projection import fitting_rows
from hsgcore.search.similarity import Comparer

_FALSE_DISCOVERY_RATE = 0.01
"""The share of the pairs above the threshold that strangers may be expected to make up."""
_HIGHEST_RATE = 0.002
"""However few people an album shows, no more than this share of strangers' pairs may pass."""
_LOWEST_RATE = 3e-6
"""However many it shows: a stricter threshold splits people more than it keeps strangers apart."""
_SAMPLED_ROWS, _SAMPLED_COLUMNS = 1024, 4096
_NORMAL = NormalDist()


def vectors_and_threshold(
    workspace: Workspace, features: Features, false_accept_rate: float | None
) -> tuple[Floats, float]:
    """A unit vector for each face, and the cosine from which two are taken for one person."""
    comparer = Comparer(workspace.pipeline, 1, features)
    declared = comparer.impostor_prior
    vectors = comparer.faces(features).directions if declared else _projected(workspace, features)
    vectors = unit_rows(vectors)
    if len(vectors) == 1:
        return vectors, 1.0
    shuffled = np.random.default_rng(workspace.engine.recipe.seed).permutation(len(vectors))
    pairs = fisher_z(_cosines(vectors, shuffled[:_SAMPLED_ROWS], shuffled[:_SAMPLED_COLUMNS]))
    strangers = declared or _estimated(pairs)
    rate = false_accept_rate or _rate_for(pairs, strangers)
    return vectors, float(np.tanh(_exceeded_by(rate, strangers)))


def _projected(workspace: Workspace, features: Features) -> Floats:
    """The features after the recipe's fitted stages, which see each face as its own person."""
    pipeline, labels = workspace.pipeline, np.arange(len(features[0]))
    rows = fitting_rows(labels, pipeline.recipe.seed)
    parts = workspace.engine.backend.fit(pipeline, features, labels, rows).project_all(features)
    are_sets = [pipeline.chains[part.chains[0]].gives == "set" for part in pipeline.parts]
    return as_vectors(parts, [part.weight for part in pipeline.parts], are_sets)


def _cosines(vectors: Floats, rows: Ints, columns: Ints) -> Floats:
    """Those of each row with each column but itself, as a flat array."""
    return (vectors[rows] @ vectors[columns].T)[rows[:, None] != columns]


def _estimated(pairs: Floats) -> ImpostorPrior:
    """Among a few people, many pairs are of one person: a first estimate sets those aside."""
    rough = _normal_through(pairs, -2, -1)
    return _normal_through(pairs[pairs <= _exceeded_by(_HIGHEST_RATE, rough)], -1, 0)


def _normal_through(pairs: Floats, low: float, high: float) -> ImpostorPrior:
    """The normal law that shares two quantiles with the pairs, given in standard deviations."""
    lower, higher = np.quantile(pairs, [_NORMAL.cdf(low), _NORMAL.cdf(high)]).tolist()
    deviation = (higher - lower) / (high - low)
    return ImpostorPrior(higher - high * deviation, deviation)


def _exceeded_by(rate: float, strangers: ImpostorPrior) -> float:
    if rate == 1:
        return -np.inf
    return strangers.mean - strangers.deviation * _NORMAL.inv_cdf(rate)


def _rate_for(pairs: Floats, strangers: ImpostorPrior) -> float:
    """The highest rate that keeps to the false discovery rate (Benjamini and Hochberg, 1995)."""
    rate = _HIGHEST_RATE
    while True:
        pairs_above = max(int(np.count_nonzero(pairs >= _exceeded_by(rate, strangers))), 1)
        allowed = max(_FALSE_DISCOVERY_RATE * pairs_above / len(pairs), _LOWEST_RATE)
        if allowed >= rate:
            return rate
        rate = allowed
