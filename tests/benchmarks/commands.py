"""The time and memory of a whole `hsg` process."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hsgcore.cli import SOME_IMAGES_UNUSED
from tests.benchmarks.measuring import HSG

# A child's peak memory starts at its parent's size, so a small process stands between.
_MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
unit = 1 if sys.platform == "darwin" else 1024
print(json.dumps([seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e9]))
sys.exit(status)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float


@dataclass(frozen=True)
class Command:
    program: Path
    environment: dict[str, str]

    @classmethod
    def this_and(cls, baseline):
        """This version's command and, given its path, another's, by name."""
        # Like an installed package, a clone gets its byte code.
        variables = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
        commands = {"this version": cls(HSG, variables)}
        if baseline:
            commands["baseline"] = cls(baseline, variables | {"PYTHONPATH": ""})
        return commands

    def run(self, *arguments, **variables):
        command = [sys.executable, "-c", _MEASURE, self.program, *map(str, arguments)]
        done = subprocess.run(command, env=self.environment | variables, capture_output=True)
        if done.returncode not in (0, SOME_IMAGES_UNUSED):
            raise RuntimeError(done.stderr.decode())
        return Cost(*json.loads(done.stdout))

    def median(self, repeats, *arguments):
        return sorted(self.run(*arguments) for _ in range(repeats))[repeats // 2]
