"""What a recipe leaves open is settled by the first source: the preset, and the detector."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from hsgcore import models
from hsgcore.errors import argument
from hsgcore.features.faces import sampled_images, template_stage
from hsgcore.features.framing import PHOTOS, decide_framing
from hsgcore.options import Spec
from hsgcore.recipe import DEFAULT_PRESET, Recipe, branches_of
from hsgcore.recipe.compose import compose
from hsgcore.registry import Registry, default_registry
from hsgcore.sources import Source

PHOTO_PRESET = "photo"

RECIPE_KEYS = {"preset", "recipe", "extractors", "branches"}
"""With any of these, the user has said which features to use."""


class RecipeChoice(NamedTuple):
    arguments: dict[str, Any]
    """For `Recipe.build` or `Engine`: those given, and what was chosen."""
    notice: str | None = None
    """One line that tells the user what was chosen; None if nothing was."""
    lacks_models: bool = False
    """Whether models that are missing are needed, or would have made for a better choice."""


def choose_recipe(
    arguments: Mapping[str, Any], source: Source, registry: Registry | None = None
) -> RecipeChoice:
    """Complete the arguments of `Recipe.build` for a gallery that starts from this source.

    With no recipe, whole photos get the photo preset if its models are here, and all else gets the
    default. A recipe that leaves its detector unset gets one for whole photos.
    """
    registry = registry or default_registry()
    given = {key: value for key, value in arguments.items() if value is not None}
    recipe = Recipe.build(registry=registry, **given)
    if not RECIPE_KEYS & set(given):
        return _with_preset(given, source, registry)
    detectors = [recipe.detector, *(branch.detector for branch in recipe.branches)]
    if all(detector is None for detector in detectors) and _holds_photos(source, registry):
        return _with_detector(given, recipe, registry)
    uses = {_name(plugin) for plugin in recipe.plugins()}
    is_lacking = any(model.name in uses for model in models.missing())
    return RecipeChoice(given, lacks_models=is_lacking and not source.holds_vectors)


def _with_preset(given: dict[str, Any], source: Source, registry: Registry) -> RecipeChoice:
    default = given | {"preset": DEFAULT_PRESET}
    if "detector" in given and _name(given["detector"]) != _name(_detector(PHOTO_PRESET, registry)):
        return RecipeChoice(default, f"Using the {DEFAULT_PRESET} preset with the given detector.")
    if not _holds_photos(source, registry):
        kind = "vectors" if source.holds_vectors else "ready-cropped faces"
        return RecipeChoice(default, f"Using the {DEFAULT_PRESET} preset, for {kind}.")
    if models.missing():
        warning = (
            f"Using the {DEFAULT_PRESET} preset, with which most people in whole photos come back "
            f"unknown: run `hsg models fetch`, then use {argument('preset', PHOTO_PRESET)}."
        )
        return RecipeChoice(default, warning, lacks_models=True)
    notice = f"Using the {PHOTO_PRESET} preset, for whole photos."
    return RecipeChoice(given | {"preset": PHOTO_PRESET}, notice)


def _with_detector(given: dict[str, Any], recipe: Recipe, registry: Registry) -> RecipeChoice:
    """Only a recipe that needs landmarks depends on whether the models are here."""
    built = compose(recipe, registry)
    needs_landmarks = any(template_stage(branch) is not None for branch in branches_of(built))
    has_models = not models.missing()
    detector = _detector(
        PHOTO_PRESET if needs_landmarks and has_models else DEFAULT_PRESET, registry
    )
    if needs_landmarks and not has_models:
        advice = "It gives no landmarks to align by: `hsg models fetch` gets one that does."
    else:
        advice = f"{argument('detector', 'none')} keeps whole frames."
    notice = f"Using the {_name(detector)} detector, for whole photos. {advice}"
    return RecipeChoice(given | {"detector": detector}, notice, needs_landmarks and not has_models)


def _holds_photos(source: Source, registry: Registry) -> bool:
    if source.holds_vectors:
        return False
    if source.is_video:
        return True
    preset = DEFAULT_PRESET if models.missing() else PHOTO_PRESET
    detector = registry.create("detector", _detector(preset, registry))
    return decide_framing(detector, sampled_images(source)) == PHOTOS


def _detector(preset: str, registry: Registry) -> str:
    return str(Recipe.build(preset, registry=registry).detector)


def _name(plugin: Any) -> str | None:
    """Without its package and options; None for an object."""
    return Spec.parse(plugin).name.rpartition("/")[2] if isinstance(plugin, str) else None
