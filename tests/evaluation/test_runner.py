"""Work is shared and kept, and neither changes a result."""

import os
import pickle
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from hsgcore import Engine
from hsgcore.evaluation import Cache, Protocol, answering, compare, evaluate
from hsgcore.search.acceptance import Recognizer
from hsgcore.sources import array_source
from hsgplugins.extractors.pixels import Pixels
from hsgplugins.groupers.annealed import Annealed
from tests.lab import SMALL_GROUPS, faces, source, write_folder

RECIPES = {"small": SMALL_GROUPS, "whitened": {"preset": "whitened"}}
THRICE = Protocol(repeats=3)


@pytest.fixture
def work(monkeypatch):
    """Counts the images extracted and the galleries grouped, rehearsals and calibration aside."""
    counts, transform, partition = Counter(), Pixels.transform, Annealed.partition

    def extracting(self, batch):
        counts["images"] += len(batch)
        return transform(self, batch)

    def grouping(self, *arguments):
        counts["groupings"] += 1
        return partition(self, *arguments)

    def uncounted(function):
        def call(*arguments):
            images, result = counts["images"], function(*arguments)
            counts["images"] = images
            return result

        return call

    monkeypatch.setattr(Recognizer, "calibrated", uncounted(Recognizer.calibrated))
    monkeypatch.setattr(answering, "near_duplicates", uncounted(answering.near_duplicates))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(Pixels, "transform", extracting)
    monkeypatch.setattr(Annealed, "partition", grouping)
    monkeypatch.setattr("hsgcore.evaluation.trials._rehearse", lambda trial: None)
    return counts


def answers(*evaluations):
    return [
        (outcome.ranks.tolist(), outcome.scores.round(3).tolist(), outcome.digest)
        for evaluation in evaluations
        for outcome in evaluation.outcomes
    ]


def test_features_and_groupings_are_made_once(work):
    compare(source(), RECIPES, grid={"keep": [1, 2, 3]}, protocol=THRICE)
    assert work == {"images": 80, "groupings": 3}


def test_sharing_changes_no_result():
    grid = {"keep": [1, 3], "group_size": [6, 8], "grouper.metric": ["l1", "l2"], "seed": [0, 1]}
    for each in compare(source(), RECIPES, grid=grid).evaluations:
        alone = evaluate(source(), recipe=each.contender.recipe, protocol=Protocol(seed=0))
        assert answers(each) == answers(alone), each.name


def test_an_outcome_is_what_the_engine_says_of_its_split():
    images, names = faces()
    for repeat, outcome in enumerate(evaluate(source(), protocol=THRICE, **SMALL_GROUPS).outcomes):
        engine = Engine(**SMALL_GROUPS, seed=repeat)
        engine.fit(images[outcome.gallery], np.array(names)[outcome.gallery])
        results = zip(engine.search(images[outcome.probes], None), outcome.probes, strict=True)
        assert outcome.ranks.tolist() == [1 + r.identities.index(names[row]) for r, row in results]


def test_probes_do_not_shape_the_layout():
    images, names = faces()
    larger = np.kron(images, np.ones((2, 2), np.uint8))
    layouts = []

    def watching(function, trials):
        for trial in trials:
            layouts.append(trial.layout)
            yield function(trial)

    gallery, probes = array_source(images[::8], names[::8]), array_source(larger, names)
    compare(gallery, ["eigenface"], probes, map_jobs=watching)
    assert [list(layout.frames) for layout in layouts] == [[(16, 16)]]


def test_trials_and_outcomes_pickle():
    def through_pickle(function, trials):
        jobs = [pickle.dumps((function, trial)) for trial in trials]
        return [pickle.loads(pickle.dumps(run(trial))) for run, trial in map(pickle.loads, jobs)]

    here, there = (
        compare(source(), RECIPES, grid={"keep": [1, 2]}, protocol=THRICE, map_jobs=way)
        for way in (None, through_pickle)
    )
    assert answers(*here.evaluations) == answers(*there.evaluations)


