"""Trials of extractors: stateless, fitted, and on the product path."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from hsgcore.conformance import samples
from hsgcore.conformance.groups import ProductsTrial
from hsgcore.conformance.trial import (
    Breach,
    Check,
    Sample,
    Trial,
    given,
    require_finite,
    require_same,
    unchanged,
)
from hsgcore.contracts import Floats, Ints, Pixels, ProductExtractor, State
from hsgcore.features.stages import fit_stage
from hsgcore.products import Products

REFIT_ADVICE = "Begin fit by replacing everything that an earlier fit learnt."
STATE_ADVICE = (
    "Return all that fit learns from state(), as numeric arrays under text names, and set all of "
    "it in restore() without writing to those arrays."
)
_AXES = {"image": 2, "vector": 1, "set": 2}
_GALLERY = 24
# Inner products square the features' rounding errors.
_PATHS_AGREE = 2e-2


class ExtractorTrial(Trial):
    method = "transform"
    output_advice = (
        "Return one finite item for each input, in the form that `gives` names: "
        "image (n, h, w), vector (n, d) or set (n, k, d)."
    )

    def batch(self, images: Pixels) -> Floats:
        plugin = self.make()
        size, colour = getattr(plugin, "input_size", None), getattr(plugin, "colour", False)
        return samples.as_form(images, plugin.takes, size, colour)

    def sample(self) -> Sample:
        return (self.batch(samples.faces(6, first_shot=4)),)

    def tiny_samples(self) -> Mapping[str, Sample]:
        return {name: (batch,) for name, batch in samples.tiny(self.sample()[0]).items()}

    def blank_samples(self) -> Mapping[str, Sample]:
        return {name: (batch,) for name, batch in samples.blank(self.sample()[0]).items()}

    def validate(self, result: Any, sample: Sample) -> None:
        self._require_form(result, len(sample[0]))
        require_finite(result, (len(sample[0]), *self.expected.shape[1:]))

    def _require_form(self, result: Any, count: int) -> None:
        channels = (3,) if self.plugin.gives == "image" and np.ndim(result) == 4 else ()
        require_finite(result, (count, *[None] * _AXES[self.plugin.gives], *channels))


class FittedTrial(ExtractorTrial):
    def ready(self) -> Any:
        return fitted(self.make(), self.batch(samples.faces(_GALLERY)))

    def survives(self, cases: Mapping[str, Sample]) -> None:
        super().survives(cases)
        for name, (batch,) in cases.items():
            probes = np.concatenate([batch, *self.sample()])
            for people in (1, len(batch)):
                with given(f"{name} to fit"):
                    plugin = fitted(self.make(), batch, samples.labels(len(batch), people))
                    self._require_form(self.run(plugin, (probes,)), len(probes))

    def checks(self) -> Iterator[Check]:
        yield from super().checks()
        yield Check("fit leaves its input", self._fit_leaves_its_input, "Work on a copy in fit.")
        yield Check("refit forgets", self._refit_forgets, REFIT_ADVICE)
        yield Check("state survives", self._state_survives, STATE_ADVICE)

    def _fit_leaves_its_input(self) -> None:
        batch, labels = self.batch(samples.faces(_GALLERY)), samples.labels(_GALLERY)
        with unchanged([batch, labels]):
            fit_stage(self.make(), batch, labels, samples.SEED)

    def _refit_forgets(self) -> None:
        # Fewer images first: a count that was capped to suit them must not stay capped.
        plugin = fitted(self.make(), self.batch(samples.faces(12, people=12)[-3:]))
        self.run(plugin, self.sample())
        self.agrees(fitted(plugin, self.batch(samples.faces(_GALLERY))), "a second fit")

    def _state_survives(self) -> None:
        plugin = self.make()
        plugin.restore(saved_and_loaded(self.plugin.state()))
        self.agrees(plugin, "a restored instance")


class ProductExtractorTrial(ProductsTrial):
    """A result holds, for each probe and member: their product, and the norm of each."""

    method = "transform_products"
    output_advice = "Return Products with finite values, in the shapes of those given."

    @classmethod
    def call(cls, plugin: Any, *arguments: Any) -> Any:
        return _as_array(plugin.transform_products(*arguments))

    def validate(self, result: Any, sample: Sample) -> None:
        require_finite(result, (*sample[1].shape[:2], sample[0].shape[1], 3))

    def checks(self) -> Iterator[Check]:
        yield from super().checks()
        yield Check(
            "agrees with features",
            self._agrees_with_features,
            "Make transform_products give the inner products of what fit and transform give in "
            "each group, or remove it.",
        )

    def _agrees_with_features(self) -> None:
        members, probes = self.sample()
        fast = self.plugin.transform_products(Products.of(*self.sample()))
        for index, (group, facing) in enumerate(zip(members, probes, strict=True)):
            plugin = self.make() if self.plugin.stateless else fitted(self.make(), group)
            known, seen = (plugin.transform(batch.copy()) for batch in (group, facing))
            for what, found, expected in (
                ("cross", fast.cross, seen @ known.T),
                ("probe_norms", fast.probe_norms, np.vecdot(seen, seen)),
                ("members.norms", fast.members.norms, np.vecdot(known, known)),
                ("members.gram()", fast.members.gram(), known @ known.T),
            ):
                require_same(found[index], expected, what, _PATHS_AGREE)


def extractor_trials(plugin: Any) -> list[type[Trial]]:
    trials: list[type[Trial]] = [ExtractorTrial if plugin.stateless else FittedTrial]
    return [*trials, ProductExtractorTrial] if isinstance(plugin, ProductExtractor) else trials


def fitted(plugin: Any, batch: Floats, labels: Ints | None = None) -> Any:
    labels = samples.labels(len(batch)) if labels is None else labels
    fit_stage(plugin, batch.copy(), labels, samples.SEED)
    return plugin


def saved_and_loaded(state: State) -> State:
    """Fitted state as a file gives it back: plain arrays that cannot be written to."""
    loaded = {}
    for name, value in state.items():
        array = np.asarray(value)
        if not isinstance(name, str) or array.dtype.kind not in "fiub":
            raise Breach(f"the state {name!r} cannot be stored: it holds {array.dtype}")
        loaded[name] = np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)
    return loaded


def _as_array(products: Products) -> Floats:
    parts = products.cross, products.probe_norms[..., None], products.members.norms[:, None]
    return np.stack(np.broadcast_arrays(*parts), axis=-1)
