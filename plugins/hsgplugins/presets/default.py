"""The recipe that runs when none is given. docs/default.md says why each part is there."""

from collections.abc import Iterator

from hsgcore import Preset, hookimpl

_PREPARE = ["resize:size=80x96", "gamma"]
_TEXTURE = "gabor:wavelengths=3.8+6+9.5,sigma=0.55,grid=8x12,pooling=0.35,normalize=cell"
_SHAPE = "gabor:wavelengths=6+9+14+22,sigma=0.5,grid=4x8,pooling=0.5,floor=1,mirror=true"
_DETAIL = ["contrast:detail=1.6,surround=2.5", "pixels:size=22x36,normalize=unit"]
_COLLABORATIVE = "collaborative:ridge=0.05,gamma=0.7"

RECIPE = {
    "detector": "cascade",
    "branches": [
        {"extractors": [*_PREPARE, _TEXTURE, "whiten"], "weight": 1},
        {"extractors": [*_PREPARE, _SHAPE, "whiten"], "weight": 0.7},
        {"extractors": [*_PREPARE, *_DETAIL, "whiten"], "weight": 0.5},
        {
            "extractors": [*_PREPARE, "edges", "whiten-grid"],
            "matcher": "elastic:ridge=0.12",
            "levels": ["last"],
            "weight": 6,
        },
    ],
    "selector": "ivfpq:keep=320",
    "grouper": "random",
    "regrouper": "sequential",
    "matcher": "cosine",
    "decision": "vote:balance=0.3,softness=1.2",
    "group_size": 100,
    "keep": 10,
    "levels": {"last": {"matcher": f"{_COLLABORATIVE},pooled=true", "group_size": 48}},
    # Ready-made vectors have no elastic branch, so their scores are plain coefficients.
    "vectors": {
        "selector": "ivfpq",
        "decision": "vote:signed=true",
        "last_matcher": _COLLABORATIVE,
        "last_group_size": 96,
    },
}


@hookimpl
def hsg_presets() -> Iterator[Preset]:
    yield Preset(
        "default",
        "The most accurate without a download: Gabor features, then elastic matching and a vote.",
        RECIPE,
        api=1,
    )
