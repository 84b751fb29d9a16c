"""The paper's recognizer and its baseline on real faces, through the command line."""

import json

import pytest
from typer.testing import CliRunner

from hsgcore.cli.app import built_app


def evaluate(shared, protocol, preset):
    folder = shared / "protocols" / protocol
    arguments = [folder / "gallery.csv", "--probes", folder / "probes.csv", "--preset", preset]
    result = CliRunner().invoke(built_app(), ["evaluate", *map(str, arguments), "--json"])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("protocol", "opencv"), [("orl-5", 0.900), ("yaleb-half", 0.660), ("pie-half", 0.870)]
)
def test_eigenface_scores_as_opencvs_does(shared, protocol, opencv):
    assert evaluate(shared, protocol, "eigenface")["rank1"] == pytest.approx(opencv, abs=0.005)


@pytest.mark.parametrize(
    ("preset", "protocol", "least", "levels"),
    [
        ("paper", "yaleb-half", 0.91, [24, 2, 1]),
        ("paper", "pie-half", 0.945, [116, 12, 1]),
        ("fast", "pie-half", 0.982, [1, 1]),
    ],
)
def test_hierarchies_reach_their_targets(shared, preset, protocol, least, levels):
    report = evaluate(shared, protocol, preset)
    assert report["rank1"] >= least
    assert report["levels"] == levels
