"""Turning a recipe's names into objects, and refusing those that do not fit together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from hsgcore import contracts
from hsgcore.contracts.acceptor import Acceptor
from hsgcore.contracts.selector import Selector
from hsgcore.errors import PluginError, RecipeError
from hsgcore.recipe.adapters import FunctionStage, as_extractor, name_of
from hsgcore.recipe.model import LAST, NONE, Branch, Recipe, branches_of
from hsgcore.registry import Registry
from hsgcore.registry.hookspecs import Kind

_CONTRACTS: dict[Kind, tuple[Any, str]] = {
    "detector": (contracts.Detector, "detect and crop"),
    "extractor": (contracts.Extractor, "takes, gives, stateless and transform"),
    "selector": (Selector, "min_images, fit, state, restore, candidates, encode and lookup"),
    "grouper": (contracts.Grouper, "partition"),
    "matcher": (contracts.Matcher, "score or score_products"),
    "decision": (contracts.Decision, "decide"),
    "acceptor": (Acceptor, "fit, state, restore and score"),
}
_PLURALS = {"image": "images", "vector": "vectors", "set": "descriptor sets"}


def compose(recipe: Recipe, registry: Registry) -> Recipe:
    """The recipe with an object in the place of every plugin.

    Equal names share one object, which is how the engine sees work that it need not repeat. These
    objects are never fitted: their copies are.
    """
    made: dict[tuple[Kind, object], Any] = {}
    names: dict[int, str] = {}

    def as_object(kind: Kind, choice: Any) -> Any:
        is_named = isinstance(choice, str)
        key = kind, choice if is_named else id(choice)
        if key not in made:
            plugin = registry.create(kind, choice) if is_named else choice
            made[key] = plugin = as_extractor(plugin) if kind == "extractor" else plugin
            names[id(plugin)] = choice if is_named else name_of(plugin)
            check_contract(kind, plugin, names[id(plugin)])
        return made[key]

    composed = _with_function_forms(recipe.with_plugins(as_object))
    for level, last in _possible_levels(composed):
        applied = [branch for branch in branches_of(composed) if branch.applies(level, last)]
        if not applied:
            raise RecipeError(f"no branch applies to level {level}: leave `levels` out of one")
        for branch in applied:
            _check_scoring(branch, *composed.scoring(branch, level, last), names)
    for branch in branches_of(composed):
        _check_colour(branch, names)
    return composed


def check_contract(kind: Kind, plugin: Any, name: str) -> None:
    contract, needs = _CONTRACTS[kind]
    if not isinstance(plugin, contract):
        raise PluginError(f"{name} is no {kind}: it needs {needs}")
    if kind != "extractor" or isinstance(plugin, FunctionStage):
        return
    if not {plugin.takes, plugin.gives} <= set(_PLURALS):
        raise PluginError(f"{name}: takes and gives must each be one of {', '.join(_PLURALS)}")
    if not plugin.stateless and not callable(getattr(plugin, "fit", None)):
        raise PluginError(f"{name} is not stateless, so it needs fit")


def is_fitted_matcher(matcher: Any) -> bool:
    return callable(getattr(matcher, "fit", None))


def form_taken(plugin: Any) -> contracts.Form | None:
    return getattr(plugin, "takes", "vector")


def wants_colour(branch: Branch) -> bool:
    return not branch.grey and any(getattr(stage, "colour", False) for stage in branch.extractors)


def _possible_levels(recipe: Recipe) -> Iterator[tuple[int, bool]]:
    """Each distinct (level, whether it is the last) that a gallery of some size could have."""
    names = [*recipe.levels, *(name for each in recipe.branches for name in each.levels or ())]
    numbers = {int(name) for name in names if name != LAST}
    depth = 1 if recipe.flat else recipe.depth
    for level in sorted({1, *numbers, *(number + 1 for number in numbers)}):
        if depth is None or level <= depth:
            yield level, True
        if depth is None or level < depth:
            yield level, False


def _with_function_forms(recipe: Recipe) -> Recipe:
    """A function takes what the stage before it gives, and gives what the next one takes."""

    def chain_of(branch: Branch) -> tuple[Any, ...]:
        per_group, matcher = recipe.scoring(branch, 1, last=False)
        stages = [*branch.extractors, matcher if per_group == NONE else per_group]
        for index, stage in enumerate(stages[:-1]):
            if isinstance(stage, FunctionStage):
                takes = stages[index - 1].gives if index else None
                stages[index] = replace(stage, takes=takes, gives=form_taken(stages[index + 1]))
        return tuple(stages[:-1])

    if not recipe.branches:
        return recipe.model_copy(update={"extractors": chain_of(branches_of(recipe)[0])})
    branches = [each.model_copy(update={"extractors": chain_of(each)}) for each in recipe.branches]
    return recipe.model_copy(update={"branches": tuple(branches)})


def _check_scoring(branch: Branch, per_group: Any, matcher: Any, names: dict[int, str]) -> None:
    in_groups = [] if per_group == NONE else [per_group]
    _check_forms([*branch.extractors, *in_groups, matcher], names)
    if in_groups and per_group.takes == "image":
        raise RecipeError(f"{names[id(per_group)]} takes images, so cannot be per_group")
    if in_groups and is_fitted_matcher(matcher):
        raise RecipeError(
            f"{names[id(matcher)]} is fitted on the whole gallery, so it cannot follow "
            f"{names[id(per_group)]}, which differs in each group: set per_group to none"
        )


def _check_forms(stages: Sequence[Any], names: dict[int, str]) -> None:
    for giver, taker in pairwise(stages):
        takes = form_taken(taker)
        if giver.gives and takes and giver.gives != takes:
            raise RecipeError(
                f"{names.get(id(giver), name_of(giver))} gives {_PLURALS[giver.gives]}, "
                f"but {names[id(taker)]} takes {_PLURALS[takes]}"
            )


def _check_colour(branch: Branch, names: dict[int, str]) -> None:
    if not wants_colour(branch):
        return
    stages = branch.extractors
    first = next(index for index, stage in enumerate(stages) if getattr(stage, "colour", False))
    for stage in stages[:first]:
        if not (isinstance(stage, FunctionStage) or getattr(stage, "keeps_colour", False)):
            raise RecipeError(
                f"{names[id(stages[first])]} takes colour, which {names[id(stage)]} cannot pass "
                "on. Leave that stage out, or set grey = true in the recipe to use grey images."
            )
