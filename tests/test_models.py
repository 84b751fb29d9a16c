import bz2
import hashlib
import io
import json
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from typer.testing import CliRunner

from hsgcore import models
from hsgcore.cli import models as command
from hsgcore.errors import InputError

CONTENTS = {"yunet": b"plain" * 50_000, "resnet": b"packed" * 50_000}
DOWNLOADS = {"yunet": CONTENTS["yunet"], "resnet": bz2.compress(CONTENTS["resnet"])}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.lstrip("/")
        self.server.requests.append(name)
        if self.server.fault == "absent":
            self.send_error(404)
            return
        body = DOWNLOADS[name]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        faults = {"cut short": body[: len(body) // 2], "altered": body[::-1]}
        self.wfile.write(faults.get(self.server.fault, body))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HSG_MODELS", str(tmp_path / "models"))
    return tmp_path / "models"


@pytest.fixture(autouse=True)
def server(folder, monkeypatch):
    """Every model's address leads to this server."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.fault = [], None
        for name, model in models.MODELS.items():
            local = replace(
                model,
                url=f"http://127.0.0.1:{server.server_port}/{name}",
                size=len(CONTENTS[name]),
                sha256=hashlib.sha256(CONTENTS[name]).hexdigest(),
                packed_sha256=model.packed_sha256 and hashlib.sha256(DOWNLOADS[name]).hexdigest(),
            )
            monkeypatch.setitem(models.MODELS, name, local)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_fetch_unpacks_reports_progress_and_leaves_only_the_models(folder):
    reports = []
    assert models.fetch(progress=lambda *report: reports.append(report)) == [
        *models.MODELS.values()
    ]
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {
        model.file_name: CONTENTS[name] for name, model in models.MODELS.items()
    }
    done = [count for task, count, _ in reports if task == "Fetching yunet"]
    assert done == sorted(done)
    assert done[0] < done[-1] == len(CONTENTS["yunet"])
    assert models.missing() == []


def test_only_what_is_asked_for_and_not_sound_is_fetched(server):
    models.fetch("yunet")
    assert models.fetch("yunet") == []
    assert [model.name for model in models.missing()] == ["resnet"]
    models.MODELS["yunet"].path.write_bytes(b"damaged")
    with pytest.raises(InputError, match="damaged"):
        models.MODELS["yunet"].read()
    models.fetch("yunet")
    assert models.MODELS["yunet"].read() == CONTENTS["yunet"]
    assert server.requests == ["yunet", "yunet"]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("absent", "404"), ("cut short", "connection failed|wrong hash"), ("altered", "wrong hash")],
)
@pytest.mark.parametrize("name", CONTENTS)
def test_a_failed_download_leaves_nothing(server, folder, name, fault, reason):
    server.fault = fault
    with pytest.raises(InputError, match=reason):
        models.fetch(name)
    assert list(folder.iterdir()) == []


def test_an_interrupted_download_leaves_nothing(folder):
    def interrupt(*report):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        models.fetch(progress=interrupt)
    assert list(folder.iterdir()) == []


def test_offline_it_says_which_file_to_put_where(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError) as raised:
        models.fetch("resnet")
    model = models.MODELS["resnet"]
    assert all(part in str(raised.value) for part in (model.url, "bunzip2", str(model.path)))


def test_a_missing_model_is_not_downloaded_unasked(server):
    with pytest.raises(InputError, match="hsg models fetch"):
        models.MODELS["yunet"].read()
    assert server.requests == []


def test_bad_requests_are_refused(server, folder):
    with pytest.raises(InputError, match="Did you mean 'yunet'"):
        models.fetch("resnet", "yunat")
    folder.write_text("a file, not a folder")
    with pytest.raises(InputError, match=r"cannot write to .*HSG_MODELS"):
        models.fetch()
    assert server.requests == []


def test_the_command_lists_and_fetches():
    def present():
        listing = json.loads(CliRunner().invoke(command.app, ["--json"]).stdout)
        return {model["name"]: model["present"] for model in listing}

    assert present() == {"yunet": False, "resnet": False}
    assert CliRunner().invoke(command.app, ["fetch", "resnet"]).exit_code == 0
    assert present() == {"yunet": False, "resnet": True}
    assert "Apache-2.0" in CliRunner().invoke(command.app, []).stdout


@pytest.mark.parametrize(
    ("is_terminal", "typed", "fetches"),
    [(True, "y\n", True), (True, "\ny\n", False), (True, "", False), (False, "y\n", False)],
)
def test_only_a_terminal_is_asked_and_only_once(server, monkeypatch, is_terminal, typed, fetches):
    class Stream(io.StringIO):
        def isatty(self):
            return is_terminal

    monkeypatch.setattr(command, "_has_asked", False)
    monkeypatch.setattr("sys.stdin", Stream(typed))
    monkeypatch.setattr("sys.stderr", Stream())
    assert [command.offer_to_fetch(), command.offer_to_fetch()] == [fetches, False]
    assert sys.stderr.getvalue().count("[y/N]") == is_terminal
    assert len(server.requests) == (2 if fetches else 0)
