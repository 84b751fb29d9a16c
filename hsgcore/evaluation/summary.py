"""One recipe's measures over all the splits."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Ints
from hsgcore.errors import InputError
from hsgcore.evaluation.copies import is_same_picture
from hsgcore.evaluation.curves import FALSE_ACCEPT_RATES, Curve
from hsgcore.evaluation.data import Data
from hsgcore.evaluation.decisions import Decisions
from hsgcore.evaluation.experiment import Contender
from hsgcore.evaluation.outcome import Outcome
from hsgcore.evaluation.people import PersonResult, results_by_person
from hsgcore.evaluation.statistics import Estimate, Measures, rate
from hsgcore.sources import Sample

RANKS = (1, 5, 10)


class SubsetResult(NamedTuple):
    """For the probes that share a value in some column. The counts are a split's."""

    probes: int
    strangers: int
    measures: Measures


@dataclass(repr=False)
class Evaluation:
    """Rates pool the probes of every split. Counts are a split's; times are medians."""

    contender: Contender
    data: Data
    outcomes: list[Outcome]
    false_accept_rate: float
    """The rate that a gallery would be set to, for `named`, `misnamed` and `false_accepts`."""
    smaller: list["Evaluation"] = field(default_factory=list)
    """The same recipe on each of the protocol's gallery sizes."""

    def __post_init__(self) -> None:
        self._rows, self._known = self._joined("probes"), self._joined("known")
        if not self._known.any():
            raise InputError(
                "there is nothing to measure: "
                + (
                    "every probe of an enrolled person is also in the gallery"
                    if self.duplicates
                    else "no probe's identity has a usable image in the gallery"
                )
            )
        self._ranks = self._joined("ranks")
        self._distinct = len(np.unique(self._rows[self._known]))
        self.labels: Ints = self.data.labels[self._rows[self._known]]
        """The identity of each entry of `hits`."""

    def __repr__(self) -> str:
        return f"<Evaluation of {self.name!r}: rank 1 {self.cmc[0]:.1%}>"

    @property
    def name(self) -> str:
        return self.contender.name

    @property
    def gallery(self) -> int:
        return _typical(len(outcome.gallery) for outcome in self.outcomes)

    @property
    def people(self) -> int:
        return _typical(outcome.people for outcome in self.outcomes)

    @property
    def probes(self) -> int:
        """With strangers and unusable images, but no image that is also in the gallery."""
        return _typical(len(outcome.probes) for outcome in self.outcomes)

    @property
    def strangers(self) -> int:
        return _typical(int((~outcome.known).sum()) for outcome in self.outcomes)

    @property
    def levels(self) -> list[int]:
        return self.outcomes[0].levels

    @property
    def counts(self) -> dict[str, Any]:
        keys = ("gallery", "people", "probes", "strangers", "levels")
        return {key: getattr(self, key) for key in keys} | {"splits": len(self.outcomes)}

    def measures(self, rank: int = 1) -> Measures:
        """Each measure by its key, with this rank among them."""
        ranks = {f"rank{each}": self.rank(each) for each in sorted({*RANKS, rank})}
        return {**ranks, **self._answers, **self._curve_measures}

    @cached_property
    def _curve_measures(self) -> Measures:
        found: dict[str, Estimate | None] = {}
        found["eer"] = self.verification.eer if self.verification else None
        for prefix, curve in (("tar", self.verification), ("dir", self.open_set)):
            for limit in FALSE_ACCEPT_RATES:
                found[f"{prefix}_at_{limit}"] = curve.rate_at(limit) if curve else None
        return found

    def by(self, column: str, rank: int = 1) -> dict[str, SubsetResult]:
        """The results for each value that the probes have in a further column of their list."""
        values, numbers = self.data.column(column)
        present = np.unique(numbers[self._rows]).tolist()
        return {values[number]: self._subset(numbers == number, rank) for number in present}

    def hits(self, rank: int = 1) -> NDArray[np.bool_]:
        """Whether each probe of an enrolled person has its identity within this rank."""
        if rank > len(self.cmc) < max(outcome.people for outcome in self.outcomes):
            raise InputError(f"rank {rank} is past the {len(self.cmc)} ranks that were kept")
        ranks = self._ranks[self._known]
        return (ranks > 0) & (ranks <= rank)

    def rank(self, rank: int = 1) -> Estimate:
        """The identification rate, ignoring any threshold. An unusable probe is a miss."""
        return rate(self.hits(rank), self.labels, self._distinct)

    @cached_property
    def cmc(self) -> list[float]:
        """The rate at each rank from 1."""
        kept = max(outcome.kept_ranks for outcome in self.outcomes)
        counts = np.bincount(self._ranks[self._known], minlength=kept + 1)
        return (counts[1:].cumsum() / len(self.labels)).tolist()

    @property
    def rank1_by_split(self) -> list[float | None]:
        ranks = (outcome.ranks[outcome.known] for outcome in self.outcomes)
        return [float((each == 1).mean()) if len(each) else None for each in ranks]

    @property
    def named(self) -> Estimate | None:
        """The share of enrolled people's probes that a gallery would name rightly."""
        return self._answers["named"]

    @property
    def misnamed(self) -> Estimate | None:
        """The share of enrolled people's probes that a gallery would give another's name."""
        return self._answers["misnamed"]

    @property
    def false_accepts(self) -> Estimate | None:
        """The share of strangers' probes that a gallery would name. None with no strangers."""
        return self._answers["false_accepts"]

    @property
    def verification(self) -> Curve | None:
        """Each probe claims to be each enrolled person. None if no claim can be false."""
        return self._decisions.verification

    @property
    def open_set(self) -> Curve | None:
        """Known probes accepted under the right name, against strangers accepted under any."""
        return self._decisions.open_set

    @cached_property
    def identities(self) -> list[PersonResult]:
        """Each enrolled person who has probes, the hardest first."""
        matches = self._joined("matches")[self._known]
        answers = np.where(matches >= 0, self.data.labels[matches], -1)
        return results_by_person(self.labels, answers, self.data.names)

    @cached_property
    def seconds(self) -> dict[str, float]:
        """Each step's time. The acceptor's, `calibrate` and `accept`, are in no other figure."""
        scored = [outcome for outcome in self.outcomes if outcome.has_scores]
        return {
            step: median(
                outcome.seconds[step]
                for outcome in (scored if step in ("calibrate", "accept") else self.outcomes)
            )
            for step in self.outcomes[0].seconds
        }

    @property
    def enroll_seconds(self) -> float:
        """From files to a gallery that can be searched."""
        return self.seconds["extract_gallery"] + self.seconds["enroll"]

    @property
    def probe_milliseconds(self) -> float:
        """From a file to its ranking, in a batch."""
        read = _typical(len(each.probes) + len(each.duplicates) for each in self.outcomes)
        return 1000 * (self.seconds["extract_probes"] + self.seconds["search"]) / read

    @property
    def memory(self) -> int:
        """The bytes of the arrays that the enrolled engine holds."""
        return max(outcome.memory for outcome in self.outcomes)

    @property
    def failures(self) -> list[tuple[str, str]]:
        """The path of each unusable image, and why."""
        reasons = {row: reason for outcome in self.outcomes for row, reason in outcome.failures}
        return [(self.data.samples[row].path, reasons[row]) for row in sorted(reasons)]

    @property
    def duplicates(self) -> list[tuple[str, str]]:
        """The path of each probe that was left out, and of the same image in the gallery."""
        return [(probe.path, enrolled.path) for probe, enrolled in self._twins("duplicates")]

    @cached_property
    def near_duplicates(self) -> list[tuple[str, str]]:
        """Each probe that looks like a resized or recompressed copy, with its original."""
        suspects = self._twins("near_duplicates")
        return [(a.path, b.path) for a, b in suspects if is_same_picture(a, b)]

    @cached_property
    def _answers(self) -> Measures:
        return self._decisions.answers(self.false_accept_rate)

    def _subset(self, rows: NDArray[np.bool_], rank: int) -> SubsetResult:
        asked, known = rows[self._rows], rows[self._rows[self._known]]
        distinct = len(np.unique(self._rows[asked & self._known]))
        ranks = {
            f"rank{each}": rate(self.hits(each)[known], self.labels[known], distinct)
            if distinct
            else None
            for each in sorted({1, rank})
        }
        return SubsetResult(
            _typical(int(rows[outcome.probes].sum()) for outcome in self.outcomes),
            _typical(int(rows[o.probes[~o.known]].sum()) for o in self.outcomes),
            ranks | self._decisions.answers(self.false_accept_rate, rows),
        )

    def _twins(self, name: str) -> list[tuple[Sample, Sample]]:
        twins, samples = dict(self._joined(name).tolist()), self.data.samples
        return [(samples[probe], samples[twins[probe]]) for probe in sorted(twins)]

    @cached_property
    def _decisions(self) -> Decisions:
        return Decisions(self.outcomes, self.data.labels)

    def _joined(self, name: str) -> Any:
        return np.concatenate([getattr(outcome, name) for outcome in self.outcomes])


def _typical(counts: Iterable[int]) -> int:
    return round(median(counts))
