"""Every preset and command at several gallery sizes, on synthetic faces, beside a peer.

The peer is scikit-learn's whitened PCA with nearest neighbour, from decoded images.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from hsgcore import Engine
from hsgcore.registry import default_registry
from hsgcore.sources import read_source
from hsgcore.synthetic import synthetic_people
from tests.benchmarks.measuring import hsg, print_header, print_row, timed
from tests.benchmarks.peers import whitened_pca

PROBES, IMAGES_EACH = 20, 10


def write_faces(folder, people, probes):
    """A list `N.csv` for each N in `people`, of that many people's images, and `probes.csv`."""
    rows = []
    for name, images in synthetic_people(max(people), IMAGES_EACH + 1):
        (folder / name).mkdir()
        for index, image in enumerate(images):
            Image.fromarray(image).save(folder / name / f"{index}.png", compress_level=1)
        rows.append([f"{name}/{index}.png,{name}\n" for index in range(len(images))])
    for count in people:
        enrolled = (row for person in rows[:count] for row in person[1:])
        (folder / f"{count}.csv").write_text("".join(enrolled))
    (folder / "probes.csv").write_text("".join(person[0] for person in rows[:probes]))


def decoded(path):
    samples = read_source(path).samples
    return np.stack([sample.load() for sample in samples]), [sample.identity for sample in samples]


def in_python(enroll, gallery, probes):
    enrolling, search = timed(lambda: enroll(*gallery))
    return f"{enrolling:.2f} + {1e3 * timed(lambda: search(probes))[0] / len(probes):.1f}"


def commands(folder, listed):
    gallery, probes = folder / f"{listed.stem}.hsg", folder / "probes.csv"
    name = "synthetic-0000"
    image = folder / name / "0.png"
    return {
        "evaluate": ["evaluate", listed, "--probes", probes],
        "compare": ["compare", listed, "--probes", probes, "--preset", "fast", "--preset", "paper"],
        "enroll": ["enroll", gallery, listed],
        "identify": ["identify", gallery, image],
        "verify": ["verify", gallery, name, image],
        "enroll, one more": ["enroll", gallery, image, "--identity", name],
        "rename": ["rename", gallery, name, "another"],
        "remove": ["remove", gallery, "another"],
        "info": ["info", gallery],
        "refit": ["refit", gallery],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, nargs="+", default=[200, 5_000, 50_000])
    presets = sorted(e.name for e in default_registry().entries if e.kind == "preset")
    parser.add_argument("--preset", nargs="*", default=presets)
    chosen = parser.parse_args()
    columns = [f"{count:,} images" for count in chosen.images]
    with tempfile.TemporaryDirectory() as name:
        folder, people = Path(name), [count // IMAGES_EACH for count in chosen.images]
        write_faces(folder, people, PROBES)
        lists = [folder / f"{count}.csv" for count in people]
        galleries, (probes, _) = [decoded(path) for path in lists], decoded(folder / "probes.csv")

        print_header("Python: s to enroll + ms a probe", *columns)
        methods = {"scikit-learn WPCA": whitened_pca("euclidean")} | {
            f"`{preset}`": lambda *gallery, preset=preset: Engine(preset).fit(*gallery).search
            for preset in chosen.preset
        }
        for method, enroll in methods.items():
            enroll(*galleries[0])(probes)  # Imports and compiles.
            print_row(method, *(in_python(enroll, gallery, probes) for gallery in galleries))

        print()
        print_header("Command: s for the whole process", *columns)
        each = [commands(folder, listed) for listed in lists]
        for command in each[0]:
            seconds = [timed(lambda: hsg(*own[command]))[0] for own in each]  # noqa: B023
            print_row(command, *(f"{value:.2f}" for value in seconds))


if __name__ == "__main__":
    main()
