"""Every preset, command and Python call at several gallery sizes, on synthetic faces.

The peer is scikit-learn's whitened PCA with nearest neighbour, from decoded images. The last column
is how much the time grew for each tenfold size, between the two largest sizes: 10 is linear.
"""

import argparse
import math
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from hsgcore import Engine, Gallery, embed_faces, match_faces, sort_faces
from hsgcore.evaluation import compare, evaluate, evaluate_pairs
from hsgcore.registry import default_registry
from hsgcore.sources import read_source
from hsgcore.synthetic import synthetic_people
from tests.benchmarks.measuring import hsg, print_header, print_row, timed
from tests.benchmarks.peers import whitened_pca

IMAGES_EACH, PROBES = 10, 20
NAME = "synthetic-0000"
TABLES = ["presets", "commands", "python"]


class Files:
    """The lists of one gallery size. Image 0 of each person is a probe, and never enrolled."""

    def __init__(self, folder, names):
        self.folder, self._prefix = folder, f"{len(names)}-"
        self.image, self.other_image = folder / NAME / "0.png", folder / NAME / "1.png"
        numbers = range(1, IMAGES_EACH + 1)
        enrolled = [f"{name}/{number}.png,{name}" for name in names for number in numbers]
        probes = [f"{name}/0.png,{name},{place % 2}" for place, name in enumerate(names[:PROBES])]
        pairs = [
            f"{name}/{number}.png,{other}/{number % IMAGES_EACH + 1}.png,{int(name == other)}"
            for place, name in enumerate(names)
            for number in numbers
            for other in [names[place - number % 2]]
        ]
        self.enrolled = self._list("enrolled", "path,identity", enrolled)
        self.probes = self._list("probes", "path,identity,camera", probes)
        self.pairs = self._list("pairs", "first,second,same", pairs)

    def new(self, name):
        return self.folder / (self._prefix + name)

    def _list(self, name, header, rows):
        path = self.new(f"{name}.csv")
        path.write_text("\n".join([header, *rows]))
        return path


def write_people(folder, count):
    names = []
    for name, images in synthetic_people(count, IMAGES_EACH + 1):
        names.append(name)
        (folder / name).mkdir()
        for number, image in enumerate(images):
            Image.fromarray(image).save(folder / name / f"{number}.png", compress_level=1)
    return names


def commands(files):
    """In an order in which each finds the gallery as it needs it."""
    gallery, evaluation = files.new("command.hsg"), [files.enrolled, "--probes", files.probes]
    seen = files.new("seen.csv")
    arguments = {
        "evaluate": ["evaluate", *evaluation],
        "evaluate --by": ["evaluate", *evaluation, "--by", "camera"],
        "evaluate --scores": ["evaluate", *evaluation, "--scores", files.new("scores.csv")],
        "evaluate --pairs, a pair an image": ["evaluate", files.folder, "--pairs", files.pairs],
        "compare": ["compare", *evaluation, "--preset", "fast", "--preset", "paper"],
        "enroll": ["enroll", gallery, files.enrolled],
        "identify": ["identify", gallery, files.image],
        "identify --csv, every image": ["identify", gallery, files.enrolled, "--csv", seen],
        "verify": ["verify", gallery, NAME, files.image],
        "enroll, one more": ["enroll", gallery, files.image, "--identity", NAME],
        "audit": ["audit", gallery],
        "rename": ["rename", gallery, NAME, "another"],
        "remove": ["remove", gallery, "another"],
        "info --images": ["info", gallery, "--images"],
        "refit": ["refit", gallery],
        "refit --preset fast": ["refit", gallery, "--preset", "fast"],
        "sort": ["sort", files.enrolled],
        "sort --into": ["sort", files.enrolled, "--into", files.new("sorted")],
        "embed": ["embed", files.enrolled, "--output", files.new("command.npz")],
        "match": ["match", files.image, files.other_image],
    }
    return {name: partial(hsg, *words) for name, words in arguments.items()}


