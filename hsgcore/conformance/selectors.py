"""The checks of a selector: its codes, and what its lookups pick."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from hsgcore.conformance import samples
from hsgcore.conformance.fitting import FittedSuite, fitted, saved_and_loaded
from hsgcore.conformance.suite import Breach, Case, Check, given, require_finite, require_same
from hsgcore.contracts import Floats, Ints, Pixels
from hsgcore.search.selection import are_distinct_rows

_IMAGES, _PICKS = 72, 12
_ROUGHLY = 0.05


class _SelectorSuite(FittedSuite):
    def gallery(self, images: Pixels) -> Floats:
        return samples.as_form(images, "vector")

    def vectors(self) -> Floats:
        return self.gallery(samples.faces(_IMAGES, people=samples.PEOPLE))


class EncodeSuite(_SelectorSuite):
    method = "encode"
    output_advice = "Return an (n, c) array of uint8, with the same c for every batch."

    def sample(self) -> Case:
        return (self.vectors()[-8:],)

    def tiny_samples(self) -> Mapping[str, Case]:
        return {name: (batch,) for name, batch in samples.tiny(self.vectors()).items()}

    def blank_samples(self) -> Mapping[str, Case]:
        return {name: (batch,) for name, batch in samples.blank(self.vectors()).items()}

    def validate(self, result: Any, sample: Case) -> None:
        require_finite(result, (len(sample[0]), None))
        if result.dtype != np.uint8 or result.shape[1] != self.expected.shape[1]:
            raise Breach(f"it returned {result.shape[1]} values of {result.dtype} for each")


class SelectSuite(_SelectorSuite):
    """A case is probes and a gallery. Only scores are compared, since ties may fall either way."""

    method = "select"
    output_advice = (
        "Return (p, count) distinct rows and their scores, the highest first, for any count up to "
        "the number of codes."
    )

    def sample(self) -> Case:
        return self.gallery(samples.faces(6, first_shot=4)), self.vectors()

    def tiny_samples(self) -> Mapping[str, Case]:
        return {name: (batch, batch) for name, batch in samples.tiny(self.vectors()).items()}

    def blank_samples(self) -> Mapping[str, Case]:
        return {name: (batch, batch) for name, batch in samples.blank(self.vectors()).items()}

    @classmethod
    def call(cls, plugin: Any, *arguments: Any) -> Any:
        probes, gallery = arguments
        return _selected(plugin, probes, gallery, min(_PICKS, len(gallery)))[1]

    def validate(self, result: Any, sample: Case) -> None:
        if (np.diff(result) > 0).any():
            raise Breach("its scores rise along a row")

    def checks(self) -> Iterator[Check]:
        yield from super().checks()
        yield Check("any count", self._any_count, self.output_advice)
        yield Check(
            "finds copies",
            self._finds_copies,
            "Rows count through the codes that `lookup` was given, and higher is more alike.",
        )
        yield Check(
            "shares agree",
            self._shares_agree,
            "A score must not depend on which other codes the lookup holds.",
        )
        yield Check(
            "tiny galleries",
            self._tiny_galleries,
            "`min_images` may be set to 1: cap counts at what there is, and guard each division.",
        )
        yield Check(
            "damage is refused",
            self._damage_is_refused,
            "Check the arrays in `restore` and `lookup` before a library sees them.",
        )

    def _any_count(self) -> None:
        probes, gallery = self.sample()
        for count in (1, _IMAGES):
            with given(f"a count of {count}"):
                _selected(self.plugin, probes, gallery, count)
        for number in (self.plugin.min_images, self.plugin.candidates(_IMAGES)):
            if not isinstance(number, int | np.integer) or number < 1:
                raise Breach(f"min_images and candidates must be counts from 1, not {number!r}")

    def _finds_copies(self) -> None:
        gallery = self.vectors()
        rows = _selected(self.plugin, gallery, gallery, _PICKS)[0]
        found = (rows == np.arange(_IMAGES)[:, None]).any(axis=1).sum()
        if found < 0.9 * _IMAGES:
            raise Breach(f"only {found} of {_IMAGES} images are among their own {_PICKS} picks")

    def _shares_agree(self) -> None:
        probes, gallery = self.sample()
        halves = [_selected(self.plugin, probes, half, _PICKS)[1] for half in np.split(gallery, 2)]
        best = -np.sort(-np.hstack(halves))[:, :_PICKS]
        require_same(best, self.expected, "the best of two halves", _ROUGHLY)

    def _tiny_galleries(self) -> None:
        for name, sample in {**self.tiny_samples(), **self.blank_samples()}.items():
            with given(f"a gallery of {name}"):
                self.validate(self.run(fitted(self.make(), sample[1]), sample), sample)

    def _damage_is_refused(self) -> None:
        gallery = self.vectors()
        codes, state = self.plugin.encode(gallery), saved_and_loaded(self.plugin.state())
        damaged = {"codes that are a byte too long": (state, np.pad(codes, [(0, 0), (0, 1)]))}
        for name, array in state.items():
            damaged[f"a state whose {name!r} is empty"] = {**state, name: array.ravel()[:0]}, codes
        for what, (bad_state, bad_codes) in damaged.items():
            plugin = self.make()
            with given(what):
                try:
                    plugin.restore(bad_state)
                    plugin.lookup(bad_codes)
                except ValueError:
                    continue
                raise Breach("it raised no ValueError")


def _selected(plugin: Any, probes: Floats, gallery: Floats, count: int) -> tuple[Ints, Floats]:
    rows, scores = plugin.lookup(plugin.encode(gallery)).select(probes, count)
    require_finite(rows, (len(probes), count))
    require_finite(scores, rows.shape)
    if not are_distinct_rows(rows, len(gallery)):
        raise Breach("a probe's rows repeat, or are not rows of the codes")
    return rows, scores
