"""The second test: does the person stand out more than a stranger's best match does?"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hsgcore.arrays import spaced
from hsgcore.contracts import Ints
from hsgcore.contracts.acceptor import Enrolled, Ranking
from hsgplugins.acceptors._closeness import Views, abundance, some_rows
from hsgplugins.acceptors._cues import Cues, cues_for
from hsgplugins.acceptors._pairs import PairModel, best_of

_RIVAL_RANKS = slice(2, 6)
"""The second rank is left out, since it may be the same person under another name."""
_FOLDS = 8
"""With fewer, the gallery that is left answers differently from the whole."""
_MOST_KEPT_IMAGES, _MOST_KEPT_OF_A_PERSON, _MOST_SOUGHT_IMAGES = 10_000, 300, 300
_ENOUGH_IMAGES, _ENOUGH_PEOPLE = 300, 16

_CLOSENESS_WEIGHT = 0.27
_DISTINCTION_SHARES = (0.4, 0.85)
"""Its share of the evidence grows with the number of images that people have."""
_DISTINCTION_TO_LEAD = 2.0
"""A stranger's lead varies this much more than their distinction, each relative to the typical."""

# Strangers' evidence follows much the same Gumbel law for all data and recipes that were measured.
_USUAL_SCALE, _USUAL_SCALE_OF_DISTINCTION = 0.42, 0.315
_SCALE_PRIOR_PEOPLE, _FEW_PEOPLE_MARGIN = 80, 1.2
_IMAGES_AS_ONE_PERSON = 5
"""One person's images are far from independent."""
_IMAGES_IN_THE_TAIL = 25
_NO_STRANGER = 0.995
"""A held-out image that scores above this is taken to have met its own person, mislabelled."""
_HIGH_CLOSENESS = 0.5
"""If a tenth of strangers are closer than this, the `PairModel` is too narrow for the recipe."""


class Evidence(NamedTuple):
    """For each probe's best match."""

    lead: Any
    closeness: Any
    """In deviations above a stranger's usual best, which suits a gallery of any size."""
    distinction: Any

    @classmethod
    def of(cls, cues: Cues, lead: Any, pairs: PairModel, people: int) -> "Evidence":
        closeness = pairs.standardised(cues.closeness, cues.images) - best_of(people, 0.5)
        return cls(lead, closeness, cues.distinction)


