"""The shape of the hierarchy, which follows from the recipe and the gallery's size alone."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count, groupby, pairwise
from typing import NamedTuple

import numpy as np

from hsgcore.arrays import even_split
from hsgcore.contracts import Ints
from hsgcore.recipe import LAST, Recipe

# Grouping is quadratic in the number of groups, so it works within blocks of about this size.
GROUPS_PER_BLOCK = 128
IMAGES_PER_BLOCK = 8192


class GroupRun(NamedTuple):
    """Neighbouring groups of one size, which are scored as one batch."""

    columns: slice
    groups: int
    size: int


@dataclass(frozen=True)
class LevelPlan:
    """How one level splits a list of candidates, and how many of each group go on."""

    level: int
    last: bool
    sizes: Ints
    keeps: Ints

    @cached_property
    def bounds(self) -> Ints:
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @cached_property
    def survivors(self) -> int:
        return int(self.keeps.sum())

    @cached_property
    def runs(self) -> list[GroupRun]:
        runs, start = [], 0
        for size, alike in groupby(self.sizes.tolist()):
            groups = len(list(alike))
            runs.append(GroupRun(slice(start, start + groups * size), groups, size))
            start += groups * size
        return runs


class Plan(NamedTuple):
    """Each block climbs its own levels; their survivors then meet and climb those of `merge`."""

    spans: list[slice]
    blocks: list[list[LevelPlan]]
    merge: list[LevelPlan]

    @property
    def levels(self) -> list[int]:
        """The number of groups at each level."""
        below = [
            sum(len(level_plan.sizes) for level_plan in level_plans)
            for level_plans in zip(*self.blocks, strict=True)
        ]
        return below + [len(level_plan.sizes) for level_plan in self.merge]


def plan_for_candidates(recipe: Recipe, candidates: int) -> Plan:
    """Each probe has its own candidates, so there are no blocks and every level is the merge's."""
    plan = make_plan(recipe, candidates, in_blocks=False)
    return Plan([], [], plan.blocks[0] + plan.merge)


def make_plan(recipe: Recipe, images: int, in_blocks: bool = True) -> Plan:
    blocks: list[list[LevelPlan]] = []
    merge: list[LevelPlan] = []
    lists = [images]  # The number of candidates in each block, or in the merge.
    for level in count(1):
        level_plans = _level_plans(recipe, level, lists, in_blocks)
        if level == 1:
            blocks = [[level_plan] for level_plan in level_plans]
        elif merge or len(level_plans) < len(blocks) or level_plans[0].last:
            merge += level_plans
        else:
            for block, level_plan in zip(blocks, level_plans, strict=True):
                block.append(level_plan)
        if level_plans[0].last:
            break
        lists = [level_plan.survivors for level_plan in level_plans]
    ends = np.cumsum([0, *(block[0].bounds[-1] for block in blocks)]).tolist()
    return Plan([slice(start, stop) for start, stop in pairwise(ends)], blocks, merge)


def _nearest_count(total: int, size: int) -> int:
    """How many groups of about this size a total makes."""
    return max(1, (2 * total + size) // (2 * size))


def _is_last(recipe: Recipe, level: int, total: int) -> bool:
    """Whether the recipe, or the fewness of the candidates, ends the hierarchy here."""
    if recipe.flat or level == recipe.depth:
        return True
    settings = recipe.settings(level)
    if settings.groups:
        has_later_levels = any(name == LAST or int(name) > level for name in recipe.levels)
        if settings.groups > 1 or not has_later_levels:
            return settings.groups == 1
    return _nearest_count(total, recipe.settings(level, last=True).group_size) == 1


def _level_plans(recipe: Recipe, level: int, lists: list[int], in_blocks: bool) -> list[LevelPlan]:
    """One plan for each list of candidates, or one for all of them once they are few."""
    total = sum(lists)
    as_one_group = [LevelPlan(level, True, np.array([total]), np.array([total]))]
    if _is_last(recipe, level, total):
        return as_one_group
    settings = recipe.settings(level)
    groups = min(total, settings.groups or _nearest_count(total, settings.group_size))
    if level == 1 and in_blocks:
        blocks = max(
            _nearest_count(groups, GROUPS_PER_BLOCK), _nearest_count(total, IMAGES_PER_BLOCK)
        )
        counts = even_split(groups, min(groups, blocks))
        sizes = np.split(even_split(total, groups), np.cumsum(counts)[:-1])
    elif groups < len(lists):
        sizes = [even_split(total, groups)]
    else:
        shares = even_split(groups, len(lists)).tolist()
        if not settings.groups:
            shares = [_nearest_count(n, settings.group_size) for n in lists]
        sizes = [even_split(n, min(n, share)) for n, share in zip(lists, shares, strict=True)]

    all_sizes = np.concatenate(sizes)
    keeps = np.minimum(all_sizes, settings.keep)
    survivors = int(keeps.sum())
    if survivors == total:
        return as_one_group
    last_size = recipe.settings(level + 1, last=True).group_size
    if survivors < last_size < total and _is_last(recipe, level + 1, survivors):
        keeps = np.minimum(all_sizes, even_split(last_size, len(keeps)))  # Fill the last group.
    keeps_of_lists = np.split(keeps, np.cumsum([len(part) for part in sizes])[:-1])
    return [LevelPlan(level, False, *pair) for pair in zip(sizes, keeps_of_lists, strict=True)]
