"""From crops or vectors to the features that a gallery stores."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from hsgcore.arrays import resized
from hsgcore.contracts import Features, Floats, Form, Pixels
from hsgcore.errors import InputError, RecipeError, argument
from hsgcore.features.stages import VALUES_AT_ONCE, in_batches, transformed
from hsgcore.recipe import NONE, Branch, Recipe, branches_of
from hsgcore.recipe.adapters import name_of
from hsgcore.recipe.compose import form_taken, wants_colour
from hsgcore.sources import to_grey

Crops = Sequence[Pixels] | Pixels

# Larger crops are scaled down to this side unless an extractor names a size.
MAX_FRAME_SIDE = 256


@dataclass(frozen=True)
class Layout:
    """What a gallery's input is like, so that its probes are prepared alike. It is plain data."""

    dimensions: int | None = None
    """The length of ready-made vectors; None for images."""
    frames: Sequence[Sequence[int]] = ()
    """The height and width to which each branch scales its crops."""
    framing: dict[str, Any] | None = None
    """How the gallery's images are framed, where the recipe has a detector."""


class Chain(NamedTuple):
    """A branch's extractors, split before the first one that is fitted."""

    branch: Branch
    weight: float
    stateless: list[Any]
    fitted: list[Any]

    @property
    def gives(self) -> Form:
        stages = self.stateless + self.fitted
        return (stages[-1].gives if stages else None) or "vector"


class Part(NamedTuple):
    """Chains whose outputs are joined into one vector and scored as one."""

    chains: list[int]
    branch: Branch
    """The first chain's, whose settings for scoring they share."""
    weight: float


