"""The checks of whatever learns from a gallery: extractors and matchers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hsgcore.conformance import samples
from hsgcore.conformance.suite import Breach, Check, Suite, unchanged
from hsgcore.contracts import Floats, Ints, Pixels, State
from hsgcore.features.stages import fit_stage

STATE_ADVICE = (
    "Return all that fit learns from state(), as numeric arrays under text names, and set all of "
    "it in restore() without writing to those arrays."
)
_GALLERY = 24


class FittedSuite(Suite):
    """Goes before a kind's own suite among the bases."""

    def gallery(self, images: Pixels) -> Floats:
        """Images in the form that `fit` takes."""
        raise NotImplementedError

    def ready(self) -> Any:
        return fitted(self.make(), self.gallery(samples.faces(_GALLERY)))

    def checks(self) -> Iterator[Check]:
        yield from super().checks()
        yield Check("fit leaves its input", self._fit_leaves_its_input, "Work on a copy in fit.")
        advice = "Begin fit by replacing everything that an earlier fit learnt."
        yield Check("refit forgets", self._refit_forgets, advice)
        # Only a gallery file needs these two.
        if hasattr(self.plugin, "state") or hasattr(self.plugin, "restore"):
            yield Check("state survives", self._state_survives, STATE_ADVICE)

    def _fit_leaves_its_input(self) -> None:
        batch, labels = self.gallery(samples.faces(_GALLERY)), samples.labels(_GALLERY)
        with unchanged([batch, labels]):
            fit_stage(self.make(), batch, labels, samples.SEED)

    def _refit_forgets(self) -> None:
        # Fewer images first: a count that was capped to suit them must not stay capped.
        plugin = fitted(self.make(), self.gallery(samples.faces(12, people=12)[-3:]))
        self.run(plugin, self.sample())
        self.agrees(fitted(plugin, self.gallery(samples.faces(_GALLERY))), "a second fit")

    def _state_survives(self) -> None:
        plugin = self.make()
        plugin.restore(saved_and_loaded(self.plugin.state()))
        self.agrees(plugin, "a restored instance")


def fitted(plugin: Any, batch: Floats, labels: Ints | None = None) -> Any:
    labels = samples.labels(len(batch)) if labels is None else labels
    fit_stage(plugin, batch.copy(), labels, samples.SEED)
    return plugin


def saved_and_loaded(state: State) -> State:
    """Fitted state as a file gives it back: plain arrays that cannot be written to."""
    loaded = {}
    for name, value in state.items():
        array = np.asarray(value)
        if not isinstance(name, str) or array.dtype.kind not in "fiub":
            raise Breach(f"the state {name!r} cannot be stored: it holds {array.dtype}")
        loaded[name] = np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)
    return loaded
