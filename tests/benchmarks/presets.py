"""Rank-1 and wall time of every preset, flat and hierarchical, as a Markdown table.

python -m tests.benchmarks.presets [--preset NAME ...] [--protocol NAME ...]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tomli_w

from hsgcore.registry import default_registry
from tests.benchmarks.measuring import HSG, print_header, print_row
from tests.conftest import SHARED

PROTOCOLS = ["orl-5", "yaleb-half", "pie-half"]
SHAPES = {"flat": True, "hierarchical": False}
LIMIT_SECONDS = 300
FAILED = "failed"


def measured(preset, protocol, flat):
    """One cell: `hsg evaluate` in a new process, so start-up and decoding count."""
    lists = SHARED / "protocols" / protocol
    with tempfile.TemporaryDirectory() as folder:
        # A recipe file can also turn a flat preset into a hierarchy.
        recipe = Path(folder) / "recipe.toml"
        recipe.write_text(tomli_w.dumps({"preset": preset, "flat": flat}), encoding="utf-8")
        sources = [lists / "gallery.csv", "--probes", lists / "probes.csv"]
        command = [HSG, "evaluate", *sources, "--recipe", recipe, "--json"]
        start = time.perf_counter()
        try:
            done = subprocess.run(
                command, capture_output=True, text=True, timeout=LIMIT_SECONDS, check=True
            )
        except subprocess.SubprocessError as error:
            print(f"{preset} on {protocol}: {error}\n{error.stderr or ''}", file=sys.stderr)
            return FAILED
        seconds = time.perf_counter() - start
    return f"{100 * json.loads(done.stdout)['rank1']:.1f} ({seconds:.1f} s)"


def main(arguments=None):
    registry = default_registry()
    registered = sorted(entry.name for entry in registry.entries if entry.kind == "preset")
    # Those with a detector have pages of their own, and the default is too slow to run flat.
    for_crops = [name for name in registered if "detector" not in registry.preset(name).recipe]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--preset", nargs="+", action="extend", choices=registered)
    parser.add_argument("--protocol", nargs="+", action="extend", metavar="NAME")
    chosen = parser.parse_args(arguments)
    protocols = chosen.protocol or PROTOCOLS
    for protocol in protocols:
        if not (SHARED / "protocols" / protocol).is_dir():
            parser.error(f"no protocol {protocol} in {SHARED / 'protocols'}; set HSG_SHARED")

    print_header("Preset", *(f"{name}, {shape}" for name in protocols for shape in SHAPES))
    failed = False
    for preset in chosen.preset or for_crops:
        cells = [measured(preset, name, flat) for name in protocols for flat in SHAPES.values()]
        print_row(f"`{preset}`", *cells)
        failed |= FAILED in cells
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
