"""Small galleries that are quick to make."""

import json
import sqlite3
import zlib
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from hsgcore import Gallery, Plugin, hookimpl
from hsgcore.registry import Registry, default_registry

COSINE = {"extractors": ["pixels"], "matcher": "cosine"}


def person(number, count=4, start=0, dimensions=64):
    """Vectors that scatter about a centre of their own."""
    random = np.random.default_rng(number)
    centre, noise = random.normal(size=dimensions), random.normal(size=(start + count, dimensions))
    return (centre + 0.25 * noise[start:]).astype(np.float32)


def name(number):
    return f"person-{number:05d}-name"


def people(numbers, count=4, start=0, dimensions=64):
    vectors = np.concatenate([person(number, count, start, dimensions) for number in numbers])
    return vectors, [name(number) for number in numbers for _ in range(count)]


def make_gallery(path, numbers=range(12), count=4, dimensions=64, **options):
    with Gallery.open(path, create=True, **(options or COSINE)) as gallery:
        gallery.enroll(*people(numbers, count, dimensions=dimensions))
    return path


def answers(gallery, probes, **options):
    return [(match.identity, match.candidates) for match in gallery.identify(probes, **options)]


def write_folders(root, images, identities):
    for index, (image, identity) in enumerate(zip(images, identities, strict=True)):
        (root / identity).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / identity / f"{index}.png")
    return root


def stored_header(path):
    with closing(sqlite3.connect(path)) as file:
        return json.loads(file.execute("SELECT json FROM header").fetchone()[0])


def rewrite_header(path, header):
    """With a checksum that holds, as only another program would write it."""
    text = header if isinstance(header, str) else json.dumps(header)
    with closing(sqlite3.connect(path)) as file, file:
        file.execute("PRAGMA synchronous = OFF")
        file.execute("UPDATE header SET json = ?, crc = ?", (text, zlib.crc32(text.encode())))


def from_dump(dump, path):
    with closing(sqlite3.connect(path)) as file:
        file.executescript(Path(__file__).with_name(dump).read_text(encoding="utf-8"))
    return path


@dataclass
class Remember:
    """Keeps every vector that it is fitted on, doubled, so that no copy can be looked for."""

    takes = gives = "vector"
    stateless = False

    def fit(self, batch, labels, seed):
        self.seen = 2 * batch

    def transform(self, batch):
        return batch

    def state(self):
        return {"seen": self.seen}

    def restore(self, state):
        self.seen = state["seen"]


class _RememberHooks:
    @hookimpl
    def hsg_extractors(self):
        yield Plugin("remember", Remember, api=1)


def registry_with(hooks, package="hsg-test"):
    registry = Registry()
    registry.entries.extend(default_registry().entries)
    registry.register(hooks, package)
    return registry


REMEMBERING = {
    "extractors": ["remember"],
    "matcher": "cosine",
    "registry": registry_with(_RememberHooks()),
}


def is_remembered(vector, data):
    return (2 * vector).tobytes()[:16] in data or (2 * vector).tobytes()[-16:] in data
