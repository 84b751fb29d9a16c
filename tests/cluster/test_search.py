"""An engine on a cluster against the same engine in this process."""

import gc
import os
import pickle
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pytest

from hsgcore import Engine
from hsgcore.backends.dask import hierarchy, map_jobs
from hsgcore.errors import ClusterError, InputError, PluginError
from hsgcore.features import projection
from hsgcore.features.pipeline import Layout, Pipeline
from hsgcore.features.reading import Reader
from hsgcore.sources import Sample, read_source
from tests.cluster.answers import SEVERAL_BLOCKS, assert_same
from tests.onnx_models import write_model

# Workers cannot import this module, so they are sent its functions whole.
cloudpickle.register_pickle_by_value(sys.modules[__name__])

BLOCKS = SEVERAL_BLOCKS | {"grouper": "random"}
RECIPES = {
    "paper": {"preset": "paper", **BLOCKS},
    "default": BLOCKS,
    "one block": {"preset": "paper", "grouper": "random"},
    "flat": {"preset": "whitened"},
    "groupers that look": {
        **SEVERAL_BLOCKS,
        "extractors": ["pixels", "fisherface"],
        "grouper": "dissimilarity",
        "regrouper": "similarity",
    },
    "branches scored apart": {
        **BLOCKS,
        "branches": [
            {"extractors": ["outside/widen"], "matcher": "outside/nearness", "weight": 2},
            {"extractors": ["pixels"], "matcher": "l1"},
        ],
    },
}


def pair(client, images, identities, **recipe):
    return [Engine(**recipe, client=each).fit(images, identities) for each in (client, None)]


@pytest.mark.parametrize("name", RECIPES)
def test_answers_equal_the_local_ones(name, client, registry, faces):
    images, identities, probes = faces
    remote, local = pair(client, images, identities, registry=registry, **RECIPES[name])
    assert len(local.index.hierarchy.blocks) == (1 if name in ("one block", "flat") else 4)
    assert remote.levels == local.levels
    np.testing.assert_array_equal(remote.order, local.order)
    assert_same(remote.search(probes), local.search(probes))
    assert len(remote.search([])) == 0


def test_paths_and_whole_rankings_survive_meeting_a_few_probes_at_a_time(client, monkeypatch):
    monkeypatch.setattr(hierarchy, "_LEAST_MERGE_BYTES", 0)
    monkeypatch.setattr(hierarchy, "_SHARDS_FOR_A_THREAD", 1)
    random = np.random.default_rng(0)
    vectors, probes = random.normal(size=(5000, 20)), random.normal(size=(40, 20))
    remote, local = pair(
        client,
        vectors,
        np.arange(5000) % 50,
        preset="paper",
        grouper="random",
        group_size=8,
        keep=2,
    )
    found, expected = (each.search(probes, top=None, trace=True) for each in (remote, local))
    assert_same(found, expected)
    for ours, theirs in zip(found, expected, strict=True):
        assert len(ours.path) == len(local.levels)
        for step, other in zip(ours.path, theirs.path, strict=True):
            assert [*map(list, step.groups + step.kept)] == [*map(list, other.groups + other.kept)]


def test_threads_may_share_an_engine(client, faces):
    images, identities, probes = faces
    remote, local = pair(client, images, identities, **RECIPES["paper"])
    lots = np.split(probes, 4)
    with ThreadPoolExecutor(4) as pool:
        for lot, found in zip(lots, pool.map(remote.search, lots), strict=True):
            assert_same(found, local.search(lot))


def test_both_sites_fit_extractors_to_the_same_sample(client, faces, monkeypatch):
    images, identities, probes = faces
    recipe = {"extractors": ["pixels", "eigenface:components=20,whiten=true"], **BLOCKS}
    whole = Engine(**recipe).fit(images, identities).index.projection.state()
    monkeypatch.setattr(projection, "MAX_FITTING_IMAGES", 200)
    remote, local = pair(client, images, identities, **recipe)
    for name, array in local.index.projection.state().items():
        np.testing.assert_allclose(remote.index.projection.state()[name], array, atol=1e-4)
        assert not np.allclose(whole[name], array, atol=1e-4)
    assert_same(remote.search(probes), local.search(probes))


@pytest.mark.parametrize(("people", "each", "expected"), [(500, 2, 2), (50, 20, 8), (2, 500, 48)])
def test_the_sample_has_several_images_of_as_many_people_as_fit(
    people, each, expected, monkeypatch
):
    monkeypatch.setattr(projection, "MAX_FITTING_IMAGES", 96)
    labels = np.arange(people * each) % people
    rows = projection.fitting_rows(labels, seed=0)
    assert len(set(rows)) == 96
    assert set(np.unique(labels[rows], return_counts=True)[1]) == {expected}


def test_stored_features_are_read_a_block_at_a_time(client):
    vectors = np.random.default_rng(1).standard_normal((900, 12), np.float32)
    labels, order, asked = np.arange(900) % 90, np.random.default_rng(2).permutation(900), []

    def read(rows):
        asked.append(len(rows))
        return (vectors[rows],)

    results = []
    for engine in (Engine("paper", client=client, **BLOCKS), Engine("paper", **BLOCKS)):
        features = (vectors,) if results else engine.backend.stored(read, 900, 1)
        pipeline = Pipeline(engine.composed, Layout(dimensions=12))
        index = engine.build_index(pipeline, features, labels, state={}, order=order)
        np.testing.assert_array_equal(index.order, order)
        results.append(index.search((vectors[:30] + 0.1,), top=1))
    assert_same(*results)
    assert (len(asked), sum(asked)) == (4, 900)


