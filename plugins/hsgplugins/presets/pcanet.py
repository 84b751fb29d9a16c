"""PCANet as a flat recognizer, which is how its authors use it."""

from collections.abc import Iterator

from hsgcore import Preset, hookimpl

RECIPE = {
    "extractors": ["resize:size=80x96", "gamma", "pcanet"],
    "matcher": "cosine",
    "decision": "nearest",
    "flat": True,
}


@hookimpl
def hsg_presets() -> Iterator[Preset]:
    yield Preset(
        "pcanet", "Flat PCANet with cosine, for aligned crops in hard light.", RECIPE, api=1
    )
