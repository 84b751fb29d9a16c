"""Random histories of a gallery, against a plain dictionary of what it should hold."""

import random
from collections import Counter

import numpy as np
import pytest

from hsgcore import Gallery
from hsgcore.gallery import GalleryError, columns, upkeep
from hsgcore.sources import content_digest
from tests.gallery.samples import REMEMBERING, is_remembered, name, person

PEOPLE, IMAGES_EACH = 14, 6
VECTORS = np.concatenate([person(number, IMAGES_EACH, dimensions=700) for number in range(PEOPLE)])


class History:
    """`model` maps each enrolled row of VECTORS to its identity, in the order of enrollment."""

    def __init__(self, path, seed, selector):
        self.path, self.random, self.model = path, random.Random(seed), {}
        self.gallery = Gallery.open(path, create=True, selector=selector, **REMEMBERING)
        self.has_plugins = True

    def enroll(self):
        if not self.has_plugins:
            return
        rows = self.random.choices(range(len(VECTORS)), k=self.random.choice([1, 3, 25]))
        identities = [name(row // IMAGES_EACH) for row in rows]
        before, repeats = len(self.model), 0
        for row, identity in zip(rows, identities, strict=True):
            repeats += self.model.get(row) == identity
            self.model.setdefault(row, identity)
        report, added = self.gallery.enroll(VECTORS[rows], identities), len(self.model) - before
        found = report.added, report.already_enrolled, len(report.failures)
        assert found == (added, repeats, len(rows) - added - repeats)

    def remove_person(self):
        identity = name(self.random.randrange(PEOPLE + 3))
        rows = [row for row, held in self.model.items() if held == identity]
        if rows:
            assert self.gallery.remove(identity) == len([self.model.pop(row) for row in rows])
        else:
            with pytest.raises(GalleryError, match="not enrolled"):
                self.gallery.remove(identity)

    def remove_images(self):
        rows = [row for row in self.model if self.random.random() < 0.08]
        if self.random.random() < 0.1:
            rows = list(self.model)
        assert self.gallery.remove(images=list(VECTORS[rows])) == len(rows)
        for row in rows:
            del self.model[row]

    def rename(self):
        if self.model:
            old = self.random.choice(list(self.model.values()))
            new = name(self.random.randrange(PEOPLE + 3))
            assert self.gallery.rename(old, new, merge=True) == Counter(self.model.values())[old]
            self.model = {row: new if held == old else held for row, held in self.model.items()}

    def rename_image(self):
        if self.model:
            row, new = self.random.choice(list(self.model)), name(self.random.randrange(PEOPLE + 3))
            assert self.gallery.rename(self.model[row], new, images=VECTORS[row]) == 1
            self.model[row] = new

    def refit(self):
        if self.has_plugins:
            self.gallery.refit()

    def reopen(self):
        self.gallery.close()
        self.has_plugins = self.random.random() < 0.7
        registry = REMEMBERING["registry"] if self.has_plugins else None
        self.gallery = Gallery.open(self.path, registry=registry)

    def check(self):
        assert self.gallery.image_identities == list(self.model.values())
        assert self.gallery.info(check=True).identities == Counter(self.model.values())
        if self.model and self.has_plugins:
            rows = self.random.choices(list(self.model), k=4)
            matches = self.gallery.identify(VECTORS[rows], 1, false_accept_rate=1)
            assert [match.identity for match in matches] == [self.model[row] for row in rows]

    def check_erasure(self, rows, identities):
        data = self.path.read_bytes()
        for vector in VECTORS[list(rows)]:
            marks = vector.tobytes()[:16], vector.tobytes()[-16:], content_digest(vector)
            assert not any(mark in data for mark in marks)
            assert not is_remembered(vector, data)
        assert not any(identity.encode() in data for identity in identities)


@pytest.mark.parametrize(
    ("seed", "selector"), [(0, "none"), (1, "none"), (2, "ivfpq:min_images=30,keep=20")]
)
def test_any_history_leaves_what_the_model_holds_and_no_more(tmp_path, monkeypatch, seed, selector):
    # So that a small gallery spans several chunks, and goes without refits as a large one does.
    monkeypatch.setattr(columns, "_TEXTS_IN_A_CHUNK", 5)
    monkeypatch.setattr(columns, "_CHUNK_BYTES", 1500)
    monkeypatch.setattr(upkeep, "_ALWAYS_REFITTED", 10)
    history = History(tmp_path / "g.hsg", seed, selector)
    steps = [history.enroll] * 4 + [history.remove_person, history.remove_images]
    steps += [history.rename, history.rename_image, history.refit, history.reopen]
    erased = 0
    for _ in range(40):
        before = dict(history.model)
        history.random.choice(steps)()
        history.check()
        rows = before.keys() - history.model.keys()
        history.check_erasure(rows, set(before.values()) - set(history.model.values()))
        erased += len(rows)
    assert erased > 5
    assert list(tmp_path.iterdir()) == [history.path]
