import tracemalloc
from types import SimpleNamespace
from urllib.error import URLError

import numpy as np
import pytest
from PIL import Image
from scipy.io import loadmat, savemat
from scipy.sparse import csc_array

from hsgcore.errors import InputError
from hsgcore.sources import (
    array_files,
    array_source,
    as_batch,
    content_digest,
    read_source,
    vector_digests,
)
from hsgcore.sources.mat_files import MatFile
from hsgcore.synthetic import synthetic_faces

IMAGES = synthetic_faces(3, 1, size=32)[0]
VECTORS = np.random.default_rng(0).normal(size=(3, 256)).astype(np.float32)
NAMES = ["007", "Zoë", "王"]


def loaded(source):
    return np.stack([sample.load() for sample in source.samples])


def identities(source):
    return [sample.identity for sample in source.samples]


@pytest.mark.parametrize(
    "data",
    [
        IMAGES / 255,
        IMAGES.astype(np.float32),
        IMAGES.astype(np.int64),
        IMAGES.astype(np.uint16) * 257,
        IMAGES[..., None],
        np.stack([IMAGES] * 3 + [np.full_like(IMAGES, 255)], axis=3),
        [Image.fromarray(image).convert("RGB") for image in IMAGES],
        IMAGES.tolist(),
    ],
    ids=["unit", "float", "int", "deep", "channel", "alpha", "pillow", "lists"],
)
def test_every_form_of_images_gives_the_same_pixels(data):
    np.testing.assert_array_equal(as_batch(data), IMAGES, strict=True)


def test_mixed_sizes_stay_a_list():
    batch = as_batch([IMAGES[0], IMAGES[1, :20] / 255, np.zeros((9, 9, 3))])
    assert [image.shape for image in batch] == [(32, 32), (20, 32), (9, 9, 3)]
    np.testing.assert_array_equal(batch[1], IMAGES[1, :20], strict=True)


@pytest.mark.parametrize("data", [np.ones((4000, 256), "f4"), np.ones((4000, 32, 32), "u1")])
def test_clean_input_needs_no_copy_or_temporary(data):
    tracemalloc.start()
    batch = as_batch(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert batch is data
    assert peak < data.nbytes / 20


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (VECTORS * np.nan, "NaN"),
        (IMAGES + np.inf, "infinity"),
        (VECTORS * 1e19, "overflow"),
        (IMAGES / 127.5 - 1, "0 to 1"),
        (IMAGES / 100, "0 to 1"),
        (IMAGES * 1000.0, "0 to 1"),
        (np.zeros((40, 40, 3)), "one colour image"),
        (np.zeros((2, 3, 32, 32)), "shape"),
        (np.zeros(5), "shape"),
        (VECTORS * 1j, "real numbers"),
        ([VECTORS[0], VECTORS[1, :5]], "one length"),
        (["a.jpg"], "text"),
        ("folder", "expected arrays"),
    ],
)
def test_bad_arrays_are_refused_with_the_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        as_batch(data)


def test_identities_become_text_unchanged():
    source = array_source(VECTORS, [123456789012345678, 2.0, "Zoë".encode()])
    assert identities(source) == ["123456789012345678", "2", "Zoë"]
    assert source.holds_vectors


@pytest.mark.parametrize("names", [[1, 2], [1, None, 2], [1, np.nan, 2], [1, 2, 1e18], "abc"])
def test_bad_identities_are_refused(names):
    with pytest.raises(InputError, match="identit"):
        array_source(VECTORS, names)


@pytest.mark.parametrize("data", [IMAGES, VECTORS], ids=["images", "vectors"])
@pytest.mark.parametrize("keys", [("images", "identities"), ("X", "y"), ("arr_0", "arr_1")])
def test_npz(tmp_path, data, keys):
    np.savez_compressed(tmp_path / "a.npz", **dict(zip(keys, (data, NAMES), strict=True)))
    source = read_source(tmp_path / "a.npz")
    np.testing.assert_array_equal(loaded(source), data, strict=True)
    assert identities(source) == NAMES
    assert source.samples[2].path.endswith("a.npz#2")


@pytest.mark.parametrize(
    ("gnd", "names"), [([[1.0], [2], [3]], ["1", "2", "3"]), (np.array(NAMES, object), NAMES)]
)
def test_mat_images_are_unflattened_by_columns(tmp_path, gnd, names):
    fea = np.array([image.ravel("F") for image in IMAGES], float)
    savemat(tmp_path / "a.mat", {"fea": fea, "gnd": gnd})
    source = read_source(tmp_path / "a.mat")
    np.testing.assert_array_equal(loaded(source), IMAGES, strict=True)
    assert identities(source) == names


@pytest.mark.parametrize("fea", [VECTORS, np.rint(VECTORS * 20 + 128)], ids=["real", "quantised"])
def test_mat_vectors_of_square_length_stay_vectors(tmp_path, fea):
    savemat(tmp_path / "a.mat", {"fea": fea, "gnd": [1, 2, 3]})
    np.testing.assert_array_equal(loaded(read_source(tmp_path / "a.mat")), fea)


