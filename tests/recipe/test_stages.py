"""What can stand in a recipe, and what each stage is given."""

import os
import threading

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from hsgcore import Engine, HierarchicalClassifier, Recipe
from hsgcore.errors import InputError, PluginError, RecipeError
from hsgcore.recipe.upgrades import from_format_1
from hsgcore.registry import default_registry
from hsgcore.synthetic import synthetic_faces
from tests.search.test_search import SEVERAL_BLOCKS, clusters

IMAGES, NAMES = synthetic_faces(12, 6, size=16)
ROWS = IMAGES.reshape(len(IMAGES), -1) / 255


def first(engine, probes):
    return [result.identities[0] for result in engine.search(probes)]


def flattened(batch):
    return batch.reshape(len(batch), -1)


@pytest.mark.parametrize("data", [IMAGES, ROWS], ids=["images", "vectors"])
def test_functions_and_transformers_give_what_scikit_learn_gives(data):
    pca = PCA(5, svd_solver="full")
    engine = Engine(extractors=[np.sqrt, flattened, pca], flat=True).fit(data[::2], NAMES[::2])
    reference = make_pipeline(PCA(5), KNeighborsClassifier(1)).fit(np.sqrt(ROWS[::2]), NAMES[::2])
    assert first(engine, data[1::2]) == reference.predict(np.sqrt(ROWS[1::2])).tolist()
    assert not hasattr(pca, "components_")
    with pytest.raises(PluginError, match="PCA needs state and restore"):
        engine.index.projection.state()


def test_a_function_must_give_what_the_next_stage_takes():
    with pytest.raises(PluginError, match=r"sqrt turned .* not one vector"):
        Engine(extractors=[np.sqrt]).fit(IMAGES, NAMES)


@pytest.mark.parametrize(
    ("extractors", "key"),
    [
        (["pixels", "eigenface"], "eigenface__components"),
        (["pixels", "eigenface"], "extractors.2.components"),
        (["pixels", PCA()], "pca__n_components"),
    ],
)
def test_grid_search_reaches_options(extractors, key):
    classifier = HierarchicalClassifier(extractors=extractors, flat=True)
    search = GridSearchCV(classifier, {key: [1, 20]}, cv=2, error_score="raise").fit(IMAGES, NAMES)
    assert search.best_params_ == {key: 20}
    assert np.ptp(search.cv_results_["mean_test_score"]) > 0.1
    with pytest.raises(RecipeError, match="names no setting"):
        classifier.set_params(absent__option=1).fit(IMAGES, NAMES)


def test_flattened_images_do_not_skip_an_extractor_that_the_user_named():
    for recipe in ({"extractors": ["lbp"]}, {"preset": "paper", "extractors": ["gamma", "pixels"]}):
        with pytest.raises(InputError, match=r"reshape them to \(n, height, width\)"):
            HierarchicalClassifier(**recipe).fit(ROWS, NAMES)
    for recipe in ({"preset": "lbp", "keep": 2}, {"extractors": ["pixels"]}):
        assert HierarchicalClassifier(**recipe).fit(ROWS, NAMES).score(ROWS, NAMES) > 0.9


class Channels:
    takes, gives, stateless, colour = "image", "vector", True, True

    def transform(self, batch):
        return flattened(batch.mean(axis=(1, 2)))


class Halve:
    takes, gives, stateless, keeps_colour = "image", "image", True, True

    def transform(self, batch):
        return batch[:, ::2, ::2]


def test_colour_reaches_a_later_stage_or_the_recipe_is_refused():
    colours = np.broadcast_to(
        np.array([[90, 0, 0], [0, 46, 0]], np.uint8)[:, None, None], (2, 8, 8, 3)
    )
    for before in (Halve(), "resize:size=4"):
        engine = Engine(extractors=[before, Channels()]).fit(colours, ["red", "green"])
        assert first(engine, colours) == ["red", "green"]
    with pytest.raises(RecipeError, match="Channels takes colour, which equalize cannot pass on"):
        Engine(extractors=["equalize", Channels()])
    grey = Engine(extractors=["gamma", Channels()], grey=True).fit(colours, ["red", "green"])
    assert grey.search(colours)[0].scores == pytest.approx([0, 0], abs=1e-6)


WEIGHTED = [
    {"extractors": ["hsgcore/pixels"], "weight": 1},
    {"extractors": ["hsgcore/pixels"], "weight": 9},
    {"extractors": ["hsgcore/pixels"], "weight": 10, "matcher": "hsgcore/l1"},
]


def shares(recipe):
    parts = Engine(recipe=recipe).fit(ROWS, NAMES).index.pipeline.parts
    return np.divide([part.weight for part in parts], sum(part.weight for part in parts))


def test_branches_that_vectors_leave_alike_add_their_weights():
    assert shares({"branches": WEIGHTED}) == pytest.approx([0.5, 0.5])
    stored = from_format_1({"branches": WEIGHTED}, True, default_registry())
    assert shares(stored) == pytest.approx([1 / 11, 10 / 11])


