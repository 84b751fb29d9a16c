"""dlib's face ResNet (King 2017), read from dlib's own file and run on onnxruntime."""

import re
from collections.abc import Iterator
from math import isqrt, prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Floats
from hsgplugins._onnx_graph import Graph, session

CHIP_SIDE = 150

_MEAN_RGB = np.array([122.782, 117.001, 104.298], np.float32)
_CHIPS_AT_ONCE = 4
"""More would push the feature maps out of the processor's cache."""
# dlib writes an integer as its length in bytes and then those bytes, the lowest first.
_INTEGER = rb"(\x01.|\x02..|\x03...)"
# A layer's name and settings, then its tensor: version 2, four dimensions and the raw floats.
_TENSOR = re.compile(rb"(?:con_4|affine_|fc_2\x01\x80\x02\x00\x01)\x01\x02" + _INTEGER * 4, re.S)


class _Block(NamedTuple):
    """A residual block. Its limits are the largest magnitudes that it reached on 100 faces."""

    stride: int
    hidden_limit: float
    residual_limit: float
    output_limit: float


_STEM_LIMIT = 8.5
_STEM_OUTPUT_SIDE = 35
_BLOCKS = (
    _Block(1, 8.4, 7.0, 10.7),
    _Block(1, 7.6, 9.5, 14.1),
    _Block(1, 6.1, 11.0, 20.8),
    _Block(2, 7.5, 8.6, 10.7),
    _Block(1, 6.0, 6.9, 14.4),
    _Block(1, 5.7, 7.9, 19.6),
    _Block(1, 5.9, 7.1, 20.1),
    _Block(2, 7.5, 8.8, 10.3),
    _Block(1, 4.1, 4.9, 11.5),
    _Block(1, 5.4, 6.2, 12.9),
    _Block(2, 7.0, 12.4, 12.4),
    _Block(1, 4.7, 7.2, 11.4),
    _Block(1, 3.3, 3.0, 10.3),
    _Block(2, 6.5, 4.4, 5.0),
)


class ResNet:
    """The network in dlib_face_recognition_resnet_model_v1.dat. A damaged file is a ValueError.

    If `quantized`, weights and feature maps have 8 bits; otherwise it computes what dlib does.
    """

    def __init__(self, contents: bytes, quantized: bool) -> None:
        *tensors, projection = _tensors(contents)
        if len(tensors) != 2 + 4 * len(_BLOCKS):
            raise ValueError("this is another network")
        self._session = session(_Builder(quantized).model(_convolutions(tensors), projection))

    def __call__(self, chips: NDArray[Any]) -> Floats:
        """(n, 150, 150, 3) RGB levels from 0 to 255, to (n, 128) embeddings."""
        embeddings = []
        for start in range(0, len(chips), _CHIPS_AT_ONCE):
            batch = _in_cells(chips[start : start + _CHIPS_AT_ONCE])
            embeddings += self._session.run(None, {"chips": batch})
        return np.concatenate(embeddings)