def python_calls(files):
    gallery = Gallery(files.new("python.hsg"))
    compare_default = partial(compare, files.enrolled, ["default"], files.probes)
    return {
        "evaluate": partial(evaluate, files.enrolled, files.probes),
        "compare(by=)": partial(compare_default, by="camera"),
        "compare, save_scores": lambda: compare_default().save_scores(files.new("saved.csv")),
        "evaluate_pairs": partial(evaluate_pairs, files.folder, files.pairs),
        "enroll": partial(gallery.enroll, files.enrolled),
        "identify, the first call": partial(gallery.identify, files.image),
        "identify": partial(gallery.identify, files.image),
        "identify, every image": lambda: gallery.identify(files.enrolled).to_dicts(),
        "enroll, one more": partial(gallery.enroll, files.image, identity=NAME),
        "audit": gallery.audit,
        "remove": partial(gallery.remove, NAME),
        "refit(preset='fast')": partial(gallery.refit, preset="fast"),
        "sort_faces": partial(sort_faces, files.enrolled),
        "embed_faces": partial(embed_faces, files.enrolled),
        "match_faces": partial(match_faces, files.image, files.other_image),
    }


def print_jobs(title, jobs_by_size, sizes, only):
    print_header(title, *(f"{size:,} images" for size in sizes), "Growth")
    for name in jobs_by_size[0]:
        if only and not name.startswith(tuple(only)):
            continue
        seconds = [timed(jobs[name])[0] for jobs in jobs_by_size]
        growth = "-"
        if len(sizes) > 1:
            growth = f"{(seconds[-1] / seconds[-2]) ** (1 / math.log10(sizes[-1] / sizes[-2])):.1f}"
        print_row(f"`{name}`", *(f"{value:.3f}" for value in seconds), growth)
    print()


def decoded(path):
    samples = read_source(path).samples
    return np.stack([sample.load() for sample in samples]), [sample.identity for sample in samples]


def enroll_and_search(enroll, gallery, probes):
    enrolling, search = timed(lambda: enroll(*gallery))
    return f"{enrolling:.2f} + {1e3 * timed(lambda: search(probes))[0] / len(probes):.1f}"


def engine_search(preset, images, identities):
    return Engine(preset).fit(images, identities).search


def print_presets(presets, files_by_size, sizes):
    galleries = [decoded(files.enrolled) for files in files_by_size]
    probes, _ = decoded(files_by_size[0].probes)
    print_header("Python: s to enroll + ms a probe", *(f"{size:,} images" for size in sizes))
    methods = {"scikit-learn WPCA": whitened_pca("euclidean")}
    methods |= {f"`{preset}`": partial(engine_search, preset) for preset in presets}
    for method, enroll in methods.items():
        enroll(*galleries[0])(probes)  # Imports and compiles.
        print_row(method, *(enroll_and_search(enroll, gallery, probes) for gallery in galleries))
    print()


def main():
    presets = {entry.name for entry in default_registry().entries if entry.kind == "preset"}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, nargs="+", default=[200, 5_000, 50_000])
    parser.add_argument("--table", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--preset", nargs="*", default=sorted(presets - {"photo"}))
    parser.add_argument("--only", nargs="+", help="jobs that start so; a gallery's need enroll")
    chosen = parser.parse_args()
    sizes = sorted(set(chosen.images))
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        names = write_people(folder, sizes[-1] // IMAGES_EACH)
        files = [Files(folder, names[: size // IMAGES_EACH]) for size in sizes]
        if "presets" in chosen.table:
            print_presets(chosen.preset, files, sizes)
        if "commands" in chosen.table:
            title = "Command: s for the whole process"
            print_jobs(title, list(map(commands, files)), sizes, chosen.only)
        if "python" in chosen.table:
            print_jobs("Python: s for the call", list(map(python_calls, files)), sizes, chosen.only)


if __name__ == "__main__":
    main()
