import shutil
from dataclasses import dataclass

import numpy as np
import pytest

from hsgcore import Engine, Gallery, Plugin, Preset, hookimpl
from hsgcore.errors import PluginError, RecipeError
from hsgcore.registry import Registry, default_registry
from hsgcore.synthetic import synthetic_faces
from tests.gallery.samples import answers, make_gallery, name, person, registry_with

PRESETS = [
    e.name for e in default_registry().entries if (e.kind, e.package) == ("preset", "hsgcore")
]


@dataclass
class Halve:
    """Halves every value."""

    takes = gives = "vector"
    stateless = True

    def transform(self, batch):
        return batch / 2


class Hooks:
    @hookimpl
    def hsg_extractors(self):
        yield Plugin("halve", Halve, api=1)


@pytest.mark.parametrize("preset", PRESETS)
def test_saved_and_reopened_it_ranks_as_an_engine_in_memory(tmp_path, preset, request):
    if preset == "photo":
        request.getfixturevalue("models")
    images, identities = synthetic_faces(6, 6, 40)
    recipe = {"preset": preset, "group_size": 6, "keep": 2}
    with Gallery.open(tmp_path / "g.hsg", create=True, **recipe) as gallery:
        gallery.enroll(images[::2], identities[::2])
        before = answers(gallery, images[1::2])
    with Gallery.open(tmp_path / "g.hsg") as gallery:
        assert answers(gallery, images[1::2]) == before
    results = Engine(**recipe).fit(images[::2], identities[::2]).search(images[1::2])
    ranked = [[candidate.identity for candidate in candidates] for _, candidates in before]
    assert ranked == [result.identities for result in results]


@pytest.mark.parametrize(
    ("choices", "named"),
    [
        ({"keep": 3}, "keep is 5, not 3"),
        ({"matcher": "l1"}, "matcher is l2, not l1"),
        ({"preset": "eigenface"}, "contradicts"),
        ({"per_group": "eigenface:whiten=false"}, "per_group is"),
    ],
)
def test_a_contradicting_recipe_is_refused(tmp_path, choices, named):
    path = make_gallery(tmp_path / "g.hsg", range(3), preset="paper")
    with pytest.raises(RecipeError, match=named):
        Gallery.open(path, create=True, **choices)


@pytest.mark.parametrize(
    "choices",
    [{"preset": "paper"}, {"keep": 5, "seed": None}, {"per_group": "hsgcore/eigenface:whiten=yes"}],
)
def test_the_same_recipe_in_other_words_is_accepted(tmp_path, choices):
    with Gallery.open(make_gallery(tmp_path / "g.hsg", range(3), preset="paper"), **choices) as g:
        assert g.enroll(person(9), identity="new").added == 4


def test_an_empty_gallery_takes_changes_to_its_recipe(tmp_path):
    Gallery.open(tmp_path / "g.hsg", create=True, preset="paper").close()
    with Gallery.open(make_gallery(tmp_path / "g.hsg", range(2), keep=3)) as gallery:
        assert [gallery.info().recipe[key] for key in ("keep", "matcher")] == [3, "hsgcore/l2"]


def test_a_missing_plugin_is_named_and_does_not_hinder_erasure(tmp_path):
    registry = Registry.discover()
    registry.register(Hooks(), "hsg-halve")
    recipe = {"extractors": ["halve", "eigenface"], "matcher": "cosine", "registry": registry}
    path = make_gallery(tmp_path / "g.hsg", **recipe)
    with Gallery.open(path) as gallery:
        with pytest.raises(PluginError, match="needs the package hsg-halve"):
            gallery.identify(person(0))
        assert gallery.remove(name(0)) == 4
    with Gallery.open(path, registry=registry) as gallery:
        matches = gallery.identify(np.vstack([person(0, 1), person(1, 1)]))
        assert [match.identity for match in matches] == [None, name(1)]


def test_an_object_cannot_be_stored(tmp_path):
    with pytest.raises(RecipeError, match="by name"):
        Gallery.open(tmp_path / "g.hsg", create=True, extractors=[Halve()])
    assert not list(tmp_path.iterdir())


def test_a_model_may_move_but_not_change(tmp_path):
    write_model = pytest.importorskip("tests.onnx_models").write_model
    images, identities = synthetic_faces(3, 2, 16)
    path, model, moved = (tmp_path / file for file in ("g.hsg", "m.onnx", "moved.onnx"))
    write_model(model)
    with Gallery(path, extractors=f"onnx:model={model},size=12x16") as gallery:
        gallery.enroll(images, identities)
        before = answers(gallery, images)
    shutil.move(model, moved)
    with Gallery.open(path) as gallery, pytest.raises(PluginError, match=r"m\.onnx"):
        gallery.identify(images)
    write_model(model, seed=1)
    with Gallery.open(path) as gallery, pytest.raises(PluginError, match="not the model"):
        gallery.enroll(images, identities)
    with pytest.raises(RecipeError, match="contradicts"):
        Gallery.open(path, extractors=f"onnx:model={model},size=12x16")
    with Gallery.open(path, extractors=f"onnx:model={moved},size=12x16") as gallery:
        gallery.refit()
    with Gallery.open(path) as gallery:
        assert answers(gallery, images) == before


def test_a_gallery_keeps_its_recipe_and_accepts_its_preset_when_that_has_changed(tmp_path):
    def registry(**changes):
        class Presets:
            @hookimpl
            def hsg_presets(self):
                yield Preset("mine", "Mine.", {"extractors": ["pixels"], **changes}, api=1)

        return registry_with(Presets())

    path = make_gallery(tmp_path / "g.hsg", preset="mine", registry=registry(matcher="l1"))
    later = registry(matcher="cosine", selector="ivfpq")
    with Gallery.open(path, preset="mine", registry=later) as gallery:
        gallery.enroll(person(50), identity="new")
        assert (gallery.info().preset, gallery.info().recipe["matcher"]) == ("mine", "hsgcore/l1")
        assert gallery.refit(preset="mine") == 0
        assert gallery.info().recipe["matcher"] == "hsgcore/cosine"
