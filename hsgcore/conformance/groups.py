"""The checks of the plugins that work on groups: groupers, matchers and decisions."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from hsgcore.arrays import even_split
from hsgcore.conformance import samples
from hsgcore.conformance.fitting import FittedSuite
from hsgcore.conformance.suite import Breach, Case, Check, Suite, require_finite, require_same
from hsgcore.contracts import FeatureMatcher, Floats, Form, Pixels, ProductMatcher
from hsgcore.products import Members, Products
from hsgcore.recipe.compose import is_fitted_matcher


class GrouperSuite(Suite):
    method = "partition"
    output_advice = "Return (b, n) integers in which each row holds 0 to n - 1 once each."

    def _of(self, features: Floats, groups: int) -> Case:
        seen = features if getattr(self.plugin, "uses_features", True) else features[..., :0]
        return seen, even_split(features.shape[1], min(groups, features.shape[1])), samples.SEED

    def _variants(self, vary: Callable[[Floats], Mapping[str, Floats]]) -> dict[str, Case]:
        return {
            f"{name}, for up to {groups} groups": self._of(batch[None], groups)
            for name, batch in vary(samples.as_form(samples.faces(4), "vector")).items()
            for groups in (1, 2, 4)
        }

    def sample(self) -> Case:
        return self._of(samples.groups("vector", members=23)[0], 4)

    def tiny_samples(self) -> Mapping[str, Case]:
        return self._variants(samples.tiny)

    def blank_samples(self) -> Mapping[str, Case]:
        return self._variants(samples.blank)

    def validate(self, result: Any, sample: Case) -> None:
        require_finite(result, sample[0].shape[:2])
        if result.dtype.kind not in "iu" or (np.sort(result) != np.arange(result.shape[1])).any():
            raise Breach(f"it gave no true partition: the rows start {result[:, :8].tolist()}")


class GroupsSuite(Suite):
    """Of a method whose sample is the members and the probes of several groups."""

    @property
    def form(self) -> Form:
        return getattr(self.plugin, "takes", "vector")

    def _variants(self, vary: Callable[[Floats], Mapping[str, Floats]]) -> dict[str, Case]:
        members, probes = (batch[0] for batch in self.sample())
        return {
            f"a group of {name}": (batch[None], np.concatenate([batch[:1], probes])[None])
            for name, batch in vary(members).items()
        }

    def sample(self) -> Case:
        return samples.groups(self.form)

    def tiny_samples(self) -> Mapping[str, Case]:
        return self._variants(samples.tiny)

    def blank_samples(self) -> Mapping[str, Case]:
        return self._variants(samples.blank)

    def singles(self, sample: Case) -> Iterator[tuple[Case, Any]]:
        members, probes = sample
        for group, probe in np.ndindex(probes.shape[:2]):
            index = np.s_[group : group + 1, probe : probe + 1]
            yield (members[index[0]], probes[index]), index

    def validate(self, result: Any, sample: Case) -> None:
        require_finite(result, (*sample[1].shape[:2], sample[0].shape[1]))


class ProductsSuite(GroupsSuite):
    """Of a method that is given the groups' inner products."""

    @classmethod
    def arguments(cls, sample: Case) -> Case:
        products = Products.of(*sample)
        for array in (products.cross, products.probe_norms, products.members.norms):
            array.flags.writeable = sample[0].flags.writeable
        return (products,)

    def checks(self) -> Iterator[Check]:
        yield from super().checks()
        yield Check(
            "lasting groups",
            self._lasting,
            "Level 1 meets batch after batch of probes with the same Members: keep in "
            "Members.once only what depends on the members, and never change what it returns.",
        )

    def _lasting(self) -> None:
        members, probes = self.sample()
        known = Members.of(members, lasting=True)
        for some in (np.s_[:, :2], np.s_[:, 2:]):
            products = Products.of(members, probes[some])._replace(members=known)
            require_same(self.call(self.plugin, products), self.expected[some], "the result")


