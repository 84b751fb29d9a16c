"""Ridge regression of each probe on its group's members, from inner products alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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

    def matrices(self) -> NDArray[np.float64]:
        matrix = self.gram.astype(np.float64)
        matrix -= self.offsets[:, :, None]
        matrix -= self.offsets[:, None]
        np.einsum("gii->gi", matrix)[...] += self.ridges[:, None]
        return matrix

    def inverse(self) -> Floats:
        return np.linalg.inv(self.matrices()).astype(np.float32)

    def solve(self, cross: Floats, with_inverse: bool) -> tuple[Floats, Floats, Floats]:
        """For one (g, 1, m) probe a group: coefficients c, the inverse R's diagonal, and c R c.

        Without `with_inverse`, the last two are left unset.
        """
        from hsgplugins._cholesky import solve

        gram, cross, offsets, ridges = (
            np.ascontiguousarray(array, np.float32)
            for array in (self.gram, cross[:, 0], self.offsets, self.ridges)
        )
        coefficients, diagonals = np.empty_like(cross), np.empty_like(cross)
        energies = np.empty_like(ridges)
        solve(gram, cross, offsets, ridges, with_inverse, coefficients, diagonals, energies)
        return coefficients[:, None], diagonals, energies[:, None]


def solved_once(members: Members, cross: Floats) -> bool:
    """Whether `System.solve` suits these groups better than keeping `System.inverse`."""
    return not members.lasting and cross.shape[1] == 1 and cross.shape[2] <= _MAX_LANE_MEMBERS
