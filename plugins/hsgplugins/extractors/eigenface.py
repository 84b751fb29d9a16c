"""Principal components of faces (Turk and Pentland 1991)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Floats, Form, Ints, State
from hsgcore.products import Members, Products
from hsgplugins._pca import principal_axes
from hsgplugins._ridge import System, solved_once


class _Centred(NamedTuple):
    """Groups' Gram matrices K, with the offsets o for which `K - o - o'` is centred."""

    system: System
    noise: Floats
    """The eigenvalue below which all is rounding."""
    lifted_share: Floats
    """What the lift adds to every entry of K R."""

    @classmethod
    def of(cls, members: Members, ridge: float, lifted: bool) -> "_Centred":
        from hsgplugins.extractors._centring import centre_groups

        gram = np.ascontiguousarray(members.gram(), np.float32)
        offsets = np.empty(gram.shape[:2], np.float32)
        noise, ridges, lifted_share = np.empty((3, len(gram)), np.float32)
        centre_groups(gram, float(ridge), lifted, offsets, noise, ridges, lifted_share)
        return cls(System(gram, offsets, ridges), noise, lifted_share)

    def weights(self, inverse: Floats | None = None) -> Floats:
        """R with the centring of the probes' products, which is linear, folded in."""
        inverse = self.system.inverse() if inverse is None else inverse
        return inverse - inverse.mean(axis=1, keepdims=True)

    def whitened(self, diagonal: Floats, weights: Callable[[], Floats], lasting: bool) -> Members:
        """From R's diagonal: K R = I - ridge R, less what the lift added."""
        ridges, size = self.system.ridges[:, None], diagonal.shape[1]

        def gram() -> Floats:
            return np.eye(size, dtype=np.float32) - 1 / size - ridges[..., None] * weights()

        return Members(1 - self.lifted_share[:, None] - ridges * diagonal, gram, lasting)


def _centred_cross(cross: Floats, offsets: Floats) -> Floats:
    from hsgplugins.extractors._centring import centre_probes

    centred = np.empty(cross.shape, np.float32)
    centre_probes(np.ascontiguousarray(cross, np.float32), offsets, centred)
    return centred


@dataclass
class Eigenface:
    """Principal components, of the gallery or of each group, optionally whitened."""

    components: Annotated[int | None, Field(ge=1, description="how many to keep; all if unset")] = (
        None
    )
    drop: Annotated[int, Field(ge=0, description="leading components to leave out first")] = 0
    whiten: Annotated[bool, Field(description="give every component the same variance")] = False
    ridge: Annotated[
        float, Field(ge=0, description="added to each eigenvalue to whiten, as a share of the mean")
    ] = 1e-3

    takes: ClassVar[Form] = "vector"
    gives: ClassVar[Form] = "vector"
    stateless: ClassVar[bool] = False

    def fit(self, batch: Floats, labels: Ints | None, seed: int) -> None:
        wanted = self.components and self.components + self.drop
        self._mean, axes, scatter, total = principal_axes(batch, wanted, seed)
        kept = self._kept(len(axes))
        axes, scatter = axes[kept], scatter[kept]
        if self.whiten:
            axes = axes / np.sqrt(scatter + self.ridge * total / len(batch))[:, None]
        # Equal images have no axis, and all lie at the origin.
        self._basis = axes if len(axes) else np.zeros((1, batch.shape[1]), np.float32)

    def transform(self, batch: Floats) -> Floats:
        return (batch - self._mean) @ self._basis.T

    def state(self) -> State:
        return {"mean": self._mean, "basis": self._basis}

    def restore(self, state: State) -> None:
        self._mean, self._basis = state["mean"], state["basis"]

    @property
    def _settings(self) -> tuple[object, ...]:
        return Eigenface, self.components, self.drop, self.whiten, self.ridge

    def _kept(self, rank: int) -> slice:
        """A group with few components keeps its last rather than none."""
        first = max(0, min(self.drop, rank - 1))
        return slice(first, min(rank, first + (self.components or rank)))

    def transform_products(self, products: Products) -> Products:
        members, cross = products.members, products.cross
        if self.whiten and self.components is None and not self.drop:
            return self._whitened(members, cross)
        offsets, weights, coordinates = members.once(self._settings, partial(self._axes, members))
        probes = _centred_cross(cross, offsets) @ weights
        known = members.once(
            (self._settings, "members"), lambda: Members.of(coordinates, members.lasting)
        )
        return Products(known, probes @ coordinates.mT, np.vecdot(probes, probes))

    def _axes(self, members: Members) -> tuple[Floats, Floats, Floats]:
        """Offsets, weights from centred inner products to coordinates, and the members' own."""
        groups = _Centred.of(members, self.ridge, lifted=False)
        gram, offsets, ridges = groups.system
        values, vectors = np.linalg.eigh(gram - offsets[:, :, None] - offsets[:, None])
        values, vectors = values[:, ::-1], vectors[:, :, ::-1]
        kept = np.zeros(values.shape, bool)
        for group_kept, rank in zip(
            kept, (values > groups.noise[:, None]).sum(axis=1), strict=True
        ):
            group_kept[self._kept(rank)] = True
        values = np.where(kept, values, 1)
        gains = kept / np.sqrt(values)
        if self.whiten:
            gains /= np.sqrt(values + ridges[:, None])
        weights = vectors * gains[:, None]
        return offsets, weights, weights * values[:, None]

    def _whitened(self, members: Members, cross: Floats) -> Products:
        """With every component, whitening is one ridge solve and needs no eigenvectors.

        For the centred Gram matrix K and R = (K + ridge I)^-1, members meet each other in K R and
        a probe with centred inner products k in c = k R.
        """
        if solved_once(members, cross):
            groups = _Centred.of(members, self.ridge, lifted=True)
            system = groups.system
            centred = _centred_cross(cross, system.offsets)
            coefficients, diagonal, energy = system.solve(centred, with_inverse=True)
            known = groups.whitened(diagonal, groups.weights, lasting=False)
            # Exactly k K^-1 R k; this is off by (ridge / eigenvalue)^2, alike for every member.
            norms = np.vecdot(coefficients, coefficients) + system.ridges[:, None] * energy
            return Products(known, coefficients, norms)

        def fit() -> tuple[Floats, Floats, Floats, Members]:
            groups = _Centred.of(members, self.ridge, lifted=True)
            system = groups.system
            inverse = system.inverse()
            weights, diagonal = groups.weights(inverse), np.einsum("gii->gi", inverse)
            known = groups.whitened(diagonal, lambda: weights, members.lasting)
            return weights, system.offsets[:, None] @ weights, system.ridges[:, None], known

        weights, shift, ridges, known = members.once(self._settings, fit)
        coefficients = cross @ weights
        coefficients -= shift
        norms = np.vecdot(coefficients, coefficients)
        norms += ridges * np.vecdot(coefficients @ weights, coefficients)
        return Products(known, coefficients, norms)


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("eigenface", Eigenface, api=1)
