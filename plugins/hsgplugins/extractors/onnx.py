"""Embeddings from a neural network of the user's choice."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.arrays import resized
from hsgcore.contracts import Floats, Form
from hsgcore.errors import InputError, RecipeError, suggestion
from hsgcore.options import Several, Size

# In protobuf's encoding: a tensor's `external_data` (field 13), with the key "location".
_EXTERNAL_WEIGHTS = re.compile(rb"\x6a.{1,2}\x0a\x08location\x12", re.DOTALL)
_ARCFACE_SIDE = 112
_ARCFACE_TEMPLATE = np.array(
    [
        (38.2946, 51.6963),
        (73.5318, 51.5014),
        (56.0252, 71.7366),
        (41.5493, 92.3655),
        (70.7299, 92.2041),
    ],
    np.float32,
)


@dataclass
class Onnx:
    """The output of an ONNX embedding model, run by OpenCV's dnn module."""

    model: Annotated[Path, Field(description="the .onnx file")]
    # No default: OpenCV runs many models at a wrong size without complaint.
    size: Annotated[Size, Field(description="WIDTHxHEIGHT of the model's input")]
    channels: Annotated[Literal["rgb", "bgr", "grey"], Field(description="channel order")] = "rgb"
    layout: Annotated[Literal["nchw", "nhwc"], Field(description="order of the axes")] = "nchw"
    mean: Annotated[
        Several[float], Field(description="taken from levels of 0 to 255; one, or one a channel")
    ] = (127.5,)
    std: Annotated[Several[float], Field(description="then divides them; likewise")] = (127.5,)
    output: Annotated[
        str | None, Field(description="the name of the output to use, if the model has several")
    ] = None
    align: Annotated[
        Literal["arcface", "none"], Field(description="the template for faces with landmarks")
    ] = "arcface"

    takes: ClassVar[Form] = "image"
    gives: ClassVar[Form] = "vector"
    stateless: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self.model = Path(self.model).expanduser().absolute()
        if not self.model.is_file():
            raise InputError(f"onnx: there is no model file {self.model}")
        if not {len(self.mean), len(self.std)} <= {1, 3 if self.colour else 1}:
            raise RecipeError("onnx: mean and std each take one number, or one for each channel")
        if not np.isfinite([*self.mean, *self.std]).all() or min(self.std) <= 0:
            raise RecipeError("onnx: mean and std must be finite, and std above zero")
        self._idle: list[Any] = []

    def __getstate__(self) -> dict[str, Any]:
        # A worker gets the file's contents, and builds its own networks: they do not pickle.
        return {**vars(self), "_contents": self._contents, "_idle": []}

    @property
    def colour(self) -> bool:
        return self.channels != "grey"

    @property
    def input_size(self) -> tuple[int, int]:
        return self.size[1], self.size[0]

    @property
    def template(self) -> Floats | None:
        """ArcFace's, scaled to the input's height and centred across it."""
        if self.align == "none":
            return None
        width, height = self.size
        points = _ARCFACE_TEMPLATE * (height / _ARCFACE_SIDE)
        return np.add(points, [(width - height) / 2, 0], dtype=np.float32)

    @cached_property
    def fingerprint(self) -> str:
        return f"sha256:{hashlib.sha256(self._contents).hexdigest()}"

    @cached_property
    def _contents(self) -> bytes:
        """Read once, so that what runs is what was hashed."""
        try:
            contents = self.model.read_bytes()
        except OSError as error:
            raise InputError(f"onnx: cannot read {self.model}: {error.strerror}") from None
        if not contents:
            raise InputError(f"onnx: {self.model} is empty")
        if _EXTERNAL_WEIGHTS.search(contents):
            raise InputError(
                f"onnx: {self.model} keeps weights in another file, which its hash would miss. "
                "Make it self-contained with onnx.save(onnx.load(OLD), NEW)."
            )
        return contents

    def transform(self, batch: Floats) -> Floats:
        outputs = []
        with self._network() as network:
            names = list(network.getUnconnectedOutLayersNames())
            chosen = self._output_index(names)
            # One image a pass: many models are exported with their batch size fixed at one.
            for image in self._inputs(batch):
                network.setInput(np.ascontiguousarray(image[None]))
                outputs.append(network.forward(names)[chosen].astype(np.float32).ravel())
        vectors = np.stack(outputs)
        if not np.isfinite(vectors).all():
            raise InputError(f"onnx: {self.model} gave NaN or infinity. Check mean and std.")
        return vectors

    def _output_index(self, names: list[str]) -> int:
        if self.output in names:
            return names.index(self.output)
        if self.output is not None:
            advice = suggestion(self.output, names)
            raise RecipeError(f"onnx: {self.model} has no output {self.output!r}. {advice}")
        if len(names) > 1:
            raise RecipeError(
                f"onnx: {self.model} has the outputs {', '.join(map(repr, sorted(names)))}. "
                "Name the one that is the embedding with the option output=NAME."
            )
        return 0

    def _inputs(self, batch: Floats) -> Floats:
        images = resized(batch, self.input_size)
        if images.ndim == 3:
            images = np.repeat(images[..., None], 3 if self.colour else 1, axis=3)
        if self.channels == "bgr":
            images = images[..., ::-1]
        images = (images * 255 - np.array(self.mean, np.float32)) / np.array(self.std, np.float32)
        return np.moveaxis(images, 3, 1) if self.layout == "nchw" else images

    @contextmanager
    def _network(self) -> Iterator[Any]:
        """Lend a network, which serves one thread at a time."""
        import cv2

        try:
            try:
                network = self._idle.pop()
            except IndexError:
                network = cv2.dnn.readNetFromONNX(np.frombuffer(self._contents, np.uint8))
            yield network
        except cv2.error as error:
            raise InputError(
                f"onnx: OpenCV cannot run {self.model}. It must be an ONNX model "
                f"that takes size={self.size[0]}x{self.size[1]}, channels={self.channels} and "
                f"layout={self.layout}. OpenCV says: {' '.join(error.err.split())}"
            ) from None
        self._idle.append(network)


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("onnx", Onnx, api=1)
