from dataclasses import dataclass

import pytest

from hsgcore.conformance import assert_conforms
from tests.conformance import faulty
from tests.conformance.test_faults import failures


class Misspelt(faulty.Flatten):
    color = True


@dataclass
class WrongDefault(faulty.Flatten):
    cells: int = 2.5


@dataclass
class Learns(faulty.Distance):
    def fit(self, batch, labels, seed):
        self.scale = batch.std(axis=0) + 1

    def score(self, members, probes):
        return super().score(members / self.scale, probes / self.scale)


class RestoresNothing(Learns):
    scale = 1

    def state(self):
        return {"scale": self.scale}

    def restore(self, state):
        pass


@pytest.mark.parametrize(
    ("kind", "plugin", "failed", "says"),
    [
        ("extractor", Misspelt, "spelling", "'color', which looks like 'colour'"),
        ("extractor", WrongDefault, "options survive storing", "cells, 2.5"),
        ("matcher", RestoresNothing, "score: state survives", "differs"),
    ],
)
def test_the_fault_is_named(kind, plugin, failed, says, worker):
    found = failures(plugin, kind, worker=worker)
    assert list(found) == [failed]
    assert says in found[failed]


def test_a_plugin_that_is_never_stored_needs_no_state(worker):
    assert_conforms(Learns, "matcher", worker=worker)
