"""The recipe for ordinary photos."""

from collections.abc import Iterator

from hsgcore import Preset, hookimpl

RECIPE = {"detector": "yunet", "extractors": ["resnet"], "matcher": "cosine", "flat": True}


@hookimpl
def hsg_presets() -> Iterator[Preset]:
    yield Preset(
        "photo",
        "For ordinary photos: YuNet, then dlib's ResNet embedding. It needs `hsg models fetch`.",
        RECIPE,
        api=1,
    )
