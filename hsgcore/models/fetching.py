"""Downloading models from their makers."""

import bz2
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from hsgcore.errors import InputError, suggestion
from hsgcore.models.catalogue import MODELS, Model, folder

_TIMEOUT_SECONDS = 30


def fetch(*names: str, progress: Callable[[str, int, int], None] | None = None) -> list[Model]:
    """Download the named models, or all of them, and return those that were downloaded.

    A sound file is left alone and a damaged one is replaced. `progress` is told the task, the
    bytes that have arrived and their total.
    """
    for name in names:
        if name not in MODELS:
            raise InputError(f"unknown model {name!r}. {suggestion(name, MODELS)}")
    needed = [
        MODELS[name] for name in dict.fromkeys(names or MODELS) if not _is_sound(MODELS[name])
    ]
    for model in needed:
        try:
            folder().mkdir(parents=True, exist_ok=True)
            # The file gets its name only when it is whole.
            with TemporaryDirectory(prefix=".fetching-", dir=folder()) as scratch:
                _download(model, Path(scratch), _ProgressBar(model, progress)).replace(model.path)
        except OSError as error:
            raise InputError(
                f"cannot write to {folder()}: {error.strerror}. HSG_MODELS can name another folder."
            ) from None
    return needed


def _is_sound(model: Model) -> bool:
    try:
        model.read()
    except InputError:
        return False
    return True


def _download(model: Model, scratch: Path, bar: "_ProgressBar") -> Path:
    import pooch
    import requests

    # pooch.retrieve would log to the terminal, and keep a copy beside the unpacked file.
    download = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16, timeout=_TIMEOUT_SECONDS)
    path = scratch / model.file_name
    try:
        download(model.url, str(path), None)
    except requests.RequestException as error:
        if error.response is None:
            reason = "the connection failed"
        else:
            reason = f"the server answered {error.response.status_code}"
        raise InputError(
            f"cannot download the {model.name} model: {reason}. "
            f"To install it by hand, {model.manual_steps}"
        ) from None
    if pooch.file_hash(str(path)) != (model.packed_sha256 or model.sha256):
        raise InputError(
            f"the download of the {model.name} model has the wrong hash, and was discarded. "
            f"Try again, or {model.manual_steps}"
        )
    if model.packed_sha256:
        path.write_bytes(bz2.decompress(path.read_bytes()))
    return path


@dataclass
class _ProgressBar:
    """Passes on what pooch tells a tqdm bar."""

    model: Model
    progress: Callable[[str, int, int], None] | None
    total: int = 0
    done: int = 0

    def update(self, count: int) -> None:
        self.done += count
        total = self.total or self.model.size
        if self.progress:
            self.progress(f"Fetching {self.model.name}", min(self.done, total), total)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass
