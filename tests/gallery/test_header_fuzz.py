"""Whatever a header says, the outcome is a result or an `HsgError`."""

import copy
import random
import shutil

import numpy as np
import pytest

from hsgcore import Gallery, HsgError
from tests.gallery.samples import from_dump, rewrite_header, stored_header
from tests.gallery.stored import PROBES, images_of

VALUES = [None, True, -1, 0, 1, 2, 7, 10**6, 2**40, 2**70, 0.5, float("nan"), "", "x", "none"]
VALUES += [
    "hsgcore/pixels",
    "crops",
    [],
    [0],
    [1, 1],
    [[3]],
    [[5, 5]],
    ["x"],
    {},
    {"kind": "photos"},
]
TEXTS = ["", "null", "[]", "{", "[" * 5000, '{"recipe": ' + "[" * 150 + "]" * 150 + "}"]
CALLS = [
    lambda gallery: gallery.info(check=True, images=True),
    lambda gallery: gallery.identify(PROBES[:2]),
    lambda gallery: gallery.enroll(images_of(20, 1), identity="new"),
    lambda gallery: gallery.remove("003"),
    lambda gallery: gallery.refit(keep=2),
]


def places_in(value):
    keys = range(len(value)) if isinstance(value, list) else value
    for key in keys if isinstance(value, list | dict) else ():
        yield value, key
        yield from places_in(value[key])


def mutated(header, chance):
    header = copy.deepcopy(header)
    holder, key = chance.choice(list(places_in(header)))
    if chance.random() < 0.15:
        del holder[key]
    else:
        holder[key] = chance.choice(VALUES)
    return header


def outcomes(whole, path, count, seed):
    chance, header = random.Random(seed), stored_header(whole)
    if "calibration" in header:
        header["calibration"] = None  # It is never read, and would take most of the draws.
    for wrong in [*TEXTS, *(mutated(header, chance) for _ in range(count))]:
        rewrite_header(shutil.copyfile(whole, path), wrong)
        try:
            with Gallery.open(path) as gallery:
                chance.choice(CALLS)(gallery)
        except HsgError:
            yield False
        except Exception as error:
            raise AssertionError(f"{error!r} for the header {wrong}") from error
        else:
            yield True


@pytest.mark.parametrize("dump", ["format-1.sql", "format-2.sql"])
def test_a_wrong_header_is_refused_or_harmless(tmp_path, dump):
    whole = from_dump(dump, tmp_path / "whole.hsg")
    assert 0.02 < np.mean(list(outcomes(whole, tmp_path / "g.hsg", 100, seed=0))) < 0.6
