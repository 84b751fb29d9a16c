import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import zscore

from hsgplugins.decisions.vote import Vote


def group(people, seed=0):
    random = np.random.default_rng(seed)
    labels = random.choice(random.integers(people, size=5), (6, 20))
    return random.normal(size=(6, 20)).astype(np.float32), labels, random.integers(1, 30, people)


@pytest.mark.parametrize("people", [5, 100_000])
@pytest.mark.parametrize("balance", [0, 0.35, 1])
def test_signed_scores_are_summed_and_others_softly_maximised(people, balance):
    scores, labels, enrolled = group(people)
    scores[4] -= 10
    scores[5] += 10
    decided = Vote(balance).decide(scores, labels, enrolled)
    for probe, member in np.ndindex(scores.shape):
        label = labels[probe, member]
        votes, share = scores[probe, labels[probe] == label], enrolled[label] ** -float(balance)
        softness = 0.3 * scores[probe].std()
        expected = (
            votes.sum() * share if probe < 4 else softness * logsumexp(votes / softness, b=share)
        )
        assert decided[probe, member] == pytest.approx(expected, abs=1e-4)


def test_one_good_photo_beats_many_faint_ones_and_several_good_ones_beat_it():
    labels, enrolled = np.array([[0] + [1] * 10] * 2), np.array([1, 30])
    scores = np.float32([[0.4, -0.01] + [0.08] * 9, [0.4, -0.01] + [0.3] * 9])
    assert Vote().decide(scores, labels, enrolled)[:, :2].argmax(axis=1).tolist() == [0, 1]
    assert Vote(0).decide(scores, labels, enrolled)[:, :2].argmax(axis=1).tolist() == [1, 1]


@pytest.mark.parametrize("offset", [-1000, -5, 1, 1000])
@pytest.mark.parametrize("nearest", [0, 1])
def test_with_distances_or_similarities_the_count_of_images_does_not_decide(offset, nearest):
    labels, enrolled = np.array([[0] + [1] * 10]), np.array([1, 10])
    scores = np.float32(offset + (labels == nearest))
    assert labels[0, Vote().decide(scores, labels, enrolled).argmax()] == nearest


@pytest.mark.parametrize("score", [-3, 0, 0.5])
def test_a_lone_image_keeps_its_score(score):
    decided = Vote().decide(np.float32([[score]]), np.array([[0]]), np.array([1]))
    assert decided.tolist() == [[score]]


def test_with_softness_images_cast_exponential_votes_whatever_their_zero():
    scores, labels, enrolled = group(5)
    decided = Vote(0.3, softness=1.5).decide(scores + 10, labels, enrolled)
    for probe, member in np.ndindex(scores.shape):
        label = labels[probe, member]
        votes = np.exp(zscore(scores[probe]) / 1.5)[labels[probe] == label].sum()
        expected = 1.5 * np.log(votes / enrolled[label] ** 0.3)
        assert decided[probe, member] == pytest.approx(expected, abs=1e-4)


def test_signed_sums_positive_scores_but_never_distances():
    scores, labels, enrolled = np.float32([[3, 2, 2]]), np.array([[0, 1, 1]]), np.array([2, 2])
    assert Vote(0).decide(scores, labels, enrolled).argmax() == 0
    assert Vote(0, signed=True).decide(scores, labels, enrolled).tolist() == [[3, 4, 4]]
    assert Vote(0, signed=True).decide(-1 - scores, labels, enrolled).argmax() == 1
