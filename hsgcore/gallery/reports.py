"""What a gallery's methods return."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from hsgcore.contracts import Box
    from hsgcore.features.framing import Framing
    from hsgcore.features.reading import Failure
    from hsgcore.search.results import Result
    from hsgcore.sources import Sample


class Candidate(NamedTuple):
    identity: str
    score: float
    """From 0 to 1: the share of strangers whose best match is estimated to be weaker."""
    image: str
    """The path from which the identity's most alike image was enrolled."""


@dataclass(frozen=True)
class Match:
    """The answer for one face. It is true if the face was accepted as somebody."""

    path: str
    identity: str | None
    """None for a stranger."""
    candidates: list[Candidate]
    box: "Box | None"
    """None where the whole image is the face."""
    sample: "Sample" = field(repr=False, compare=False)
    result: "Result | None" = field(default=None, repr=False, compare=False)
    """With `trace=True`: the engine's result, with the probe's path through the groups."""

    @property
    def score(self) -> float:
        return self.candidates[0].score

    def __bool__(self) -> bool:
        return self.identity is not None


class Matches(list[Match]):
    """A `Match` for each face, with the images that could not be used and the strays passed."""

    def __init__(self, matches: Iterable[Match] = ()) -> None:
        super().__init__(matches)
        self.failures: list[Failure] = []
        self.skipped = 0


@dataclass
class Enrollment:
    added: int = 0
    already_enrolled: int = 0
    skipped: int = 0
    """Files that are not images."""
    failures: "list[Failure]" = field(default_factory=list)
    """Images that were left out: unreadable, faceless, or enrolled under another name."""
    several_faces: list[tuple[str, int]] = field(default_factory=list)
    """The path and number of faces of each photo from which only the main face was taken."""
    framings: "list[tuple[str, Framing]]" = field(default_factory=list)
    """What each source was taken to hold."""


@dataclass(frozen=True)
class Info:
    format: int
    images: int
    identities: dict[str, int]
    """Each identity's number of images."""
    holds: str | None
    """Vectors, crops, photos or, with no detector, images. None while it is empty."""
    false_accept_rate: float
    calibration: str | None
    """What the scores rest on, in words."""
    has_fitted_state: bool
    changes_since_fit: int
    recipe: dict[str, Any]
