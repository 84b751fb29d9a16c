"""Collaborative representation (Zhang, Yang and Feng 2011)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.arrays import inverse_lengths
from hsgcore.contracts import Floats
from hsgcore.products import Products
from hsgplugins._ridge import System, solved_once

_LINEAR_BELOW = 1e-6
# For fewer or smaller groups, the compiled solver gains too little to be worth loading.
_LEAST_COMPILED_GROUPS, _LEAST_COMPILED_MEMBERS = 8, 72


@dataclass
class Collaborative:
    """Each member's coefficient when the group rebuilds the probe by ridge regression."""

    ridge: Annotated[float, Field(ge=1e-5, description="the penalty, on unit vectors")] = 0.01
    gamma: Annotated[
        float, Field(ge=0, le=50, description="curvature of an exponential kernel; 0 is linear")
    ] = 0.0
    pooled: Annotated[
        bool, Field(description="give each image the sum of its person's coefficients")
    ] = False

    def score_products(self, products: Products) -> Floats:
        coefficients, labels = self._coefficients(products), products.members.labels
        if not self.pooled or labels is None:
            return coefficients
        return coefficients @ (labels[:, :, None] == labels[:, None]).astype(np.float32)

    def _coefficients(self, products: Products) -> Floats:
        members = products.members
        scales = inverse_lengths(members.norms)
        cross = self._kernel(products.cross, inverse_lengths(products.probe_norms), scales)

        def system() -> System:
            gram = self._kernel(members.gram(), scales, scales)
            return System(gram, np.zeros_like(scales), np.full(len(gram), self.ridge, np.float32))

        if members.lasting:
            key = "collaborative", self.ridge, self.gamma
            return cross @ members.once(key, lambda: system().inverse())
        groups, size = scales.shape
        worth_compiling = groups >= _LEAST_COMPILED_GROUPS and size >= _LEAST_COMPILED_MEMBERS
        if worth_compiling and solved_once(members, cross):
            return system().solve(cross, with_inverse=False)[0]
        return np.linalg.solve(system().matrices(), cross.mT).mT.astype(np.float32)

    def _kernel(self, products: Floats, row_scales: Floats, column_scales: Floats) -> Floats:
        cosines = products * column_scales[:, None]
        cosines *= row_scales[..., None]
        if self.gamma < _LINEAR_BELOW:
            return cosines
        # Without the exponential's constant term, unrelated members still get no weight.
        cosines *= self.gamma
        np.expm1(cosines, out=cosines)
        cosines /= math.expm1(self.gamma)
        return cosines


@hookimpl
def hsg_matchers() -> Iterator[Plugin]:
    yield Plugin("collaborative", Collaborative, api=1)
