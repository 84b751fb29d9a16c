import pytest

from hsgcore.conformance import assert_conforms
from hsgcore.registry import default_registry
from tests.onnx_models import HEIGHT, WIDTH, write_model

# tests/hsgplugins/presets/test_photo.py checks these, with their models.
PRETRAINED = {"yunet", "resnet", "photo"}
BUILT_IN = [
    entry
    for entry in default_registry().entries
    if entry.package == "hsgcore" and entry.name not in PRETRAINED
]


@pytest.mark.parametrize("entry", BUILT_IN, ids=lambda entry: f"{entry.kind}-{entry.name}")
def test_every_built_in_conforms(entry, worker, tmp_path):
    text = entry.qualified_name
    if entry.name == "onnx":
        write_model(tmp_path / "model.onnx")
        text += f":model={tmp_path / 'model.onnx'},size={WIDTH}x{HEIGHT}"
    assert_conforms(text, entry.kind, worker=worker)


@pytest.mark.parametrize(
    "text",
    [
        "annealed:metric=l2",
        "eigenface:whiten=true",
        "eigenface:whiten=true,components=3,drop=1",
        "kpca:kernel=poly",
        "pixels:normalize=unit,size=12x16",
        "sift:mode=keypoints",
    ],
)
def test_options_that_take_another_path_conform(text, worker):
    assert_conforms(text, worker=worker)


def test_no_built_in_is_left_out_for_failing_to_load():
    assert [p for p in default_registry().problems if p.package == "hsgcore"] == []
