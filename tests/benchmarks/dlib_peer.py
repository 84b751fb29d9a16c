"""dlib as the face_recognition package runs it: HOG, five landmarks and nearest neighbour.

It needs a dlib built with BLAS, such as conda-forge's, and face_recognition_models.
"""

import multiprocessing
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

TOLERANCE = 0.6


@cache
def _models():
    import dlib

    if not dlib.DLIB_USE_BLAS:
        raise SystemExit("this dlib has no BLAS, so it would be an unfairly slow peer")
    # Found without importing it: its code needs pkg_resources.
    folder = Path(find_spec("face_recognition_models").origin).parent / "models"
    return (
        dlib.get_frontal_face_detector(),
        dlib.shape_predictor(str(folder / "shape_predictor_5_face_landmarks.dat")),
        dlib.face_recognition_model_v1(str(folder / "dlib_face_recognition_resnet_model_v1.dat")),
    )


def encodings(image, upsample=1):
    """The (n, 128) embeddings of an RGB array's or a file's faces, the most central first."""
    detector, predictor, network = _models()
    if not isinstance(image, np.ndarray):
        image = np.array(Image.open(image).convert("RGB"))
    height, width = image.shape[:2]
    boxes = sorted(
        detector(image, upsample),
        key=lambda box: np.hypot(box.center().x - width / 2, box.center().y - height / 2),
    )
    found = [network.compute_face_descriptor(image, predictor(image, box), 1) for box in boxes]
    return np.array(found).reshape(-1, 128)


def nearest_name(gallery, names, encoding, tolerance=TOLERANCE):
    """None if no enrolled embedding is within the tolerance."""
    distances = np.linalg.norm(gallery - encoding, axis=1)
    return names[distances.argmin()] if distances.min() <= tolerance else None


@contextmanager
def workers(count):
    """A pool of processes, each on one core, that have loaded the models: dlib holds the GIL."""
    context = multiprocessing.get_context("spawn")
    ready = context.Barrier(count + 1)
    _models()  # A worker that fails to start would be restarted for ever.
    with context.Pool(count, _start_worker, [ready]) as pool:
        ready.wait()
        yield pool


def _start_worker(ready):
    _models()
    threadpool_limits(1)
    ready.wait()
