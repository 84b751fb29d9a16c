"""Runs the YuNet network (Wu, Peng and Yu 2023) and turns its outputs into faces."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Pixels
from hsgplugins._onnx_graph import Shape, session, with_shapes

_STRIDES = (8, 16, 32)
_OUTPUT_WIDTHS = {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}
_MOST_OVERLAP = 0.3
"""Boxes with a higher intersection over union show one face."""
_SHARPNESS = 8
"""A cell's weight in its face's average is its confidence to this power."""
_MOST_FACES = 2000
"""Far above a crowd's: it bounds the time that a face-like texture can take."""


class Candidate(NamedTuple):
    """A face, in pixels of the image that was scanned."""

    confidence: float
    centre: NDArray[np.float64]
    size: NDArray[np.float64]
    """Width and height."""
    landmarks: NDArray[np.float64]


class YuNet:
    """The network in yunet_s_640_640.onnx, for images of any size."""

    def __init__(self, contents: bytes) -> None:
        outputs: dict[str, Shape] = {
            f"{kind}_{stride}": [1, f"cells_{stride}", width]
            for stride in _STRIDES
            for kind, width in _OUTPUT_WIDTHS.items()
        }
        self._session = session(with_shapes(contents, {"input": [1, 3, "h", "w"]}, outputs))

    def __call__(self, image: Pixels, least_confidence: float) -> list[Candidate]:
        """The faces, the surest first.

        Several cells of the network's grids report each face. Their average gives steadier
        landmarks than the best of them alone.
        """
        cells = self.cells(image, least_confidence)
        faces = []
        for members in overlapping_groups(cells[:, 0], cells[:, 1:3], cells[:, 3:5]):
            weights = cells[members, 0] ** _SHARPNESS
            mean = weights @ cells[members] / weights.sum()
            faces.append(
                Candidate(cells[members[0], 0], mean[1:3], mean[3:5], mean[5:].reshape(5, 2))
            )
        return faces

    def cells(self, image: Pixels, least_confidence: float) -> NDArray[np.float64]:
        """A row for each cell that sees a face: confidence, centre, size and the five landmarks."""
        height, width = image.shape[:2]
        padded_height, padded_width = (side + -side % _STRIDES[-1] for side in (height, width))
        planes = np.zeros((1, 3, padded_height, padded_width), np.float32)
        planes[0, ::-1, :height, :width] = image if image.ndim == 2 else image.transpose(2, 0, 1)
        outputs = iter(self._session.run(None, {"input": planes}))
        rows = []
        for stride in _STRIDES:
            classes, objects, boxes, points = (next(outputs)[0] for _ in _OUTPUT_WIDTHS)
            confidences = np.sqrt(classes[:, 0] * objects[:, 0])
            found = np.flatnonzero(confidences >= least_confidence)
            if len(found):
                origins = np.column_stack(np.divmod(found, padded_width // stride)[::-1])
                centres, sizes = origins + boxes[found, :2], np.exp(boxes[found, 2:])
                geometry = np.hstack([centres, sizes, np.tile(origins, 5) + points[found]])
                rows.append(np.column_stack([confidences[found], geometry * stride]))
        return np.concatenate(rows) if rows else np.empty((0, 15))


def overlapping_groups(
    confidences: NDArray[np.float64], centres: NDArray[np.float64], sizes: NDArray[np.float64]
) -> list[NDArray[np.intp]]:
    """Non-maximum suppression: each kept box's index, followed by those that it suppresses."""
    starts, ends, areas = centres - sizes / 2, centres + sizes / 2, sizes.prod(axis=1)
    remaining = np.argsort(-confidences, kind="stable")
    groups: list[NDArray[np.intp]] = []
    while len(remaining) and len(groups) < _MOST_FACES:
        best = remaining[0]
        sides = np.minimum(ends[remaining], ends[best]) - np.maximum(
            starts[remaining], starts[best]
        )
        shared = np.maximum(sides, 0).prod(axis=1)
        is_same = shared >= _MOST_OVERLAP * (areas[remaining] + areas[best] - shared)
        groups.append(remaining[is_same])
        remaining = remaining[~is_same]
    return groups
