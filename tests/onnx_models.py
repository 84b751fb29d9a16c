"""A small embedding model with random weights: convolution, ReLU, dense layer."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WIDTH, HEIGHT = SIZE = (12, 16)
FILTERS, OUTPUTS = 4, 24


def write_model(path, channels=3, layout="nchw", batch_size=1, seed=0, with_maps=False):
    """Save the model and return its weights. `with_maps` makes the ReLU's maps an output too."""
    random = np.random.default_rng(seed)
    weights = {
        "filters": random.normal(size=(FILTERS, channels, 3, 3)),
        "dense": random.normal(size=(FILTERS * (HEIGHT - 2) * (WIDTH - 2), OUTPUTS)) / 20,
    }
    first = layout == "nchw"
    shape = [batch_size, *((channels, HEIGHT, WIDTH) if first else (HEIGHT, WIDTH, channels))]
    nodes = [] if first else [helper.make_node("Transpose", ["nhwc"], ["nchw"], perm=[0, 3, 1, 2])]
    nodes += [
        helper.make_node("Conv", ["nchw", "filters"], ["maps"], kernel_shape=[3, 3]),
        helper.make_node("Relu", ["maps"], ["active"]),
        helper.make_node("Flatten", ["active"], ["flat"]),
        helper.make_node("MatMul", ["flat", "dense"], ["embedding"]),
    ]
    graph = helper.make_graph(
        nodes,
        "small",
        [helper.make_tensor_value_info(layout, TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("embedding", TensorProto.FLOAT, [batch_size, OUTPUTS])],
        [numpy_helper.from_array(array.astype(np.float32), key) for key, array in weights.items()],
    )
    if with_maps:
        maps_shape = [batch_size, FILTERS, HEIGHT - 2, WIDTH - 2]
        graph.output.append(helper.make_tensor_value_info("active", TensorProto.FLOAT, maps_shape))
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), path)
    return weights
