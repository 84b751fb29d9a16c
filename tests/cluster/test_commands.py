"""The commands, galleries and comparisons, on a cluster that speaks only TLS."""

import json
import shutil
import subprocess
import time

import dask
import numpy as np
import pytest
from distributed import Security

from hsgcore import Gallery
from hsgcore.backends.dask import connect
from hsgcore.errors import ClusterError
from hsgcore.evaluation import compare
from hsgcore.gallery.contents import Contents
from tests.cluster.answers import SEVERAL_BLOCKS
from tests.cluster.processes import Processes

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl command")

PREFIX = "DASK_DISTRIBUTED__COMM__"
RECIPE = ["--preset", "paper", "--grouper", "random", "--set", "levels.1.group_size=2"]
RECIPE += ["--set", "levels.1.keep=1"]


def tls_variables(folder):
    """As docs/cluster.md has it."""
    key, cert = str(folder / "key.pem"), str(folder / "cert.pem")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 365 -subj /CN=hsg"
    subprocess.run([*command.split(), "-keyout", key, "-out", cert], check=True)
    variables = {f"{PREFIX}REQUIRE_ENCRYPTION": "True", f"{PREFIX}TLS__CA_FILE": cert}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        variables |= {f"{PREFIX}TLS__{role}__CERT": cert, f"{PREFIX}TLS__{role}__KEY": key}
    return variables


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    return tls_variables(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def processes(tmp_path_factory, tls):
    started = Processes(tmp_path_factory.mktemp("cluster"), "tls", tls)
    yield started
    started.close()


@pytest.fixture(scope="module")
def connection(processes, tls):
    cert, key = (tls[f"{PREFIX}TLS__CLIENT__{part}"] for part in ("CERT", "KEY"))
    security = Security(True, tls_ca_file=cert, tls_client_cert=cert, tls_client_key=key)
    with processes.connect(security=security) as connected:
        yield connected


def work_done(client):
    """How many tasks of each kind have finished."""
    return client.run_on_scheduler(
        lambda dask_scheduler: {
            name: prefix.state_counts["memory"]
            for name, prefix in dask_scheduler.task_prefixes.items()
        }
    )


@pytest.fixture
def on_cluster(hsg, client, processes, tls):
    """Runs a command on the cluster, where it must cause work of this kind."""

    def run(kind, *arguments):
        before = work_done(client).get(kind, 0)
        remote = hsg(*arguments, "--scheduler", processes.address, **tls)
        assert remote.returncode == 0, remote.stderr
        assert "Traceback" not in remote.stderr
        assert work_done(client)[kind] > before
        return remote.stdout

    return run


def test_evaluate(on_cluster, hsg):
    command = "evaluate", "people", *RECIPE, "--json"
    remote, local = (
        json.loads(on_cluster("hsg-survivors", *command)),
        json.loads(hsg(*command).stdout),
    )
    assert remote["rank1"] > 0.3
    for key in ("rank1", "gallery", "probes", "levels", "recipe"):
        assert remote[key] == local[key]
    assert remote["cmc"][:10] == local["cmc"][:10]


def test_compare_sends_whole_trials(on_cluster, photos):
    printed = on_cluster(
        "hsg-run-trial", "compare", "people", *RECIPE, "--grid", "keep=2,3", "--json"
    )
    recipe = {"preset": "paper", "grouper": "random", "levels": SEVERAL_BLOCKS["levels"]}
    local = compare(photos / "people", {"paper": recipe}, grid={"keep": [2, 3]})
    found = [each["rank1"] for each in json.loads(printed)["results"]]
    assert found == pytest.approx([each.cmc[0] for each in local.evaluations])


def assert_same_matches(found, expected):
    assert [match.identity for match in found] == [match.identity for match in expected]
    for ours, theirs in zip(found, expected, strict=True):
        assert [c.identity for c in ours.candidates] == [c.identity for c in theirs.candidates]
        scores = [[c.score for c in match.candidates] for match in (ours, theirs)]
        np.testing.assert_allclose(*scores, atol=5e-3)


def test_enroll_and_identify(on_cluster, photos, tmp_path):
    on_cluster("hsg-shard", "enroll", tmp_path / "remote.hsg", "people", *RECIPE)
    printed = on_cluster("hsg-survivors", "identify", tmp_path / "remote.hsg", "visitors", "--json")
    recipe = {"preset": "paper", "grouper": "random", "levels": SEVERAL_BLOCKS["levels"]}
    with Gallery.open(tmp_path / "local.hsg", create=True, **recipe) as local:
        local.enroll(photos / "people")
        expected = local.identify(photos / "visitors")
    for face, match in zip(json.loads(printed), expected, strict=True):
        assert face["identity"] == match.identity
        assert face["candidates"][0]["identity"] == match.candidates[0].identity


def test_a_gallery_is_read_in_blocks_and_again_for_a_lost_worker(
    client, processes, faces, tmp_path, monkeypatch
):
    images, identities, probes = faces
    with Gallery.open(tmp_path / "g.hsg", create=True, preset="paper", **SEVERAL_BLOCKS) as local:
        local.enroll(images, identities)
        expected = local.identify(probes)
    sizes, read = [], Contents.features
    monkeypatch.setattr(
        Contents, "features", lambda held, rows: sizes.append(len(rows)) or read(held, rows)
    )
    with Gallery.open(tmp_path / "g.hsg", client=client) as gallery:
        assert_same_matches(gallery.identify(probes), expected)
        processes.kill(next(iter(processes.workers)))
        assert_same_matches(gallery.identify(probes), expected)
    # The blocks come first, and then the rows that the acceptor compares.
    assert max(sizes[:4]) < len(images) / 3
    assert sum(sizes[:4]) == len(images) > max(sizes)
    deadline = time.monotonic() + 10
    while any(client.has_what().values()):
        assert time.monotonic() < deadline


def test_another_certificate_is_refused(processes, tmp_path, monkeypatch):
    monkeypatch.setattr("hsgcore.backends.dask.connection.CONNECT_SECONDS", 0.5)
    names = tls_variables(tmp_path).items()
    settings = {name.removeprefix("DASK_").lower().replace("__", "."): v for name, v in names}
    with (
        dask.config.set(settings),
        pytest.raises(ClusterError, match="certificate verify failed"),
    ):
        connect(processes.address).__enter__()


def test_without_certificates_the_variables_are_named(hsg, processes):
    run = hsg("evaluate", "people", "--scheduler", processes.address)
    assert (run.returncode, run.stdout) == (1, "")
    _chosen_preset, error = run.stderr.splitlines()
    assert error.startswith("Error: cannot reach the scheduler")
    assert f"{PREFIX}TLS__CA_FILE" in error
