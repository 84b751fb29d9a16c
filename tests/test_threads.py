import os
import subprocess
import sys

import numpy as np
import pytest

from hsgcore._util.threads import batches, parallel_map


def test_batches_cover_everything_once():
    for total, most, least in np.random.default_rng(0).integers(1, 300, size=(200, 3)).tolist():
        slices = batches(total, most, least)
        assert [i for some in slices for i in range(total)[some]] == list(range(total))
        assert all(0 < some.stop - some.start <= most for some in slices)
    assert batches(0, 10) == []


def test_an_error_stops_the_work_that_has_not_begun():
    begun = []

    def work(item):
        begun.append(item)
        return 1 / item

    with pytest.raises(ZeroDivisionError):
        list(parallel_map(work, range(10_000)))
    assert len(begun) < 1000


BLAS_THREADS = """
from concurrent.futures import ThreadPoolExecutor
import numpy
from threadpoolctl import threadpool_info
from hsgcore._util import threads

def blas_threads(_=None):
    return [each["num_threads"] for each in threadpool_info()]

before = blas_threads()
"""
MAP = """
threads.thread_count = lambda: 2
assert list(threads.parallel_map(blas_threads, range(5))) == [[1] * len(before)] * 5
"""
OVERLAP = """
users = [(ThreadPoolExecutor(1), threads.one_thread()) for _ in range(2)]
for thread, limit in users:
    thread.submit(limit.__enter__).result()
assert set(blas_threads()) == {1}
for thread, limit in users:
    thread.submit(limit.__exit__, None, None, None).result()
"""


@pytest.mark.parametrize("work", [MAP, OVERLAP], ids=["map", "overlap"])
def test_workers_use_one_thread_each_and_the_limit_is_lifted(work):
    program = BLAS_THREADS + work + "assert blas_threads() == before"
    unlimited = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    subprocess.run([sys.executable, "-c", program], env=unlimited, check=True)
