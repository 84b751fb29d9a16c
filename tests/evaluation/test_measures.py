"""The measures of a real run against scikit-learn and SciPy, given a gallery's own scores."""

import numpy as np
import pytest
from scipy.optimize import brentq
from sklearn.metrics import confusion_matrix, roc_curve, top_k_accuracy_score
from sklearn.neighbors import KNeighborsClassifier

from hsgcore import Gallery
from hsgcore.errors import InputError
from hsgcore.evaluation import Protocol, evaluate
from hsgcore.evaluation.curves import Claims, Curve
from hsgcore.evaluation.trials import held_bytes
from hsgcore.sources import array_source

PLAIN = {"extractors": ["pixels"], "flat": True}
ENROLLED = 12


def vectors(people, each, seed):
    labels = np.repeat(np.arange(people), each)
    centres = np.random.default_rng(0).normal(size=(people, 8))
    noise = np.random.default_rng(seed).normal(size=(len(labels), 8))
    return (centres[labels] + 0.8 * noise).astype(np.float32), labels


GALLERY, PROBES = vectors(ENROLLED, 3, seed=1), vectors(16, 30, seed=2)
KNOWN = PROBES[1] < ENROLLED


@pytest.fixture(scope="module")
def evaluation():
    return evaluate(array_source(*GALLERY), array_source(*PROBES), **PLAIN)


def claim_scores(folder, enrolled, probes):
    """What a stored gallery scores each probe as each enrolled person."""
    with Gallery(folder / "g.hsg", **PLAIN) as gallery:
        gallery.enroll(*enrolled)
        matches = gallery.identify(probes, top=len(gallery.identities))
    by_person = (sorted(match.candidates, key=lambda c: int(c.identity)) for match in matches)
    scores = np.array([[candidate.score for candidate in row] for row in by_person])
    return scores, np.array([int(match.candidates[0].identity) for match in matches])


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    return claim_scores(tmp_path_factory.mktemp("gallery"), GALLERY, PROBES[0])


@pytest.fixture(scope="module")
def matrix(answers):
    return answers[0]


def test_the_cmc_is_top_k_accuracy(evaluation):
    distances = np.linalg.norm(PROBES[0][KNOWN, None] - GALLERY[0], axis=2)
    scores = -distances.reshape(-1, ENROLLED, 3).min(axis=2)
    theirs = [top_k_accuracy_score(PROBES[1][KNOWN], scores, k=k) for k in range(1, ENROLLED)]
    assert theirs[0] < 0.9
    assert evaluation.cmc == pytest.approx([*theirs, 1])
    assert evaluation.rank(5).value == pytest.approx(theirs[4])
    assert (evaluation.gallery, evaluation.probes, evaluation.strangers) == (36, 480, 120)


def test_each_identity_is_a_row_of_the_confusion_matrix(evaluation):
    guesses = KNeighborsClassifier(1).fit(*GALLERY).predict(PROBES[0][KNOWN])
    confusion = confusion_matrix(PROBES[1][KNOWN], guesses)
    assert len(evaluation.identities) == ENROLLED
    for name, probes, rank1, rival in evaluation.identities:
        row = confusion[int(name)]
        assert (probes, rank1) == (30, row[int(name)] / 30)
        assert (row[int(rival)] if rival else 0) == np.delete(row, int(name)).max()


def check_against_roc(curve, truth, scores, scale=1):
    false, true, _ = roc_curve(truth, scores, drop_intermediate=False)
    for limit in (0.01, 0.1, 0.5):
        found = curve.rate_at(limit)
        assert found.value == pytest.approx(scale * true[false <= limit].max())
        assert found.low <= found.value <= found.high
    return brentq(lambda x: 1 - x - np.interp(x, false, true), 0, 1)


def test_verification_is_the_roc_of_every_claim(evaluation, matrix):
    truth = PROBES[1][:, None] == np.arange(ENROLLED)
    eer = check_against_roc(evaluation.verification, truth.ravel(), matrix.ravel())
    found = evaluation.verification.eer
    assert found.value == pytest.approx(eer, abs=1e-6)
    assert eer - 0.1 < found.low < eer < found.high < eer + 0.1


