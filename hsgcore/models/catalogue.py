"""The models that built-in plugins use, and where their files are."""

import hashlib
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_cache_path

from hsgcore.errors import InputError

T = TypeVar("T")

_loading = threading.Lock()


def folder() -> Path:
    """The folder of the model files: $HSG_MODELS, or else one in the user's cache."""
    if chosen := os.environ.get("HSG_MODELS"):
        return Path(chosen).expanduser().absolute()
    return user_cache_path("hsgcore", appauthor=False) / "models"


@dataclass(frozen=True)
class Model:
    """A pretrained file, pinned by its hash."""

    name: str
    file_name: str
    size: int
    """In bytes."""
    licence: str
    url: str
    sha256: str
    packed_sha256: str | None = None
    """The hash of the download, where that is the file packed with bzip2."""

    @property
    def path(self) -> Path:
        return folder() / self.file_name

    @property
    def is_present(self) -> bool:
        return os.path.isfile(self.path)

    @property
    def manual_steps(self) -> str:
        """How to install the model from a machine that is online."""
        unpack = ", unpack it with bunzip2" if self.packed_sha256 else ""
        return f"download {self.url}{unpack} and save it as {self.path}"

    def read(self) -> bytes:
        """The file's contents, checked against the hash."""
        if not self.is_present:
            raise InputError(
                f"the {self.name} model is missing. Run `hsg models fetch`, or {self.manual_steps}"
            )
        try:
            with self.path.open("rb") as file:
                contents = file.read(self.size + 1)
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from None
        if hashlib.sha256(contents).hexdigest() != self.sha256:
            raise InputError(
                f"{self.path} is damaged, or is another model. `hsg models fetch` replaces it."
            )
        return contents

    def load(self, parse: Callable[..., T], *arguments: object) -> T:
        """`parse(contents, *arguments)`, done once in each process."""
        with _loading:
            return _loaded(self, self.path, parse, arguments)


@cache
def _loaded(model: Model, path: Path, parse: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """The path is part of the cache's key, since HSG_MODELS may change."""
    return parse(model.read(), *arguments)


MODELS = {
    "yunet": Model(
        name="yunet",
        file_name="yunet_s_640_640.onnx",
        size=232_589,
        licence="Apache-2.0",
        url="https://github.com/ShiqiYu/libfacedetection.train/raw/"
        "0047ac24afb1a50a0c6105001c89d1b5b805dbf1/onnx/yunet_s_640_640.onnx",
        sha256="8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    ),
    "resnet": Model(
        name="resnet",
        file_name="dlib_face_recognition_resnet_model_v1.dat",
        size=22_466_066,
        licence="public domain",
        url="https://github.com/davisking/dlib-models/raw/"
        "fd81b6308a6a73d4ce08859eb2f4b628a21e27a2/dlib_face_recognition_resnet_model_v1.dat.bz2",
        sha256="55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30",
        packed_sha256="abb1f61041e434465855ce81c2bd546e830d28bcbed8d27ffbe5bb408b11553a",
    ),
}


def missing() -> list[Model]:
    """The models whose files are not in the folder."""
    return [model for model in MODELS.values() if not model.is_present]