def _in_cells(images: NDArray[Any]) -> Floats:
    """(n, h, w, 3) as (n, h / 2, w / 2, 12), with each 2x2 cell of pixels as one.

    onnxruntime's fast 8-bit convolution needs a multiple of four channels.
    """
    count, height, width, _ = images.shape
    cells = images.reshape(count, height // 2, 2, width // 2, 6).swapaxes(2, 3)
    return np.ascontiguousarray(cells, np.float32).reshape(count, height // 2, width // 2, 12)


class _Convolution(NamedTuple):
    filters: Floats
    """(outputs, inputs, rows, columns)."""
    biases: Floats


def _tensors(contents: bytes) -> Iterator[Floats]:
    position = 0
    while found := _TENSOR.search(contents, position):
        count = prod(int.from_bytes(size[1:], "little") for size in found.groups())
        yield np.frombuffer(contents, "<f4", count, found.end())
        position = found.end() + 4 * count


def _convolutions(tensors: list[Floats]) -> Iterator[_Convolution]:
    """Each convolution, with the scaling that follows it folded in."""
    inputs = 3
    for parameters, affine in zip(tensors[::2], tensors[1::2], strict=True):
        scales, shifts = affine.reshape(2, -1)
        filters, biases = np.split(parameters, [-len(scales)])
        side = isqrt(len(filters) // len(scales) // inputs)
        filters = filters.reshape(len(scales), inputs, side, side) * scales[:, None, None, None]
        yield _Convolution(filters, biases * scales + shifts)
        inputs = len(scales)


class _Maps(NamedTuple):
    """A tensor of the graph, and the range that its 8 bits cover."""

    name: str
    low: float
    high: float

    @property
    def step(self) -> float:
        return (self.high - self.low) / 255


class _Builder:
    """Writes the graph. onnxruntime turns each operator between two roundings into an 8-bit one."""

    def __init__(self, quantized: bool) -> None:
        self._graph, self._quantized = Graph(), quantized

    def model(self, layers: Iterator[_Convolution], projection: Floats) -> bytes:
        maps, side = self._stem(next(layers)), _STEM_OUTPUT_SIDE
        for block in _BLOCKS:
            maps = self._block(maps, side, block, next(layers), next(layers))
            side //= block.stride
        pooled = self._graph.node("ReduceMean", maps.name, axes=[2, 3], keepdims=0)
        embeddings = self._graph.node("MatMul", pooled, projection.reshape(-1, 128))
        return self._graph.model(
            {"chips": ["n", CHIP_SIDE // 2, CHIP_SIDE // 2, 12]}, {embeddings: ["n", 128]}
        )

    def _stem(self, layer: _Convolution) -> _Maps:
        # The input's normalisation is folded in, so that 8 bits hold the pixels exactly.
        filters = layer.filters / 256
        biases = layer.biases - filters.sum(axis=(2, 3)) @ _MEAN_RGB
        maps = self._keeping_range("Transpose", self._rounded("chips", 0, 255), perm=[0, 3, 1, 2])
        # A 7x7 filter at a stride of two pixels is a 4x4 one at a stride of one cell.
        even_filters = np.pad(filters.transpose(0, 2, 3, 1), [(0, 0), (0, 1), (0, 1), (0, 0)])
        layer = _Convolution(_in_cells(even_filters).transpose(0, 3, 1, 2), biases)
        # Without VNNI, x86 adds pairs of products in 16 bits, which bright pixels would overflow.
        convolved = self._convolved(maps, layer, stride=1, padding=0, largest_weight=64)
        maps = self._rectified(convolved, _STEM_LIMIT)
        return self._keeping_range("MaxPool", maps, kernel_shape=[3, 3], strides=[2, 2])

    def _block(
        self, maps: _Maps, side: int, block: _Block, first: _Convolution, second: _Convolution
    ) -> _Maps:
        padding = 1 if block.stride == 1 else 0
        convolved = self._convolved(maps, first, block.stride, padding)
        hidden = self._rectified(convolved, block.hidden_limit)
        limit = block.residual_limit
        residual = self._rounded(
            self._convolved(hidden, second, stride=1, padding=1), -limit, limit
        )
        if block.stride == 2:
            # dlib adds tensors of different shapes as if the smaller were padded with zeros.
            maps = self._keeping_range("AveragePool", maps, kernel_shape=[2, 2], strides=[2, 2])
            outputs, inputs = first.filters.shape[:2]
            if outputs > inputs:
                maps = self._padded(maps, channels=outputs - inputs)
            if side % 2 == 0:
                residual = self._padded(residual, pixels=1)
        total = self._graph.node("Add", maps.name, residual.name)
        return self._rectified(total, block.output_limit)

    def _convolved(
        self, maps: _Maps, layer: _Convolution, stride: int, padding: int, largest_weight: int = 127
    ) -> str:
        weights = self._rounded_weights(maps, layer, largest_weight) if self._quantized else layer
        return self._graph.node(
            "Conv", maps.name, *weights, strides=[stride] * 2, pads=[padding] * 4
        )

    def _rounded_weights(self, maps: _Maps, layer: _Convolution, largest: int) -> tuple[str, str]:
        input_step = np.float32(maps.step)
        steps = np.abs(layer.filters).max(axis=(1, 2, 3)) / largest
        # A filter that is almost zero must still leave its bias within 32 bits.
        steps = np.maximum(steps, np.abs(layer.biases) / input_step / 2**30 + 1e-20)
        levels = layer.filters / steps[:, None, None, None]
        filters = np.rint(levels, out=levels).astype(np.int8)
        biases = np.rint(layer.biases / (steps * input_step)).astype(np.int32)
        zeros = np.zeros(len(steps), np.int8)
        return (
            self._graph.node("DequantizeLinear", filters, steps, zeros, axis=0),
            self._graph.node("DequantizeLinear", biases, steps * input_step, axis=0),
        )

    def _rectified(self, name: str, limit: float) -> _Maps:
        return self._rounded(self._graph.node("Relu", name), 0, limit)

    def _padded(self, maps: _Maps, channels: int = 0, pixels: int = 0) -> _Maps:
        padding = np.array([0, 0, 0, 0, 0, channels, pixels, pixels], np.int64)
        return self._keeping_range("Pad", maps, padding)

    def _keeping_range(
        self, operator: str, maps: _Maps, *constants: NDArray[Any], **attributes: list[int]
    ) -> _Maps:
        output = self._graph.node(operator, maps.name, *constants, **attributes)
        return self._rounded(output, maps.low, maps.high)

    def _rounded(self, name: str, low: float, high: float) -> _Maps:
        maps = _Maps(name, low, high)
        if not self._quantized:
            return maps
        step, zero = np.array(maps.step, np.float32), np.array(128 if low else 0, np.uint8)
        levels = self._graph.node("QuantizeLinear", name, step, zero)
        return maps._replace(name=self._graph.node("DequantizeLinear", levels, step, zero))
