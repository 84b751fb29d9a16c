"""What a gallery's commands cost: `python -m tests.benchmarks.gallery [million | scale]`."""

import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hsgcore import Gallery
from hsgcore.sources import read_source
from hsgcore.synthetic import synthetic_faces
from tests.benchmarks.commands import Command
from tests.benchmarks.measuring import hsg, in_new_process, print_header, print_row, timed
from tests.benchmarks.scale import FEW_VECTORS, real_embeddings, realistic
from tests.conftest import SHARED

_REPEATS = 5
_MANY_VECTORS = 1_000_000


def costs(folder):
    """Whole processes, on pie-half."""
    protocol, path = SHARED / "protocols" / "pie-half", folder / "pie.hsg"
    probe = read_source(protocol / "probes.csv").samples[0]
    hsg("enroll", folder / "warm.hsg", protocol / "gallery.csv")
    full = timed(lambda: hsg("enroll", path, protocol / "gallery.csv"))[0]

    def on_a_copy(command, *arguments):
        copy = shutil.copy(path, folder / "copy.hsg")
        with open(copy, "rb+") as file:  # Or the command would pay for flushing the copy.
            os.fsync(file)
        return timed(lambda: hsg(command, copy, *arguments))[0]

    print_header("On pie-half", "Seconds", "Of a full enrollment", "Target")
    print_row("`hsg enroll`, 5,777 images", f"{full:.2f}", 1, "")
    for label, command, target in [
        ("`hsg enroll`, one more", ("enroll", probe.file, "--identity", probe.identity), "0.1"),
        ("`hsg remove`, one person whom the fit saw", ("remove", probe.identity), ""),
        ("`hsg identify`, one image", ("identify", probe.file), "1.5 s"),
    ]:
        seconds = np.median([on_a_copy(*command) for _ in range(_REPEATS)])
        print_row(label, f"{seconds:.2f}", f"{seconds / full:.3f}", target and f"under {target}")


def million(folder):
    """Whole processes. `tests.benchmarks.scale commands` compares with another version."""
    vectors, labels, probes, _ = realistic(*real_embeddings(), _MANY_VECTORS)
    command, probe = Command.this_and(None)["this version"], folder / "probe.npy"
    np.save(probe, probes[:1])
    by_size = []
    for count in FEW_VECTORS, len(labels):
        source, path = folder / "vectors.npz", folder / f"{count}.hsg"
        np.savez(source, vectors=vectors[:count], identities=labels[:count])
        by_size.append(
            {
                "`hsg enroll`, all": command.run("enroll", path, source),
                "`hsg identify`, one": command.median(_REPEATS, "identify", path, probe),
                "`hsg enroll`, one more": command.run("enroll", path, probe, "--identity", "new"),
                "`hsg remove`, that one": command.run("remove", path, "new"),
            }
        )
    few, many = by_size
    print_header(f"On {len(labels):,} vectors", "Seconds", "GB", f"Over the time on {FEW_VECTORS}")
    for label, cost in many.items():
        ratio = cost.seconds / few[label].seconds
        print_row(label, *(f"{figure:.2f}" for figure in (cost.seconds, cost.gigabytes, ratio)))


def _enroll_file(path, source):
    with Gallery(path) as gallery:
        return timed(lambda: gallery.enroll(source))[0]


def scale(folder):
    images, identities = synthetic_faces(5000, 20, 32)
    print_header("Synthetic images", "Seconds", "Peak GB", "File GB", "Peak / (2 x file + 1 GB)")
    for count in (25_000, 100_000):
        source, path = folder / "faces.npz", folder / f"{count}.hsg"
        np.savez(source, images=images[:count], identities=identities[:count])
        seconds, peak = in_new_process(_enroll_file, path, source)
        size = path.stat().st_size / 1e9
        share = peak / (2 * size + 1)
        print_row(f"{count:,}", f"{seconds:.0f}", f"{peak:.2f}", f"{size:.2f}", f"{share:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (costs, million, scale)}
    for wanted in sys.argv[1:] or ["costs"]:
        with TemporaryDirectory() as scratch:
            parts[wanted](Path(scratch))
