"""Many small ridge systems, eight at a time: one in each lane of a vector register.

Matrices are lower triangles packed row after row, so that row i starts at i * (i + 1) // 2.
"""

from typing import Any

import numpy as np

from hsgcore.contracts import Floats
from hsgcore.jit import kernel, subroutine
from hsgplugins._lanes import WIDTH, broadcast, load, root_of_larger, store


@subroutine
def _dot(first: Floats, at_first: int, second: Floats, at_second: int, length: int) -> Any:
    total = broadcast(0)
    for k in range(length):
        total = total + load(first, at_first + k) * load(second, at_second + k)
    return total


@subroutine
def _substitute_four(
    factor: Floats, rows: Floats, a: int, b: int, c: int, d: int, start: int, stop: int
) -> None:
    """Forward substitution, in place, on columns `start` to `stop` of the rows at a, b, c and d.

    Four rows by two columns share their loads and keep eight sums going, which is what lets the
    multipliers run at full rate. The factor's diagonal holds reciprocals.
    """
    for j in range(start, stop, 2):
        upper = j * (j + 1) // 2
        lower = upper + j + 1
        a0, b0, c0, d0 = load(rows, a + j), load(rows, b + j), load(rows, c + j), load(rows, d + j)
        n = j + 1
        a1, b1, c1, d1 = load(rows, a + n), load(rows, b + n), load(rows, c + n), load(rows, d + n)
        for k in range(start, j):
            first, second = load(factor, upper + k), load(factor, lower + k)
            x = load(rows, a + k)
            a0, a1 = a0 - x * first, a1 - x * second
            x = load(rows, b + k)
            b0, b1 = b0 - x * first, b1 - x * second
            x = load(rows, c + k)
            c0, c1 = c0 - x * first, c1 - x * second
            x = load(rows, d + k)
            d0, d1 = d0 - x * first, d1 - x * second
        first, link, second = (
            load(factor, upper + j),
            load(factor, lower + j),
            load(factor, lower + n),
        )
        for at, x, y in ((a, a0, a1), (b, b0, b1), (c, c0, c1), (d, d0, d1)):
            store(rows, at + j, x * first)
            store(rows, at + n, (y - x * first * link) * second)


@subroutine
def _factorise(matrix: Floats, size: int, least: Any) -> None:
    """Cholesky in place. No pivot of a ridge system is below the ridge, but for rounding."""
    for top in range(0, size, 4):
        a = top * (top + 1) // 2
        _substitute_four(matrix, matrix, a, a + top + 1, a + 2 * top + 3, a + 3 * top + 6, 0, top)
        for j in range(top, top + 4):
            pivot_row = j * (j + 1) // 2
            pivot = load(matrix, pivot_row + j) - _dot(matrix, pivot_row, matrix, pivot_row, j)
            reciprocal = broadcast(1) / root_of_larger(pivot, least)
            store(matrix, pivot_row + j, reciprocal)
            for i in range(j + 1, top + 4):
                row = i * (i + 1) // 2
                rest = load(matrix, row + j) - _dot(matrix, row, matrix, pivot_row, j)
                store(matrix, row + j, rest * reciprocal)


@subroutine
def _forward(factor: Floats, vector: Floats, size: int) -> Any:
    """Solve L x = vector in place, and return x . x."""
    for i in range(size):
        row = i * (i + 1) // 2
        rest = load(vector, i) - _dot(factor, row, vector, 0, i)
        store(vector, i, rest * load(factor, row + i))
    return _dot(vector, 0, vector, 0, size)


@subroutine
def _backward(factor: Floats, vector: Floats, size: int) -> None:
    for i in range(size - 1, -1, -1):
        row = i * (i + 1) // 2
        solved = load(vector, i) * load(factor, row + i)
        store(vector, i, solved)
        for k in range(i):
            store(vector, k, load(vector, k) - solved * load(factor, row + k))


@kernel
def solve(
    gram: Floats,
    cross: Floats,
    offsets: Floats,
    ridges: Floats,
    with_inverse: bool,
    coefficients: Floats,
    diagonals: Floats,
    energies: Floats,
) -> None:
    """Solve (K - o - o' + ridge I) c = cross for each group's Gram matrix K and offsets o.

    It fills in c and, `with_inverse`, the diagonal of the matrix's inverse R and c R c.
    """
    groups, members = cross.shape
    size = (members + 3) // 4 * 4  # Extra members are zero vectors, which change nothing.
    matrix = np.empty((size * (size + 1) // 2, WIDTH), np.float32)
    work = np.empty((4 * size, WIDTH), np.float32)
    vector = np.zeros((size, WIDTH), np.float32)
    offset = np.zeros((size, WIDTH), np.float32)
    single = np.zeros((1, WIDTH), np.float32)  # Carries one number a group into or out of lanes.
    entries = gram.reshape(groups, members * members)
    for first in range(0, groups, WIDTH):
        lanes = min(WIDTH, groups - first)
        for lane in range(WIDTH):
            group = first + min(lane, lanes - 1)
            source, at = entries[group], np.uint64(0)
            single[0, lane] = ridges[group]
            for i in range(members):
                vector[i, lane] = cross[group, i]
                offset[i, lane] = offsets[group, i]
                start = np.uint64(i * members)
                for j in range(np.uint64(i + 1)):
                    matrix[at + j, np.uint64(lane)] = source[start + j]
                at += np.uint64(i + 1)
        ridge = load(single, 0)
        for i in range(size):
            row = i * (i + 1) // 2
            row_offset = load(offset, i)
            for j in range(i + 1):
                entry = load(matrix, row + j) - row_offset - load(offset, j)
                store(matrix, row + j, entry if i < members else broadcast(0))
            store(matrix, row + i, load(matrix, row + i) + ridge)
        _factorise(matrix, size, ridge)
        _forward(matrix, vector, members)
        _backward(matrix, vector, members)
        for lane in range(lanes):
            for i in range(members):
                coefficients[first + lane, i] = vector[i, lane]
        if not with_inverse:
            continue
        store(single, 0, _forward(matrix, vector, members))
        # Entry i of the inverse's diagonal is the squared length of column i of the factor's.
        for top in range(0, size, 4):
            for i in range(4):
                for j in range(top, size):
                    store(work, i * size + j, broadcast(j == top + i))
            _substitute_four(matrix, work, 0, size, 2 * size, 3 * size, top, size)
            for i in range(4):
                column = i * size + top
                store(vector, top + i, _dot(work, column, work, column, size - top))
        for lane in range(lanes):
            energies[first + lane] = single[0, lane]
            for i in range(members):
                diagonals[first + lane, i] = vector[i, lane]
