"""Probabilistic linear discriminant analysis, in the two-covariance form of Ioffe (ECCV 2006)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Floats, Ints, State
from hsgcore.errors import InputError
from hsgplugins._class_means import class_means
from hsgplugins._pca import principal_axes


@dataclass
class Plda:
    """The log-likelihood ratio that a probe and a member show one person, and not two.

    A vector is a person's centre plus an image's deviation from it. Both are Gaussian, and their
    covariances are learnt from the gallery.
    """

    components: Annotated[
        int, Field(ge=1, le=2048, description="principal components to work in")
    ] = 128
    ridge: Annotated[
        float,
        Field(ge=1e-6, description="added to the within-person variance, as a share of the mean"),
    ] = 0.1

    pairwise: ClassVar[bool] = True
    uses_identities: ClassVar[bool] = True

    def fit(self, batch: Floats, labels: Ints | None, seed: int) -> None:
        if labels is None:
            raise InputError("plda needs the identity of each image")
        mean, axes, scatter, _ = principal_axes(batch, self.components, seed)
        if not len(axes):  # Equal vectors have no axis, and every pair scores 0.
            self.restore({"mean": mean, "basis": np.zeros((1, len(mean))), "between": np.zeros(1)})
            return
        within, between = _covariances(((batch - mean) @ axes.T).astype(np.float64), labels)
        within += self.ridge * scatter.mean() / len(batch) * np.eye(len(axes))
        # In this basis the within-person covariance is the identity, and the other is diagonal.
        whitening = np.linalg.inv(np.linalg.cholesky(within))
        variances, rotation = np.linalg.eigh(whitening @ between @ whitening.T)
        basis = rotation.T @ whitening @ axes
        self.restore({"mean": mean, "basis": basis, "between": np.maximum(variances, 0)})

    def state(self) -> State:
        return {"mean": self._mean, "basis": self._basis, "between": self._between}

    def restore(self, state: State) -> None:
        self._mean, self._basis, self._between = (
            np.array(state[name], np.float32) for name in ("mean", "basis", "between")
        )

    def score(self, members: Floats, probes: Floats) -> Floats:
        members = (members - self._mean) @ self._basis.T
        probes = (probes - self._mean) @ self._basis.T
        # On each axis, a pair has variances 1 + b, and covariance b for one person or 0 for two.
        b = self._between
        product_weights = b / (1 + 2 * b)
        square_weights = 0.5 * product_weights * b / (1 + b)
        scores = (probes * product_weights) @ members.mT
        scores -= (probes**2 @ square_weights)[:, :, None]
        scores -= (members**2 @ square_weights)[:, None]
        scores += np.sum(np.log1p(b) - 0.5 * np.log1p(2 * b))
        return scores


def _covariances(
    vectors: NDArray[np.float64], labels: Ints
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The within-person and between-person covariances of centred vectors."""
    centres, counts, deviations = class_means(vectors, labels)
    within = deviations.T @ deviations / max(len(vectors) - len(counts), 1)
    # The mean of a person's n images still holds 1 / n of the within-person covariance.
    between = centres.T @ centres / len(counts) - within * np.mean(1 / counts)
    return within, between


@hookimpl
def hsg_matchers() -> Iterator[Plugin]:
    yield Plugin("plda", Plda, api=1)
