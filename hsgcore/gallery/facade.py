"""The `Gallery` that programs use."""

import os
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from hsgcore._util.threads import Progress, no_progress
from hsgcore.engine import Engine
from hsgcore.errors import InputError, PluginError, RecipeError
from hsgcore.features.reading import nothing_usable
from hsgcore.gallery import enrolling, recipes, removing, upkeep
from hsgcore.gallery.database import FORMAT, GalleryError
from hsgcore.gallery.reports import Enrollment, Info, Match, Matches
from hsgcore.gallery.searching import Searcher
from hsgcore.gallery.store import Header, Store
from hsgcore.registry import Registry
from hsgcore.sources import clean_identity, sources_of

Location = str | os.PathLike[str]


class Gallery:
    """Enrolled people, kept in one file. Make one with `Gallery.open`.

    Every change is on disk when its method returns, and every call sees what other programs have
    changed. Threads may share a gallery.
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
        self._rate = None if false_accept_rate is None else _checked_rate(false_accept_rate)
        self._choices = recipes.Choices(recipe, registry)
        self._registry, self._progress, self._client = registry, progress, client
        self._store, self._lock = Store(self.path, progress), threading.RLock()
        self._made: tuple[Header, Engine] | None = None
        self._searcher: Searcher | None = None

    @classmethod
    def open(cls, path: Location, create: bool = False, **options: Any) -> Self:
        """Open a gallery, or with `create` make it if there is none.

        `options` are `false_accept_rate` and whatever `Engine` takes. A recipe among them
        must agree with a gallery that has images.
        """
        gallery = cls(path, **options)
        try:
            with gallery._using():
                exists = gallery._store.header is not None
            if not exists and not create:
                cause = "is an empty file" if gallery.path.exists() else "does not exist"
                raise GalleryError(f"the gallery {gallery.path} {cause}: enroll someone first")
            if not exists:
                with gallery._using(write=True):
                    pass
        except BaseException:
            gallery.close()
            raise
        return gallery

    def close(self) -> None:
        with self._lock:
            self._store.close()
            self._made = self._searcher = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __len__(self) -> int:
        """The number of images."""
        return len(self.image_identities)

    def __contains__(self, identity: object) -> bool:
        return clean_identity(str(identity)) in self.image_identities

    @property
    def identities(self) -> list[str]:
        return sorted(set(self.image_identities))

    @property
    def image_identities(self) -> list[str]:
        """The identity of each image, by the gallery indices of a traced result."""
        with self._lock, self._store.transaction():
            return self._store.identities

    def enroll(self, source: Any, identities: Any = None, *, identity: Any = None) -> Enrollment:
        """Add a folder, list file, array file or image, a list of those, or arrays in memory.

        `identity` names everyone given; `identities` has a name for each array or path.
        """
        if identity is not None and identities is not None:
            raise InputError("give `identity` or `identities`, not both")
        names = identities if identity is None else str(identity)
        with self._lock:
            with self._using() as header:
                vectors = header.holds_vectors
            sources = sources_of(source, names, labelled=True, vectors=vectors)
            while True:
                recipe = header.recipe
                intake = enrolling.read(self._engine(header), sources, header.layout)
                with self._using(write=True) as header:
                    # Another writer may have founded the gallery meanwhile, with other frames.
                    if header.recipe == recipe and header.layout in (None, intake.layout):
                        report = enrolling.write(self._store, intake)
                        self._refit_if_due(header)
                        return report

    def identify(
        self,
        source: Any,
        top: int = 5,
        *,
        false_accept_rate: float | None = None,
        trace: bool = False,
        strict: bool = True,
    ) -> Matches:
        """A `Match` for each face in whatever `enroll` takes, labelled or not.

        Unusable images go to the result's `failures`; if `strict`, having nothing else is an error.
        """
        if isinstance(top, bool) or not hasattr(top, "__index__") or top < 1:
            raise InputError(f"top must be a whole number from 1, not {top!r}")
        with self._lock:
            with self._using() as header:
                rate = self._rate_for(header, false_accept_rate)
                sources = sources_of(source, labelled=False, vectors=header.holds_vectors)
                searcher = self._loaded(header)
            matches = searcher.identify(sources, top, rate, trace)
        if strict and not matches:
            raise nothing_usable(matches.failures)
        return matches

    def verify(self, identity: Any, image: Any, *, false_accept_rate: float | None = None) -> Match:
        """Whether the image's main face is this person: the `Match` is true if so."""
        with self._lock:
            with self._using() as header:
                rate = self._rate_for(header, false_accept_rate)
                name = removing.enrolled_name(self._store, identity, set(self._store.identities))
                sources = sources_of(image, labelled=False, vectors=header.holds_vectors)
                if (count := sum(len(source.samples) for source in sources)) != 1:
                    raise InputError(f"verify takes one image, not {count}")
                searcher = self._loaded(header)
            return searcher.verify(sources[0], name, rate)

    def remove(self, *identities: Any, images: Iterable[Location] | Location = ()) -> int:
        """Erase people and single images, all or none, and return how many images went."""
        names = [x for each in identities for x in (each if _is_several(each) else [each])]
        paths = [images] if isinstance(images, str | os.PathLike) else images
        with self._using(write=True) as header:
            removed = removing.remove(self._store, names, paths)
            with suppress(PluginError):  # Erasure must not wait for a missing plugin.
                self._refit_if_due(header)
            return removed

    def rename(self, old: Any, new: Any, *, merge: bool = False) -> int:
        """Rename a person, or with `merge` join them to another. Returns their number of images."""
        with self._using(write=True) as header:
            people = len(set(self._store.identities))
            renamed = removing.rename(self._store, old, new, merge)
            if len(set(self._store.identities)) < people:
                # While they were two, each passed for the other, which raised the threshold.
                self._refit(header)
            return renamed

    def refit(self) -> None:
        """Fit, group and calibrate anew from the stored features."""
        with self._using(write=True) as header:
            if self._store.images:
                self._refit(header)

    def info(self, check: bool = False) -> Info:
        """What the gallery holds. `check` also reads all of it, in search of damage."""
        with self._using() as header:
            if check and self._store.images:
                self._store.check()
            return Info(
                format=FORMAT,
                images=len(self._store.images),
                identities=dict(sorted(Counter(self._store.identities).items())),
                holds=header.holds,
                false_accept_rate=self._rate_for(header, None),
                calibration=(header.calibration or {}).get("method"),
                has_fitted_state=header.state_pieces > 0,
                changes_since_fit=header.changes,
                recipe=header.recipe,
            )

    @contextmanager
    def _using(self, write: bool = False) -> Iterator[Header]:
        """A transaction, and the header under the caller's choices, which a write stores."""
        with self._lock, self._store.transaction(write):
            header = self._choices.applied(self._store.header, binding=bool(self._store.images))
            if write:
                header.false_accept_rate = self._rate_for(header, None)
                self._store.header = header
            yield header

    def _rate_for(self, header: Header, asked: float | None) -> float:
        return self._rate or header.false_accept_rate if asked is None else _checked_rate(asked)

    def _engine(self, header: Header) -> Engine:
        if self._made is None or self._made[0].recipe != header.recipe:
            engine = recipes.engine_for(
                header, registry=self._registry, progress=self._progress, client=self._client
            )
            self._made, self._searcher = (header, engine), None
        return self._made[1]

    def _refit(self, header: Header) -> None:
        self._searcher = None
        upkeep.refit(self._store, header, self._engine(header))

    def _refit_if_due(self, header: Header) -> None:
        if upkeep.is_due(self._store, header):
            self._refit(header)

    def _loaded(self, header: Header) -> Searcher:
        if not self._store.images:
            raise GalleryError(f"the gallery {self.path} is empty: enroll someone first")
        engine = self._engine(header)
        if self._searcher is None or self._searcher.revision != self._store.revision:
            self._searcher = None
            self._searcher = upkeep.load(self._store, header, engine)
        return self._searcher


def _checked_rate(rate: Any) -> float:
    if not (hasattr(rate, "__float__") and 0 < rate <= 1):
        raise RecipeError(f"the false-accept rate is a fraction above 0 and up to 1, not {rate!r}")
    return float(rate)


def _is_several(given: Any) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str)
