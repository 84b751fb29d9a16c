"""The rates in docs/strangers.md. The arguments name its tables: sizes, kinds or labels."""

import os
import re
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from hsgcore import Gallery
from hsgcore.sources import read_source
from tests.benchmarks.distortions import heavy_blur, scarf
from tests.benchmarks.measuring import print_header, print_row
from tests.conftest import SHARED

_SIZES = [(1, 1), (1, 5), (3, 5), (10, 1), (10, 5), (25, 5)]
_KNOWN_PROBES, _STRANGERS = 50, 120
_ORL, _FRONT_LIT = ["orl"], ["yaleb", range(26)]
_DISTORTIONS = {"Heavy blur among ORL": heavy_blur, "One scarf among ORL": scarf}
UNUSUAL_KINDS = {
    "Dark glasses among ORL": (_ORL, ["orl-covered/glasses"]),
    "PIE's camera among ORL": (_ORL, ["pie"]),
    "Side light among frontal, Yale B": (_FRONT_LIT, ["yaleb", range(50, 86)]),
    "LFW's photos among ORL's crops": (_ORL, ["lfw"]),
    "Yale B's tight crops among ORL": (_ORL, _FRONT_LIT),
    "An eye band among ORL": (_ORL, ["orl-covered/eyes"]),
    **dict.fromkeys(_DISTORTIONS, (_ORL, _ORL)),
}


@cache
def people_of(folder, lights=None):
    """Each person's files. `lights` is a range of Yale B's angles, to either side and up."""
    people = {}
    for sample in read_source(SHARED / "data" / folder).samples:
        if lights is None or _largest_angle(sample.path) in lights:
            people.setdefault(f"{folder.split('-')[0]}/{sample.identity}", []).append(sample.file)
    return people


def _distorted_copies(people, distortion, folder):
    random, copies = np.random.default_rng(0), {}
    for number, (name, files) in enumerate(people.items()):
        copies[name] = [Path(folder, f"{number}-{Path(file).stem}.png") for file in files]
        for file, copy in zip(files, copies[name], strict=True):
            Image.fromarray(distortion(np.array(Image.open(file)), random)).save(copy)
    return copies


def _largest_angle(path):
    azimuth, elevation = map(int, re.search(r"A([+-]\d+)E([+-]\d+)", path).groups())
    return max(azimuth, abs(elevation)) if azimuth >= -25 else -1


def draw(random, people, count, images, taken=(), spare=1):
    """(file, name) pairs: `images` of each of `count` people, and the rest of their files."""
    names = [name for name in people if len(people[name]) >= images + spare and name not in taken]
    enrolled, rest = [], []
    for name in random.permutation(names)[:count].tolist():
        pairs = [(people[name][row], name) for row in random.permutation(len(people[name]))]
        enrolled += pairs[:images]
        rest += pairs[images:]
    return enrolled, rest


def strangers_among(random, people, enrolled, most=_STRANGERS):
    known = {name for _, name in enrolled}
    pairs = [(file, name) for name in people if name not in known for file in people[name][:12]]
    return some(random, pairs, most)


def some(random, pairs, most):
    return [pairs[row] for row in random.permutation(len(pairs))[:most]]


def protocol(name):
    """The gallery, the enrolled people's probes and the strangers', as (file, name) pairs."""
    enrolled, probes = (
        [(sample.file, sample.identity) for sample in read_source(path).samples]
        for path in (SHARED / "protocols" / name / side for side in ("gallery.csv", "probes.csv"))
    )
    known = {identity for _, identity in enrolled}
    return enrolled, [p for p in probes if p[1] in known], [p for p in probes if p[1] not in known]


def names_given(gallery, probes):
    """The name of each probe's main face, or None."""
    named = {}
    for match in gallery.identify([file for file, _ in probes], 1, strict=False):
        named.setdefault(match.path, match.identity)
    return [named.get(str(file)) for file, _ in probes]


def rates(enrolled, known, strangers, later=(), **recipe):
    """The shares of `known` named rightly, and of `strangers` named. `later` is added last."""
    with TemporaryDirectory() as folder, Gallery(Path(folder) / "g.hsg", **recipe) as gallery:
        for pairs in filter(None, (enrolled, later)):
            gallery.enroll([file for file, _ in pairs], [name for _, name in pairs])
        right = np.equal(names_given(gallery, known), [name for _, name in known])
        named = [name is not None for name in names_given(gallery, strangers)]
    return np.array([right.mean(), np.mean(named)])


