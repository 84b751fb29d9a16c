import subprocess
import sys

import numpy as np
import pytest

from hsgcore.arrays import even_split
from hsgcore.search.kernels import extend_ranking, gather_gram
from hsgcore.search.top_k import best_of_groups


@pytest.fixture(params=["uncompiled", "compiled"])
def form(request):
    if request.param == "compiled":
        return lambda kernel: kernel.compiled()
    return lambda kernel: kernel.uncompiled


def test_selection_is_a_stable_sort_of_each_group(form):
    random = np.random.default_rng(0)
    for trial in range(120):
        total = int(10 ** random.uniform(0, 3.7))
        sizes = even_split(total, int(random.integers(1, min(total, 5) + 1)))
        keeps = np.minimum(sizes, int(10 ** random.uniform(0, 2.8)))
        scores = random.normal(size=(2, total)).astype(np.float32)
        scores = [scores, np.sort(scores), scores.round() + 0, np.ones_like(scores)][trial % 4]
        bounds, chosen = np.r_[0, sizes.cumsum()], np.empty((2, keeps.sum()), np.int64)
        form(best_of_groups)(scores, bounds, keeps, chosen)
        expected = [
            start + np.argsort(-scores[:, start : start + size], kind="stable")[:, :keep]
            for start, size, keep in zip(bounds, sizes, keeps, strict=False)
        ]
        assert (chosen == np.hstack(expected)).all()


def test_ranking_lists_each_identity_by_its_best_image(form):
    random = np.random.default_rng(0)
    labels, values = np.arange(900) % 70, random.normal(size=(3, 900)).astype(np.float32)
    rows, levels = np.full((3, 12), -1), np.zeros((3, 12), np.int64)
    ranked, filled = np.zeros((3, 12), np.float32), np.zeros(3, np.int64)
    everyone, probes, places = np.arange(900)[None], np.arange(3), np.zeros(70, np.int64)
    form(extend_ranking)(
        values, values, everyone, probes, 1, labels, places, rows, ranked, levels, filled
    )
    assert not places.any()
    for probe in probes:
        assert (
            labels[rows[probe]].tolist()
            == [*dict.fromkeys(labels[np.argsort(-values[probe])])][:12]
        )
        assert (ranked[probe] == values[probe, rows[probe]]).all()


def test_gram_matrices_are_gathered_from_the_table(form):
    vectors = np.random.default_rng(0).integers(9, size=(9, 4)).astype(np.float32)
    rows, gram = np.array([[8, 2, 5], [3, 4, 2]]), np.empty((2, 3, 3), np.float32)
    form(gather_gram)(gram, vectors[2:] @ vectors[2:].T, 2, rows)
    assert (gram == vectors[rows] @ vectors[rows].mT).all()


def test_numba_loads_only_once_there_is_much_to_rank():
    program = """
import sys, numpy as np
from hsgcore import Engine
from hsgcore.features.pipeline import Layout, Pipeline

vectors = np.random.default_rng(0).random((500, 8), np.float32)
engine = Engine(extractors="pixels", matcher="cosine")
index = engine.build_index(Pipeline(engine.composed, Layout(8)), (vectors,), range(500))
for probes in vectors[:1], np.tile(vectors, (100, 1)):
    index.search((probes,))
    print("numba" in sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout.split() == ["False", "True"], result.stderr
