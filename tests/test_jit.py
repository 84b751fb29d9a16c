import os
import subprocess
import sys

KERNEL = """
from hsgcore.jit import kernel
from package.inner import step

@kernel
def outer(x):
    return step(x)
"""
INNER = """
from hsgcore.jit import subroutine

@subroutine
def step(x):
    return x + {}
"""
RUN = "from package.outer import outer; print(outer(1), sum(outer.stats.cache_hits.values()))"


def test_the_cache_follows_called_files_and_survives_damage(tmp_path):
    def run():
        """The kernel's result, and whether it came from the cache."""
        variables = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-B", "-c", RUN]
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True).split()

    package = tmp_path / "package"
    package.mkdir()
    (package / "outer.py").write_text(KERNEL)
    (package / "inner.py").write_text(INNER.format(1))
    assert run() == ["2", "0"]
    (package / "inner.py").write_text(INNER.format(5))
    assert run() == ["6", "0"]
    for ending in ("nbi", "nbc"):
        for file in package.rglob(f"*.{ending}"):
            file.write_bytes(b"")
        assert run() == ["6", "0"]
    assert run() == ["6", "1"]
