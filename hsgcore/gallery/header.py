"""The header: a gallery's recipe, its settings and the sizes of its tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from hsgcore.features.pipeline import Layout
from hsgcore.gallery.errors import damaged
from hsgcore.recipe import Recipe
from hsgcore.search.acceptance import DEFAULT_FALSE_ACCEPT_RATE

_MOST_VALUES = 2**27
"""In one image's features, which must fit in one of SQLite's blobs."""

Count = Annotated[int, Field(ge=0, lt=2**32)]
_Length = Annotated[int, Field(ge=1, le=_MOST_VALUES)]
_FrameSide = Annotated[int, Field(ge=1, le=2**13)]
_FrameShare = Annotated[float, Field(ge=-16, le=16)]


class StoredModel(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, extra="forbid", allow_inf_nan=False)

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)


class StoredFraming(StoredModel):
    kind: Literal["crops", "photos"]
    size: tuple[_Length, _Length] | None = None
    face: tuple[_FrameShare, _FrameShare, _FrameShare, _FrameShare] | None = None

    @model_validator(mode="after")
    def _refuse_an_empty_face(self) -> Self:
        if self.face and min(self.face[2:]) < 0.01:
            raise ValueError("the face has no size")
        return self


class StoredLayout(StoredModel):
    dimensions: _Length | None
    frames: list[tuple[_FrameSide, _FrameSide]]
    framing: StoredFraming | None

    @classmethod
    def of(cls, layout: Layout) -> Self:
        return cls.model_validate(vars(layout))

    def to_layout(self) -> Layout:
        framing = self.framing.model_dump(exclude_none=True) if self.framing else None
        return Layout(self.dimensions, self.frames, framing)


class Fit(StoredModel):
    """What the last fit left in the `state` and `codes` tables."""

    images: Count
    people: Count
    state_bytes: Annotated[int, Field(ge=0, lt=2**40)]
    code_bytes: Annotated[int, Field(ge=0, lt=2**16)] = 0
    """The length of an image's code in the selector's index; 0 if there is no index."""
    has_learnt: bool
    """Whether the state holds more than a few calibration numbers."""
    calibration: str | None = None
    """What the scores rest on, in words. None if the acceptor's state is not stored."""


class Header(StoredModel):
    """With its defaults, it describes a gallery that is not yet written."""

    revision: str = ""
    """Random, and new at every change."""
    first_format: Literal[1, 2] = 2
    """The format in which the features were first stored."""

    recipe: dict[str, Any] = Field(default_factory=dict)
    recipe_format: Literal[1, 2] = 2
    """1 until the recipe's plugins have been present to upgrade it."""
    fingerprints: dict[str, str] = Field(default_factory=dict)
    preset: str | None = None
    open_choices: dict[str, Any] | None = None
    """The recipe keys that were given, while the first enrollment is yet to choose the preset."""
    false_accept_rate: Annotated[float, Field(gt=0, le=1)] = DEFAULT_FALSE_ACCEPT_RATE

    layout: StoredLayout | None = None
    shapes: list[Annotated[list[_Length], Field(min_length=1, max_length=3)]] = []
    """Of one image's features, for each branch."""
    images: Count = 0
    people: Count = 0
    runs: Count = 0
    run_length: _Length = 1
    """Slots in each run of the features table."""

    fit: Fit | None = None
    """None if the gallery is empty, or its fit was erased and could not be made again."""
    changes: Count = 0
    """Images added or removed since the last fit."""

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        present = {bool(self.images), bool(self.people), bool(self.shapes), bool(self.layout)}
        if len(present) > 1 or self.people > self.images or (self.runs and not self.images):
            raise ValueError("its counts and layout disagree")
        if self.run_length * sum(map(prod, self.shapes)) > _MOST_VALUES:
            raise ValueError("its features are too large")
        return self

    @field_validator("open_choices")
    @classmethod
    def _refuse_other_keys(cls, choices: dict[str, Any] | None) -> dict[str, Any] | None:
        if set(choices or ()) - set(Recipe.model_fields):
            raise ValueError("these are not a recipe's keys")
        return choices

    @property
    def holds(self) -> str | None:
        if self.layout is None:
            return None
        if self.layout.dimensions:
            return "vectors"
        return self.layout.framing.kind if self.layout.framing else "images"

    @property
    def holds_vectors(self) -> bool | None:
        return None if self.holds is None else self.holds == "vectors"

    def recipe_fields(self) -> dict[str, Any]:
        fields = ("recipe", "recipe_format", "fingerprints", "preset", "open_choices")
        return {field: getattr(self, field) for field in fields}

    def extracts_like(self, other: "Header") -> bool:
        """Whether features that were extracted for one serve the other."""
        return (self.recipe, self.layout) == (other.recipe, other.layout)


@contextmanager
def validating_header(path: Path) -> Iterator[None]:
    """Report pydantic's first complaint as damage."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))[:60] or "top"
        raise damaged(path, f"its header is wrong at {place!r}: {first['msg']}") from None
