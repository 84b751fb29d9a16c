"""The checks of a preset: the engine that it composes, from images to identities."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from hsgcore.conformance import samples
from hsgcore.conformance.fitting import STATE_ADVICE, saved_and_loaded
from hsgcore.conformance.suite import (
    Breach,
    Case,
    Check,
    Suite,
    given,
    require_finite,
    require_same,
)
from hsgcore.features.pipeline import Pipeline
from hsgcore.features.reading import Reader
from hsgcore.search.results import Results
from hsgcore.sources import array_source

# Enough for more than one group of the usual size.
_GALLERY = 4 * samples.PEOPLE
_CULPRIT = " Check each plugin of the recipe to find the one at fault."


class PresetSuite(Suite):
    """A result holds, for each probe, its best identity and that one's score."""

    method = "search"
    output_advice = "The recipe must go from images to finite scores."

    def ready(self) -> Any:
        return self.make().fit(*_gallery())

    def sample(self) -> Case:
        return (samples.faces(4, first_shot=4),)

    def tiny_samples(self) -> Mapping[str, Case]:
        return {name: (batch,) for name, batch in samples.tiny(samples.faces(4)).items()}

    def blank_samples(self) -> Mapping[str, Case]:
        return {name: (batch,) for name, batch in samples.blank(samples.faces(4)).items()}

    @classmethod
    def call(cls, plugin: Any, *arguments: Any) -> Any:
        return _best(plugin.search(*arguments, top=1))

    def validate(self, result: Any, sample: Case) -> None:
        require_finite(np.array(result), (len(sample[0]), 2, 1))

    def survives(self, cases: Mapping[str, Case]) -> None:
        super().survives(cases)
        for name, (images,) in cases.items():
            with given(f"a gallery of {name}"):
                engine = self.make().fit(images, range(len(images)))
                self.validate(self.run(engine, self.sample()), self.sample())

    def checks(self) -> Iterator[Check]:
        for name, run, advice in [
            *super().checks(),
            Check("recognizes", self._recognizes, "Higher scores must mean more alike."),
            Check("state survives", self._state_survives, STATE_ADVICE),
        ]:
            yield Check(name, run, advice + _CULPRIT)

    def _recognizes(self) -> None:
        images, labels = (array[: samples.PEOPLE] for array in _gallery())
        found = [result.identities[0] for result in self.plugin.search(images, top=1)]
        if (right := np.equal(found, labels).sum()) < len(labels) / 2:
            raise Breach(f"of {len(labels)} enrolled images, it identified only {right}")

    def _state_survives(self) -> None:
        images, labels = _gallery()
        index, probes = self.plugin.index, self.sample()[0]
        engine = self.make()
        pipeline = Pipeline(engine.composed, index.pipeline.layout)
        features, probe_features = (
            Reader.for_source(pipeline, source).read(source.samples).all_or_nothing()
            for source in map(array_source, (images, probes))
        )
        state = saved_and_loaded(index.projection.state())
        restored = engine.build_index(pipeline, features, labels, state=state, order=index.order)
        require_same(_best(restored.search(probe_features, 1)), self.expected, "a restored engine")


def _best(results: Results) -> list[Any]:
    return [[np.array(result.identities), np.array(result.scores)] for result in results]


def _gallery() -> Case:
    return samples.faces(_GALLERY, people=samples.PEOPLE), samples.labels(_GALLERY, samples.PEOPLE)
