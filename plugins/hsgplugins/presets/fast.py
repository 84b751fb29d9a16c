"""The cheapest useful hierarchy: one short matrix product, then one tiny ridge solve."""

from collections.abc import Iterator

from hsgcore import Preset, hookimpl

# Faces need few directions, but ready-made vectors may need every one.
_FISHERFACE = "fisherface:components=96,ridge=0.3,strong=0.3"

RECIPE = {
    "extractors": ["resize:size=32", "equalize", "pixels", _FISHERFACE],
    "selector": "ivfpq:keep=64",
    "grouper": "sequential",
    "matcher": "cosine",
    "decision": "vote",
    "group_size": 8192,
    "keep": 16,
    "levels": {"last": {"group_size": 16, "matcher": "collaborative:ridge=0.05"}},
    # Unrelated vectors are nearly orthogonal, so that every coefficient may be positive.
    "vectors": {"decision": "vote:signed=true"},
}


@hookimpl
def hsg_presets() -> Iterator[Preset]:
    yield Preset(
        "fast",
        "The quickest: Fisherface and cosine pick 16 images, which then vote.",
        RECIPE,
        api=1,
    )
