import os
from pathlib import Path

import pytest

if "PYTEST_XDIST_WORKER" in os.environ:
    # The test workers already fill the cores, and idle BLAS threads would spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# The many commands that tests start would each compile the source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

SHARED = Path(os.environ.get("HSG_SHARED", Path(__file__).parents[2] / "shared")).resolve()


@pytest.fixture(scope="session")
def shared():
    """The folder that holds `data/` and `protocols/`."""
    if not (SHARED / "protocols").is_dir():
        if os.environ.get("HSG_REQUIRE_REAL_DATA"):
            pytest.fail(f"the real face data is required, but is not in {SHARED}")
        pytest.skip("no real face data")
    return SHARED


@pytest.fixture(autouse=True)
def _isolated(monkeypatch):
    """A test does not see how an earlier one left the command's messages."""
    monkeypatch.setattr("hsgcore.errors._spells_flags", False)


@pytest.fixture(autouse=True, scope="session")
def _no_models(tmp_path_factory):
    """Models on the developer's machine would change which recipe is chosen."""
    os.environ["HSG_MODELS"] = str(tmp_path_factory.mktemp("no-models"))


@pytest.fixture
def models(shared, monkeypatch):
    """Makes the pretrained models present, and gives their folder."""
    monkeypatch.setenv("HSG_MODELS", str(shared / "models"))
    return shared / "models"


def pytest_collection_modifyitems(items):
    for item in items:
        if "shared" in item.fixturenames:
            item.add_marker("real_data")
