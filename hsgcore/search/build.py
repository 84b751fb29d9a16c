"""Building the hierarchy of a gallery."""

import numpy as np

from hsgcore._util.threads import Progress, parallel_map
from hsgcore.contracts import Features, Floats, Ints
from hsgcore.errors import RecipeError
from hsgcore.features.projection import Projection
from hsgcore.features.stages import partitioned, uses_features
from hsgcore.recipe import NONE
from hsgcore.search.climb import LevelPlugins
from hsgcore.search.hierarchy import Hierarchy, MergeStage
from hsgcore.search.plan import LevelPlan, make_plan
from hsgcore.search.scoring import Scorer


def build_hierarchy(
    projection: Projection, features: Features, labels: Ints, order: Ints | None, progress: Progress
) -> Hierarchy:
    recipe = projection.pipeline.recipe
    plan = make_plan(recipe, len(labels))
    level_plugins = make_level_plugins(projection, len(plan.levels))
    parts = projection.project_all(features, order)

    def grouped(index: int) -> Ints:
        span, first_level = plan.spans[index], plan.blocks[index][0]
        block = [part[span] for part in parts]
        return span.start + group_in_place(recipe.grouper, block, first_level, level_plugins[0])

    if order is None:
        orders: list[Ints] = []
        progress("Grouping", 0, len(plan.spans))
        for block_order in parallel_map(grouped, range(len(plan.spans))):
            orders.append(block_order)
            progress("Grouping", len(orders), len(plan.spans))
        order = np.concatenate(orders)
    merge = MergeStage(plan, level_plugins, recipe.decision, order, labels[order])
    return Hierarchy.fitted(merge, parts, progress)


def group_in_place(
    grouper: object, parts: list[Floats], level_plan: LevelPlan, plugins: LevelPlugins
) -> Ints:
    """Rearrange one block's features into its groups, and return each row's former place."""
    visible = parts[plugins.leading_part]
    if len(level_plan.sizes) == 1:
        return np.arange(len(visible))
    if not uses_features(grouper):
        visible = np.empty((len(visible), 0), np.float32)
    order = partitioned(grouper, visible[None], level_plan.sizes, plugins.seed)[0]
    for features in parts:
        features[:] = features[order]
    return order


def make_level_plugins(projection: Projection, depth: int) -> list[LevelPlugins]:
    recipe, parts = projection.pipeline.recipe, projection.pipeline.parts
    levels: list[LevelPlugins] = []
    for level in range(1, depth + 1):
        scorers, reused = {}, set()
        for index, part in enumerate(parts):
            if not part.branch.applies(level, level == depth):
                continue
            per_group, matcher = recipe.scoring(part.branch, level, level == depth)
            matcher = projection.matcher(index, matcher)
            scorer = Scorer(None if per_group == NONE else per_group, matcher, recipe.seed)
            before = levels[-1].scorers.get(index) if levels else None
            if before and before.pairwise and scorer.pairwise and before.matcher is matcher:
                reused.add(index)
            scorers[index] = scorer
        if not scorers:
            raise RecipeError(f"no branch that can take this input applies to level {level}")
        total = sum(parts[index].weight for index in scorers)
        weights = {index: parts[index].weight / total for index in scorers}
        regrouper = recipe.settings(level).regrouper
        levels.append(LevelPlugins(regrouper, scorers, weights, recipe.seed, reused))
    return levels
