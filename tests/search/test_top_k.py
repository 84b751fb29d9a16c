import numpy as np

from hsgcore.arrays import even_split
from hsgcore.search.top_k import best_of_groups


def test_selection_is_a_stable_sort_of_each_group():
    random = np.random.default_rng(0)
    for trial in range(300):
        total = int(10 ** random.uniform(0, 3.7))
        sizes = even_split(total, int(random.integers(1, min(total, 5) + 1)))
        keeps = np.minimum(sizes, int(10 ** random.uniform(0, 2.8)))
        scores = random.normal(size=(2, total)).astype(np.float32)
        scores = [scores, np.sort(scores), scores.round() + 0, np.ones_like(scores)][trial % 4]
        bounds, chosen = np.r_[0, sizes.cumsum()], np.empty((2, keeps.sum()), np.int64)
        best_of_groups(scores, bounds, keeps, chosen)
        expected = [
            start + np.argsort(-scores[:, start : start + size], kind="stable")[:, :keep]
            for start, size, keep in zip(bounds, sizes, keeps, strict=False)
        ]
        assert (chosen == np.hstack(expected)).all()
