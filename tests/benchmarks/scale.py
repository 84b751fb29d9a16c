"""Up to a million vectors beside faiss, and up to 100,000 images from disk with the default."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from hsgcore import Engine
from hsgcore.features.reading import Reader
from hsgcore.sources import read_source
from hsgcore.synthetic import synthetic_people
from tests.benchmarks.measuring import first_answers, in_new_process, print_header, print_row, timed
from tests.benchmarks.peers import faiss_flat

DIMENSIONS, IMAGES_EACH, PROBES = 256, 10, 1000
NOISE = 1.6


def vectors(count):
    """Ten noisy copies of each of some random centres, made in place to spare memory."""
    random = np.random.default_rng(0)
    centres = random.standard_normal((count // IMAGES_EACH, DIMENSIONS), np.float32)
    gallery = random.standard_normal((len(centres), IMAGES_EACH, DIMENSIONS), np.float32)
    gallery *= NOISE
    gallery += centres[:, None]
    truth = random.integers(len(centres), size=PROBES)
    probes = centres[truth] + NOISE * random.standard_normal((PROBES, DIMENSIONS), np.float32)
    return gallery.reshape(count, -1), np.arange(count) // IMAGES_EACH, probes, truth


def search_vectors(method, count):
    def enroll(gallery, labels):
        if method == "faiss":
            return faiss_flat(gallery, labels)
        engine = Engine(method).fit(gallery, labels)
        return lambda probes: first_answers(engine, probes)

    gallery, labels, probes, truth = vectors(count)
    enroll(gallery[:400], labels[:400])(probes[:50])
    enrolling, search = timed(lambda: enroll(gallery, labels))
    batch, answers = timed(lambda: search(probes), 3 if count < 500_000 else 1)
    return (
        (answers == truth).mean(),
        enrolling,
        batch / PROBES,
        timed(lambda: search(probes[:1]), 5)[0],
    )


def write_faces(folder, people, probes):
    """A list `N.csv` for each N in `people`, of that many people's images, and `probes.csv`."""
    rows = []
    for name, images in synthetic_people(max(people), IMAGES_EACH + 1):
        (folder / name).mkdir()
        for index, image in enumerate(images):
            Image.fromarray(image).save(folder / name / f"{index}.png", compress_level=1)
        rows.append([f"{name}/{index}.png,{name}\n" for index in range(len(images))])
    for count in people:
        (folder / f"{count}.csv").write_text("".join(r for own in rows[:count] for r in own[1:]))
    (folder / "probes.csv").write_text("".join(own[0] for own in rows[:probes]))


def search_images(folder, people):
    engine, source = Engine(), read_source(folder / f"{people}.csv")

    def read(reader, source):
        found = reader.read(source.samples)
        return found.features, [face.sample.identity for face in found.faces]

    def enroll():
        reader = Reader.for_new_gallery(engine.composed, source)
        features, identities = read(reader, source)
        index = engine.build_index(reader.pipeline, features, identities)
        return index, sum(array.nbytes for array in features) / 1e9

    def search():
        probes = read_source(folder / "probes.csv")
        features, truth = read(Reader.for_source(index.pipeline, probes), probes)
        results = index.search(features, top=1)
        return np.mean([r.identities[0] == name for r, name in zip(results, truth, strict=True)])

    enrolling, (index, gigabytes) = timed(enroll)
    searching, rank1 = timed(search)
    return rank1, enrolling, searching / PROBES, gigabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vectors", type=int, nargs="*", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--images", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--method", nargs="*", default=["faiss", "paper", "default", "fast"])
    chosen = parser.parse_args()
    shared = "Rank-1 %", "Enroll s", "Batch, ms a probe"
    print_header("Method", "Vectors", *shared, "Alone, ms", "Features GB", "Peak GB")
    for method in chosen.method:
        for count in chosen.vectors:
            (rank1, enrolling, batch, single), peak = in_new_process(search_vectors, method, count)
            print_row(
                *(method, f"{count:,}", f"{100 * rank1:.1f}", f"{enrolling:.2f}"),
                *(f"{1e3 * batch:.3f}", f"{1e3 * single:.1f}"),
                *(f"{count * DIMENSIONS * 4 / 1e9:.2f}", f"{peak:.2f}"),
            )
    if not chosen.images:
        return
    print()
    print_header("Method", "Images", *shared, "Features GB", "Peak GB")
    with tempfile.TemporaryDirectory() as name:
        people = [count // IMAGES_EACH for count in chosen.images]
        write_faces(Path(name), people, PROBES)
        for count in people:
            (rank1, enrolling, batch, held), peak = in_new_process(search_images, Path(name), count)
            print_row(
                *("default", f"{count * IMAGES_EACH:,}", f"{100 * rank1:.1f}", f"{enrolling:.1f}"),
                *(f"{1e3 * batch:.2f}", f"{held:.2f}", f"{peak:.2f}"),
            )


if __name__ == "__main__":
    main()
