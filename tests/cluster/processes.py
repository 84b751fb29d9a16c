"""A real scheduler and real workers, each a process of its own on loopback."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from distributed import Client


class Processes:
    """Workers run in an empty folder, and a killed one stays dead."""

    def __init__(self, folder, protocol="tcp", environment=None):
        self.folder, self.protocol, self.workers = folder, protocol, {}
        # With no limit from outside, only the product keeps a worker to its threads.
        unlimited = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
        self.environment = unlimited | (environment or {})
        listing = folder / "scheduler.json"
        self.scheduler = self._start(
            "scheduler",
            *("--port", "0", "--scheduler-file", listing, "--dashboard-address", "127.0.0.1:0"),
        )
        deadline = time.monotonic() + 60
        while not (listing.exists() and listing.read_text().endswith("}")):
            assert self.scheduler.poll() is None, (folder / "log").read_text()
            assert time.monotonic() < deadline
            time.sleep(0.05)
        self.address = json.loads(listing.read_text())["address"]

    def _variables(self, added):
        paths = [
            str(each["PYTHONPATH"]) for each in (added, self.environment) if "PYTHONPATH" in each
        ]
        return self.environment | added | {"PYTHONPATH": os.pathsep.join(paths)}

    def _start(self, role, *arguments, environment=None):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments]
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(
                [*command, "--host", "127.0.0.1", "--protocol", self.protocol, "--no-dashboard"],
                env=self._variables(environment or {}),
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )

    def add_worker(self, threads=1, environment=None):
        process = self._start(
            "worker",
            *(self.address, "--nthreads", str(threads), "--no-nanny", "--memory-limit", "0"),
            *("--local-directory", self.folder, "--dashboard-address", "127.0.0.1:0"),
            environment=environment,
        )
        self.workers[process.pid] = process
        return process.pid

    def kill(self, pid):
        process = self.workers.pop(pid)
        process.kill()
        process.wait()

    def settle(self, client):
        """Wait until the scheduler's workers are just the live ones."""
        deadline = time.monotonic() + 60
        while set(client.run(os.getpid, on_error="ignore").values()) != set(self.workers):
            assert time.monotonic() < deadline, (self.folder / "log").read_text()
            time.sleep(0.05)

    def connect(self, **options):
        return Client(self.address, set_as_default=False, **options)

    def close(self):
        for pid in list(self.workers):
            self.kill(pid)
        self.scheduler.kill()
        self.scheduler.wait()


def install_plugin(folder, version="1.0", change=""):
    """Make `folder` an entry for sys.path that holds the package `outside`."""
    record = folder / f"outside-{version}.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: outside\nVersion: {version}\n")
    (record / "entry_points.txt").write_text("[hsgcore]\noutside = outside_plugin\n")
    code = Path(__file__).with_name("outside_plugin.py").read_text()
    (folder / "outside_plugin.py").write_text(code + change)
    return str(folder)
