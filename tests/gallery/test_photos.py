"""Whole photos: the choice of recipe, and one face among several."""

import numpy as np
import pytest
from PIL import Image

from hsgcore import Gallery
from hsgcore.errors import RecipeError
from hsgcore.gallery import MissingModelsWarning
from tests.photos import group_photo, lfw_photo

NAMES = ["Abdullah_Gul", "Ai_Sugiyama", "Al_Gore"]


@pytest.fixture
def folder(shared, tmp_path):
    for name in NAMES:
        (tmp_path / "photos" / name).mkdir(parents=True)
        for number in (1, 2):
            photo = Image.fromarray(lfw_photo(shared, name, number))
            photo.save(tmp_path / "photos" / name / f"{number}.png")
    return tmp_path / "photos"


def side_by_side(shared, *portraits):
    return np.hstack([lfw_photo(shared, *portrait) for portrait in portraits])


@pytest.mark.parametrize("created_empty", [False, True])
def test_with_no_recipe_photos_get_the_photo_preset(tmp_path, folder, models, created_empty):
    if created_empty:
        Gallery.open(tmp_path / "g.hsg", create=True, seed=3).close()
    with Gallery(tmp_path / "g.hsg") as gallery:
        assert "photo preset" in gallery.enroll(folder).notice
        info = gallery.info()
        assert (info.preset, info.recipe["seed"]) == ("photo", 3 if created_empty else 0)
        assert gallery.enroll(folder).notice is None


def test_a_stray_that_is_named_first_does_not_choose_the_recipe(tmp_path, folder, models):
    Image.new("L", (90, 90)).save(tmp_path / "black.png")
    with Gallery(tmp_path / "g.hsg") as gallery:
        report = gallery.enroll([tmp_path / "black.png", folder / NAMES[0]], identity="Ada")
        assert (report.added, gallery.info().preset, gallery.info().holds) == (2, "photo", "photos")


def test_without_models_it_warns_and_can_move_later(tmp_path, shared, folder, request):
    with Gallery(tmp_path / "g.hsg") as gallery:
        with pytest.warns(MissingModelsWarning, match="hsg models fetch"):
            assert gallery.enroll(folder).lacks_models
        request.getfixturevalue("models")
        assert gallery.refit(preset="photo") == 6
        matches = gallery.identify([lfw_photo(shared, name, 3) for name in NAMES])
    assert [match.identity for match in matches if match] == NAMES


def test_a_detector_that_was_added_does_not_contradict_the_preset(tmp_path, folder):
    with Gallery(tmp_path / "g.hsg", preset="whitened") as gallery:
        assert "cascade detector" in gallery.enroll(folder).notice
    with Gallery.open(gallery.path, recipe={"preset": "whitened"}) as gallery:
        assert gallery.refit(preset="whitened") == 0
        assert gallery.info().recipe["detector"].startswith("hsgcore/cascade")
    with pytest.raises(RecipeError, match="detector is cascade"):
        Gallery.open(gallery.path, preset="whitened", detector="none")


def test_each_face_of_a_photo_can_have_its_name_and_keeps_it_in_a_move(tmp_path, shared, models):
    photo = tmp_path / "pair.png"
    Image.fromarray(side_by_side(shared, (NAMES[0], 1), (NAMES[2], 1))).save(photo)
    with Gallery(tmp_path / "g.hsg", preset="whitened") as gallery:
        assert gallery.enroll(photo, identity="right", face=(320, 70, 110, 110)).added == 1
        faces = [match.box.left > 250 for match in gallery.identify(photo)]
        assert gallery.enroll(photo, identity="left", face=faces.index(False) + 1).added == 1
        again = gallery.enroll(photo, identity="right", face=faces.index(True) + 1)
        assert (again.added, again.already_enrolled) == (0, 1)
        assert gallery.refit(preset="photo") == 2
        probes = [lfw_photo(shared, name, 3) for name in (NAMES[0], NAMES[2])]
        nearest = [gallery.identify(probe)[0].candidates[0].identity for probe in probes]
        assert nearest == ["left", "right"]
        assert gallery.rename("left", "Abdullah", images=photo) == 1
        assert gallery.identities == ["Abdullah", "right"]
        assert gallery.remove(images=photo) == 2


def test_a_name_given_twice_in_one_photo_is_flagged(tmp_path, shared, folder, models):
    twice = side_by_side(shared, (NAMES[0], 3), (NAMES[2], 3), (NAMES[0], 4))
    with Gallery(tmp_path / "g.hsg") as gallery:
        gallery.enroll(folder)
        matches = gallery.identify([twice, lfw_photo(shared, NAMES[2], 3)])
    flags = sorted((match.identity, match.repeated) for match in matches if match)
    assert flags == [(NAMES[0], True)] * 2 + [(NAMES[2], False)] * 2
    assert np.shape(matches[0].to_dict()["landmarks"]) == (5, 2)
    assert 0.5 < matches[0].confidence <= 1


def test_how_hard_to_look_is_set_for_one_call(tmp_path, shared, folder, models):
    photo, _ = group_photo([lfw_photo(shared, NAMES[0], 3)], (900, 1200), face_width=50)
    with Gallery(tmp_path / "g.hsg") as gallery:
        gallery.enroll(folder)
        assert not gallery.identify(photo, detector="yunet:smallest=0.5", strict=False)
        assert gallery.identify(photo)[0].candidates[0].identity == NAMES[0]
