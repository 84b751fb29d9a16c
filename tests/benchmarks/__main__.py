"""One benchmark, as Markdown tables."""

import argparse
import subprocess
import sys
from pathlib import Path

BENCHMARKS = sorted(
    path.stem
    for path in Path(__file__).parent.glob("[a-z]*.py")
    if '__name__ == "__main__"' in path.read_text("utf-8")
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("benchmark", choices=BENCHMARKS)
chosen, options = parser.parse_known_args()
sys.exit(subprocess.call([sys.executable, "-m", f"tests.benchmarks.{chosen.benchmark}", *options]))
