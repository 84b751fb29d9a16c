"""The default recipe on real faces, through the command line."""

import csv
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from hsgcore import Engine
from hsgcore.cli.app import built_app
from tests.benchmarks.distortions import blotches, distorted, loose_frame, stripes
from tests.benchmarks.measuring import first_answers, protocol


def rank1(*arguments):
    result = CliRunner().invoke(built_app(), ["evaluate", *map(str, arguments), "--json"])
    assert result.exit_code in (0, 3), result.output  # 3: a few photos show no face.
    return json.loads(result.stdout)["rank1"]


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("orl-5", 0.995),
        ("orl-1", 0.900),
        ("orl-mask", 0.960),
        ("orl-eyes", 0.970),
        ("umist-pose", 0.839),
        ("yaleb-half", 0.997),
        ("yaleb-lighting", 0.993),
        ("yaleb-1", 0.980),
        ("pie-half", 0.992),
        ("lfw-many", 0.536),
    ],
)
def test_it_reaches_its_targets(shared, name, least):
    folder = shared / "protocols" / name
    assert rank1(folder / "gallery.csv", "--probes", folder / "probes.csv") >= least


def test_pcanet_is_nearly_perfect_under_hard_light(shared):
    folder = shared / "protocols" / "yaleb-1"
    sources = folder / "gallery.csv", "--probes", folder / "probes.csv"
    assert rank1(*sources, "--preset", "pcanet") >= 0.995


@pytest.mark.parametrize("distortion", [blotches, stripes, loose_frame])
def test_it_tolerates_textured_occluders_and_loose_frames(shared, distortion):
    images, enrolled, probes, labels = protocol("orl-5")
    answers = first_answers(Engine().fit(images, enrolled), distorted(probes, distortion))
    assert np.mean(answers == labels) >= 0.96


def test_it_does_as_well_on_random_halves(shared):
    assert np.mean([rank1(shared / "data" / "orl", "--seed", seed) for seed in range(5)]) >= 0.99


def test_the_vote_does_not_penalise_people_with_one_photo(shared, tmp_path):
    """Every other person has one photo enrolled and is probed; the rest have thirty."""
    random = np.random.default_rng(0)
    gallery, probes = [], []
    for index, person in enumerate(sorted((shared / "data" / "yaleb").iterdir())):
        rows = [(path, person.name) for path in random.permutation(sorted(person.iterdir()))]
        gallery += rows[: 30 if index % 2 else 1]
        probes += [] if index % 2 else rows[1:]
    for name, rows in (("gallery.csv", gallery), ("probes.csv", probes)):
        with open(tmp_path / name, "w", newline="") as file:
            csv.writer(file).writerows([("path", "identity"), *rows])
    sources = tmp_path / "gallery.csv", "--probes", tmp_path / "probes.csv"
    balanced = rank1(*sources)
    assert balanced >= rank1(*sources, "--decision", "nearest")
    assert balanced > rank1(*sources, "--decision", "vote:balance=0")
