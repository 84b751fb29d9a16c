"""Writes ONNX graphs and runs them on onnxruntime.

Importing the onnx package takes longer than identifying a photo, so the few messages needed are
encoded here. Field numbers are those of onnx.proto.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from numpy.typing import NDArray

Shape = Sequence[int | str]
"""The length of each axis, or a name where the length is free."""

_IR_VERSION, _OPSET = 8, 13
_ELEMENT_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7}
_INT, _INTS = 2, 7
_MODEL_GRAPH = 7
_GRAPH_INPUT, _GRAPH_OUTPUT, _GRAPH_VALUE_INFO = 11, 12, 13


class Graph:
    """A graph under construction. Its tensors are known by the names that `node` returns."""

    def __init__(self) -> None:
        # Pieces of the encoded graph. Joining them only once spares copies of the weights.
        self._pieces: list[bytes] = []

    def node(
        self, operator: str, *inputs: str | NDArray[Any], **attributes: int | Sequence[int]
    ) -> str:
        """Add an operator and return its output. An array among the inputs is a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{operator}_{len(self._pieces)}"
        fields = [_field(1, name) for name in names] + [_field(2, output), _field(4, operator)]
        fields += [_field(5, _attribute(name, value)) for name, value in attributes.items()]
        self._pieces.append(_field(1, b"".join(fields)))
        return output

    def model(self, inputs: Mapping[str, Shape], outputs: Mapping[str, Shape]) -> bytes:
        """The contents of an .onnx file whose inputs and outputs are float32."""
        versions = _field(1, _IR_VERSION) + _field(8, _field(2, _OPSET))
        graph = [*self._pieces, _field(2, "graph"), _signature(inputs, outputs)]
        return b"".join([versions, _header(_MODEL_GRAPH, sum(map(len, graph))), *graph])

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant_{len(self._pieces)}"
        fields = [_field(1, length) for length in array.shape]
        fields += [_field(2, _ELEMENT_TYPES[array.dtype.name]), _field(8, name)]
        start = b"".join([*fields, _header(9, array.nbytes)])
        self._pieces += [_header(5, len(start) + array.nbytes), start, array.tobytes()]
        return name


def with_shapes(model: bytes, inputs: Mapping[str, Shape], outputs: Mapping[str, Shape]) -> bytes:
    """A model with these float32 inputs and outputs in place of the shapes it was exported with."""
    fields = []
    for number, value in _fields_of(model):
        if number == _MODEL_GRAPH and isinstance(value, bytes):
            shapes = _GRAPH_INPUT, _GRAPH_OUTPUT, _GRAPH_VALUE_INFO
            kept = [_field(*field) for field in _fields_of(value) if field[0] not in shapes]
            value = b"".join(kept) + _signature(inputs, outputs)
        fields.append(_field(number, value))
    return b"".join(fields)


def session(model: bytes) -> Any:
    """A session that runs on its caller's thread. Several threads may use it at once."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # The arena would hold on to the memory that the largest photo took.
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _signature(inputs: Mapping[str, Shape], outputs: Mapping[str, Shape]) -> bytes:
    fields = [_field(_GRAPH_INPUT, _value_info(*each)) for each in inputs.items()]
    fields += [_field(_GRAPH_OUTPUT, _value_info(*each)) for each in outputs.items()]
    return b"".join(fields)


def _value_info(name: str, shape: Shape) -> bytes:
    axes = b"".join(_field(1, _field(2 if isinstance(axis, str) else 1, axis)) for axis in shape)
    tensor_type = _field(1, _ELEMENT_TYPES["float32"]) + _field(2, axes)
    return _field(1, name) + _field(2, _field(1, tensor_type))


def _attribute(name: str, value: int | Sequence[int]) -> bytes:
    if isinstance(value, int):
        return _field(1, name) + _field(20, _INT) + _field(3, value)
    return _field(1, name) + _field(20, _INTS) + b"".join(_field(8, each) for each in value)


def _field(number: int, value: int | str | bytes) -> bytes:
    """A protobuf field that holds a whole number from zero up, or a string of bytes."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    contents = value.encode() if isinstance(value, str) else value
    return _header(number, len(contents)) + contents


def _header(number: int, length: int) -> bytes:
    return _varint(number << 3 | 2) + _varint(length)


def _fields_of(message: bytes) -> Iterator[tuple[int, int | bytes]]:
    """The inverse of `_field`, for each field of a message."""
    position = 0
    while position < len(message):
        key, position = _read_varint(message, position)
        value, position = _read_varint(message, position)
        if key & 7 == 2:
            yield key >> 3, message[position : position + value]
            position += value
        else:
            yield key >> 3, value


@cache
def _varint(value: int) -> bytes:
    encoded = bytearray()
    while value > 127:
        encoded.append(value & 127 | 128)
        value >>= 7
    return bytes([*encoded, value])


def _read_varint(message: bytes, position: int) -> tuple[int, int]:
    """The number at a position, and the position after it."""
    value = shift = 0
    while message[position] > 127:
        value |= (message[position] & 127) << shift
        position, shift = position + 1, shift + 7
    return value | message[position] << shift, position + 1
