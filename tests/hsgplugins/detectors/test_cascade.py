import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from skimage import data, feature

from hsgcore.contracts import Box
from hsgcore.sources import to_grey
from hsgplugins.detectors import _lbp_cascade
from hsgplugins.detectors._lbp_cascade import WINDOW, _model, scores
from hsgplugins.detectors._lbp_kernel import score_windows
from hsgplugins.detectors.cascade import Cascade

PHOTO = data.astronaut()
PORTRAIT = np.ascontiguousarray(PHOTO[:260, 100:360])


def only_face(image):
    [[box]] = Cascade().detect([image])
    return box


def centre_and_side(box):
    return np.array([box.left + box.width / 2, box.top + box.height / 2, box.width])


def plain_score(window):
    model, votes = _model(), []
    for (left, top, width, height), table in zip(model.cells, model.votes, strict=True):
        cells = window[top : top + 3 * height, left : left + 3 * width]
        sums = cells.reshape(3, height, 3, width).sum(axis=(1, 3)).ravel()
        votes.append(table[np.packbits(sums[[0, 1, 2, 5, 8, 7, 6, 3]] >= sums[4])[0]])
    margins = np.add.reduceat(votes, [0, *model.stage_ends[:-1]]) - model.thresholds
    return margins.sum() if (margins >= 0).all() else -np.inf


def test_window_scores_equal_a_plain_evaluation():
    small = cv2.resize(to_grey(PHOTO)[52:182, 158:288], (30, 30), interpolation=cv2.INTER_AREA)
    windows = np.lib.stride_tricks.sliding_window_view(small, (WINDOW, WINDOW))
    expected = np.array([[plain_score(window) for window in row] for row in windows])
    assert 0 < np.isfinite(expected).sum() < expected.size
    np.testing.assert_allclose(scores(np.stack([small.T, small]), 1)[1], expected, atol=1e-3)


def test_it_finds_the_face_that_scikit_image_finds():
    reference = feature.Cascade(data.lbp_frontal_face_cascade_filename())
    [found] = reference.detect_multi_scale(PORTRAIT, 1.1, 1, (80, 80), (140, 140))
    expected = Box(found["c"], found["r"], found["width"], found["height"])
    np.testing.assert_allclose(
        centre_and_side(only_face(PORTRAIT)), centre_and_side(expected), atol=10
    )


@pytest.mark.parametrize("zoom", [0.5, 0.83, 1.7, 7])
def test_boxes_follow_the_face_across_sizes(zoom):
    found = only_face(cv2.resize(PHOTO, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))
    np.testing.assert_allclose(
        centre_and_side(found) / zoom, centre_and_side(only_face(PHOTO)), atol=4
    )


@pytest.mark.parametrize("degrees", [-8, 12])
def test_crops_are_levelled(degrees):
    turn = cv2.getRotationMatrix2D((123, 117), degrees, 1)
    images = PORTRAIT, cv2.warpAffine(PORTRAIT, turn, (260, 260))
    crops = [Cascade().crop(image, only_face(image)).ravel() for image in images]
    assert np.corrcoef(crops)[0, 1] > 0.9


def test_each_of_several_faces_is_found_once_from_any_thread():
    group = np.tile(PORTRAIT, (2, 3, 1))
    detector = pickle.loads(pickle.dumps(Cascade()))
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(detector.detect, [[group]] * 2)
    assert first == second
    assert sorted((box.top // 260, box.left // 260) for box in first[0]) == [*np.ndindex(2, 3)]


def test_scenes_and_odd_shapes_hold_no_face():
    blanks = [np.zeros(shape, np.uint8) for shape in ((1, 1), (3, 900), (30, 5000), (300, 300, 3))]
    assert not any(Cascade().detect([data.brick(), data.rocket(), data.page(), *blanks]))


@pytest.mark.parametrize("box", [Box(-40, -40, 90, 120), Box(250, 250, 50, 50), Box(5, 5, 1, 1)])
def test_any_detectors_box_can_be_cut(box):
    assert Cascade().crop(PORTRAIT, box).shape == (112, 79, 3)
    assert Cascade().crop(PORTRAIT, None) is PORTRAIT


@pytest.mark.parametrize(("stride", "stages"), [(1, 7), (2, 20)])
def test_numpy_and_the_compiled_loop_give_the_same_scores(monkeypatch, stride, stages):
    head = to_grey(data.astronaut())[:256:4, 100:356:4]
    images, found = np.stack([head, head[:, ::-1]]), []
    for form in score_windows.uncompiled, score_windows.compiled():
        monkeypatch.setattr(_lbp_cascade, "score_windows", form)
        found.append(_lbp_cascade.scores(images, stride, stages))
    assert np.isfinite(found[0]).any()
    np.testing.assert_array_equal(*found)
