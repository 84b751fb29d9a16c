import hashlib
import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import onnx
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from hsgcore.errors import InputError, RecipeError
from hsgcore.features.alignment import align
from hsgplugins.extractors.onnx import Onnx
from tests.onnx_models import HEIGHT, SIZE, WIDTH, write_model


def by_numpy(weights, inputs):
    windows = sliding_window_view(inputs, (3, 3), axis=(2, 3))
    maps = np.maximum(np.einsum("nchwij,fcij->nfhw", windows, weights["filters"]), 0)
    return maps.reshape(len(inputs), -1) @ weights["dense"]


@pytest.fixture
def photos():
    return np.random.default_rng(1).random((5, HEIGHT, WIDTH, 3), np.float32)


@pytest.fixture
def model(tmp_path):
    write_model(tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
@pytest.mark.parametrize("channels", ["rgb", "bgr"])
@pytest.mark.parametrize("batch_size", [1, "any"])
def test_agrees_with_numpy(tmp_path, photos, layout, channels, batch_size):
    weights = write_model(tmp_path / "m.onnx", layout=layout, batch_size=batch_size)
    mean, std = (120, 110, 100), (60, 50, 40)
    extractor = Onnx(tmp_path / "m.onnx", SIZE, channels, layout, mean, std)
    ordered = photos[..., ["rgb".index(channel) for channel in channels]]
    expected = by_numpy(weights, ((ordered * 255 - mean) / std).transpose(0, 3, 1, 2))
    np.testing.assert_allclose(extractor.transform(photos), expected, atol=1e-3)


def test_a_grey_model_gets_one_channel_from_minus_one_to_one(tmp_path, photos):
    weights = write_model(tmp_path / "m.onnx", channels=1)
    grey = photos[..., 0]
    found = Onnx(tmp_path / "m.onnx", SIZE, "grey").transform(grey)
    np.testing.assert_allclose(found, by_numpy(weights, grey[:, None] * 2 - 1), atol=1e-3)


def test_later_in_a_chain_it_takes_grey_images_of_another_size(model, photos):
    grey = photos[..., :1]
    doubled = grey[..., 0].repeat(2, axis=1).repeat(2, axis=2)
    extractor = Onnx(model, SIZE)
    expected = extractor.transform(grey.repeat(3, axis=3))
    np.testing.assert_allclose(extractor.transform(doubled), expected, atol=1e-3)


def test_the_fingerprint_is_the_files_hash(model):
    digest = hashlib.sha256(model.read_bytes()).hexdigest()
    assert Onnx(model, SIZE).fingerprint == f"sha256:{digest}"


def test_the_model_that_was_hashed_is_the_one_that_runs(model, photos):
    expected = Onnx(model, SIZE).transform(photos)
    extractor = Onnx(model, SIZE)
    before = extractor.fingerprint
    write_model(model, seed=9)
    assert Onnx(model, SIZE).fingerprint != before
    np.testing.assert_array_equal(extractor.transform(photos), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(extractor)).transform(photos), expected)


def test_threads_do_not_mix_up_their_images(model, photos):
    extractor = Onnx(model, SIZE)
    batches = [np.roll(photos, shift, axis=0) for shift in range(100)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(extractor.transform, batches))
    np.testing.assert_array_equal(found, [extractor.transform(batch) for batch in batches])


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no model file .*absent\.onnx"):
        Onnx(tmp_path / "absent.onnx", SIZE)


@pytest.mark.parametrize("contents", [b"", b"<html>Not found</html>"])
def test_a_file_that_is_no_model_is_named(model, photos, contents):
    model.write_bytes(contents)
    with pytest.raises(InputError, match=r"model\.onnx"):
        Onnx(model, SIZE).transform(photos)


def test_weights_that_the_hash_would_miss_are_refused(model, photos):
    onnx.save(onnx.load(model), model, save_as_external_data=True, size_threshold=0, location="w")
    with pytest.raises(InputError, match="self-contained"):
        Onnx(model, SIZE).transform(photos)


@pytest.mark.parametrize("options", [{"size": (20, 20)}, {"size": SIZE, "layout": "nhwc"}])
def test_a_wrong_input_shape_points_at_the_options(model, photos, options):
    with pytest.raises(InputError, match=r"size=.*layout="):
        Onnx(model, **options).transform(photos)


@pytest.mark.parametrize(
    "options",
    [{"mean": (1, 2)}, {"std": (0,)}, {"mean": (np.nan,)}, {"channels": "grey", "std": (1, 2, 3)}],
)
def test_impossible_scaling_is_refused(model, options):
    with pytest.raises(RecipeError, match="mean and std"):
        Onnx(model, SIZE, **options)


def test_one_of_several_outputs_must_be_named(tmp_path, photos):
    model = tmp_path / "two.onnx"
    weights = write_model(model, with_maps=True)
    with pytest.raises(RecipeError, match=r"'active', 'embedding'.*output=NAME"):
        Onnx(model, SIZE).transform(photos)
    with pytest.raises(RecipeError, match="Did you mean 'embedding'"):
        Onnx(model, SIZE, output="embeding").transform(photos)
    expected = by_numpy(weights, photos.transpose(0, 3, 1, 2) * 2 - 1)
    found = Onnx(model, SIZE, output="embedding").transform(photos)
    np.testing.assert_allclose(found, expected, atol=1e-3)
    maps = Onnx(model, SIZE, output="active").transform(photos)
    np.testing.assert_allclose(maps @ weights["dense"], expected, atol=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_alignment_is_what_opencv_gives_sface(model, seed):
    random = np.random.default_rng(seed)
    photo = cv2.resize(random.integers(256, size=(30, 30, 3), dtype=np.uint8), (200, 200))
    upright = np.array([-20 - 20j, 20 - 20j, 0, -15 + 22j, 15 + 22j])
    points = upright * random.uniform(0.5, 1.15) * np.exp(1j * random.uniform(-3, 3))
    landmarks = np.column_stack([points.real, points.imag]) + random.uniform(40, 160, 2)
    landmarks += random.normal(size=(5, 2))
    face = np.array([[0, 0, 1, 1, *landmarks.ravel(), 1]], np.float32)
    expected = cv2.FaceRecognizerSF.create(str(model), "").alignCrop(photo, face)
    extractor = Onnx(model, (112, 112))
    found = align(photo, landmarks, extractor.template, extractor.input_size)
    assert np.abs(found.astype(int) - expected).mean() < 0.05


def test_the_template_follows_the_input_size_or_is_switched_off(model):
    standard = Onnx(model, (112, 112)).template
    np.testing.assert_allclose(Onnx(model, (96, 112)).template, standard - [8, 0], atol=1e-4)
    np.testing.assert_allclose(Onnx(model, (224, 224)).template, 2 * standard)
    assert Onnx(model, (112, 112), align="none").template is None
