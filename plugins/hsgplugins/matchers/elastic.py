"""Elastic matching of local descriptors, after Lades et al. (1993)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.arrays import fisher_z, inverse_lengths
from hsgcore.contracts import Floats, Form, Ints
from hsgcore.errors import RecipeError
from hsgcore.options import Size
from hsgcore.products import Members

# These bound the memory that a large group, or a large batch of probes, takes.
_MEMBERS_AT_ONCE = 256
_VALUES_AT_ONCE = 2**18
_MAX_GATHERED_CELLS = 2**22
# A window whose variance is below this share of its energy is flat but for rounding.
_FLAT = 1e-5
# As Fisher's z, under `edges`: a sharp region's correlation with itself one cell away.
_USUAL_SMOOTHNESS = 1.0


@dataclass
class Elastic:
    """Lets each region of a member find its best match nearby in the probe.

    A set's rows are the rows of a grid of cells, as `edges` gives them. A region is a window of
    cells, and its match is the highest correlation c with the probe's windows within reach. The
    score is the mean of exp((c - 1) / tolerance), so a region that matches nowhere adds nothing.
    """

    channels: Annotated[int, Field(ge=1, description="numbers in a cell")] = 12
    window: Annotated[Size, Field(description="a region, as COLUMNSxROWS of cells")] = (3, 5)
    step: Annotated[Size, Field(description="cells from one region to the next")] = (2, 3)
    search: Annotated[Size, Field(description="the oval of places that a region tries")] = (9, 5)
    tolerance: Annotated[
        float, Field(ge=0.02, le=10, description="lower counts only the closest matches")
    ] = 0.12
    ridge: Annotated[
        float | None,
        Field(ge=1e-3, description="if set, members that look alike share their score"),
    ] = None

    takes: ClassVar[Form] = "set"

    @property
    def pairwise(self) -> bool:
        return self.ridge is None

    def score(self, members: Floats, probes: Floats) -> Floats:
        scores = np.empty((*probes.shape[:2], members.shape[1]), np.float32)
        for place, correlations, _ in self._matches(members, probes):
            scores[place] = np.exp((correlations - 1) / self.tolerance).mean(axis=1)
        return scores if self.ridge is None else _shared_out(scores, members, self.ridge)

    def score_regions(self, members: Floats, probes: Floats) -> Floats:
        """(g, p, m, regions): each region's best correlation, from -1 to 1, row by row.

        Where a probe is blurred, streaked or painted over, it matches anyone's well. So the
        correlation is lowered by as much as the probe is unusually like itself one cell away.
        """
        layout = self._layout(members)
        found = np.empty((*probes.shape[:2], members.shape[1], len(layout.regions)), np.float32)
        for place, correlations, windows in self._matches(members, probes):
            excess = fisher_z(_smoothness(windows, layout)) - _USUAL_SMOOTHNESS
            found[place] = np.tanh(fisher_z(correlations) - np.maximum(excess, 0))
        return found

    def _layout(self, sets: Floats) -> "_Layout":
        rows, length = sets.shape[-2:]
        if length % self.channels:
            raise RecipeError(
                f"elastic: a row of {length} numbers is no whole number of cells of "
                f"{self.channels}. Use the extractor edges, or set channels."
            )
        return _layout(rows, length // self.channels, self.window, self.step, self.search)

    def _matches(
        self, members: Floats, probes: Floats
    ) -> Iterator[tuple[tuple[int, int, slice], Floats, Floats]]:
        """A (group, probe, some members) index at a time.

        With it come the (members, regions) correlations, and the probe's standardised windows.
        """
        layout = self._layout(members)
        for group, (grids, probe_grids) in enumerate(zip(members, probes, strict=True)):
            for start in range(0, len(grids), _MEMBERS_AT_ONCE):
                some = slice(start, start + _MEMBERS_AT_ONCE)
                regions = self._windows(grids[some], layout.regions)
                scales = _inverse_deviations(regions)
                for probe, grid in enumerate(probe_grids):
                    windows = self._windows(grid[None], layout.windows)[0]
                    # With one side centred, the product is that of both sides centred.
                    windows *= _inverse_deviations(windows)[:, None]
                    windows -= _sums(windows)[:, None] / windows.shape[1]
                    correlations = _best(regions, windows, layout.reach) * scales
                    yield (group, probe, some), correlations, windows

    def _windows(self, grids: Floats, cells: Ints) -> Floats:
        """(n, windows, numbers), from the (windows, window) indices of their cells."""
        by_cell = grids.reshape(len(grids), -1, self.channels)
        return by_cell.take(cells, axis=1).reshape(len(grids), len(cells), -1)


class _Layout(NamedTuple):
    windows: Ints
    """(cells, window): the cells around each cell. The grid's edge repeats."""
    regions: Ints
    """(regions, window): the windows that stand for a member."""
    reach: Ints
    """(regions, search): the probe's windows that each region tries."""
    adjacent: Ints
    """(regions, 3, 3): the windows at and next to each region's own place."""


