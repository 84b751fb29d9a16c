"""What the search's own kernels gain over the same work in NumPy, on pie-half."""

import time
from itertools import pairwise
from unittest.mock import patch

import numpy as np

from hsgcore import Engine
from hsgcore.search.kernels import extend_ranking, gather_gram
from tests.benchmarks.measuring import print_header, print_row, protocol

PROBES, TOP = 1500, 10


def best_of_groups(scores, bounds, keeps, chosen):
    """Groups of one size and number kept go through `argpartition` together."""
    kinds, places = np.stack([np.diff(bounds), keeps], axis=1), np.r_[0, keeps.cumsum()]
    edges = [0, *np.flatnonzero(np.diff(kinds, axis=0).any(axis=1)) + 1, len(keeps)]
    for first, end in pairwise(edges):
        (size, keep), starts = kinds[first], bounds[first:end, None]
        grouped = scores[:, bounds[first] : bounds[end]].reshape(len(scores), -1, size)
        best = np.argpartition(grouped, size - keep)[..., size - keep :]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(grouped, best, 2)), 2)
        chosen[:, places[first] : places[end]] = (best + starts).reshape(len(scores), -1)


def ranking(values, image_scores, rows, *others):
    """NumPy sorts the images. The kernel then sees only the first few, which flatters NumPy."""
    order = np.argsort(-values)[:, : 32 * TOP]
    arrays = values, image_scores, np.broadcast_to(rows, values.shape)
    extend_ranking(*(np.take_along_axis(array, order, 1) for array in arrays), *others)


IN_NUMPY = {
    "top-k": ("hsgcore.search.climb.best_of_groups", best_of_groups),
    "ranking": ("hsgcore.search.kernels.extend_ranking", ranking),
    "Gram gathering": ("hsgcore.search.kernels.gather_gram", gather_gram.uncompiled),
}


def cpu_seconds(engine, probes):
    seconds = []
    for _ in range(3):
        start = time.process_time()
        engine.search(probes, TOP)
        seconds.append(time.process_time() - start)
    return min(seconds)


def main():
    gallery, labels, probes, _ = protocol("pie-half")
    probes = probes[:PROBES]
    print_header("Time in NumPy over time with the kernel", *IN_NUMPY)
    for preset in "fast", "paper":
        engine, ratios = Engine(preset).fit(gallery, labels), []
        for target, replacement in IN_NUMPY.values():
            with patch(target, replacement):
                in_numpy = cpu_seconds(engine, probes)
            ratios.append(in_numpy / cpu_seconds(engine, probes))
        print_row(f"`{preset}`", *(f"{ratio:.2f}" for ratio in ratios))


if __name__ == "__main__":
    main()
