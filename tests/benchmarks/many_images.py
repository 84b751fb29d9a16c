"""`default` on a gallery of many rendered faces, with its selector and without."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from hsgcore import Engine, Gallery
from hsgcore.sources import array_source
from hsgcore.synthetic import synthetic_faces
from tests.benchmarks.commands import Command
from tests.benchmarks.measuring import first_answers, print_header, print_row, timed
from tests.benchmarks.scale import measured

IMAGES_EACH, PROBES = 10, 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=25_000, help="100,000 need about 14 GB")
    images = parser.parse_args().images
    faces, names = map(np.asarray, synthetic_faces(images // IMAGES_EACH, IMAGES_EACH + 1))
    is_probe = np.arange(len(faces)) % (IMAGES_EACH + 1) == 0
    gallery, labels = faces[~is_probe], names[~is_probe]
    probes, truth = faces[is_probe][:PROBES], names[is_probe][:PROBES]

    def engine_speed(method, selector):
        engine = Engine("default", selector=selector)
        building = timed(partial(engine.fit, gallery, labels))[0]
        return measured(method, images, building, partial(first_answers, engine), probes, truth)

    print_header("`Engine`", "Images", "Rank-1 %", "Build s", "Batch, ms a probe", "Alone, ms")
    selecting, exhaustive = engine_speed("selector", None), engine_speed("no selector", "none")
    print(f"\nAlone, the selector is {exhaustive.alone / selecting.alone:.1f} times as fast.\n")

    with tempfile.TemporaryDirectory() as folder:
        file, probe = Path(folder, "many.hsg"), Path(folder, "probe.npy")
        with Gallery.open(file, create=True, preset="default") as stored:
            enrolling = timed(partial(stored.enroll, array_source(gallery, labels)))[0]
        with Gallery.open(file) as stored:
            singles = iter(probes)
            alone = timed(lambda: stored.identify(next(singles)), 21)[0]
        np.save(probe, probes[:1])
        cost = Command.this_and(None)["this version"].median(3, "identify", file, probe)
    print_header("`Gallery`: enroll s", "Alone, ms", "`hsg identify` s", "`hsg identify` GB")
    print_row(*(f"{x:.2f}" for x in (enrolling, 1e3 * alone, cost.seconds, cost.gigabytes)))


if __name__ == "__main__":
    main()
