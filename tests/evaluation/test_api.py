"""The ways to give data and recipes."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.decomposition import PCA

from hsgcore import Engine, Plugin, Preset, hookimpl
from hsgcore.errors import InputError
from hsgcore.evaluation import Cache, Experiment, Protocol, compare, evaluate, run_experiment
from hsgcore.registry import Registry
from hsgcore.sources import read_source
from tests.lab import faces, hsg, source


class TopRows:
    takes, gives, stateless = "image", "vector", True

    def __init__(self, rows: int = 4):
        self.rows = rows

    def transform(self, batch):
        return batch[:, : self.rows].reshape(len(batch), -1)


class Hooks:
    @hookimpl
    def hsg_extractors(self):
        yield Plugin("top", TopRows, api=1)

    @hookimpl
    def hsg_presets(self):
        yield Preset("mine", "The top rows.", {"extractors": ["top"], "flat": True}, api=1)


def test_a_registry_is_kept_throughout(tmp_path):
    registry = Registry.discover()
    registry.register(Hooks(), "local")
    expected = evaluate(source(), extractors=[TopRows(8)], flat=True).cmc
    assert (
        evaluate(source(), extractors=["top:rows=8"], flat=True, registry=registry).cmc == expected
    )
    options = {"registry": registry, "cache": Cache(tmp_path)}
    comparison = compare(source(), ["mine"], grid={"top.rows": [2, 8]}, **options)
    assert comparison["mine top.rows=8"].cmc == expected != comparison["mine top.rows=2"].cmc
    assert "local/top" in str(comparison.evaluations[0].contender.pinned)
    again = Experiment.from_dict(comparison.provenance["experiment"], registry)
    assert run_experiment(again, source(), **options).resumed == 2


def test_arrays_and_labels_are_a_source():
    images, names = faces()
    assert (
        evaluate(images, names, preset="eigenface").cmc
        == evaluate(source(), preset="eigenface").cmc
    )
    for call in (lambda: evaluate(images), lambda: compare(images, names)):
        with pytest.raises(InputError, match=r"array_source\(images, identities\)"):
            call()


def test_functions_and_transformers_are_stages():
    images, names = map(np.array, faces())
    recipes = {
        f"power {power}": {"extractors": [lambda x, p=power: x**p, "pixels", PCA(6)], "flat": True}
        for power in (0.2, 3)
    }
    comparison = compare(source(), recipes, protocol=Protocol(repeats=2))
    for name, recipe in recipes.items():
        outcome = comparison[name].outcomes[0]
        engine = Engine(**recipe).fit(images[outcome.gallery], names[outcome.gallery])
        best = [result.images[0] for result in engine.search(images[outcome.probes])]
        assert outcome.matches.tolist() == outcome.gallery[best].tolist()
    assert len({tuple(each.cmc) for each in comparison.evaluations}) == 2


def test_grey_and_colour_recipes_share_no_features():
    class Channels:
        takes, gives, stateless, colour = "image", "vector", True, True

        def transform(self, batch):
            shapes.add(batch.ndim)
            return batch.reshape(len(batch), -1)

    shapes = set()
    compare(source(), {"a": {"extractors": [Channels()]}}, grid={"grey": [False, True]})
    assert shapes == {3, 4}


@pytest.fixture
def photos(shared):
    club = read_source(shared / "protocols" / "lfw-club" / "gallery.csv")
    return replace(club, samples=club.samples[:10])


def test_whole_photos_get_the_photo_preset_if_its_models_are_here(photos, request):
    assert evaluate(photos).name == "default"
    request.getfixturevalue("models")
    assert evaluate(photos).name == "photo"
    assert evaluate(source(4, 2)).name == "default"
    assert compare(photos, grid={"seed": [1]}).baseline == "photo seed=1"


def test_whole_photos_get_a_detector_unless_it_is_none(photos, tmp_path):
    recipes = {"open": {"preset": "eigenface"}, "none": {"preset": "eigenface", "detector": "none"}}
    found = {e.name: e.outcomes[0].boxes.any() for e in compare(photos, recipes).evaluations}
    assert found == {"open": True, "none": False}
    (tmp_path / "a.csv").write_text("\n".join(f"{s.path},{s.identity}" for s in photos.samples))
    flags = ("--preset", "eigenface", "--preset", "whitened", "--no-cache", "--json")
    run = hsg("compare", tmp_path / "a.csv", *flags)
    assert run.err.count("Using the cascade detector") == 1
    assert [each["recipe"]["detector"] for each in run.json["results"]] == ["cascade"] * 2
