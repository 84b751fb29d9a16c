"""The recipe for ordinary photos."""

from collections.abc import Iterator

from hsgcore import Preset, hookimpl

RECIPE = {
    "detector": "yunet",
    "extractors": ["resnet"],
    "selector": "ivfpq:keep=200",
    "grouper": "sequential",
    "matcher": "cosine",
    "group_size": 65_536,
    "keep": 64,
    "levels": {"last": {"matcher": "centroid", "group_size": 200}},
    "vectors": {"last_group_size": 64},
}


@hookimpl
def hsg_presets() -> Iterator[Preset]:
    yield Preset(
        "photo",
        "For ordinary photos: YuNet, then dlib's ResNet embedding. It needs `hsg models fetch`.",
        RECIPE,
        api=1,
    )