class Pipeline:
    """A recipe whose plugins are objects, for one layout of input. It learns nothing."""

    def __init__(self, recipe: Recipe, layout: Layout) -> None:
        self.recipe = recipe.for_vectors() if layout.dimensions else recipe
        self.layout = layout
        self.chains = chains_of(recipe, vectors=layout.dimensions is not None)
        self.parts = _parts_of(self.chains)
        self._in_colour = [wants_colour(chain.branch) for chain in self.chains]

    @property
    def batch_size(self) -> int:
        """How many inputs to extract at once, so that the work stays in the processor's cache."""
        values = self.layout.dimensions or max(h * w for h, w in self.layout.frames)
        return max(8, VALUES_AT_ONCE // values)

    @property
    def stores_its_input(self) -> bool:
        """Whether its features are the ready-made vectors themselves."""
        return bool(self.layout.dimensions) and not any(chain.stateless for chain in self.chains)

    def expect(self, vectors: bool, in_memory: bool = True) -> None:
        """Refuse input of the other kind than the gallery's."""
        if vectors != (self.layout.dimensions is not None):
            given, held = ("vectors", "images") if vectors else ("images", "vectors")
            hint = " One image goes in a list: [image]." if vectors and in_memory else ""
            raise InputError(f"these are {given}, but the gallery holds {held}.{hint}")

    def extract(self, inputs: Sequence[Crops | Floats]) -> Features:
        """Run the stateless stages on one batch. `inputs` has each chain's crops, or vectors."""
        done: dict[tuple[object, ...], Floats] = {}
        features = []
        for index, (chain, given) in enumerate(zip(self.chains, inputs, strict=True)):
            key: tuple[object, ...] = (id(given), *self._preparation(index))
            if key not in done:
                done[key] = self._prepared(given, index)
            for stage in chain.stateless:
                batch, key = done[key], (*key, id(stage))
                if key not in done:
                    done[key] = transformed(stage, batch)
            features.append(done[key])
        return tuple(features)

    def extract_all(self, inputs: Any) -> Features:
        """`extract` for any number of vectors, or of crops that serve every chain."""
        if self.stores_its_input:
            return self.extract([inputs] * len(self.chains))
        return in_batches(
            lambda some: self.extract([inputs[some]] * len(self.chains)),
            len(inputs),
            self.batch_size,
        )

    def _preparation(self, index: int) -> tuple[Any, ...]:
        if self.layout.dimensions:
            return ()
        return tuple(self.layout.frames[index]), self._in_colour[index]

    def _prepared(self, given: Any, index: int) -> Floats:
        if self.layout.dimensions:
            if given.shape[1] != self.layout.dimensions:
                raise InputError(
                    f"these vectors have {given.shape[1]} values, "
                    f"but the gallery's have {self.layout.dimensions}"
                )
            return given
        frame, colour = self._preparation(index)
        if colour:
            given = [np.dstack([crop] * 3) if crop.ndim == 2 else crop for crop in given]
        elif not (isinstance(given, np.ndarray) and given.ndim == 3):
            given = [to_grey(crop) for crop in given]
        if not isinstance(given, np.ndarray) or given.shape[1:3] != frame:
            # Rounding an enlargement back to 8 bits would put steps into dark faces.
            given = [crop.astype(np.float32) if len(crop) < frame[0] else crop for crop in given]
        return np.multiply(resized(given, frame), np.float32(1 / 255), dtype=np.float32)


def chains_of(recipe: Recipe, vectors: bool) -> list[Chain]:
    if vectors:
        return _chains_for_vectors(recipe)
    for branch in branches_of(recipe):
        if not branch.extractors or branch.extractors[0].takes not in ("image", None):
            raise RecipeError(
                "the recipe starts from vectors, but was given images: "
                "begin it with an extractor that takes images, such as pixels"
            )
    return [_chain(branch, list(branch.extractors)) for branch in branches_of(recipe)]


def _chain(branch: Branch, stages: list[Any]) -> Chain:
    stateless = list(takewhile(lambda stage: stage.stateless, stages))
    return Chain(branch, branch.weight, stateless, stages[len(stateless) :])


def _chains_for_vectors(recipe: Recipe) -> list[Chain]:
    """Vectors skip the stages that need more. Branches that are then alike become one."""
    chains: dict[str, Chain] = {}
    for branch in branches_of(recipe):
        per_group, matcher = recipe.scoring(branch, 1, last=True)
        if form_taken(matcher if per_group == NONE else per_group) == "set":
            continue
        stages = _vector_stages(branch)
        # A dataclass prints its options, and a plain object its address.
        key = repr([*stages, branch.per_group, branch.matcher, branch.levels])
        if key in chains:
            chains[key] = chains[key]._replace(weight=chains[key].weight + branch.weight)
        else:
            chains[key] = _chain(branch, stages)
    if not chains:
        raise InputError("this recipe matches descriptor sets, so it cannot take vectors")
    return list(chains.values())


def _vector_stages(branch: Branch) -> list[Any]:
    """The stages after the last one that needs images or descriptor sets."""
    stages = takewhile(lambda s: {s.takes, s.gives} <= {"vector", None}, branch.extractors[::-1])
    return list(stages)[::-1]


def refuse_to_skip_stages(recipe: Recipe) -> None:
    """Flattened images look like vectors, and raw pixels would pass for the user's method."""
    if recipe.takes_vectors:
        return
    for branch in branches_of(recipe):
        skipped = branch.extractors[: len(branch.extractors) - len(_vector_stages(branch))]
        for stage in skipped:
            if not getattr(stage, "only_flattens", False):
                raise InputError(
                    f"these are vectors, but the extractor {name_of(stage)} takes images. If they "
                    "are flattened images, reshape them to (n, height, width). If they are "
                    f"ready-made features, leave it out of {argument('extractors')}"
                )


def _parts_of(chains: list[Chain]) -> list[Part]:
    """First the chains that leave scoring to the recipe, joined; then each other one alone."""
    joined: dict[object, list[int]] = {}
    apart = []
    for index, chain in enumerate(chains):
        branch = chain.branch
        if branch.matcher is None and branch.per_group is None and chain.gives == "vector":
            joined.setdefault(branch.levels, []).append(index)
        else:
            apart.append([index])
    return [
        Part(indices, chains[indices[0]].branch, sum(chains[index].weight for index in indices))
        for indices in [*joined.values(), *apart]
    ]


def detector_of(recipe: Recipe, branch: Branch | None = None) -> Any:
    """The detector that crops for a branch or, with none given, the one that finds the faces."""
    choices = [branch and branch.detector, recipe.detector, *(b.detector for b in recipe.branches)]
    return next((choice for choice in choices if choice is not None and choice != NONE), None)


def frame_for(chain: Chain, crops: Callable[[], Crops]) -> tuple[int, int]:
    """The size that the chain asks for, or else the commonest among some of the gallery's crops."""
    if size := getattr(chain.branch.extractors[0], "input_size", None):
        return size[0], size[1]
    counts = Counter(crop.shape[:2] for crop in crops())
    height, width = max(counts, key=lambda shape: (counts[shape], shape))
    scale = min(1, MAX_FRAME_SIDE / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))