def test_the_open_set_counts_right_names_against_strangers(evaluation, answers):
    matrix, first = answers
    right = first == PROBES[1]
    counted = right | ~KNOWN
    scale = right.sum() / KNOWN.sum()
    check_against_roc(evaluation.open_set, right[counted], matrix.max(axis=1)[counted], scale)
    assert evaluation.open_set.rate_at(0.001) is None


def claims(values):
    return Claims(
        np.float32(values)[:, None], np.arange(len(values)) % 7, np.ones(len(values), int)
    )


@pytest.mark.parametrize("seed", range(5))
def test_tied_scores_follow_scikit_learn(seed):
    random = np.random.default_rng(seed)
    true, false = random.integers(2, 9, 60), random.integers(0, 6, 300)
    curve = Curve(claims(true), claims(false), 60)
    eer = check_against_roc(curve, np.arange(360) < 60, np.concatenate([true, false]))
    assert curve.eer.value == pytest.approx(eer)


def test_unusable_probes_claims_are_never_accepted():
    curve = Curve(claims([3, 2, -np.inf, -np.inf]), claims([1, -np.inf]), 4)
    assert (curve.rate_at(1).value, curve.eer.value) == (0.5, 0.5)


def test_the_eer_interval_is_a_plain_bootstrap_of_people(evaluation, matrix):
    truth, random = PROBES[1][:, None] == np.arange(ENROLLED), np.random.default_rng(0)
    rates = []
    for _ in range(300):
        rows = np.arange(480).reshape(16, 30)[random.integers(16, size=16)].ravel()
        false, true, _ = roc_curve(truth[rows].ravel(), matrix[rows].ravel())
        rates.append(np.interp(1, false + true, false))
    theirs = np.quantile(rates, [0.015, 0.985])
    assert evaluation.verification.eer[1:] == pytest.approx(theirs, abs=0.015)


def test_a_large_gallery_keeps_a_hundred_ranks():
    found = evaluate(array_source(*vectors(150, 2, seed=1)), protocol=Protocol(sizes=[5]), **PLAIN)
    assert len(found.cmc) == 100
    assert found.smaller[0].rank(10).value == 1
    with pytest.raises(InputError, match="100 ranks"):
        found.rank(101)


def test_verification_counts_claims_past_a_hundred_ranks(tmp_path, monkeypatch):
    enrolled, (probes, labels) = vectors(300, 1, seed=1), vectors(300, 1, seed=2)
    probes += np.random.default_rng(3).normal(size=probes.shape)
    sources = array_source(*enrolled), array_source(probes, labels)
    found = evaluate(*sources, **PLAIN)
    assert found.cmc[-1] < 0.9
    scores, truth = claim_scores(tmp_path, enrolled, probes)[0], np.eye(300, dtype=bool)
    eer = check_against_roc(found.verification, truth.ravel(), scores.ravel())
    assert found.verification.eer.value == pytest.approx(eer, abs=1e-6)

    monkeypatch.setattr("hsgcore.evaluation.answering._MOST_LATER_SCORES", 20_000)
    sampled = evaluate(*sources, **PLAIN).verification
    check_against_roc(sampled, truth[::3].ravel(), scores[::3].ravel())


def test_one_person_has_no_false_claims():
    found = evaluate(array_source(*vectors(1, 4, seed=1)), **PLAIN)
    assert (found.cmc, found.verification, found.open_set) == ([1], None, None)


def test_memory_counts_each_array_once(evaluation):
    whole = np.zeros(1000, np.float32)
    assert held_bytes({"a": [whole, whole[10:]], "b": (np.zeros(5),)}) == 4040
    assert GALLERY[0].nbytes <= evaluation.memory < 50 * GALLERY[0].nbytes
    assert evaluation.enroll_seconds > 0 < evaluation.probe_milliseconds
