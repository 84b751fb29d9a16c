"""Answering for probes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hsgcore.features.reading import Extracted, Reader, nothing_usable
from hsgcore.gallery.contents import Contents
from hsgcore.gallery.errors import RecipeChanged
from hsgcore.gallery.names import enrolled_label
from hsgcore.gallery.reports import Candidate, Match, Matches
from hsgcore.gallery.session import Session
from hsgcore.gallery.upkeep import Searcher, pipeline_of
from hsgcore.gallery.video import identify_video
from hsgcore.search.acceptance import is_accepted
from hsgcore.sources import Source

RANKS_FOR_A_CLAIM = 100
"""A claimed identity that ranks lower than this scores 0."""


class Search:
    """One call's settings. It holds no lock: each answer comes from the gallery as it then is."""

    def __init__(
        self,
        session: Session,
        contents: Contents,
        top: int,
        rate: float | None,
        detector: str | None = None,
        trace: bool = False,
    ) -> None:
        self._session, self._header = session, session.header_with_images(contents)
        self.engine = session.engine(self._header)
        self.pipeline = pipeline_of(contents, self.engine)
        self.top, self.rate, self._trace = top, rate or self._header.false_accept_rate, trace
        self._detector = session.detector(detector)

    def identify(self, sources: Sequence[Source]) -> Matches:
        matches = Matches()
        for source in sources:
            found = identify_video(self, source) if source.is_video else self._identify(source)
            matches.extend(found)
            matches.failures += found.failures
            matches.skipped += source.skipped
        return matches

    def verify(self, source: Source, identity: object) -> Match:
        """The claim holds only if identifying would give this very name."""
        reader = self.reader(source, every_face=False)
        (piece,) = self.engine.backend.pieces(reader, source, self.engine.progress)
        if piece.failures:
            raise nothing_usable(piece.failures)

        def verified(contents: Contents) -> Match:
            label = enrolled_label(contents, identity)
            name = contents.names[label]
            (match,) = self._matches(self._searcher(contents), piece)
            claimed = [candidate for candidate in match.candidates if candidate.identity == name]
            if not claimed:
                first_image = int((contents.labels == label).argmax())
                claimed = [Candidate(name, 0.0, contents.paths[first_image])]
            accepted = name if match.identity == name else None
            return replace(match, identity=accepted, candidates=claimed)

        return self._session.file.read(verified)

    def reader(self, source: Source, every_face: bool = True) -> Reader:
        reader = Reader.for_source(self.pipeline, source, every_face)
        return reader if self._detector is None else reader.searching_with(self._detector)

    def matches(self, piece: Extracted) -> list[Match]:
        """A `Match` for each face that a `reader` has read."""
        if not piece.faces:
            return []
        return self._session.file.read(lambda now: self._matches(self._searcher(now), piece))

    def _identify(self, source: Source) -> Matches:
        matches = Matches()
        for piece in self.engine.backend.pieces(self.reader(source), source, self.engine.progress):
            matches.failures += piece.failures
            matches.extend(_with_repeats_flagged(self.matches(piece)))
        return matches

    def _searcher(self, contents: Contents) -> Searcher:
        if not self._session.header_with_images(contents).extracts_like(self._header):
            raise RecipeChanged(
                f"{contents.tables.path} has been given another recipe: start again"
            )
        return self._session.searcher(contents)

    def _matches(self, searcher: Searcher, piece: Extracted) -> list[Match]:
        features = tuple(map(np.asarray, piece.features))
        searcher.contents.expect_shapes(features)
        results, score_rows = searcher.recognizer.identify(
            features, self.top, self._trace, self.engine.progress
        )
        matches = []
        for face, result, scores in zip(piece.faces, results, score_rows.tolist(), strict=True):
            ranked = zip(result.identities, scores, result.images, strict=False)
            candidates = [
                Candidate(name, score, searcher.paths[row]) for name, score, row in ranked
            ]
            match = Match(
                path=face.sample.path,
                identity=candidates[0].identity if is_accepted(scores[0], self.rate) else None,
                candidates=candidates,
                box=face.box,
                threshold=1 - self.rate,
                sample=face.sample,
                result=result if self._trace else None,
            )
            matches.append(match)
        return matches


def _with_repeats_flagged(matches: list[Match]) -> list[Match]:
    times_given = Counter((id(match.sample), match.identity) for match in matches if match)
    return [
        replace(match, repeated=True)
        if times_given[id(match.sample), match.identity] > 1
        else match
        for match in matches
    ]
