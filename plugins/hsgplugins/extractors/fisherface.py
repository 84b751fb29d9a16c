"""Fisherfaces: Belhumeur, Hespanha and Kriegman, IEEE TPAMI 19(7), 1997."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Floats, Ints
from hsgcore.errors import InputError
from hsgplugins._class_means import class_means
from hsgplugins._pca import principal_axes
from hsgplugins.extractors._learned import Projection


@dataclass
class Fisherface(Projection):
    """Linear discriminant analysis after PCA. It learns from the identities."""

    components: Annotated[
        int | None, Field(ge=1, description="the most to keep; one less than the people if unset")
    ] = None
    pca: Annotated[int, Field(ge=1, description="the most principal axes to start from")] = 300
    ridge: Annotated[
        float,
        Field(ge=1e-9, description="added to the scatter within people, as a share of the mean"),
    ] = 0.05
    strong: Annotated[
        float | None,
        Field(gt=0, description="past both limits, keep axes with this share of the mean scatter"),
    ] = None

    uses_identities: ClassVar[bool] = True

    def fit(self, batch: Floats, labels: Ints | None, seed: int) -> None:
        if labels is None:
            raise InputError("fisherface needs the identity of each image")
        mean, axes, scatter, _ = principal_axes(batch, None if self.strong else self.pca, seed)
        if not len(axes):
            self._keep(mean, axes.T)
            return
        count = self._count(scatter, self.pca)
        axes, scatter = axes[:count], scatter[:count]
        coordinates = (batch @ axes.T - mean @ axes.T).astype(np.float64)
        centres, counts, deviations = class_means(coordinates, labels)
        # The ridge follows the total scatter, which is not zero when people have one image each.
        within = deviations.T @ deviations + self.ridge * scatter.mean() * np.eye(len(axes))
        values, vectors = np.linalg.eigh(within / len(batch))
        whitening = vectors / np.sqrt(np.maximum(values, 1e-12 * values[-1]))
        centres = centres @ whitening
        between, directions = np.linalg.eigh(centres.T * counts @ centres)
        # One person gives nothing to tell apart, so every direction is as good as another.
        useful = len(counts) - 1 or len(axes)
        count = self._count(between, self.components or useful)
        self._keep(mean, axes.T @ (whitening @ directions[:, ::-1][:, :count]))

    def _count(self, scatter: Floats, limit: int) -> int:
        """How many axes to keep, of those that have this scatter."""
        if self.strong is None:
            return limit
        return max(limit, int((scatter > self.strong * scatter.mean()).sum()))


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("fisherface", Fisherface, api=1)