def test_an_interrupted_run_resumes(tmp_path, work):
    def interrupt(task, done, total):
        if (task, done) == ("Trials", 4):
            raise KeyboardInterrupt

    options = {"protocol": THRICE, "cache": Cache(tmp_path)}
    with pytest.raises(KeyboardInterrupt):
        compare(source(), RECIPES, progress=interrupt, **options)
    resumed = compare(source(), RECIPES, **options)
    assert (resumed.resumed, work) == (4, {"images": 80, "groupings": 3})
    afresh = compare(source(), RECIPES, protocol=THRICE)
    assert answers(*resumed.evaluations) == answers(*afresh.evaluations)


def test_the_cache_follows_content_labels_and_options(tmp_path, work):
    folder, cache = write_folder(tmp_path / "faces"), Cache(tmp_path / "cache")

    def extracted(**recipe):
        work.clear()
        cached = evaluate(folder, cache=cache, **SMALL_GROUPS, **recipe)
        count = work["images"]
        assert answers(cached) == answers(evaluate(folder, **SMALL_GROUPS, **recipe))
        return count

    assert [extracted(), extracted(), extracted(matcher="cosine")] == [36, 0, 0]
    assert extracted(extractors=["pixels"]) == 36

    file = folder / "synthetic-0000" / "0.png"
    before = file.stat()
    Image.open(file).rotate(90).save(file)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert extracted() == 1

    file.rename(folder / "synthetic-0001" / "moved.png")
    assert extracted() == 0


def test_objects_are_never_taken_from_the_cache(tmp_path):
    class Rows:
        takes, gives, stateless, count = "image", "vector", True, 1

        def transform(self, batch):
            return batch[:, : self.count].reshape(len(batch), -1)

    rows, cache = Rows(), Cache(tmp_path)
    first = evaluate(source(), extractors=[rows], cache=cache)
    rows.count = 16
    assert answers(evaluate(source(), extractors=[rows], cache=cache)) != answers(first)
    assert cache.size == 0


def test_editing_a_plugins_back_end_renews_its_features(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "__init__.py").write_text(
        "import hsgcore\n"
        "class Rows:\n"
        "    takes, gives, stateless = 'image', 'vector', True\n"
        "    def transform(self, batch):\n"
        "        from mine.back_end import ROW\n"
        "        return batch[:, ROW]\n"
        "@hsgcore.hookimpl\n"
        "def hsg_extractors():\n"
        "    yield hsgcore.Plugin('rows', Rows, api=1)\n"
    )
    script = (
        "import mine; from hsgcore.registry import default_registry as registry\n"
        "from hsgcore.evaluation.fingerprints import Engine, Fingerprints\n"
        "registry().register(mine, 'mine'); engine = Engine(extractors=['rows'])\n"
        "print(Fingerprints(engine, engine.recipe.pinned(), False, True).features.hex())"
    )
    keys = []
    for row in (1, 1, 2):
        (tmp_path / "mine" / "back_end.py").write_text(f"ROW = {row}")
        keys.append(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))
    assert keys[0] == keys[1] != keys[2]


def test_splits_with_their_own_framing_share_only_what_is_alike(shared, work):
    from hsgcore.sources import read_source

    samples = read_source(shared / "data" / "orl").samples[:60]
    images = [sample.load() for sample in samples]
    for index in range(0, 60, 10):  # Looser crops, which are cut again to match each gallery.
        images[index] = np.pad(images[index], 22, mode="edge")
    mixed = array_source(images, [sample.identity for sample in samples])
    recipe = {"preset": "eigenface", "detector": "cascade"}
    together = evaluate(mixed, protocol=THRICE, **recipe)
    assert 60 < work["images"] <= 54 + 3 * 6
    assert answers(together) == answers(*(evaluate(mixed, seed=s, **recipe) for s in range(3)))
