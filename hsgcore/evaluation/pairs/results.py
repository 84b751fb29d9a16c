"""The measures of recipes on a protocol of pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsgcore._util.text import counted
from hsgcore.contracts import Ints
from hsgcore.evaluation.compared import Compared, Record, with_intervals
from hsgcore.evaluation.curves import FALSE_ACCEPT_RATES, Claims, Curve
from hsgcore.evaluation.experiment import Contender
from hsgcore.evaluation.fingerprints import digest
from hsgcore.evaluation.outcome import Scores
from hsgcore.evaluation.pairs.data import PairData
from hsgcore.evaluation.statistics import Estimate, Measures, rate, units_of


@dataclass(repr=False)
class PairEvaluation:
    """One recipe's results. Intervals resample the person in each pair's first image."""

    contender: Contender
    data: PairData
    scores: Scores
    """Each pair's; minus infinity if one of its images is unusable."""
    thresholds: Scores
    """Each fold's, from the other folds."""
    failures: list[tuple[str, str]]
    seconds: dict[str, float]
    """To `extract` the features, and to `score` the pairs, fitting included."""
    content_digest: bytes

    def __repr__(self) -> str:
        return f"<PairEvaluation of {self.name!r}: accuracy {self.hits.mean():.2%}>"

    @property
    def name(self) -> str:
        return self.contender.name

    @property
    def pairs(self) -> int:
        return len(self.scores)

    @property
    def labels(self) -> Ints:
        return self.data.labels[self.data.pairs[:, 0]]

    @property
    def accepted(self) -> NDArray[np.bool_]:
        return self.scores >= self.thresholds[self.data.folds]

    @property
    def hits(self) -> NDArray[np.bool_]:
        return self.accepted == self.data.same

    @property
    def accuracy(self) -> Estimate:
        return rate(self.hits, self.labels)

    @property
    def accuracy_by_fold(self) -> list[float]:
        return (np.bincount(self.data.folds, self.hits) / np.bincount(self.data.folds)).tolist()

    @property
    def standard_error(self) -> float:
        """Of the folds' mean accuracy, as results on LFW are published."""
        return float(np.std(self.accuracy_by_fold, ddof=1) / self.data.fold_count**0.5)

    @cached_property
    def verification(self) -> Curve:
        """The ROC of all the folds' pairs."""
        units, same = units_of(self.labels), self.data.same
        true, false = (Claims.one_each(self.scores, units, kind) for kind in (same, ~same))
        return Curve(true, false, int(same.sum()))

    @property
    def auc(self) -> Estimate:
        return self.verification.auc

    @property
    def eer(self) -> Estimate:
        return self.verification.eer

    def measures(self) -> Measures:
        rates = {f"tar_at_{each}": self.verification.rate_at(each) for each in FALSE_ACCEPT_RATES}
        return {"accuracy": self.accuracy, "auc": self.auc, "eer": self.eer, **rates}

    @property
    def counts(self) -> Record:
        return {
            "pairs": self.pairs,
            "folds": self.data.fold_count,
            "images": len(self.data.samples),
        }


@dataclass(repr=False)
class PairComparison(Compared[PairEvaluation]):
    """`comparison[name]` is one recipe's `PairEvaluation`."""

    data: PairData

    @property
    def main_measures(self) -> list[str]:
        return ["accuracy", "auc", "eer", "tar_at_0.01"]

    def measures(self, evaluation: PairEvaluation) -> Measures:
        return evaluation.measures()

    def hits(self, evaluation: PairEvaluation) -> NDArray[np.bool_]:
        return evaluation.hits

    def costs(self, evaluation: PairEvaluation) -> dict[str, str]:
        seconds = evaluation.seconds
        return {
            "Image ms": f"{1000 * seconds['extract'] / len(self.data.samples):.2f}",
            "Scoring s": f"{seconds['score']:.2f}",
        }

    @property
    def setting(self) -> dict[str, str]:
        data = self.data
        pairs = (
            f"{len(data.pairs):,} in {data.fold_count} folds, {data.same.sum():,} of them matching"
        )
        return {
            "Images": f"{counted(len(data.samples), data.unit)}, from {data.source.name}",
            "Pairs": f"{pairs}, from {data.file}",
        }

    def _described_data(self) -> Record:
        data = self.data
        protocol = data.pairs.tolist(), data.same.tolist(), data.folds.tolist()
        return {
            "source": data.source.name,
            "pairs": data.file,
            "digest": digest(self.evaluations[0].content_digest, protocol).hex()[:16],
        }

    def _records_of(self, evaluation: PairEvaluation, test: Record) -> Iterator[Record]:
        measures = with_intervals(evaluation.measures())
        yield evaluation.counts | measures | {"standard_error": evaluation.standard_error} | test

    def _score_rows(self, evaluation: PairEvaluation) -> Iterator[dict[str, Any]]:
        data = self.data
        columns = data.pairs, data.folds, data.same, evaluation.scores, evaluation.accepted
        for rows, fold, same, score, accepted in zip(*(c.tolist() for c in columns), strict=True):
            reference, probe = (data.samples[row] for row in rows)
            if np.isfinite(score):
                yield {
                    "fold": fold + 1,
                    "probe_key": probe.path,
                    "probe_subject_id": probe.identity,
                    "bio_ref_key": reference.path,
                    "bio_ref_subject_id": reference.identity,
                    "genuine": int(same),
                    "accepted": int(accepted),
                    "score": score,
                }
