"""The elastic matcher flat and at the last level, as a gallery of PIE images grows."""

import time

import numpy as np

from hsgcore import Engine
from hsgplugins.presets.default import RECIPE as DEFAULT
from tests.benchmarks.distortions import blotches, distorted
from tests.benchmarks.measuring import first_answers, print_header, print_row, protocol

*VECTOR_BRANCHES, ELASTIC_BRANCH = DEFAULT["branches"]
RECIPES = {
    "Without": {"preset": "default", "branches": VECTOR_BRANCHES},
    "Flat": {"extractors": ELASTIC_BRANCH["extractors"], "matcher": "elastic", "flat": True},
    "Last level": {"preset": "default"},
}
SIZES = [300, 1500, 5777]
PROBES = 200


def main():
    images, enrolled, probes, labels = protocol("pie-half")
    random = np.random.default_rng(0)
    order, asked = random.permutation(len(images)), random.permutation(len(probes))[:PROBES]
    both = np.concatenate([probes[asked], distorted(probes[asked], blotches)])
    print_header("Images", "Elastic", "Rank-1", "Rank-1, covered", "CPU time over the last level's")
    for size in SIZES:
        rank1, seconds = {}, {}
        for name, recipe in RECIPES.items():
            engine = Engine(**recipe).fit(images[order[:size]], enrolled[order[:size]])
            start = time.process_time()
            answers = first_answers(engine, both)
            seconds[name] = time.process_time() - start
            rank1[name] = 100 * (answers.reshape(2, -1) == labels[asked]).mean(axis=1)
        for name in RECIPES:
            ratio = seconds[name] / seconds["Last level"]
            print_row(f"{size:,}", name, *(f"{value:.1f}" for value in (*rank1[name], ratio)))


if __name__ == "__main__":
    main()