def test_workers_read_files_that_they_cannot_see_and_name_the_same_faults(
    client, photos, tmp_path, monkeypatch
):
    monkeypatch.chdir(photos)
    source = read_source("people")
    (tmp_path / "cut.png").write_bytes(next(photos.glob("visitors/*")).read_bytes()[:90])
    bad = [tmp_path / "cut.png", tmp_path / "gone.png", tmp_path]
    source.samples[5:5] = [Sample(str(path), "x", listed_at="list.csv, line 3") for path in bad]
    assert not any(client.run(os.path.exists, source.samples[0].file).values())
    remote = Engine("paper", client=client)
    reader = Reader.for_new_gallery(remote.composed, source)
    expected = reader.read(source.samples)
    assert len(expected.failures) == 3
    arguments = reader, source, remote.progress
    for found in (remote.backend.read(*arguments), *remote.backend.pieces(*arguments)):
        assert (found.faces, found.failures) == (expected.faces, expected.failures)
        assert not isinstance(found.features[0], np.ndarray)
        np.testing.assert_allclose(found.features[0], expected.features[0], atol=1e-6)


def test_a_model_that_only_the_client_has_travels(client, faces, tmp_path):
    images, identities, probes = faces
    write_model(tmp_path / "model.onnx")
    recipe = {"extractors": [f"onnx:model={tmp_path / 'model.onnx'},size=12x16"], "flat": True}
    engines = [Engine(**recipe, client=each) for each in (client, None)]
    for engine in engines:
        assert engine.composed.extractors[0].fingerprint
    (tmp_path / "model.onnx").unlink()
    assert_same(*(each.fit(images[:99], identities[:99]).search(probes[:9]) for each in engines))


def held_by(dask_worker):
    gc.collect()
    return tracemalloc.get_traced_memory()[0], len(dask_worker.data)


def test_no_process_holds_all_the_features(client, registry, faces):
    images, identities, probes = faces
    recipe = {"extractors": ["widen:width=16384"], "registry": registry, **BLOCKS}
    everything = len(images) * 16384 * 4
    Engine(**recipe, client=client).fit(images[:8], identities[:8]).search(probes[:1])  # Imports.
    tracemalloc.start()
    client.run(tracemalloc.start)
    client.run_on_scheduler(tracemalloc.start)
    try:
        engine = Engine(**recipe, client=client).fit(images, identities)
        found = engine.search(probes[:20])
        assert tracemalloc.get_traced_memory()[1] < everything / 4
        assert client.run_on_scheduler(tracemalloc.get_traced_memory)[1] < everything / 4
        time.sleep(0.3)
        sizes = [size for size, _ in client.run(held_by).values()]
        # Dask places the four shards, and on a busy machine may give one worker three.
        assert max(sizes) < 0.85 * everything
        assert 0.9 * everything < sum(sizes) < 1.4 * everything
    finally:
        tracemalloc.stop()
        client.run(tracemalloc.stop)
        client.run_on_scheduler(tracemalloc.stop)
    assert_same(found, Engine(**recipe).fit(images, identities).search(probes[:20]))


def test_workers_forget_a_gallery_with_its_engine(client, faces):
    gc.collect()
    engine = Engine(**RECIPES["paper"], client=client).fit(*faces[:2])
    assert all(client.has_what().values())
    del engine
    deadline = time.monotonic() + 10
    while any(count for _, count in client.run(held_by).values()):
        assert time.monotonic() < deadline


def test_a_default_client_is_never_picked_up(client, faces):
    def tasks_seen(dask_scheduler):
        return dask_scheduler.n_tasks

    before = client.run_on_scheduler(tasks_seen)
    with client.as_current():
        Engine(**RECIPES["paper"]).fit(*faces[:2]).search(faces[2])
        assert client.run_on_scheduler(tasks_seen) == before
    Engine(**RECIPES["paper"], client=client).fit(*faces[:2])
    assert client.run_on_scheduler(tasks_seen) > before


def threads_in_job(number):
    import cv2
    from threadpoolctl import threadpool_info

    from hsgcore._util.threads import thread_count

    time.sleep(0.05)
    blas = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
    return number, os.getpid(), {thread_count(), cv2.getNumThreads(), *blas}


def test_jobs_run_on_every_worker_with_one_thread_each(client, processes):
    numbers, pids, threads = zip(*map_jobs(client, threads_in_job, range(8)), strict=True)
    assert numbers == tuple(range(8))
    assert set(pids) == set(processes.workers)
    assert set.union(*threads) == {1}


class Faulty:
    """A plugin given as an object."""

    def score(self, members, probes):
        return np.zeros(3)


def test_errors_on_workers_are_the_local_ones(client, faces):
    images, identities, probes = faces
    engine = Engine(extractors=["pixels"], matcher=Faulty(), client=client, **BLOCKS)
    engine.fit(images, identities)
    with pytest.raises(PluginError, match="the matcher Faulty gave scores"):
        engine.search(probes)
    with pytest.raises(InputError, match="these are vectors, but the gallery holds images"):
        engine.search(np.ones((2, 5)))
    with pytest.raises(ClusterError, match="cannot be pickled"):
        pickle.dumps(engine)
