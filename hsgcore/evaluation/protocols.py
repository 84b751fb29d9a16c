"""Protocols: which images are enrolled and which are probes."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import AfterValidator, Field, field_validator, model_validator

from hsgcore._util.text import counted
from hsgcore.contracts import Ints
from hsgcore.errors import InputError, RecipeError
from hsgcore.evaluation.data import Data
from hsgcore.evaluation.settings import Settings
from hsgcore.recipe.tables import Count, Number, Seed

MAX_SPLITS = 10_000
_WAYS_TO_SPLIT = ("per_person", "fraction", "folds")


def _checked_amount(amount: Any) -> Any:
    _people(amount, 1)
    return amount.item() if isinstance(amount, np.generic) else amount


Amount = Annotated[Any, AfterValidator(_checked_amount)]
"""A number of people, or a share of them: 20, 0.25 or "25%"."""


class Split(NamedTuple):
    """Rows of the data."""

    gallery: Ints
    probes: Ints
    repeat: int
    people: int | None = None
    """How many people a gallery that was cut down to one of `Protocol.sizes` holds."""


class Protocol(Settings):
    """How to split the data. With nothing set, half of each person's images are enrolled.

    per_person: enroll this many images of each person
    fraction:   enroll this share of each person's images
    folds:      cross-validate, so that each image is a probe once
    repeats:    do it all this many times, each with the next seed for the split and the recipes
    withhold:   people to leave out of the gallery, whose probes become strangers
    sizes:      also measure galleries of only this many people
    seed:       of the first split; the first recipe's if unset
    """

    per_person: Count | None = None
    fraction: Number | None = None
    folds: Annotated[Count, Field(ge=2)] | None = None
    repeats: Count = 1
    withhold: Amount | None = None
    sizes: tuple[Amount, ...] = ()
    seed: Seed | None = None

    @field_validator("fraction")
    @classmethod
    def _refuse_other_shares(cls, fraction: float | None) -> float | None:
        if fraction is not None and not 0 < fraction < 1:
            raise ValueError(f"it must lie between 0 and 1, not {fraction:g}")
        return fraction

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if len(self._ways) > 1:
            raise ValueError(f"give only one of {' and '.join(self._ways)}")
        if self.repeats * (self.folds or 1) * (1 + len(self.sizes)) > MAX_SPLITS:
            raise ValueError(f"it is past the limit of {MAX_SPLITS:,} splits")
        return self

    @property
    def _ways(self) -> list[str]:
        return [name for name in _WAYS_TO_SPLIT if getattr(self, name)]

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """With `changes` on top. A new way to split replaces the old."""
        replaced = self._ways if set(_WAYS_TO_SPLIT) & set(changes) else []
        return super().changed(dict.fromkeys(replaced) | dict(changes))

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in self if value not in (None, ())}

    def describe(self, given_probes: bool) -> str:
        if given_probes and not self._ways:
            way = "the given gallery and probes"
        elif self.folds:
            way = f"{self.folds}-fold cross-validation"
        elif self.per_person:
            way = f"{counted(self.per_person, 'image')} of each person enrolled"
        else:
            way = f"{100 * (self.fraction or 0.5):g}% of each person's images enrolled"
        seed = self.seed or 0
        seeds = f"seeds {seed} to {seed + self.repeats - 1}" if self.repeats > 1 else f"seed {seed}"
        withheld = [] if self.withhold is None else [f"{self.withhold} of the people withheld"]
        return ", ".join([way, *withheld, seeds])

    def splits(self, data: Data) -> list[Split]:
        """Every split. Given probes stay the probes: the source then only supplies the gallery."""
        labels = data.labels[: len(data.source.samples)]
        given = np.arange(len(labels), len(data.labels))
        people = int(labels.max()) + 1
        if data.probes and self.folds:
            raise RecipeError("folds make their own probes, so they cannot go with given probes")
        withheld = 0 if self.withhold is None else _people(self.withhold, people)
        if withheld >= people:
            raise InputError(f"cannot withhold {withheld} people: {data.source.name} has {people}")
        sizes = sorted({_people(size, people - withheld) for size in self.sizes})
        splits = []
        for repeat in range(self.repeats):
            random = np.random.default_rng((self.seed or 0) + repeat)
            masks = list(self._enrolled(labels, bool(data.probes), random))
            # People join the gallery in this order, so each size holds the one before.
            turn = np.full(len(data.names), people)
            turn[:people] = random.permutation(people)
            turn, stranger = turn[data.labels], turn[data.labels] >= people - withheld
            for mask in masks:
                gallery, probes = np.flatnonzero(mask), np.flatnonzero(~mask)
                gallery, probes = gallery[~stranger[gallery]], given if data.probes else probes
                self._check(data, gallery, probes)
                splits.append(Split(gallery, probes, repeat))
                for size in sizes:
                    asked = probes[turn[probes] < size]
                    if size < people - withheld and len(asked):
                        splits.append(Split(gallery[turn[gallery] < size], asked, repeat, size))
        return splits

    def _enrolled(self, labels: Ints, given: bool, random: np.random.Generator) -> Iterator[Any]:
        """A mask of the gallery for each fold."""
        if given and not self._ways:
            yield np.ones(len(labels), bool)
            return
        counts = np.bincount(labels)
        shuffled = random.permutation(len(labels))
        place = np.empty(len(labels), np.int64)
        place[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels))
        if self.folds:
            # Dealing on from one person to the next keeps the folds even.
            shared = counts[labels] > 1
            if self.folds > shared.sum() > 0:
                raise InputError(f"{shared.sum()} possible probes cannot fill {self.folds} folds")
            folds = np.full(len(labels), -1)
            folds[shared] = np.argsort(np.argsort(place[shared])) % self.folds
            yield from (folds != fold for fold in range(self.folds))
            return
        share = np.floor(counts * (self.fraction or 0.5) + 0.5).clip(1, np.maximum(counts - 1, 1))
        within = place - (np.cumsum(counts) - counts)[labels]
        yield within < (self.per_person or share[labels])

    def _check(self, data: Data, gallery: Ints, probes: Ints) -> None:
        if not len(probes):
            raise InputError(
                f"no probes are left: nobody in {data.source.name} has more than "
                f"{counted(self.per_person or 1, 'image')}"
            )
        if not np.isin(data.labels[probes], data.labels[gallery]).any():
            asked, held = (data.names[data.labels[rows[0]]] for rows in (probes, gallery))
            raise InputError(
                f"no probe's identity is enrolled: the probes have names like {asked!r}, "
                f"and the gallery has names like {held!r}"
            )


def _people(amount: Any, total: int) -> int:
    text = str(amount).strip()
    if text.isdecimal() and len(text) < 10 and int(text) > 0:
        return int(text)
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = 0
    if not 0 < share <= 1:
        raise RecipeError(f"{amount!r} is no number of people: write 20, 0.25 or 25%")
    return max(1, round(share * total))