@dataclass
class HeldOutModel:
    """A Gumbel law for the weighted `Evidence` of a stranger's best match."""

    typical_lead: float
    typical_closeness: float
    typical_distinction: float
    distinction_share: float
    unrivalled_lead: float
    """In typical leads, for a person whose images fill the last group: as rare as that is."""
    closeness_excess: float
    """How much closer held-out strangers came than the `PairModel` allows."""
    mode: float = 0
    scale: float = 1

    @classmethod
    def measured(cls, gallery: Enrolled, pairs: PairModel) -> "HeldOutModel":
        """From people who are held out, and sought in a gallery that was fitted without them."""
        share = float(np.interp(abundance(gallery), (0, 1), _DISTINCTION_SHARES))
        if len(_sample_of_people(gallery)) < len(gallery.counts):
            share = 0  # Strangers' distinction grows with the gallery, so a sample understates it.
        folds = list(_folds(gallery, pairs, with_distinction=share > 0))
        evidence = Evidence(*np.hstack([found for found, _ in folds]))
        people = np.concatenate([held for _, held in folds])
        model = cls._fitted(evidence, people, share)
        for _ in range(3):
            strangers = model.share_below(evidence) <= _NO_STRANGER
            kept = Evidence(*(cue[strangers] for cue in evidence))
            model = cls._fitted(kept, people[strangers], share)
        return model

    @classmethod
    def _fitted(cls, evidence: Evidence, people: Ints, distinction_share: float) -> "HeldOutModel":
        leads, images = evidence.lead[~np.isnan(evidence.lead)], len(people)
        model = cls(
            typical_lead=np.minimum(leads, np.quantile(leads, 0.75)).mean() if len(leads) else 0,
            typical_closeness=np.median(evidence.closeness),
            typical_distinction=max(np.median(evidence.distinction), 1e-3),
            distinction_share=distinction_share,
            unrivalled_lead=1 - _USUAL_SCALE * np.log((images - len(leads) + 1) / (images + 1)),
            closeness_excess=2 * max(np.quantile(evidence.closeness, 0.9) - _HIGH_CLOSENESS, 0),
        )
        # Enough images lie above the upper quantile that a few wrong labels cannot move it.
        shares = np.array([0.25, 0.5, np.clip(1 - _IMAGES_IN_THE_TAIL / images, 0.75, 0.95)])
        low, median, high = np.quantile(model._weighted(evidence), shares)
        gumbel_low, gumbel_median, gumbel_high = -np.log(-np.log(shares))
        seen = (high - low) / (gumbel_high - gumbel_low)
        count = max(len(np.unique(people)), images / _IMAGES_AS_ONE_PERSON)
        usual = np.interp(distinction_share, (0, 1), (_USUAL_SCALE, _USUAL_SCALE_OF_DISTINCTION))
        usual *= 1 + _FEW_PEOPLE_MARGIN / count**0.5
        model.scale = float(np.average([seen, usual], weights=[count, _SCALE_PRIOR_PEOPLE]))
        model.mode = float(median - gumbel_median * model.scale)
        return model

    def share_below(self, evidence: Evidence) -> Any:
        """The share of strangers whose best match has less."""
        reduced = (self._weighted(evidence) - self.mode) / self.scale
        return np.exp(-np.exp(-np.maximum(reduced, -6.5)))

    def _weighted(self, evidence: Evidence) -> Any:
        lead = evidence.lead / self.typical_lead if self.typical_lead else np.nan * evidence.lead
        lead = np.where(np.isnan(lead), self.unrivalled_lead, lead)
        closeness = _CLOSENESS_WEIGHT * (evidence.closeness - self.typical_closeness)
        distinction = 1 + _DISTINCTION_TO_LEAD * (
            evidence.distinction / self.typical_distinction - 1
        )
        share = self.distinction_share
        return (1 - share) * (lead + closeness) + share * distinction


def leads_of(ranking: Ranking) -> Any:
    """Each identity's lead over the rivals' mean score; NaN if no rival reached the last group."""
    scores = ranking.scores.astype(np.float64)
    rivals = scores[:, _RIVAL_RANKS] if scores.shape[1] > 2 else scores[:, -1:]
    leads = scores - rivals.mean(axis=1, keepdims=True)
    leads[(ranking.reached[:, 1:] < ranking.reached[:, :1]).all(axis=1), 0] = np.nan
    return leads


def _sample_of_people(gallery: Enrolled) -> Ints:
    """Everyone, unless refitting on their images would take long."""
    most = max(2 * _ENOUGH_PEOPLE, int(_MOST_KEPT_IMAGES / gallery.counts.mean()))
    return spaced(np.arange(len(gallery.counts)), most)


def _folds(
    gallery: Enrolled, pairs: PairModel, with_distinction: bool
) -> Iterator[tuple[Evidence, Ints]]:
    """The evidence and person of each held-out image, until there are enough."""
    sample = _sample_of_people(gallery)
    folds = min(len(sample), _FOLDS)
    images_sought = people_sought = 0
    for fold in range(folds):
        held = spaced(sample[fold::folds], _MOST_SOUGHT_IMAGES)
        sought = some_rows(gallery, held, -(-_MOST_SOUGHT_IMAGES // max(len(held), _ENOUGH_PEOPLE)))
        kept = np.sort(some_rows(gallery, np.setdiff1d(sample, held), _MOST_KEPT_OF_A_PERSON))
        others, ranking = gallery.hold_out(kept, sought)
        probes = Views.of(gallery, gallery.features(sought))
        cues = cues_for(others, probes, ranking.labels[:, 0], with_distinction)
        evidence = Evidence.of(cues, leads_of(ranking)[:, 0], pairs, len(others.counts))
        yield evidence, gallery.labels[sought]
        images_sought, people_sought = images_sought + len(sought), people_sought + len(held)
        if images_sought >= _ENOUGH_IMAGES and people_sought >= _ENOUGH_PEOPLE:
            return