def drawn_rates(folder, count, images, draws, **recipe):
    """(draws, 2) `rates` of galleries drawn at random."""
    random, people, found = np.random.default_rng([count, images]), people_of(folder), []
    for _ in range(draws):
        enrolled, rest = draw(random, people, count, images)
        strangers = strangers_among(random, people, enrolled)
        found.append(rates(enrolled, some(random, rest, _KNOWN_PROBES), strangers, **recipe))
    return np.array(found)


def unusual_kind(title, scratch):
    """The usual people of a gallery, and those with a trait that the strangers share."""
    usual, unusual = (people_of(*each) for each in UNUSUAL_KINDS[title])
    if title in _DISTORTIONS:
        unusual = _distorted_copies(unusual, _DISTORTIONS[title], scratch)
    return usual, unusual


def unusual_rates(usual, unusual, count, odd, seed, added_later=False):
    """`rates` with `odd` unusual people among `count`, and strangers who are unusual too."""
    random = np.random.default_rng([count, odd, seed])
    few, _ = draw(random, unusual, odd, 5, spare=0)
    others, rest = draw(random, usual, count - odd, 5, {name for _, name in few})
    known, strangers = some(random, rest, 40), strangers_among(random, unusual, few + others, 80)
    if added_later:
        return rates(others, known, strangers, few, preset="default")
    return rates(others + few, known, strangers, preset="default")


def _cell(found):
    named, strangers = 100 * np.mean(found, axis=0)
    return f"{named:.1f}/{strangers:.1f}"


def sizes():
    columns = {"orl": "default", "yaleb": "default", "pie": "default", "lfw": "photo"}
    print_header("People", "Images each", "ORL", "Yale B", "PIE", "LFW, `photo`")
    for count, images in _SIZES:
        draws = 8 if count < 10 else 3
        found = [drawn_rates(data, count, images, draws, preset=p) for data, p in columns.items()]
        print_row(count, images, *map(_cell, found))


def kinds():
    print_header("Gallery", "Named / strangers named", "Worst draw")
    for title in UNUSUAL_KINDS:
        cases = [(count, odd, 0) for count in (5, 12, 25) for odd in (1, 2, 4)]
        cases += [(25, odd, 1, True) for odd in (1, 2)]
        with TemporaryDirectory() as scratch:
            people = unusual_kind(title, scratch)
            found = np.array([unusual_rates(*people, *case) for case in cases])
        print_row(title, _cell(found), f"{100 * found[:, 1].max():.1f}")
    for name, preset in [
        *((name, "default") for name in ("orl-glasses", "two-cameras", "pie-open")),
        *((name, preset) for preset in ("default", "photo") for name in _CLUBS),
    ]:
        print_row(f"{name}, `{preset}`", _cell([rates(*protocol(name), preset=preset)]), "")


def labels():
    """With 5% of the labels wrong, the named rate of the people whom no mistake touches."""
    print_header("Gallery", "Right labels", "5% wrong")
    for title, preset in [("orl-5", "default"), ("lfw-club", "default"), ("lfw-club", "photo")]:
        enrolled, known, _ = protocol(title)
        found = []
        for seed in range(5):
            random, mistaken, touched = np.random.default_rng(seed), list(enrolled), set()
            for row in random.permutation(len(enrolled))[: round(len(enrolled) / 20)]:
                file, name = enrolled[row]
                wrong = random.choice(sorted({other for _, other in enrolled} - {name})).item()
                mistaken[row], touched = (file, wrong), touched | {name, wrong}
            others = [(file, name) for file, name in known if name not in touched]
            galleries = enrolled, mistaken
            found.append([rates(each, others, others[:1], preset=preset)[0] for each in galleries])
        print_row(f"{title}, `{preset}`", *(f"{share:.1f}" for share in 100 * np.mean(found, 0)))


_CLUBS = "lfw-club", "lfw-club-mistakes"

if __name__ == "__main__":
    os.environ.setdefault("HSG_MODELS", str(SHARED / "models"))
    for wanted in sys.argv[1:] or ["sizes"]:
        {"sizes": sizes, "kinds": kinds, "labels": labels}[wanted]()
