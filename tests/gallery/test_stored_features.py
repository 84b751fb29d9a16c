"""A gallery compares stored features with a later release's, so they must never drift.

To change what an extractor or a crop gives, add an option or a new name; never regenerate an entry.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from hsgcore import Engine
from hsgcore.contracts import Box
from hsgcore.registry import default_registry

RECORDED = json.loads(Path(__file__).with_name("stored-features.json").read_text())


def pattern(height, width):
    y, x = np.mgrid[:height, :width]
    waves = 120 + 50 * np.sin(x / 7 + y**2 / 900) + 30 * np.cos(x * y / 200)
    return (waves + np.random.RandomState(0).randint(0, 25, waves.shape)).astype(np.uint8)


def sketch(features):
    """Eight random projections, of about unit size: a change to the features moves them all."""
    values = np.ravel(features).astype(float)
    values -= values.mean()
    return np.random.RandomState(1).normal(size=(8, len(values))) @ values / np.linalg.norm(values)


def observed(kind, text):
    if kind == "detector":
        return sketch(
            default_registry().create(kind, text).crop(pattern(200, 180), Box(40, 50, 90, 90))
        )
    engine = Engine(extractors=[text] + ["pixels"] * (kind == "filter"))
    engine.fit(pattern(40, 36)[None], ["a"])
    return sketch(engine.index.pipeline.extract_all(pattern(40, 36)[None])[0])


@pytest.mark.parametrize(("kind", "text", "expected"), RECORDED, ids=[row[1] for row in RECORDED])
def test_features_are_as_first_stored(kind, text, expected):
    assert observed(kind, text) == pytest.approx(expected, abs=0.03)