class Counting:
    def __init__(self):
        self.pairs, self.lock = 0, threading.Lock()

    def score(self, members, probes):
        with self.lock:
            self.pairs += np.prod(probes.shape[:2]) * members.shape[1]
        return -abs(probes[:, :, None] - members[:, None]).sum(axis=3)


@pytest.mark.parametrize("shape", [{"group_size": 12, "keep": 3}, SEVERAL_BLOCKS, {"flat": True}])
def test_a_branch_can_apply_to_the_last_level_alone(shape):
    gallery, labels, probes, _ = clusters(200, 6, probes=3)
    costly = Counting()
    branches = [{}, {"matcher": costly, "levels": ["last"], "weight": 3}]
    engine = Engine(branches=branches, **shape).fit(gallery, labels)
    costly.pairs = 0
    results = engine.search(probes, trace=True)
    plain = Engine(extractors=[], **shape).fit(gallery, labels).search(probes, trace=True)
    for probe, result, other in zip(probes, results, plain, strict=True):
        last = result.path[-1]
        assert last.groups[0].tolist() == other.path[-1].groups[0].tolist()
        gaps = gallery[last.groups[0]] - probe
        cheap, dear = (-(d - d.mean()) / d.std() for d in ((gaps**2).sum(1), abs(gaps).sum(1)))
        assert last.scores[0] == pytest.approx(0.25 * cheap + 0.75 * dear, abs=1e-3)
    assert costly.pairs == len(probes) * len(last.groups[0])


def test_every_level_needs_a_branch():
    with pytest.raises(RecipeError, match="no branch applies to level 1"):
        Engine(branches=[{"levels": ["last"]}])


class WithinScaled:
    """Distance in units of the spread within people."""

    uses_identities = True

    def fit(self, batch, labels, seed):
        means = np.array([batch[labels == label].mean(axis=0) for label in labels])
        self.spread = (batch - means).std(axis=0)

    def state(self):
        return {"spread": self.spread}

    def restore(self, state):
        self.spread = state["spread"]

    def score(self, members, probes):
        return -(((probes[:, :, None] - members[:, None]) / self.spread) ** 2).sum(axis=3)


def test_a_matcher_learns_from_the_gallery_and_its_state_restores():
    gallery, labels, probes, truth = clusters(30, 6)
    loud = np.random.default_rng(0).normal(0, 100, len(gallery) + len(probes))
    gallery[:, 0], probes[:, 0] = np.split(loud, [len(gallery)])
    matcher = WithinScaled()
    engine = Engine(extractors=[], matcher=matcher).fit(gallery, labels)
    assert first(engine, probes) == truth.tolist()
    assert first(Engine(extractors=[]).fit(gallery, labels), probes) != truth.tolist()
    assert not hasattr(matcher, "spread")
    index = engine.index
    again = engine.build_index(index.pipeline, (gallery,), labels, state=index.projection.state())
    assert list(again.search((probes,))) == list(engine.search(probes))
    with pytest.raises(RecipeError, match="set per_group to none"):
        Engine("paper", matcher=matcher)


def test_under_a_vote_the_image_is_the_most_alike():
    gallery, labels, _, _ = clusters(20, 6)
    engine = Engine(extractors=[], matcher="cosine", decision="vote").fit(gallery, labels)
    assert [result.images[0] for result in engine.search(gallery)] == list(range(120))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("keep = true", "keep: give a number"),
        ("[[branches]]\nweight = 1e308", "weight: .*less than"),
        ("keep = " + "[" * 5000, "nested too deeply"),
        ("levels" + ".a" * 900 + " = 1", "nested too deeply|numbered from 1"),
        ("keep = " + "9" * 5000, "not valid TOML"),
    ],
    ids=["boolean", "weight", "lists", "tables", "digits"],
)
def test_absurd_files_are_refused(text, message, tmp_path):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(RecipeError, match=message):
        Recipe.build(recipe=tmp_path / "r.toml")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no pipes by name")
def test_a_pipe_is_read_if_something_writes_to_it_and_refused_otherwise(tmp_path):
    os.mkfifo(tmp_path / "idle")
    with pytest.raises(RecipeError, match="nothing writes to"):
        Recipe.build(recipe=tmp_path / "idle")
    reading, writing = os.pipe()

    def write():
        with open(writing, "w") as pipe:
            pipe.write("keep = 7")

    threading.Timer(0.05, write).start()
    with open(reading):
        assert Recipe.build(recipe=f"/dev/fd/{reading}").keep == 7


def test_the_vectors_table_holds_on_vectors_unless_its_setting_is_changed():
    recipe = {"extractors": ["pixels"], "group_size": 8, "keep": 1, "decision": "nearest"}
    recipe["vectors"] = {"decision": "vote", "last_group_size": 20}

    def observed(data, **changes):
        engine = Engine(recipe=recipe, **changes).fit(data, NAMES)
        last = engine.search(data[:1], trace=True)[0].path[-1].groups[0]
        return type(engine.index.pipeline.recipe.decision).__name__, len(last)

    assert observed(IMAGES) == ("Nearest", 9)
    assert observed(ROWS) == ("Vote", 20)
    assert observed(ROWS, decision="nearest") == ("Nearest", 20)
    assert observed(ROWS, levels={"last": {"group_size": 12}}) == ("Vote", 12)