@pytest.mark.parametrize("shape", [(6, 32, 32), (32, 32, 32), (40, 32, 24), (300, 24, 32)])
@pytest.mark.parametrize("count_axis", [0, -1])
@pytest.mark.parametrize("labelled", [False, True])
def test_a_mat_stack_is_read_along_its_count(tmp_path, shape, count_axis, labelled):
    count, height, width = shape
    images = np.resize(synthetic_faces(20, 1, size=32)[0], (count, 32, 32))[:, :height, :width]
    names = {"gnd": np.arange(count)} if labelled else {}
    savemat(tmp_path / "a.mat", {"faces": np.moveaxis(images, 0, count_axis), **names})
    np.testing.assert_array_equal(read_source(tmp_path / "a.mat", labelled=labelled).array, images)


def test_a_mat_stack_in_colour_and_one_that_is_unclear(tmp_path):
    colour = np.stack([IMAGES, IMAGES // 2, IMAGES // 3], axis=3)
    savemat(tmp_path / "a.mat", {"faces": np.moveaxis(colour, 0, -1)})
    np.testing.assert_array_equal(read_source(tmp_path / "a.mat", labelled=False).array, colour)
    savemat(tmp_path / "a.mat", {"faces": np.random.default_rng(0).random((20, 24, 28))})
    with pytest.raises(InputError, match="20 images or 28"):
        read_source(tmp_path / "a.mat", labelled=False)


def test_exported_features_are_named_by_their_paths(tmp_path):
    paths = ["a.jpg", "a.jpg", "b.jpg"]
    arrays = {"vectors": VECTORS, "paths": paths, "boxes": np.zeros((3, 4), int)}
    np.savez(tmp_path / "a.npz", **arrays, identities=NAMES)
    source = read_source(tmp_path / "a.npz")
    assert [sample.path for sample in source.samples] == paths
    assert (source.samples[1:][1].path, identities(source)) == ("b.jpg", NAMES)
    np.savez(tmp_path / "a.npz", **arrays, identities=["Ada", "", ""])
    np.testing.assert_array_equal(read_source(tmp_path / "a.npz", labelled=False).array, VECTORS)


def test_a_long_array_makes_no_object_for_each_row():
    vectors, names = np.ones((100_000, 2), "f4"), np.arange(100_000) % 200
    tracemalloc.start()
    source = array_source(vectors, names)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 16 * len(vectors)
    assert source.array is vectors
    last = source.samples[50_000:][::2][-1]
    assert (last.path, last.identity) == ("array#99998", "198")


def test_vectors_have_one_digest_alone_and_in_a_batch():
    assert vector_digests(VECTORS) == [content_digest(vector) for vector in VECTORS]


@pytest.mark.parametrize("compressed", [False, True])
def test_mat_files_are_read_as_scipy_reads_them(tmp_path, compressed):
    path, sparse = tmp_path / "a.mat", np.triu(VECTORS[:, :5]).astype(float)
    arrays = {"a": IMAGES, "bb": VECTORS, "text": NAMES, "one": np.int16(-3), "long_name": [2**60]}
    others = {"sparse": csc_array(sparse), "record": {"x": 1}}
    savemat(path, arrays | others, do_compression=compressed)
    file, expected = (
        MatFile(path.read_bytes(), lambda size: None),
        loadmat(path, variable_names=arrays),
    )
    assert file.names == [*arrays, *others]
    for name in arrays:
        np.testing.assert_array_equal(file.read(name), expected[name], strict=True)
    np.testing.assert_array_equal(file.read("sparse"), sparse)
    with pytest.raises(InputError, match="only real arrays"):
        file.read("record")


def test_npy_serves_as_probes_only(tmp_path):
    np.save(tmp_path / "a.npy", VECTORS)
    np.testing.assert_array_equal(loaded(read_source(tmp_path / "a.npy", labelled=False)), VECTORS)
    with pytest.raises(InputError, match="no identities"):
        read_source(tmp_path / "a.npy")


def test_pickled_objects_are_not_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", images=IMAGES, identities=np.array(NAMES, object))
    with pytest.raises(InputError, match="Python objects"):
        read_source(tmp_path / "a.npz")


@pytest.mark.parametrize("name", ["a.npz", "a.mat"])
def test_truncated_and_oversized_files(tmp_path, monkeypatch, name):
    path, arrays = tmp_path / name, {"fea": VECTORS, "gnd": [1, 2, 3]}
    np.savez(path, **arrays) if name == "a.npz" else savemat(path, arrays)
    with monkeypatch.context() as patch:
        patch.setattr(array_files, "MAX_BYTES", 1000)
        with pytest.raises(InputError, match="past the limit"):
            read_source(path)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match="truncated"):
        read_source(path)


def test_olivetti_online_and_offline(tmp_path, monkeypatch):
    def offline():
        raise URLError("no route")

    monkeypatch.chdir(tmp_path)
    faces = SimpleNamespace(images=IMAGES / np.float32(255), target=np.array([0, 0, 1]))
    monkeypatch.setattr("sklearn.datasets.fetch_olivetti_faces", lambda: faces)
    source = read_source("olivetti")
    np.testing.assert_array_equal(loaded(source), IMAGES)
    assert identities(source) == ["s1", "s1", "s2"]
    monkeypatch.setattr("sklearn.datasets.fetch_olivetti_faces", offline)
    with pytest.raises(InputError, match="internet"):
        read_source("olivetti")
