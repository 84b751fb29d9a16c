"""`hsg identify` of one photo against a small gallery: the whole process."""

import argparse
import tempfile
from pathlib import Path

from tests.benchmarks.commands import Command
from tests.benchmarks.measuring import print_header, print_row
from tests.conftest import SHARED

REPEATS = 9
CLUB = SHARED / "protocols/lfw-club"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path, help="another version's hsg, run with `default`")
    programs = Command.this_and(parser.parse_args().baseline)
    runs = [("baseline", "default"), ("this version", "default"), ("this version", "photo")]
    photo = CLUB / (CLUB / "probes.csv").read_text().splitlines()[1].split(",")[0]
    print_header("Program", "Preset", "Seconds", "CPU s", "Over the first row", "No kernels cached")
    first = None
    for name, preset in (run for run in runs if run[0] in programs):
        with tempfile.TemporaryDirectory() as folder:
            hsg, gallery = programs[name], Path(folder, "club.hsg")
            hsg.run("enroll", gallery, CLUB / "gallery.csv", "--preset", preset)
            usual = hsg.median(REPEATS, "identify", gallery, photo)
            cold = hsg.run("identify", gallery, photo, NUMBA_CACHE_DIR=folder)
        first = first or usual
        figures = usual.seconds, usual.cpu_seconds, usual.seconds / first.seconds, cold.seconds
        print_row(name, f"`{preset}`", *(f"{figure:.2f}" for figure in figures))


if __name__ == "__main__":
    main()
