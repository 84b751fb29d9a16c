"""Scores that say how rarely a stranger matches as well, measured from the gallery itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Features, Floats, Ints, State
from hsgcore.contracts.acceptor import Enrolled, Ranking
from hsgplugins.acceptors._closeness import Closeness, rows_by_label, spaced
from hsgplugins.acceptors._few import PriorCalibration
from hsgplugins.acceptors._many import HeldOutCalibration

_GROWTH_BETWEEN_FITS = 1.1
_LEAST_PEOPLE, _LEAST_IMAGES = 10, 20
_FOLDS, _FOLDS_WHEN_LARGE, _LARGE = 10, 5, 1000
_STRANGER_IMAGES, _ENOUGH_PEOPLE = 2500, 1000


@dataclass
class Calibrated:
    """Holds people out of the gallery to see how strangers fare, or uses a prior if it is small."""

    def fit(self, gallery: Enrolled, seed: int) -> None:
        labels = gallery.labels
        self._calibration: PriorCalibration | HeldOutCalibration
        if labels.max() + 1 < _LEAST_PEOPLE or len(labels) < _LEAST_IMAGES:
            self._calibration = PriorCalibration.measured(gallery, Closeness(gallery))
            return
        folds = _FOLDS_WHEN_LARGE if len(labels) > _LARGE else _FOLDS
        leads, close, people = map(np.concatenate, zip(*_held_out(gallery, folds), strict=True))
        growth = _GROWTH_BETWEEN_FITS * folds / (folds - 1)
        self._calibration = HeldOutCalibration.measured(leads, close, people, growth)

    def state(self) -> State:
        return {name: np.array(value) for name, value in vars(self._calibration).items()}

    def restore(self, state: State) -> None:
        kind = HeldOutCalibration if "knots" in state else PriorCalibration
        self._calibration = kind(**{name: array.tolist() for name, array in state.items()})

    def score(self, gallery: Enrolled, probes: Features, ranking: Ranking, top: int) -> Any:
        people, closeness = ranking.labels[:, :top], Closeness(gallery)
        close = closeness.of(probes, people)
        if isinstance(self._calibration, PriorCalibration):
            return self._calibration.scores(closeness, close, people)
        return self._calibration.scores(_leads(ranking)[:, :top], close)


def _leads(ranking: Ranking) -> Floats:
    """Each identity's lead over the mean score of ranks 2 to 5."""
    return ranking.scores - ranking.scores[:, 1:5].mean(axis=1, keepdims=True)


def _held_out(gallery: Enrolled, folds: int) -> Iterator[tuple[Floats, Floats, Ints]]:
    """Fold by fold, some people's images as probes of a gallery that was fitted without them."""
    labels = gallery.labels
    people, rows_of = int(labels.max()) + 1, rows_by_label(labels)
    each, done = -(-_STRANGER_IMAGES // min(people, _ENOUGH_PEOPLE)), 0
    for fold in range(folds):
        held = spaced(range(fold, people, folds), _ENOUGH_PEOPLE)
        rows = np.concatenate([spaced(rows_of[person], each) for person in held])
        others, ranking = gallery.hold_out(np.flatnonzero(~np.isin(labels, held)), rows)
        closeness = Closeness(others).of(gallery.features(rows), ranking.labels[:, :1])
        yield _leads(ranking)[:, 0], closeness[:, 0], labels[rows]
        if (done := done + len(held)) >= _ENOUGH_PEOPLE:
            return


@hookimpl
def hsg_acceptors() -> Iterator[Plugin]:
    yield Plugin("calibrated", Calibrated, api=1)
