import pickle
import shutil
import subprocess
import sys

import dlib
import numpy as np
import pytest
from hsg_dlib.detector import Detector
from hsg_dlib.extractor import Embedding
from hsg_dlib.models import LANDMARKS, RESNET
from PIL import Image
from skimage import data

from hsgcore import Gallery, HsgError
from hsgcore.arrays import resized
from hsgcore.conformance import assert_conforms
from hsgcore.errors import InputError

NOSE = np.array([224, 125])
# Davis King's threshold: embeddings of one person lie nearer than this.
SAME_PERSON = 0.6


def embed(chips, **options):
    return Embedding(**options).transform(np.stack(chips).astype(np.float32) / 255)


def centres(boxes):
    return [np.array([box.left + box.width / 2, box.top + box.height / 2]) for box in boxes]


def main_chip(photo):
    detector = Detector()
    return detector.crop(photo, detector.detect([photo])[0][0])


def test_every_plugin_conforms():
    assert_conforms("hsg-dlib")


def test_the_network_gives_what_dlibs_own_gives(models, photo):
    noise = np.random.default_rng(0).integers(256, size=(4, 150, 150, 3), dtype=np.uint8)
    chips = [main_chip(photo), np.zeros_like(noise[0]), *noise]
    reference = dlib.face_recognition_model_v1(str(models / RESNET)).compute_face_descriptor
    expected = np.array(reference(chips))
    mirrored = np.array(reference([chip[:, ::-1].copy() for chip in chips]))
    np.testing.assert_allclose(embed(chips, mirror=False), expected, atol=1e-5)
    np.testing.assert_allclose(embed(chips, mirror=True), (expected + mirrored) / 2, atol=1e-5)


@pytest.mark.parametrize("side", [230, 512, 3000])
def test_a_face_is_found_in_its_place_at_any_scale(photo, side):
    (boxes,) = Detector().detect([resized([photo], (side, side))[0]])
    assert centres(boxes)[0] * 512 / side == pytest.approx(NOSE, abs=15)


def test_pictures_of_no_face_give_no_box():
    assert Detector().detect([data.coffee(), data.brick(), data.rocket()]) == [[], [], []]


def test_alignment_undoes_a_tilt(photo):
    tilted = np.asarray(Image.fromarray(photo).rotate(15, Image.BILINEAR, center=tuple(NOSE)))
    assert np.abs(main_chip(tilted).astype(int) - main_chip(photo)).mean() < 12


@pytest.mark.parametrize("light", [1, 0.08])
def test_a_ready_cut_face_is_recognized_even_in_the_dark(photo, light):
    crop = (photo[70:175, 178:272] * light).astype(np.uint8)
    whole, cut = embed([main_chip(photo), Detector().crop(crop, None)])
    assert np.linalg.norm(whole - cut) < SAME_PERSON


@pytest.mark.parametrize("plugin", [Detector, Embedding])
def test_missing_models_say_what_to_do(plugin, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"cannot read .*\.dat.*Check the option models"):
        plugin(tmp_path)
    for name in (LANDMARKS, RESNET):
        (tmp_path / f"{name}.bz2").touch()
    with pytest.raises(InputError, match="Unpack"):
        plugin(tmp_path)
    monkeypatch.delenv("HSG_DLIB_MODELS")
    with pytest.raises(InputError, match="set HSG_DLIB_MODELS"):
        plugin()


@pytest.mark.parametrize("kept", [0, 100_000, 9_000_000])
def test_a_truncated_model_is_named(models, photo, tmp_path, kept):
    for name in (LANDMARKS, RESNET):
        (tmp_path / name).write_bytes((models / name).read_bytes()[:kept])
    with pytest.raises(InputError, match=f"{LANDMARKS} is damaged"):
        Detector(tmp_path).crop(photo, None)
    with pytest.raises(InputError, match=f"{RESNET} is damaged"):
        embed([photo], models=tmp_path)


def test_a_worker_refuses_a_missing_or_different_model(photo, tmp_path, monkeypatch):
    sent = pickle.dumps(Detector())
    monkeypatch.setenv("HSG_DLIB_MODELS", str(tmp_path))
    with pytest.raises(InputError, match="cannot read"):
        pickle.loads(sent).crop(photo, None)
    (tmp_path / LANDMARKS).write_bytes(b"another")
    with pytest.raises(InputError, match="differs from the model"):
        pickle.loads(sent).crop(photo, None)


def test_a_gallery_follows_moved_models_and_refuses_changed_ones(
    models, photo, tmp_path, monkeypatch
):
    portrait = tmp_path / "people/Eileen/1.png"
    portrait.parent.mkdir(parents=True)
    Image.fromarray(photo).save(portrait)
    Image.fromarray(photo[:, ::-1]).save(tmp_path / "mirrored.png")
    with Gallery.open(tmp_path / "g.hsg", create=True, preset="dlib") as gallery:
        gallery.enroll(tmp_path / "people")

    def identified():
        with Gallery.open(tmp_path / "g.hsg") as gallery:
            return gallery.identify(tmp_path / "mirrored.png")[0].identity

    for name in (LANDMARKS, RESNET):
        shutil.copy(models / name, tmp_path)
    monkeypatch.setenv("HSG_DLIB_MODELS", str(tmp_path))
    assert identified() == "Eileen"
    with (tmp_path / RESNET).open("r+b") as file:
        file.seek(1000)
        file.write(bytes(4))
    with pytest.raises(HsgError, match="not the model that this gallery was enrolled with"):
        identified()


def test_the_listing_needs_neither_dlib_nor_its_models(monkeypatch):
    monkeypatch.delenv("HSG_DLIB_MODELS")
    command = [sys.executable, "-X", "importtime", "-m", "hsgcore", "plugins"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "preset dlib-fused (hsg-dlib)" in result.stdout
    assert not {line.split("|")[-1].strip() for line in result.stderr.splitlines()} & {
        "dlib",
        "cv2",
    }
