import numpy as np
import onnx
import pytest
from PIL import Image

from hsgcore.arrays import unit_rows
from hsgcore.errors import InputError
from hsgcore.features.alignment import align
from hsgplugins._onnx_graph import Graph, session, with_shapes
from hsgplugins.detectors.yunet import YuNetDetector
from hsgplugins.extractors.resnet import ResNetEmbedding


@pytest.fixture
def faces(shared, models):
    """Twelve people, aligned."""
    aligned = []
    for path in sorted((shared / "data" / "lfw").glob("[TV]*/*_0001.jpg"))[:12]:
        photo = np.array(Image.open(path))
        face = max(YuNetDetector().detect([photo])[0], key=lambda box: box.width)
        aligned.append(
            align(photo, face.landmarks, ResNetEmbedding.template, ResNetEmbedding.input_size)
        )
    return np.stack(aligned) / np.float32(255)


def test_eight_bits_move_an_embedding_far_less_than_another_person_does(faces):
    rounded = unit_rows(ResNetEmbedding().transform(faces))
    exact = unit_rows(ResNetEmbedding(precision="float32").transform(faces))
    distances = np.linalg.norm(rounded[:, None] - exact, axis=2)
    assert 0 < distances.diagonal().max() < 0.08
    assert distances[~np.eye(len(faces), dtype=bool)].min() > 0.35


def test_four_views_make_it_blind_to_mirroring_and_one_does_not(faces):
    def change(views):
        extractor = ResNetEmbedding(views, "float32")
        return np.abs(
            extractor.transform(faces[:2]) - extractor.transform(faces[:2, :, ::-1])
        ).max()

    assert change(4) < 1e-4 < 1e-2 < change(1)


def test_a_missing_model_says_how_to_get_it():
    with pytest.raises(InputError, match=r"hsg models fetch.*resnet_model_v1\.dat"):
        ResNetEmbedding().transform(np.zeros((1, 8, 8, 3), np.float32))


def test_a_written_graph_is_valid_onnx_and_can_take_new_shapes():
    graph, weights = Graph(), np.arange(600, dtype=np.float32).reshape(3, 200)
    output = graph.node("ReduceMean", graph.node("MatMul", "x", weights), axes=[1], keepdims=0)
    fixed = graph.model({"x": [1, 3]}, {output: [1]})
    free = with_shapes(fixed, {"x": ["n", 3]}, {output: ["n"]})
    for model in fixed, free:
        onnx.checker.check_model(onnx.load_from_string(model), full_check=True)
    inputs = np.random.default_rng(0).random((5, 3), np.float32)
    [found] = session(free).run(None, {"x": inputs})
    np.testing.assert_allclose(found, (inputs @ weights).mean(axis=1), rtol=1e-5)
