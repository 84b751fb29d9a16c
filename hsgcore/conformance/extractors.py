"""The checks of extractors: stateless, fitted, and on the product path."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from hsgcore.conformance import samples
from hsgcore.conformance.fitting import FittedSuite, fitted
from hsgcore.conformance.groups import ProductsSuite
from hsgcore.conformance.suite import (
    Case,
    Check,
    Suite,
    given,
    require_finite,
    require_same,
)
from hsgcore.contracts import Floats, Pixels, ProductExtractor
from hsgcore.products import Products

_AXES = {"image": 2, "vector": 1, "set": 2}
# Inner products square the features' rounding errors.
_PATHS_AGREE = 2e-2


class ExtractorSuite(Suite):
    method = "transform"
    output_advice = (
        "Return one finite item for each input, in the form that `gives` names: "
        "image (n, h, w), vector (n, d) or set (n, k, d)."
    )

    def batch(self, images: Pixels) -> Floats:
        plugin = self.make()
        size, colour = getattr(plugin, "input_size", None), getattr(plugin, "colour", False)
        return samples.as_form(images, plugin.takes, size, colour)

    def sample(self) -> Case:
        return (self.batch(samples.faces(6, first_shot=4)),)

    def tiny_samples(self) -> Mapping[str, Case]:
        return {name: (batch,) for name, batch in samples.tiny(self.sample()[0]).items()}

    def blank_samples(self) -> Mapping[str, Case]:
        return {name: (batch,) for name, batch in samples.blank(self.sample()[0]).items()}

    def validate(self, result: Any, sample: Case) -> None:
        self._require_form(result, len(sample[0]))
        require_finite(result, (len(sample[0]), *self.expected.shape[1:]))

    def _require_form(self, result: Any, count: int) -> None:
        channels = (3,) if self.plugin.gives == "image" and np.ndim(result) == 4 else ()
        require_finite(result, (count, *[None] * _AXES[self.plugin.gives], *channels))


class FittedExtractorSuite(FittedSuite, ExtractorSuite):
    def gallery(self, images: Pixels) -> Floats:
        return self.batch(images)

    def survives(self, cases: Mapping[str, Case]) -> None:
        super().survives(cases)
        for name, (batch,) in cases.items():
            probes = np.concatenate([batch, *self.sample()])
            for people in (1, len(batch)):
                with given(f"{name} to fit"):
                    plugin = fitted(self.make(), batch, samples.labels(len(batch), people))
                    self._require_form(self.run(plugin, (probes,)), len(probes))


class ProductExtractorSuite(ProductsSuite):
    """A result holds, for each probe and member: their product, and the norm of each."""

    method = "transform_products"
    output_advice = "Return Products with finite values, in the shapes of those given."

    @classmethod
    def call(cls, plugin: Any, *arguments: Any) -> Any:
        return _as_array(plugin.transform_products(*arguments))

    def validate(self, result: Any, sample: Case) -> None:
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


def extractor_suites(plugin: Any) -> list[type[Suite]]:
    suites: list[type[Suite]] = [ExtractorSuite if plugin.stateless else FittedExtractorSuite]
    return [*suites, ProductExtractorSuite] if isinstance(plugin, ProductExtractor) else suites


def _as_array(products: Products) -> Floats:
    parts = products.cross, products.probe_norms[..., None], products.members.norms[:, None]
    return np.stack(np.broadcast_arrays(*parts), axis=-1)
