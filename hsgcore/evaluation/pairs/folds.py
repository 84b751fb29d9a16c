"""Deciding each fold's pairs by what the other folds teach."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hsgcore._util.threads import Progress
from hsgcore.contracts import Ints
from hsgcore.errors import InputError
from hsgcore.evaluation.outcome import Scores
from hsgcore.evaluation.pairs.data import PairData
from hsgcore.evaluation.pairs.scoring import PairScorer, needs_training
from hsgcore.evaluation.rows import RowFeatures
from hsgcore.features.pipeline import Pipeline
from hsgcore.search.labels import numbered

_SHARE_FOR_THE_THRESHOLD = 1 / 3
_FEWEST_TRAINING_IMAGES = 4


class FoldResults(NamedTuple):
    scores: Scores
    """Each pair's; minus infinity if one of its images is unusable."""
    thresholds: Scores
    """Each fold's. A pair whose score reaches it is taken for one person."""


def cross_validate(
    data: PairData, pipeline: Pipeline, images: RowFeatures, progress: Progress
) -> FoldResults:
    places = np.full(len(data.samples), -1)
    places[images.rows] = np.arange(len(images.rows))
    pairs = places[data.pairs]
    usable = pairs.min(axis=1) >= 0
    features, is_trained = tuple(map(np.asarray, images.features)), needs_training(pipeline)
    part_scores = np.empty(0)
    if not is_trained:
        scorer = PairScorer(pipeline, features, images.rows[:0], images.rows[:0])
        part_scores = _scored(scorer, pairs, usable)

    scores, thresholds = np.full(len(pairs), -np.inf), np.empty(data.fold_count)
    for fold in range(data.fold_count):
        progress("Folds", fold, data.fold_count)
        tested, tuning = usable & (data.folds == fold), usable & (data.folds != fold)
        if data.same[tuning].all() or not data.same[tuning].any():
            raise InputError(f"too few pairs outside fold {fold + 1} are usable to set a threshold")
        if is_trained:
            tuning = _tuning_pairs(data, tuning, fold)
            training = _training_images(images, pairs[data.folds == fold], pairs[tuning], fold)
            labels = data.labels_among(images.rows[training])
            scorer = PairScorer(pipeline, features, training, labels)
            part_scores = _scored(scorer, pairs, tested | tuning)
        fused = part_scores[:, 0]
        if is_trained or len(scorer.weights) > 1:
            # One scale for every part and every fold: standard deviations above non-matching pairs.
            impostors = part_scores[tuning & ~data.same]
            spread = impostors.std(axis=0)
            standard = (part_scores - impostors.mean(axis=0)) / np.where(spread > 0, spread, 1)
            fused = standard @ scorer.weights / scorer.weights.sum()
        scores[tested] = fused[tested]
        thresholds[fold] = best_threshold(fused[tuning], data.same[tuning])
    return FoldResults(scores, thresholds)


def best_threshold(scores: Scores, same: NDArray[np.bool_]) -> float:
    """The most accurate one, halfway between two neighbouring scores."""
    values, places = np.unique(scores, return_inverse=True)
    gained_by_rejecting = np.bincount(places, np.where(same, -1, 1)).cumsum()
    edges = np.concatenate([values[:1], (values[:-1] + values[1:]) / 2, values[-1:] + 1])
    return float(edges[np.argmax(np.concatenate([[0], gained_by_rejecting]))])


def _scored(scorer: PairScorer, pairs: Ints, wanted: NDArray[np.bool_]) -> Scores:
    scores = np.zeros((len(pairs), len(scorer.weights)))
    scores[wanted] = scorer.scores(pairs[wanted])
    return scores


def _tuning_pairs(data: PairData, others: NDArray[np.bool_], fold: int) -> NDArray[np.bool_]:
    """The pairs that set the threshold, from the folds that follow this one.

    They are kept out of training, since a recipe scores its own training pairs too well.
    """
    tuning = np.zeros(len(others), bool)
    in_turn = np.argsort((data.folds - fold) % data.fold_count, stable=True)
    for kind in (data.same, ~data.same):
        pairs = in_turn[(others & kind)[in_turn]]
        tuning[pairs[: max(1, round(_SHARE_FOR_THE_THRESHOLD * len(pairs)))]] = True
    return tuning


def _training_images(images: RowFeatures, tested: Ints, tuning: Ints, fold: int) -> Ints:
    """No image of the fold under test, under any path. Tuning's are used only if few are left."""
    contents, _ = numbered(images.digests)
    allowed = ~np.isin(contents, contents[tested[tested >= 0]])
    if allowed.sum() < _FEWEST_TRAINING_IMAGES:
        raise InputError(
            f"this recipe learns from images, but fold {fold + 1} leaves only {allowed.sum()} to "
            "learn from. Give each fold images of its own, or use a recipe that learns nothing"
        )
    apart = allowed & ~np.isin(contents, contents[tuning])
    is_enough = apart.sum() >= max(_FEWEST_TRAINING_IMAGES, allowed.sum() / 2)
    return np.flatnonzero(apart if is_enough else allowed)
