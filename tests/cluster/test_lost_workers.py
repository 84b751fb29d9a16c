import numpy as np
import pytest

from hsgcore import Engine
from hsgcore.backends.dask import dispatch, hierarchy
from hsgcore.errors import ClusterError
from tests.cluster.answers import SEVERAL_BLOCKS, assert_same


def recipe(registry, extracting=None, matching=None):
    """The first worker to meet a trap that exists is killed there and then."""
    return {
        "extractors": [f"widen:trap={extracting}", "eigenface:components=30"],
        "matcher": f"nearness:trap={matching}",
        "grouper": "dissimilarity",
        "registry": registry,
        **SEVERAL_BLOCKS,
    }


def survivors(processes):
    return sum(process.poll() is None for process in processes.workers.values())


def test_a_worker_killed_while_extracting(client, processes, registry, faces, tmp_path):
    images, identities, probes = faces
    trap, told = tmp_path / "trap", []

    def set_trap_once_a_lot_is_kept(task, done, total):
        if not told:
            trap.touch()
        told.append(task)

    options = recipe(registry, extracting=trap)
    engine = Engine(**options, client=client, progress=set_trap_once_a_lot_is_kept)
    found = engine.fit(images, identities).search(probes)
    assert survivors(processes) == 1
    assert_same(found, Engine(**recipe(registry)).fit(images, identities).search(probes))


def test_every_worker_killed_in_turn_while_searching(
    client, processes, registry, plugin_folder, faces, tmp_path, monkeypatch
):
    monkeypatch.setattr(hierarchy, "_SHARDS_FOR_A_THREAD", 1)
    images, identities, probes = faces
    trap = tmp_path / "trap"
    expected = Engine(**recipe(registry)).fit(images, identities).search(probes)
    engine = Engine(**recipe(registry, matching=trap), client=client).fit(images, identities)
    trap.touch()
    assert_same(engine.search(probes), expected)
    assert survivors(processes) == 1

    for pid in list(processes.workers):
        processes.kill(pid)
    processes.add_worker(threads=2, environment={"PYTHONPATH": plugin_folder})
    assert_same(engine.search(probes), expected)


def test_a_block_is_not_remade_from_changed_input(client, processes):
    vectors = np.random.default_rng(0).standard_normal((900, 8), np.float32)
    engine = Engine(extractors=["pixels"], **SEVERAL_BLOCKS, client=client)
    engine.fit(vectors, np.arange(900))
    vectors += 1
    processes.kill(next(iter(processes.workers)))
    with pytest.raises(ClusterError, match="have changed"):
        engine.search(vectors[:2])


def test_work_that_kills_every_worker_is_given_up(client, registry, faces, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "_MOST_LOSSES", 0)
    engine = Engine(**recipe(registry, extracting=tmp_path), client=client)
    with pytest.raises(ClusterError, match="a plugin may crash them"):
        engine.fit(faces[0][:1], ["one"])


def test_a_lost_scheduler_is_an_error(client, processes, faces):
    engine = Engine("eigenface", client=client).fit(faces[0][:20], faces[1][:20])
    processes.scheduler.kill()
    with pytest.raises(ClusterError, match="connection to the scheduler is closed or lost"):
        engine.search(faces[2])
