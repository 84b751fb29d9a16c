"""What presets gain from the compiled Cholesky solver, over LAPACK through NumPy."""

from unittest.mock import patch

import numpy as np

from hsgcore import Engine
from hsgplugins._ridge import System
from tests.benchmarks.measuring import print_header, print_row, protocol, timed

PRESETS = ["paper", "lbp"]


def by_lapack(system, cross, with_inverse):
    if not with_inverse:
        return np.linalg.solve(system.matrices(), cross.mT).mT.astype(np.float32), None, None
    inverse = system.inverse()
    coefficients = cross @ inverse
    energies = np.vecdot(coefficients @ inverse, coefficients)
    return coefficients, np.einsum("gii->gi", inverse), energies


def search_seconds(engine, probes):
    return timed(lambda: engine.search(probes, top=1), 3)[0]


def main():
    images, labels, probes, _ = protocol("yaleb-half")
    print_header("Preset, on yaleb-half", "Times as fast as with LAPACK")
    for preset in PRESETS:
        engine = Engine(preset).fit(images, labels)
        compiled = search_seconds(engine, probes)
        with patch.object(System, "solve", by_lapack):
            print_row(f"`{preset}`", f"{search_seconds(engine, probes) / compiled:.2f}")


if __name__ == "__main__":
    main()