@lru_cache(maxsize=8)
def _layout(rows: int, columns: int, window: Size, step: Size, search: Size) -> _Layout:
    def around(ys: Ints, xs: Ints, size: Size) -> Ints:
        if len(ys) * len(xs) * size[0] * size[1] > _MAX_GATHERED_CELLS:
            raise RecipeError("elastic: the window or the search is too large for this grid")
        near_ys = np.clip(ys[:, None] + np.arange(size[1]) - size[1] // 2, 0, rows - 1)
        near_xs = np.clip(xs[:, None] + np.arange(size[0]) - size[0] // 2, 0, columns - 1)
        cells = near_ys[:, None, :, None] * columns + near_xs[None, :, None, :]
        return cells.reshape(len(ys) * len(xs), -1)

    def spaced(count: int, gap: int) -> Ints:
        return np.arange((count - 1) % gap // 2, count, gap)

    ys, xs = spaced(rows, step[1]), spaced(columns, step[0])
    windows = around(np.arange(rows), np.arange(columns), window)
    across, down = ((np.arange(side) - side // 2) / (side / 2) for side in search)
    in_oval = np.hypot(across, down[:, None]).ravel() <= 1
    reach, adjacent = around(ys, xs, search)[:, in_oval], around(ys, xs, (3, 3)).reshape(-1, 3, 3)
    return _Layout(windows, around(ys, xs, window), reach, adjacent)


def _sums(vectors: Floats) -> Floats:
    """Along the last axis. A product with ones is several times as fast as `sum`."""
    return vectors @ np.ones(vectors.shape[-1], np.float32)


def _inverse_deviations(vectors: Floats) -> Floats:
    """One over each vector's length once centred, or zero where it is flat."""
    energies = np.vecdot(vectors, vectors)
    variations = energies - _sums(vectors) ** 2 / vectors.shape[-1]
    return inverse_lengths(np.where(variations > _FLAT * energies, variations, 0))


def _best(regions: Floats, windows: Floats, reach: Ints) -> Floats:
    """(m, regions): the highest product of each region with a window within its reach."""
    best = np.empty(regions.shape[1::-1], np.float32)
    step = max(1, _VALUES_AT_ONCE // (reach.shape[1] * windows.shape[1]))
    for start in range(0, len(reach), step):
        some = slice(start, start + step)
        products = windows.take(reach[some], axis=0) @ regions[:, some].transpose(1, 2, 0)
        best[some] = products.max(axis=1)
    return best.T


def _smoothness(windows: Floats, layout: _Layout) -> Floats:
    """Each region's correlation with itself one cell away, along the axis where that is higher."""
    own = windows[layout.adjacent[:, 1, 1], None]
    across = np.vecdot(own, windows[layout.adjacent[:, 1, ::2]])
    down = np.vecdot(own, windows[layout.adjacent[:, ::2, 1]])
    # At the grid's edge, one of the two sides is the region itself.
    return np.maximum(across.min(axis=1), down.min(axis=1))


def _shared_out(scores: Floats, members: Floats, ridge: float) -> Floats:
    """Kernel ridge coefficients, so that a face that is like everyone's does not win for that."""
    # Neighbouring rows overlap, so every other one tells how alike two members are.
    grids = members[:, :, ::2].reshape(*members.shape[:2], -1)
    sums, scales = _sums(grids), _inverse_deviations(grids)
    covariances = Members.of(grids).gram() - sums[:, :, None] * sums[:, None] / grids.shape[2]
    kernel = 1 + covariances * scales[:, :, None] * scales[:, None]
    kernel += ridge * np.eye(members.shape[1], dtype=np.float32)
    return np.linalg.solve(kernel, scores.mT).mT


@hookimpl
def hsg_matchers() -> Iterator[Plugin]:
    yield Plugin("elastic", Elastic, api=1)
