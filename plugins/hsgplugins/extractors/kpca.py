"""Kernel PCA: Schölkopf, Smola and Müller, Neural Computation 10(5), 1998."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Floats, Ints
from hsgcore.products import Members, Products
from hsgplugins.extractors._learned import Learned, sample

Real = NDArray[np.floating[Any]]

_ROWS_AT_ONCE = 2048
# Variance under this share of the inner products' own size is float32 rounding.
_ROUNDING = 1e-6


class _Fit(NamedTuple):
    """Kernel PCA of g groups of m landmarks."""

    norms: Floats
    """(g, 1, m)"""
    unit: Floats
    """(g, 1, 1): what distances or inner products are divided by."""
    means: Floats
    """(g, 1, m): each landmark's mean kernel value."""
    projection: Floats
    """(g, m, k), with zeros in place of the axes that a group lacks."""


@dataclass
class Kpca(Learned):
    """Kernel PCA, with an RBF or a polynomial kernel.

    rbf is exp(-gamma |x - y|² / u), where u is the landmarks' mean squared distance.
    poly is (gamma x·y / u + 1) ** degree, where u is their mean squared norm.
    """

    kernel: Annotated[Literal["rbf", "poly"], Field(description="rbf or polynomial")] = "rbf"
    gamma: Annotated[
        float, Field(gt=0, le=100, description="sharpness, relative to the data's own scale")
    ] = 0.5
    degree: Annotated[int, Field(ge=1, le=5, description="of the polynomial")] = 2
    components: Annotated[int, Field(ge=1, description="the most to keep")] = 300
    whiten: Annotated[bool, Field(description="give the components equal variance")] = True
    ridge: Annotated[
        float, Field(ge=0, description="added before whitening, as a share of the mean variance")
    ] = 0.01
    landmarks: Annotated[
        int, Field(ge=1, le=10_000, description="the most images to fit on; more are sampled")
    ] = 2000

    def fit(self, batch: Floats, labels: Ints | None, seed: int) -> None:
        landmarks = batch[self._chosen(len(batch))]
        fit = self._fit((landmarks @ landmarks.T)[None])
        self.restore({"landmarks": landmarks, **fit._asdict()})

    def transform(self, batch: Floats) -> Floats:
        fit = _Fit(**{name: self._arrays[name] for name in _Fit._fields})
        landmarks = self._arrays["landmarks"]
        parts = np.array_split(batch, len(batch) // _ROWS_AT_ONCE + 1)
        return np.concatenate(
            [self._project(fit, part @ landmarks.T, np.vecdot(part, part))[0] for part in parts]
        )

    def transform_products(self, products: Products) -> Products:
        members = products.members
        chosen = self._chosen(members.norms.shape[1])

        def fit_groups() -> tuple[_Fit, Floats, Members]:
            cross = members.gram()[..., chosen]
            fit = self._fit(cross[:, chosen])
            features = self._project(fit, cross, members.norms)
            return fit, features, Members.of(features, members.lasting)

        fit, features, projected = members.once(repr(self), fit_groups)
        probes = self._project(fit, products.cross[..., chosen], products.probe_norms)
        return Products(projected, probes @ features.mT, np.vecdot(probes, probes))

    def _chosen(self, count: int) -> Ints | slice:
        # Not the recipe's seed: `transform_products` has none, and must choose as `fit` does.
        return sample(count, self.landmarks, seed=0)

    def _fit(self, gram: Floats) -> _Fit:
        count = gram.shape[1]
        norms = np.diagonal(gram, axis1=1, axis2=2)[:, None].astype(np.float64)
        size = norms.mean(axis=2, keepdims=True)
        spread = 2 * (size - gram.mean(axis=(1, 2), keepdims=True, dtype=np.float64))
        varied = spread > 2 * _ROUNDING * size
        unit = np.where(varied, spread if self.kernel == "rbf" else size, np.inf)
        kernel = self._kernel(gram, norms.mT, norms, unit)
        means = kernel.mean(axis=1, keepdims=True)
        largest = self.gamma * size / unit if self.kernel == "rbf" else kernel.max(axis=(1, 2))
        values, vectors = np.linalg.eigh(_centred(kernel, means))
        mean_value = values.sum(axis=1, keepdims=True) / max(count - 1, 1)
        kept = max(1, min(self.components, count - 1))
        values, vectors = values[:, ::-1][:, :kept], vectors[..., ::-1][..., :kept]
        above_noise = (values > _ROUNDING * count**0.5 * largest.reshape(-1, 1)) & varied[:, 0]
        values = np.where(above_noise, values, np.inf)
        if self.whiten:
            values = values * (values + self.ridge * abs(mean_value)) / count
        projection = vectors / np.sqrt(values)[:, None]
        # A flat group's projection is zero, so any finite unit serves.
        return _Fit(
            norms=norms.astype(np.float32),
            unit=np.where(varied, unit, 1 + size).astype(np.float32),
            means=means.astype(np.float32),
            projection=projection.astype(np.float32),
        )

    def _kernel(self, cross: Floats, rows: Real, columns: Real, unit: Real) -> Floats:
        """The kernel less one, which centring ignores and which keeps a wide RBF's digits."""
        if self.kernel == "rbf":
            return np.expm1(np.minimum(2 * cross - rows - columns, 0) * (self.gamma / unit))
        return (cross * (self.gamma / unit) + 1) ** self.degree - 1

    def _project(self, fit: _Fit, cross: Floats, norms: Floats) -> Floats:
        kernel = self._kernel(cross, norms[..., None], fit.norms, fit.unit)
        return _centred(kernel, fit.means) @ fit.projection


def _centred(kernel: Floats, means: Floats) -> Floats:
    kernel = kernel - means
    return kernel - kernel.mean(axis=-1, keepdims=True)


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("kpca", Kpca, api=1)
