"""A selector on a cluster, where each worker selects within its own share."""

import numpy as np

from hsgcore import Engine
from hsgcore.backends.dask import holder
from tests.cluster.answers import assert_same

RECIPE = {"extractors": ["pixels", "whiten"], "matcher": "cosine", "group_size": 20}
SELECTOR = "ivfpq:min_images=100,keep=80"


def test_workers_select_what_one_process_selects(client, processes, monkeypatch):
    monkeypatch.setattr(holder, "_SHARD_BYTES", 50_000)
    random, labels = np.random.default_rng(0), np.arange(1500) % 500
    centres = random.standard_normal((500, 24), np.float32)
    gallery = centres[labels] + 0.3 * random.standard_normal((1500, 24), np.float32)
    remote, local = (
        Engine(**RECIPE, selector=SELECTOR, client=each).fit(gallery, labels)
        for each in (client, None)
    )
    probes, expected = centres[:30], local.search(centres[:30], top=1)
    assert_same(remote.search(probes, top=1), expected)
    np.testing.assert_array_equal(remote.index.codes, local.index.codes)
    (everyone,) = remote.search(probes[:1], top=None, trace=True)
    assert sorted(everyone.identities) == list(range(500))
    assert sum(map(len, everyone.path[0].groups)) == 80

    stored = {"state": local.index.state(), "codes": local.index.codes}
    opened = remote.open_index(
        local.index.pipeline, lambda rows: (gallery[rows],), labels, **stored
    )
    processes.kill(next(iter(processes.workers)))
    assert_same(opened.search((probes,), top=1), expected)
