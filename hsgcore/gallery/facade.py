"""The `Gallery` that programs use."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self, TypeVar

from hsgcore._util.threads import Progress, no_progress
from hsgcore.errors import InputError
from hsgcore.features.choice import RecipeChoice
from hsgcore.features.faces import FaceChoice
from hsgcore.features.reading import nothing_usable
from hsgcore.gallery import auditing, enrolling, moving, removing
from hsgcore.gallery.contents import Contents
from hsgcore.gallery.describing import describe
from hsgcore.gallery.errors import GalleryError, RecipeChanged
from hsgcore.gallery.header import Header
from hsgcore.gallery.names import enrolled_label
from hsgcore.gallery.reports import Enrollment, Info, Match, Matches
from hsgcore.gallery.searching import RANKS_FOR_A_CLAIM, Search
from hsgcore.gallery.session import Session
from hsgcore.gallery.video import Tracker
from hsgcore.recipe import RecipeLike
from hsgcore.registry import Registry, default_registry
from hsgcore.search.acceptance import checked_rate
from hsgcore.sources import Source, clean_identity, sources_of

Location = str | os.PathLike[str]
_Result = TypeVar("_Result")


class Gallery:
    """Enrolled people, kept in one file. Make one with `Gallery.open`.

    Every change is on disk when its method returns, and every call sees what other programs have
    changed. Threads may share a gallery, and searches go on while one of them changes it.
    """

    def __init__(
        self,
        path: Location,
        *,
        false_accept_rate: float | None = None,
        registry: Registry | None = None,
        progress: Progress = no_progress,
        client: Any = None,
        **recipe: Any,
    ) -> None:
        """As `open` with `create=True`, but a new file is written only by the first change."""
        self.path = Path(path).expanduser().absolute()
        rate, registry = _checked_rate(false_accept_rate), registry or default_registry()
        self._session = Session(self.path, recipe, rate, registry, progress, client)

    @classmethod
    def open(cls, path: Location, create: bool = False, **options: Any) -> Self:
        """Open a gallery, or with `create` make it if there is none.

        `options` are `false_accept_rate` and whatever `Engine` takes. A recipe among them
        must agree with a gallery that has images.
        """
        gallery = cls(path, **options)
        try:
            stored = gallery._stored_header()
            if not stored.revision and not create:
                cause = "is an empty file" if gallery.path.exists() else "does not exist"
                raise GalleryError(f"the gallery {gallery.path} {cause}: enroll someone first")
            gallery._session.header(stored)
            if not stored.revision:
                with gallery._session.editing():
                    pass
        except BaseException:
            gallery.close()
            raise
        return gallery

    def close(self) -> None:
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __len__(self) -> int:
        """The number of images."""
        return self._stored_header().images

    def __contains__(self, identity: object) -> bool:
        return self._read(lambda contents: clean_identity(str(identity)) in list(contents.names))

    @property
    def identities(self) -> list[str]:
        return self._read(lambda contents: sorted(contents.names))

    @property
    def identity_count(self) -> int:
        return self._stored_header().people

    @property
    def image_identities(self) -> list[str]:
        """The identity of each image, by the gallery indices of a traced result."""
        return self._read(lambda contents: contents.image_identities)

    def enroll(
        self,
        source: Any,
        identities: Any = None,
        *,
        identity: Any = None,
        face: FaceChoice | None = None,
        detector: str | None = None,
    ) -> Enrollment:
        """Add a folder, list file, array file, image or video, a list of those, or arrays.

        `identity` names everyone given; `identities` has a name for each array or path. `face`
        picks one face of each photo, by its number from 1 or by its box. `detector` is as for
        `identify`.
        """
        sources = self._labelled(source, identities, identity)
        return enrolling.enroll(self._session, sources, face, self._session.detector(detector))

    def choose_recipe(
        self, source: Any, identities: Any = None, *, identity: Any = None
    ) -> RecipeChoice | None:
        """What `enroll` would choose for this source; None once the gallery has images."""
        stored = self._stored_header()
        if stored.images:
            return None
        return self._session.choose_recipe(stored, self._labelled(source, identities, identity))

    def identify(
        self,
        source: Any,
        top: int = 5,
        *,
        false_accept_rate: float | None = None,
        detector: str | None = None,
        trace: bool = False,
        strict: bool = True,
    ) -> Matches:
        """A `Match` for each face or track in whatever `enroll` takes, labelled or not.

        `detector` is the gallery's own with other options, which set how hard it looks. Unusable
        images go to the result's `failures`; if `strict`, having nothing else is an error.
        """
        sources = self._unlabelled(source, videos=True)
        matches = _restarting(
            lambda: self._search(top, false_accept_rate, detector, trace).identify(sources)
        )
        if strict and not matches:
            raise nothing_usable(matches.failures)
        return matches

    def verify(
        self,
        identity: Any,
        image: Any,
        *,
        false_accept_rate: float | None = None,
        detector: str | None = None,
    ) -> Match:
        """Whether the image's main face is this person: the `Match` is true if so."""
        self._read(lambda contents: enrolled_label(contents, identity))
        sources = self._unlabelled(image, videos=False)
        if (count := sum(len(source.samples) for source in sources)) != 1:
            raise InputError(f"verify takes one image, not {count}")

        def verified() -> Match:
            search = self._search(RANKS_FOR_A_CLAIM, false_accept_rate, detector)
            return search.verify(sources[0], identity)

        return _restarting(verified)

    def tracker(
        self, top: int = 5, *, false_accept_rate: float | None = None, detector: str | None = None
    ) -> Tracker:
        """Follows and names the faces in frames that the program feeds to it."""
        return Tracker(self._search(top, false_accept_rate, detector))

    def audit(self) -> list[auditing.Finding]:
        """Likely wrong labels, people under two names and duplicates, the most suspect first."""

        def findings(contents: Contents) -> list[auditing.Finding]:
            return auditing.findings(self._session.searcher(contents)) if contents.names else []

        return self._read(findings)

    def remove(self, *identities: Any, images: Any = ()) -> int:
        """Erase people and single images, all or none, and return how many images went.

        An image is a path, a file's bytes, an open file, a Pillow image or an array.
        """
        names = [name for given in identities for name in _as_several(given)]
        return removing.remove(self._session, names, images)

    def rename(self, old: Any, new: Any, *, merge: bool = False, images: Any = None) -> int:
        """Rename a person, or with `merge` join them to another. Returns the images' number.

        With `images`, as for `remove`, only `old`'s faces in those go to `new`, enrolled or not.
        """
        return removing.rename(self._session, old, new, merge, images)

    def refit(
        self, preset: str | None = None, recipe: RecipeLike | None = None, **keys: Any
    ) -> int:
        """Fit, group and calibrate anew, under another recipe if one is given.

        If that needs other features, every image is read again from where it was enrolled, and
        their number is returned. Nothing changes unless all are there and unchanged.
        """
        given = {"preset": preset, "recipe": recipe, **keys}
        if given := {key: value for key, value in given.items() if value is not None}:
            return moving.move(self._session, given)
        moving.refit(self._session)
        return 0

    def info(self, check: bool = False, images: bool = False) -> Info:
        """What the gallery holds. `check` reads all of it for damage; `images` lists the paths."""
        return self._read(
            lambda contents: describe(
                contents, self._session.header(contents.header), check, images
            )
        )

    def _read(self, work: Callable[[Contents], _Result]) -> _Result:
        return self._session.file.read(work)

    def _stored_header(self) -> Header:
        return self._read(lambda contents: contents.header)

    def _labelled(self, source: Any, identities: Any, identity: Any) -> list[Source]:
        if identity is not None and identities is not None:
            raise InputError("give `identity` or `identities`, not both")
        names = identities if identity is None else str(identity)
        vectors = self._stored_header().holds_vectors
        return sources_of(source, names, labelled=True, vectors=vectors, videos=True)

    def _unlabelled(self, source: Any, videos: bool) -> list[Source]:
        vectors = self._read(self._session.header_with_images).holds_vectors
        return sources_of(source, labelled=False, vectors=vectors, videos=videos)

    def _search(self, top: int, rate: Any, detector: str | None, trace: bool = False) -> Search:
        if isinstance(top, bool) or not hasattr(top, "__index__") or top < 1:
            raise InputError(f"top must be a whole number from 1, not {top!r}")
        rate = _checked_rate(rate)
        return self._read(lambda now: Search(self._session, now, top, rate, detector, trace))


def _restarting(search: Callable[[], _Result]) -> _Result:
    while True:
        try:
            return search()
        except RecipeChanged:
            continue


def _checked_rate(rate: Any) -> float | None:
    return None if rate is None else checked_rate(rate)


def _as_several(given: Any) -> Iterable[Any]:
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