class MatcherSuite(GroupsSuite):
    method = "score"
    output_advice = "Return finite scores of shape (groups, probes, members)."

    def checks(self) -> Iterator[Check]:
        yield from super().checks()
        yield Check("higher is more alike", self._direction, "Return the negative of a distance.")
        if getattr(self.plugin, "pairwise", False):
            advice = "Its scores depend on the other members, so remove `pairwise`."
            yield Check("pairwise", self._pairwise, advice)

    def _direction(self) -> None:
        members = self.sample()[0]
        scores = self.run(self.plugin, (members, members)).astype(float)
        itself = np.eye(members.shape[1], dtype=bool)
        if not scores[:, itself].mean() > scores[:, ~itself].mean():
            raise Breach("an image scores no higher against itself than against others")

    def _pairwise(self) -> None:
        members, probes = self.sample()
        scores = self.run(self.plugin, (members[:, 2:5], probes))
        require_same(scores, self.expected[..., 2:5], "the score in a smaller group")


class ProductMatcherSuite(ProductsSuite, MatcherSuite):
    method = "score_products"

    def checks(self) -> Iterator[Check]:
        yield from super().checks()
        if isinstance(self.plugin, FeatureMatcher):
            advice = "Make score_products give what score gives, or remove one of them."
            yield Check("agrees with features", self._agrees_with_features, advice)

    def _agrees_with_features(self) -> None:
        require_same(self.expected, MatcherSuite.run(self.plugin, self.sample()), "the score")


class FittedMatcherSuite(FittedSuite, MatcherSuite):
    def gallery(self, images: Pixels) -> Floats:
        return samples.as_form(images, getattr(self.make(), "takes", "vector"))


class FittedProductMatcherSuite(FittedMatcherSuite, ProductMatcherSuite):
    pass


def matcher_suites(plugin: Any) -> list[type[Suite]]:
    paths: dict[Any, type[Suite]] = {
        FeatureMatcher: MatcherSuite,
        ProductMatcher: ProductMatcherSuite,
    }
    if is_fitted_matcher(plugin):
        paths = {FeatureMatcher: FittedMatcherSuite, ProductMatcher: FittedProductMatcherSuite}
    return [suite for contract, suite in paths.items() if isinstance(plugin, contract)]


class DecisionSuite(Suite):
    method = "decide"
    output_advice = "Return finite values in the shape of `scores`."

    def sample(self) -> Case:
        random = np.random.default_rng(samples.SEED)
        labels = random.permuted(np.tile(samples.labels(12), (4, 1)), axis=1)
        return random.normal(size=labels.shape).astype(np.float32), labels, np.arange(2, 8)

    def tiny_samples(self) -> Mapping[str, Case]:
        scores, labels, enrolled = self.sample()
        return {
            "one image": (scores[:, :1], labels[:, :1], np.ones_like(enrolled)),
            "one identity": (scores, np.zeros_like(labels), np.array([labels.shape[1]])),
        }

    def blank_samples(self) -> Mapping[str, Case]:
        scores, *rest = self.sample()
        return {f"scores of {level}": (np.full_like(scores, level), *rest) for level in (0, -1)}

    def singles(self, sample: Case) -> Iterator[tuple[Case, Any]]:
        for (scores, labels, enrolled), one in super().singles(sample):
            yield (scores, labels[one], enrolled), one

    def validate(self, result: Any, sample: Case) -> None:
        require_finite(result, sample[0].shape)

    def checks(self) -> Iterator[Check]:
        yield from super().checks()
        advice = "Give the highest value to the likeliest identity."
        yield Check("higher is more alike", self._direction, advice)

    def _direction(self) -> None:
        scores, labels, enrolled = self.sample()
        scores = scores / 100 + (labels == 3).astype(np.float32)
        decided = self.run(self.plugin, (scores, labels, np.full_like(enrolled, 2)))
        if (np.take_along_axis(labels, decided.argmax(axis=1)[:, None], axis=1) != 3).any():
            raise Breach("the identity with all the best scores did not come first")
