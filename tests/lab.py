"""Small labelled sets, and `hsg` run in this process."""

import contextlib
import io
import json
import sys
from functools import cache
from typing import NamedTuple
from unittest import mock

from PIL import Image

from hsgcore.cli import main
from hsgcore.registry import default_registry
from hsgcore.sources import array_source
from hsgcore.synthetic import synthetic_faces

SMALL_GROUPS = {"preset": "paper", "group_size": 8, "keep": 2}


def presets():
    """Those that need no pretrained model."""
    entries = (entry for entry in default_registry().entries if entry.kind == "preset")
    return sorted(e.name for e in entries if e.name != "photo" and not e.name.startswith("dlib"))


@cache
def faces(people=10, each=8):
    return synthetic_faces(people, each, size=16)


def source(people=10, each=8):
    return array_source(*faces(people, each))


def write_folder(folder, people=6, each=6):
    for index, (image, name) in enumerate(zip(*faces(people, each), strict=True)):
        (folder / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / name / f"{index % each}.png")
    return folder


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def hsg(*arguments):
    out, err, status = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO(), 0
    with (
        mock.patch.object(sys, "argv", ["hsg", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            status = stop.code
    out.seek(0)
    return Run(status, out.read(), err.getvalue())
