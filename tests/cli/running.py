"""Running the command in this process."""

import sys
from typing import NamedTuple

import pytest

from hsgcore.cli import main


class Finished(NamedTuple):
    status: int
    out: str
    err: str


def command_in(folder, monkeypatch, capfd):
    """A function that runs `hsg` with its arguments, in this folder."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["hsg", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Finished(stopped.value.code, *capfd.readouterr())

    monkeypatch.chdir(folder)
    monkeypatch.delenv("HSG_DEBUG", raising=False)
    return run


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
