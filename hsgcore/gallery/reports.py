"""What a gallery's methods return. `to_dict` gives plain data, ready for JSON."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from hsgcore.contracts import Box, Floats
from hsgcore.features.framing import Framing
from hsgcore.features.reading import Failure
from hsgcore.search.results import Result
from hsgcore.sources import Sample

if TYPE_CHECKING:
    from hsgcore.features.tracks import Track
    from hsgcore.gallery.auditing import Finding


class Candidate(NamedTuple):
    identity: str
    score: float
    """From 0 to 1: the share of strangers whose best match is estimated to be weaker."""
    image: str
    """The path from which the identity's most alike image was enrolled."""

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


@dataclass(frozen=True)
class Match:
    """The answer for one face, or one track of a video. It is true if it was given a name."""

    path: str
    identity: str | None
    """None for a stranger."""
    candidates: list[Candidate]
    box: Box | None
    """None where the whole image is the face."""
    threshold: float
    """The score that a name needed."""
    sample: Sample = field(repr=False, compare=False)
    result: Result | None = field(default=None, repr=False, compare=False)
    """With `trace=True`: the engine's result, with the probe's path through the groups."""
    repeated: bool = False
    """Whether another face of the same photo got this name too, so that one is likely wrong."""
    start: float | None = None
    """When a track begins, in seconds."""
    end: float | None = None
    track: "Track | None" = field(default=None, repr=False, compare=False)

    @property
    def score(self) -> float:
        return self.candidates[0].score

    @property
    def landmarks(self) -> Floats | None:
        """The (5, 2) x and y of the eyes, nose and mouth corners, if the detector gives them."""
        return getattr(self.box, "landmarks", None)

    @property
    def confidence(self) -> float | None:
        """The detector's, from 0 to 1, that this is a face."""
        return getattr(self.box, "confidence", None)

    def __bool__(self) -> bool:
        return self.identity is not None

    def to_dict(self) -> dict[str, Any]:
        times = {} if self.start is None else {"start": self.start, "end": self.end}
        return {
            "path": self.path,
            "identity": self.identity,
            "score": self.score,
            "threshold": self.threshold,
            **times,
            "box": self.box and {side: int(value) for side, value in self.box._asdict().items()},
            "landmarks": None if self.landmarks is None else self.landmarks.tolist(),
            "confidence": None if self.confidence is None else float(self.confidence),
            "repeated": self.repeated,
            "candidates": [candidate.to_dict() for candidate in self.candidates],
        }


class Matches(list[Match]):
    """A `Match` for each face, with the images that could not be used."""

    def __init__(self, matches: Iterable[Match] = ()) -> None:
        super().__init__(matches)
        self.failures: list[Failure] = []
        self.skipped = 0
        """Files that are not images."""

    def to_dicts(self) -> list[dict[str, Any]]:
        return [match.to_dict() for match in self]


@dataclass
class Enrollment:
    added: int = 0
    already_enrolled: int = 0
    skipped: int = 0
    """Files that are not images."""
    failures: list[Failure] = field(default_factory=list)
    """Images that were left out: unreadable, faceless, or enrolled under another name."""
    several_faces: list[tuple[str, int]] = field(default_factory=list)
    """The path and number of faces of each photo from which only the main face was taken."""
    framings: list[tuple[str, Framing]] = field(default_factory=list)
    """What each source was taken to hold."""
    notice: str | None = None
    """The recipe or detector that a first enrollment chose, in one line."""
    lacks_models: bool = False
    """Whether it would have chosen better, had the pretrained models been here."""
    findings: "list[Finding] | None" = field(default_factory=list)
    """What `audit` suspects of the new images. None if the gallery is too large to check."""

    def to_dict(self) -> dict[str, Any]:
        findings = [finding.to_dict() for finding in self.findings or ()]
        return vars(self) | {
            "failures": [
                {"path": failure.sample.path, "reason": failure.reason} for failure in self.failures
            ],
            "several_faces": [{"path": path, "faces": count} for path, count in self.several_faces],
            "framings": [{"source": name, "kind": framing.kind} for name, framing in self.framings],
            "findings": None if self.findings is None else findings,
        }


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
    preset: str | None = None
    """The preset that the recipe came from, if that is known."""
    paths: dict[str, list[str]] | None = None
    """With `images=True`: the paths that each identity was enrolled from."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
