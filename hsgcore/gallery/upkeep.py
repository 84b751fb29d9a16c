"""Fitting, grouping and calibrating a stored gallery, and loading it for search."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hsgcore.contracts import Features, Ints, State
from hsgcore.engine import Engine
from hsgcore.errors import HsgError, InputError
from hsgcore.features.pipeline import Pipeline, detector_of
from hsgcore.gallery import calibration_cache
from hsgcore.gallery.contents import Contents
from hsgcore.gallery.editor import Editor
from hsgcore.gallery.header import Header
from hsgcore.options import Spec
from hsgcore.search.acceptance import MOST_STATE_NUMBERS, EnrolledImages, Recognizer
from hsgcore.search.labels import Numbered
from hsgcore.search.selection import codes_of

_ALWAYS_REFITTED = 100
"""Up to this many images, each one matters and a refit takes moments."""
_CHANGE_THAT_REFITS = 0.1
"""Refitting at every tenth of growth costs eleven fits of the final size in all."""
_ACCEPTOR_PREFIX = "acceptor."


@dataclass(frozen=True)
class Searcher:
    """One revision of a gallery, ready to be searched. It never changes."""

    contents: Contents
    engine: Engine
    recognizer: Recognizer

    @property
    def paths(self) -> Sequence[str]:
        return self.contents.paths

    @property
    def gallery_path(self) -> Path:
        return self.contents.tables.path


def is_due(header: Header) -> bool:
    """Whether the gallery has no fit, or has changed enough since its last one."""
    if header.fit is None:
        return header.images > 0
    return header.changes > 0 and (
        header.images <= _ALWAYS_REFITTED
        or header.changes > _CHANGE_THAT_REFITS * header.fit.images
        or abs(header.people - header.fit.people) > _CHANGE_THAT_REFITS * header.fit.people
    )


def refit(editor: Editor, engine: Engine) -> None:
    """Fit, group and calibrate from the stored features alone."""
    recognizer = Recognizer.calibrated(_enrolled(editor.contents, engine, None))
    index, acceptor = recognizer.index, recognizer.acceptor
    numbers = _state_of(recognizer)
    fitted_rows = index.fitted_rows if _is_few(numbers) else np.arange(len(index.labels))
    state = {**index.state(), **{_ACCEPTOR_PREFIX + key: array for key, array in numbers.items()}}
    name = Spec.parse(engine.recipe.acceptor).name.removeprefix("hsgcore/")
    words = acceptor.describe() if hasattr(acceptor, "describe") else f"the acceptor {name}"
    editor.save_fit(state, index.codes, index.order, fitted_rows, str(words))


def index_newcomers(editor: Editor, engine: Engine, count: int) -> None:
    """Add the last `count` images to the selector's index, if the gallery has one."""
    contents, header = editor.contents, editor.header
    if count and header.fit and header.fit.code_bytes:
        features = contents.features(np.arange(header.images - count, header.images))
        with _blaming_the_file(contents):
            codes = codes_of(pipeline_of(contents, engine), contents.state(), features)
        if codes is None or codes.shape[1] != header.fit.code_bytes:
            raise contents.tables.damaged("its index does not suit its recipe")
        editor.add_codes(codes)


def load(contents: Contents, engine: Engine) -> Searcher:
    """Make the gallery ready to search. What the file lacks is worked out, but not written."""
    header = contents.header
    # A removal goes ahead without the recipe's plugins, and may so leave a refit undone.
    if header.fit is None or is_due(header):
        return _calibrated(contents, engine, _enrolled(contents, engine, None))
    state = dict(contents.state())
    numbers = {
        name.removeprefix(_ACCEPTOR_PREFIX): state.pop(name)
        for name in list(state)
        if name.startswith(_ACCEPTOR_PREFIX)
    }
    with _blaming_the_file(contents):
        enrolled = _enrolled(contents, engine, state)
        if header.fit.calibration is not None:
            return Searcher(contents, engine, Recognizer.calibrated(enrolled, numbers))
    return _calibrated(contents, engine, enrolled)


def pipeline_of(contents: Contents, engine: Engine) -> Pipeline:
    """For a gallery that has images."""
    layout, shapes = contents.header.layout, contents.header.shapes
    if layout is not None:
        pipeline = Pipeline(engine.composed, layout.to_layout())
        frames = 0 if layout.dimensions else len(shapes)
        has_detector = not layout.dimensions and detector_of(engine.composed) is not None
        found = (len(pipeline.chains), len(layout.frames), layout.framing is not None)
        if found == (len(shapes), frames, has_detector):
            return pipeline
    raise contents.tables.damaged("its layout does not suit its recipe")


def _calibrated(contents: Contents, engine: Engine, enrolled: EnrolledImages) -> Searcher:
    """With a calibration that the file does not hold."""
    cache = calibration_cache.path_for(contents.header, engine.recipe)
    numbers = calibration_cache.read(cache) if cache else None
    recognizer = Recognizer.calibrated(enrolled, numbers)
    if cache and numbers is None and _is_few(_state_of(recognizer)):
        calibration_cache.write(cache, _state_of(recognizer))
    return Searcher(contents, engine, recognizer)


def _enrolled(contents: Contents, engine: Engine, state: State | None) -> EnrolledImages:
    """With no `state`, it is fitted and grouped anew."""
    pipeline, header = pipeline_of(contents, engine), contents.header
    identities = Numbered(contents.labels, contents.names)
    codes = None if state is None else contents.codes()
    read = contents.features
    if codes is not None:
        index = engine.open_index(pipeline, read, identities, state=state, codes=codes)
        return EnrolledImages(index, read, engine.build_index, engine.progress)
    features = engine.backend.stored(read, header.images, len(header.shapes))

    def from_memory(rows: Ints) -> Features:
        return tuple(array[rows] for array in features)

    order = None if state is None else contents.order
    index = engine.build_index(pipeline, features, identities, state=state, order=order)
    return EnrolledImages(index, from_memory, engine.build_index, engine.progress)


def _state_of(recognizer: Recognizer) -> State:
    return {name: np.asarray(array) for name, array in recognizer.acceptor.state().items()}


def _is_few(numbers: State) -> bool:
    """An acceptor that keeps more is taken to have learnt from every image."""
    return sum(array.size for array in numbers.values()) <= MOST_STATE_NUMBERS


@contextmanager
def _blaming_the_file(contents: Contents) -> Iterator[None]:
    """A plugin that cannot take up its stored state has been given another recipe's."""
    try:
        yield
    except (LookupError, TypeError, ValueError) as error:
        if isinstance(error, HsgError) and not isinstance(error, InputError):
            raise
        sign = f"its fitted state does not suit its recipe: {str(error)[:80]}"
        raise contents.tables.damaged(sign) from error
