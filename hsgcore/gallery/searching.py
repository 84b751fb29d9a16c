"""Answering for probes from a loaded gallery."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hsgcore.engine import Engine
from hsgcore.features.reading import Extracted, Reader, nothing_usable
from hsgcore.gallery.reports import Candidate, Match, Matches
from hsgcore.gallery.store import Image
from hsgcore.search.acceptance import Recognizer, is_accepted
from hsgcore.sources import Source


@dataclass
class Searcher:
    engine: Engine
    recognizer: Recognizer
    images: Sequence[Image]
    revision: int
    """The store's, when it was loaded."""

    def identify(self, sources: Sequence[Source], top: int, rate: float, trace: bool) -> Matches:
        matches = Matches()
        for source in sources:
            matches.skipped += source.skipped
            for piece in self._pieces(source, every_face=True):
                matches.failures += piece.failures
                matches.extend(self._matches(piece, top, rate, trace))
        return matches

    def verify(self, source: Source, identity: str, rate: float) -> Match:
        """The claim holds only if identifying would give this very name."""
        (piece,) = self._pieces(source, every_face=False)
        if piece.failures:
            raise nothing_usable(piece.failures)
        (match,) = self._matches(piece, len(self.recognizer.index.identities), rate, trace=False)
        claimed = [candidate for candidate in match.candidates if candidate.identity == identity]
        accepted = identity if match.identity == identity else None
        return Match(match.path, accepted, claimed, match.box, 1 - rate, match.sample)

    def _pieces(self, source: Source, every_face: bool) -> Iterator[Extracted]:
        reader = Reader.for_source(self.recognizer.index.pipeline, source, every_face)
        return self.engine.backend.pieces(reader, source, self.engine.progress)

    def _matches(self, piece: Extracted, top: int, rate: float, trace: bool) -> Iterator[Match]:
        if not piece.faces:
            return
        results, found = self.recognizer.identify(piece.features, top, trace, self.engine.progress)
        for face, result, scores in zip(piece.faces, results, found.tolist(), strict=True):
            candidates = [
                Candidate(name, score, self.images[image].path)
                for name, score, image in zip(
                    result.identities, scores, result.images, strict=False
                )
            ]
            identity = candidates[0].identity if is_accepted(scores[0], rate) else None
            traced = result if trace else None
            sample = face.sample
            yield Match(sample.path, identity, candidates, face.box, 1 - rate, sample, traced)
