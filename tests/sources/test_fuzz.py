"""Whatever a file holds, reading it gives a result or an `HsgError`."""

import io
import random
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat
from scipy.sparse import csc_array

from hsgcore.errors import HsgError
from hsgcore.sources import read_source

LIST_PIECES = [
    *(b"path", b"identity", b"name", b"a.png", b"a.png,Ada\n", b"x/y", b"..\\a.png", b"~", b"~x/"),
    *(b",", b",", b";", b"\t", b"\n", b"\n", b"\r", b'"', b"#", b"# ", b" ", b"1.2E+17", b"\0"),
    *(b"\xff", "\ufeff".encode(), "é\u202e".encode(), b"a" * 5000),
]
SHAPES = [(), (0,), (3,), (3, 1), (1, 3), (3, 0), (0, 4), (3, 256), (3, 8, 8), (8, 8, 3), (1, 1, 1)]
KINDS = ["u1", "i8", "f2", "f8", ">f4", "?", "c8", "U3", "S3", "O", "M8[s]", "u1,f4"]


def outcomes(path, contents):
    found = Counter()
    for number, content in enumerate(contents):
        path.write_bytes(content)
        try:
            for sample in read_source(path, labelled=number % 2 == 0).samples:
                assert sample.identity or number % 2
                assert sample.load().dtype in (np.uint8, np.float32)
            found["result"] += 1
        except HsgError:
            found["refusal"] += 1
    return found.keys()


def saved(kind, arrays):
    file = io.BytesIO()
    if kind == "mat":
        savemat(file, arrays)
    elif kind == "npz":
        np.savez(file, **arrays)
    else:
        np.save(file, arrays["fea"])
    return file.getvalue()


def test_lists(tmp_path):
    Image.new("L", (8, 8)).save(tmp_path / "a.png")
    rng = random.Random(0)
    contents = (b"".join(rng.choices(LIST_PIECES, k=rng.randrange(12))) for _ in range(600))
    assert outcomes(tmp_path / "list", contents) == {"result", "refusal"}


@pytest.mark.parametrize("kind", ["npy", "npz", "mat"])
def test_arrays_of_any_shape_and_type(tmp_path, kind):
    rng = random.Random(0)

    def array():
        dtype = rng.choice(KINDS[:-2] if kind == "mat" else KINDS)
        values = np.ones(rng.choice(SHAPES), dtype)
        if dtype == "f8":
            values *= rng.choice([np.nan, np.inf, 1e300, -1, 200])
        is_sparse = kind == "mat" and dtype == "f8" and values.ndim == 2 and rng.random() < 0.5
        return csc_array(values) if is_sparse else values

    keys = ["fea", "gnd", "paths"]
    contents = (saved(kind, {key: array() for key in keys[: 1 + n % 3]}) for n in range(300))
    assert outcomes(tmp_path / "arrays", contents) == {"result", "refusal"}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["npy", "npz", "mat"])
def test_damaged_array_files(tmp_path, kind):
    rng = random.Random(0)
    sound = saved(kind, {"fea": np.eye(3, 20, dtype="f4"), "gnd": np.array(["a", "b", "c"])})

    def damaged():
        content = bytearray(sound)
        for _ in range(rng.randrange(1, 4)):
            content[rng.randrange(len(content))] = rng.randrange(256)
        return content[: rng.randrange(len(content))] if rng.random() < 0.2 else content

    assert outcomes(tmp_path / "arrays", (damaged() for _ in range(600))) == {"result", "refusal"}
