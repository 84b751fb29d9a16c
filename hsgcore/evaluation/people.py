"""Results person by person."""

from typing import NamedTuple

import numpy as np

from hsgcore.contracts import Ints


class PersonResult(NamedTuple):
    identity: str
    probes: int
    rank1: float
    mistaken_for: str | None
    """The commonest wrong answer."""


def results_by_person(labels: Ints, answers: Ints, names: list[str]) -> list[PersonResult]:
    """The hardest first. `answers` has each probe's first-ranked label, or -1 for none."""
    asked, right = np.bincount(labels), np.bincount(labels, answers == labels)
    wrong = (answers != labels) & (answers >= 0)
    mistakes = np.column_stack([labels[wrong], answers[wrong]])
    mistakes, counts = np.unique(mistakes, axis=0, return_counts=True)
    commonest_last = mistakes[np.argsort(counts, stable=True)].tolist()
    rivals = {person: names[other] for person, other in commonest_last}
    results = [
        PersonResult(names[i], int(asked[i]), float(right[i] / asked[i]), rivals.get(i))
        for i in np.flatnonzero(asked).tolist()
    ]
    return sorted(results, key=lambda result: (result.rank1, -result.probes))
