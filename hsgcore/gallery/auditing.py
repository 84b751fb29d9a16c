"""An audit's suspicions, in a gallery's names and paths."""

from dataclasses import asdict, dataclass
from typing import Any

from hsgcore.contracts import Ints
from hsgcore.gallery.upkeep import Searcher
from hsgcore.search.audit import Kind, audit

_FRAME_MARK = "#t="


@dataclass(frozen=True)
class Finding:
    """Something in a gallery that looks wrong."""

    kind: Kind
    identity: str
    """The name on `image`. Of a person's two names, it is the one with fewer images."""
    image: str
    other: str
    """Whom `image` seems to show. For a duplicate, the name of the image that it copies."""
    other_image: str
    """The image of `other` that is most like it."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def findings(searcher: Searcher, rows: Ints | None = None) -> list[Finding]:
    """Among these rows, or among all, the most suspect first."""
    gallery = searcher.recognizer.gallery

    def named(row: int) -> tuple[str, str]:
        return gallery.index.identities[int(gallery.labels[row])], searcher.paths[row]

    found = [
        Finding(suspicion.kind, *named(suspicion.row), *named(suspicion.other_row))
        for suspicion in audit(gallery, rows, searcher.engine.progress)
    ]
    return [finding for finding in found if not _is_of_one_clip(finding)]


def _is_of_one_clip(finding: Finding) -> bool:
    """A video's frames are expected to be nearly the same."""
    clip, is_frame, _ = finding.image.rpartition(_FRAME_MARK)
    return (
        finding.kind == "duplicate"
        and finding.other_image.startswith(clip + _FRAME_MARK)
        and bool(is_frame)
    )
