"""A gallery's rank-1 under occlusion and loose framing, on tuning and held-out people.

python -m tests.benchmarks.robustness [--preset NAME]
"""

import argparse
import math
import tempfile
from pathlib import Path

import numpy as np

from hsgcore import Gallery
from tests.benchmarks.distortions import blotches, distorted, loose_frame, stripes
from tests.benchmarks.measuring import print_header, print_row, protocol

PLAIN = ["orl-1", "orl-mask", "orl-eyes", "umist-pose", "yaleb-1", "yaleb-lighting"]
# A few random images of each person, so that an impostor is often lit more like the probe.
SPARSE = {"yaleb-half": 4, "pie-half": 4}
DISTORTED = ["orl-5", "orl-1", "yaleb-lighting"]
DISTORTIONS = {"blotches": blotches, "stripes": stripes, "loose frame": loose_frame}
MOST_PROBES = 400


def hits(gallery, probes, labels):
    matches = gallery.identify(probes, 1)
    names = [match.candidates[0].identity if match.candidates else None for match in matches]
    return np.array(names) == labels.astype(str)


def print_halves(name, found, labels):
    """The default's settings were chosen on every other person, in the order of their names."""
    halves = [found[labels % 2 == parity] for parity in (0, 1)]
    print_row(name, *(f"{100 * half.mean():.1f}" for half in halves))


def few_of_each(labels, count):
    order = np.random.default_rng(1).permutation(len(labels))
    return np.concatenate([order[labels[order] == label][:count] for label in np.unique(labels)])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--preset", default="default")
    preset = parser.parse_args().preset
    print_header("Protocol", "Tuning people", "Held-out people")
    for name in dict.fromkeys([*PLAIN, *DISTORTED, *SPARSE]):
        images, enrolled, probes, labels = protocol(name)
        rows = few_of_each(enrolled, SPARSE[name]) if name in SPARSE else slice(None)
        some = slice(None, None, math.ceil(len(probes) / MOST_PROBES))
        with (
            tempfile.TemporaryDirectory() as folder,
            Gallery.open(Path(folder) / "faces.hsg", create=True, preset=preset) as gallery,
        ):
            gallery.enroll(images[rows], enrolled[rows].astype(str).tolist())
            if name in PLAIN:
                print_halves(name, hits(gallery, probes, labels), labels)
            if name in SPARSE:
                found = hits(gallery, probes[some], labels[some])
                print_halves(f"{name}, {SPARSE[name]} images each", found, labels[some])
            if name in DISTORTED:
                for kind, distortion in DISTORTIONS.items():
                    found = hits(gallery, distorted(probes[some], distortion), labels[some])
                    print_halves(f"{name}, {kind}", found, labels[some])


if __name__ == "__main__":
    main()
