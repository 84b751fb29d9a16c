"""Scores that say how rarely a stranger matches as well. docs/strangers.md gives the method."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from hsgcore import Plugin, hookimpl
from hsgcore._util.threads import batches, parallel_map
from hsgcore.arrays import fisher_z
from hsgcore.contracts import Features, Ints, State
from hsgcore.contracts.acceptor import Enrolled, Ranking
from hsgplugins.acceptors._closeness import Views
from hsgplugins.acceptors._cues import cues_for
from hsgplugins.acceptors._held_out import Evidence, HeldOutModel, leads_of
from hsgplugins.acceptors._pairs import PairModel, share_below

_LEAST_PEOPLE, _LEAST_IMAGES = 5, 10
"""What it takes to hold people out."""
_SLACK = 5.5
"""How much less close a typical person's probe need be, once its lead is tested too."""
_MARGIN_WITHOUT_LEAD = 0.35
"""How much closer it must be to need no lead, as when a person has two names."""
_PROBES_AT_ONCE = 1024


@dataclass
class Calibrated:
    """Names a face that is closer to a person, and further ahead, than strangers get."""

    def fit(self, gallery: Enrolled, seed: int) -> None:
        self._pairs = PairModel.measured(gallery)
        self._held_out: HeldOutModel | None = None
        is_large = len(gallery.counts) >= _LEAST_PEOPLE and len(gallery.labels) >= _LEAST_IMAGES
        if is_large and not gallery.impostor_prior:
            self._held_out = HeldOutModel.measured(gallery, self._pairs)

    def state(self) -> State:
        models = {"pairs": self._pairs, "held_out": self._held_out}
        return {
            name: np.array(list(asdict(model).values())) for name, model in models.items() if model
        }

    def restore(self, state: State) -> None:
        self._pairs = PairModel(*state["pairs"].tolist())
        self._held_out = HeldOutModel(*state["held_out"].tolist()) if "held_out" in state else None

    def describe(self) -> str:
        if self._held_out:
            return "people held out of the gallery as strangers"
        return "a model of how alike strangers are: the rate is approximate"

    def score(self, gallery: Enrolled, probes: Features, ranking: Ranking, top: int) -> Any:
        leads = leads_of(ranking)[:, :top]

        def scores(some: slice) -> Any:
            views = Views.of(gallery, tuple(array[some] for array in probes))
            if self._held_out:
                best = ranking.labels[some, 0]
                return self._by_both(gallery, views, best, leads[some], self._held_out)
            return self._by_closeness(gallery, views, ranking.images[some, :top])

        slices = batches(len(leads), _PROBES_AT_ONCE, least=128)
        return np.concatenate([np.empty((0, top)), *parallel_map(scores, slices)])

    def _by_closeness(self, gallery: Enrolled, probes: Views, images: Ints) -> Any:
        """`images` holds each ranked identity's best image."""
        people, ranked = len(gallery.counts), gallery.labels[images]
        cues = cues_for(gallery, probes, ranked[:, 0], with_distinction=False)
        first = self._pairs.guarded(cues, people)
        # Those behind the first are never named, so their best image alone stands for them.
        closeness = fisher_z(gallery.similarity_to(probes.whole, images[:, 1:]))
        behind = self._pairs.standardised(closeness, gallery.counts[ranked[:, 1:]] ** 0.5)
        return share_below(np.column_stack([first, behind]), people)

    def _by_both(
        self, gallery: Enrolled, probes: Views, best: Ints, leads: Any, held_out: HeldOutModel
    ) -> Any:
        people = len(gallery.counts)
        cues = cues_for(gallery, probes, best, with_distinction=held_out.distinction_share > 0)
        evidence = Evidence.of(cues, leads[:, 0], self._pairs, people)

        def is_close(slack: Any) -> Any:
            return share_below(self._pairs.guarded(cues, people, slack), people)

        # No lead makes up for being less close than the average stranger.
        slack = np.where(cues.closeness > self._pairs.mean, _SLACK, 0)
        stands_out = np.minimum(held_out.share_below(evidence), is_close(slack))
        very_close = is_close(-_MARGIN_WITHOUT_LEAD - held_out.closeness_excess)
        # Leads alone fill the lower half of the scale. They order those behind the first, and keep
        # a first that is refused above them, as verification curves need.
        by_lead = Evidence(leads, held_out.typical_closeness, held_out.typical_distinction)
        scores = held_out.share_below(by_lead) / 2
        scores[:, 0] = np.max([scores[:, 0], stands_out, very_close], axis=0)
        return scores


@hookimpl
def hsg_acceptors() -> Iterator[Plugin]:
    yield Plugin("calibrated", Calibrated, api=1)
