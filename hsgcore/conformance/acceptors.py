"""Checks of an acceptor, on small galleries of vectors."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from hsgcore.conformance.suite import Breach, Case, Check, Suite, given, require_finite
from hsgcore.contracts import Floats, Ints
from hsgcore.engine import Engine
from hsgcore.search.acceptance import (
    MOST_STATE_NUMBERS,
    EnrolledImages,
    Recognizer,
    is_accepted,
)

_PEOPLE, _IMAGES_EACH, _LENGTH, _TOP = 40, 3, 48, 3
_STRANGERS, _RATE, _MOST_STRANGERS_NAMED = 300, 0.05, 0.2


def _people(numbers: range, each: int, seed: int = 0) -> tuple[Floats, Ints]:
    """Vectors that scatter about a centre for each person, and their labels."""
    centres = [np.random.default_rng(number).normal(size=_LENGTH) for number in numbers]
    noise = np.random.default_rng([seed, each]).normal(size=(len(numbers) * each, _LENGTH))
    vectors = np.repeat(centres, each, axis=0) + 0.3 * noise
    return vectors.astype(np.float32), np.repeat(numbers, each)


def _enrolled(vectors: Floats, labels: Ints) -> EnrolledImages:
    engine = Engine(extractors=["pixels"], matcher="cosine", decision="nearest", flat=True)
    index = engine.fit(vectors, labels).index
    return EnrolledImages(index, lambda rows: (vectors[rows],), engine.build_index)


class AcceptorSuite(Suite):
    """A case is probes, the gallery's vectors and labels, and whether to fit to that gallery."""

    method = "score"
    output_advice = "Return a (probes, top) array of numbers from 0 to 1."

    def sample(self) -> Case:
        probes = _people(range(_PEOPLE - 4, _PEOPLE + 4), 1, seed=1)[0]
        return probes, *_people(range(_PEOPLE), _IMAGES_EACH), False

    def tiny_samples(self) -> Mapping[str, Case]:
        probes = self.sample()[0]
        return {
            "a gallery of one image": (probes, *_people(range(1), 1), True),
            "a gallery of one person": (probes, *_people(range(1), 3), True),
            "a gallery of two people": (probes, *_people(range(2), 1), True),
            "a gallery of copies": (probes, probes[[0] * 24], np.arange(24) // 2, True),
        }

    def blank_samples(self) -> Mapping[str, Case]:
        probes, vectors, labels, _ = self.sample()
        return {
            "blank probes": (np.zeros_like(probes), vectors, labels, False),
            "a blank gallery": (probes, np.zeros_like(vectors), labels, True),
        }

    def validate(self, result: Any, sample: Case) -> None:
        require_finite(result, (len(sample[0]), min(_TOP, len(set(sample[2])))))
        if result.min() < 0 or result.max() > 1:
            raise Breach(f"its scores run from {result.min():.3g} to {result.max():.3g}")

    def ready(self) -> Any:
        plugin = self.make()
        plugin.fit(_enrolled(*self.sample()[1:3]), 0)
        return plugin

    @classmethod
    def call(cls, plugin: Any, *arguments: Any) -> Any:
        probes, vectors, labels, needs_fitting = arguments
        gallery = _enrolled(vectors, labels)
        if needs_fitting:
            plugin = copy.deepcopy(plugin)
            plugin.fit(gallery, 0)
        ranking = Recognizer(gallery, plugin).ranked((probes,), _TOP).answers
        return plugin.score(gallery, (probes,), ranking, min(_TOP, len(gallery.counts)))

    def checks(self) -> Iterator[Check]:
        yield from super().checks()
        yield Check(
            "state",
            self._state,
            f"Return at most {MOST_STATE_NUMBERS} numbers from state(), as named arrays, and have "
            "restore() set all that score() needs. Read the rest from the gallery when scoring.",
        )
        yield Check(
            "changed gallery",
            self._changed_gallery,
            "People are enrolled and removed between fits: keep nothing by row or label.",
        )
        yield Check(
            "false-accept rate",
            self._rate,
            "A score is the share of strangers whose best match would be weaker. Measure that "
            "with gallery.hold_out.",
        )

    def _state(self) -> None:
        state = {name: np.array(array) for name, array in self.plugin.state().items()}
        if (numbers := sum(array.size for array in state.values())) > MOST_STATE_NUMBERS:
            raise Breach(f"its state holds {numbers:,} numbers")
        restored = self.make()
        restored.restore(state)
        self.agrees(restored, "a restored acceptor's result")

    def _changed_gallery(self) -> None:
        probes = self.sample()[0]
        case = probes, *_people(range(1, _PEOPLE + 3), _IMAGES_EACH), False
        with given("a gallery that has changed since the fit"):
            self.validate(self.run(self.plugin, case), case)

    def _rate(self) -> None:
        gallery = self.sample()[1:]
        strangers = _people(range(_PEOPLE, _PEOPLE + _STRANGERS), 1)[0]
        enrolled = _people(range(_PEOPLE), 1, seed=1)[0]
        strangers_named, enrolled_named = (
            is_accepted(self.run(self.plugin, (probes, *gallery))[:, 0], _RATE).mean()
            for probes in (strangers, enrolled)
        )
        if strangers_named > _MOST_STRANGERS_NAMED or enrolled_named < 0.5:
            raise Breach(
                f"at a rate of {_RATE:.0%} it names {strangers_named:.0%} of strangers and "
                f"{enrolled_named:.0%} of the enrolled"
            )
