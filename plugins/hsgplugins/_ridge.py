"""Ridge regression of each probe on its group's members, from inner products alone."""

from typing import NamedTuple

import numpy as np

from hsgcore.contracts import Floats
from hsgcore.products import Members

# Past this size, LAPACK on one matrix beats eight matrices that no longer fit in the cache.
_MAX_LANE_MEMBERS = 1024


class System(NamedTuple):
    """The matrices `K - o - o' + ridge I`, for the Gram matrices K of g groups.

    The (g, m) offsets o centre the members.
    """

    gram: Floats
    offsets: Floats
    ridges: Floats

    def inverse(self) -> Floats:
        matrix = self.gram.astype(np.float64)
        matrix -= self.offsets[:, :, None]
        matrix -= self.offsets[:, None]
        np.einsum("gii->gi", matrix)[...] += self.ridges[:, None]
        return np.linalg.inv(matrix).astype(np.float32)

    def solve(self, cross: Floats) -> tuple[Floats, Floats, Floats]:
        """For one (g, 1, m) probe a group: coefficients c, the inverse R's diagonal, and c R c."""
        from hsgplugins._cholesky import solve

        gram, cross, offsets, ridges = (
            np.ascontiguousarray(array, np.float32)
            for array in (self.gram, cross[:, 0], self.offsets, self.ridges)
        )
        coefficients, diagonals = np.empty_like(cross), np.empty_like(cross)
        energies = np.empty_like(ridges)
        solve(gram, cross, offsets, ridges, coefficients, diagonals, energies)
        return coefficients[:, None], diagonals, energies[:, None]


def solved_once(members: Members, cross: Floats) -> bool:
    """Whether `System.solve` suits these groups better than keeping `System.inverse`."""
    return not members.lasting and cross.shape[1] == 1 and cross.shape[2] <= _MAX_LANE_MEMBERS
