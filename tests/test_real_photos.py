"""The figures of docs/photos.md: run with -s to see them."""

import numpy as np
import pytest
from PIL import Image
from skimage.data import coffee

from hsgcore import Engine
from hsgcore.errors import UnusableImage
from hsgcore.features.framing import SAMPLE_SIZE, decide_framing
from hsgcore.sources import read_source, to_grey
from hsgplugins.detectors.cascade import Cascade


def in_a_scene(crop):
    scene = Image.fromarray(to_grey(coffee())).resize((400, 300))
    scene.paste(
        Image.fromarray(crop).resize((crop.shape[1] * 3 // 2, crop.shape[0] * 3 // 2)), (150, 70)
    )
    return np.asarray(scene)


def loaded(shared, name, step=1, without=None):
    def listed(name):
        return read_source(shared / "protocols" / f"{name}.csv").samples if name else []

    enrolled = {sample.path for sample in listed(without)}
    samples = [sample for sample in listed(name) if sample.path not in enrolled][::step]
    return [sample.load() for sample in samples], [sample.identity for sample in samples]


def rank1(gallery, probes):
    engine = Engine()
    engine.fit(*gallery)

    def is_right(image, identity):
        try:
            return engine.search([image])[0].identities[0] == identity
        except UnusableImage:
            return False

    share = np.mean(list(map(is_right, *probes)))
    print(f"rank-1 {share:.1%} of {len(probes[0])}")
    return share


@pytest.mark.parametrize(
    ("name", "kind"), [("orl", "crops"), ("yaleb", "crops"), ("pie", "crops"), ("lfw", "photos")]
)
def test_each_set_is_framed_rightly_whole_or_from_one_image(shared, name, kind):
    samples = read_source(shared / "data" / name).samples
    images = [sample.load() for sample in samples[:: len(samples) // SAMPLE_SIZE]]
    assert decide_framing(Cascade(), images).kind == kind
    assert sum(decide_framing(Cascade(), [image]).kind != kind for image in images) <= 1


@pytest.mark.parametrize(
    ("gallery", "probes", "step", "least"),
    [
        ("orl-5/gallery", "orl-5/probes", 2, 0.75),
        ("yaleb-half/gallery", "yaleb-lighting/gallery", 1, 0.7),
        ("yaleb-lighting/gallery", "yaleb-lighting/probes", 20, 0.15),
    ],
    ids=["orl", "yaleb-front-lit", "yaleb-side-lit"],
)
def test_photos_against_a_gallery_of_crops(shared, gallery, probes, step, least):
    crops, identities = loaded(shared, probes, step, without=gallery)
    assert rank1(loaded(shared, gallery), ([*map(in_a_scene, crops)], identities)) >= least


def test_crops_against_a_gallery_of_photos(shared):
    crops, identities = loaded(shared, "orl-5/gallery")
    found = [(in_a_scene(crop), identity) for crop, identity in zip(crops, identities, strict=True)]
    found = [(photo, identity) for photo, identity in found if Cascade().detect([photo])[0]]
    assert rank1(zip(*found, strict=True), loaded(shared, "orl-5/probes", 2)) >= 0.9
