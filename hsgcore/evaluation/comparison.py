"""Several recipes' results on the same splits."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hsgcore._util.text import counted
from hsgcore.evaluation.compared import Compared, Record, with_intervals
from hsgcore.evaluation.fingerprints import digest
from hsgcore.evaluation.statistics import Difference, Measures, paired_difference
from hsgcore.evaluation.summary import RANKS, Evaluation
from hsgcore.evaluation.tables import ResultTable
from hsgcore.evaluation.wording import levels, megabytes


@dataclass(repr=False)
class Comparison(Compared[Evaluation]):
    """`comparison[name]` is one recipe's `Evaluation`."""

    resumed: int = 0
    """How many trials came finished from the cache."""

    @property
    def main_measures(self) -> list[str]:
        return [f"rank{rank}" for rank in dict.fromkeys([self.experiment.rank, *RANKS])]

    @cached_property
    def answer_measures(self) -> list[str]:
        """The keys of what a gallery would name, as far as this protocol can tell."""
        has_strangers = any(each.false_accepts for each in self.evaluations)
        return ["named", "false_accepts"] if has_strangers else ["named"]

    @property
    def headline_measures(self) -> list[str]:
        return [*self.main_measures[:2], *self.answer_measures, "eer"]

    def measures(self, evaluation: Evaluation) -> Measures:
        return evaluation.measures(self.experiment.rank)

    def hits(self, evaluation: Evaluation) -> NDArray[np.bool_]:
        return evaluation.hits(self.experiment.rank)

    def difference(self, name: str, other: str, rank: int | None = None) -> Difference:
        """The paired test of any two recipes, by default at the experiment's rank."""
        ours, theirs, rank = self[name], self[other], rank or self.experiment.rank
        return paired_difference(ours.hits(rank), ours.labels, theirs.hits(rank), theirs.labels)

    def costs(self, evaluation: Evaluation) -> dict[str, str]:
        return {
            "Enroll s": f"{evaluation.enroll_seconds:.2f}",
            "Probe ms": f"{evaluation.probe_milliseconds:.2f}",
            "MB": megabytes(evaluation.memory),
            "Groups": levels(evaluation.levels),
        }

    @property
    def failures(self) -> list[tuple[str, str]]:
        """Each image that some recipe could not use, and why."""
        every = (each for whole in self.evaluations for each in (whole, *whole.smaller))
        return list(dict.fromkeys(failure for each in every for failure in each.failures))

    @property
    def duplicates(self) -> list[tuple[str, str]]:
        return list(dict(pair for each in self.evaluations for pair in each.duplicates).items())

    @property
    def near_duplicates(self) -> list[tuple[str, str]]:
        pairs = (pair for each in self.evaluations for pair in each.near_duplicates)
        return list(dict(pairs).items())

    @property
    def protocol(self) -> str:
        return self.experiment.protocol.describe(self.data.probes is not None)

    @property
    def setting(self) -> dict[str, str]:
        first, data = self.evaluations[0], self.data
        splits = len(first.outcomes)
        each = " in a split" if splits > 1 else ""
        people = counted(first.people, "person", "people")
        strangers = f", {first.strangers:,} of them strangers'" if first.strangers else ""
        origin = f", from {data.probes.name}" if data.probes else ""
        pooled = f"; rates pool {splits} splits" if splits > 1 else ""
        return {
            "Gallery": f"{counted(first.gallery, data.unit)} of {people}{each}, "
            f"from {data.source.name}",
            "Probes": f"{counted(first.probes, data.unit)}{each}{strangers}{origin}",
            "Protocol": self.protocol + pooled,
        }

    def further_tables(self) -> list[ResultTable]:
        tables = self.answers_table(), self.sizes_table(), self.by_table()
        return [table for table in tables if table.rows]

    def answers_table(self) -> ResultTable:
        """What a gallery would answer, beside the curves' figures."""
        keys = ["named", "misnamed", *self.answer_measures[1:], "eer"]
        curves = [each.open_set for each in self.evaluations if each.open_set]
        rates = [rate for rate in (0.01, 0.1) if any(curve.rate_at(rate) for curve in curves)]
        first = self.evaluations[0]
        title = (
            f"What a gallery answers at a false-accept rate of {100 * first.false_accept_rate:g}%"
        )
        if not all(outcome.has_scores for outcome in first.outcomes):
            title += ", on the first split"
        return self.measures_table([*keys, *(f"dir_at_{rate}" for rate in rates[:1])], title)

    def sizes_table(self) -> ResultTable:
        key, rank = self.main_measures[0], self.experiment.rank
        rows = (
            ([each.name, f"{each.people:,}", f"{each.gallery:,}"], {key: each.rank(rank)})
            for whole in self.evaluations
            if whole.smaller
            for each in (*whole.smaller, whole)
        )
        headings = ["Recipe", "People", "Images"]
        return ResultTable.of_measures("By gallery size", headings, [key], rows)

    def by_table(self) -> ResultTable:
        """The results for each value of the experiment's `by` column; no rows if it has none."""
        column, is_pooled = self.experiment.by or "", len(self.evaluations[0].outcomes) > 1
        rows = (
            ([each.name, value, f"{subset.probes:,}"], subset.measures)
            for each in (self.evaluations if column else ())
            for value, subset in each.by(column, self.experiment.rank).items()
        )
        headings = ["Recipe", column, "Probes in a split" if is_pooled else "Probes"]
        keys = [self.main_measures[0], *self.answer_measures]
        table = ResultTable.of_measures(f"By {column}", headings, keys, rows)
        table.name_columns = 2
        return table

    def _published_tables(self) -> list[ResultTable]:
        return [table for table in (*super()._published_tables(), self.by_table()) if table.rows]

    def _described_data(self) -> Record:
        digests = [outcome.digest for outcome in self.evaluations[0].outcomes]
        return {
            "source": self.data.source.name,
            "probes": self.data.probes and self.data.probes.name,
            "digest": digest(digests).hex()[:16],
            "skipped": self.data.skipped,
        }

    def _records_of(self, evaluation: Evaluation, test: Record) -> Iterator[Record]:
        """One for each gallery size, and then one for each value of the `by` column."""
        column = self.experiment.by
        whole = {"by": None, "value": None} if column else {}
        for each in (*evaluation.smaller, evaluation):
            yield {
                **whole,
                **each.counts,
                **with_intervals(self.measures(each)),
                "false_accept_rate": each.false_accept_rate,
                **(test if each is evaluation else {"baseline": self.baseline}),
                "enroll_seconds": each.enroll_seconds,
                "probe_milliseconds": each.probe_milliseconds,
                "memory_bytes": each.memory,
            }
        if column:
            for value, subset in evaluation.by(column, self.experiment.rank).items():
                counts = {"probes": subset.probes, "strangers": subset.strangers}
                yield {"by": column, "value": value, **counts, **with_intervals(subset.measures)}

    def _score_rows(self, evaluation: Evaluation) -> Iterator[Record]:
        samples, labels, names = self.data.samples, self.data.labels, self.data.names
        for split, outcome in enumerate(evaluation.outcomes, 1):
            for place in np.flatnonzero(outcome.matches >= 0):
                row = outcome.probes[place]
                ranked = zip(
                    outcome.ranked[place].tolist(), outcome.scores[place].tolist(), strict=True
                )
                for rank, (label, score) in enumerate(ranked, 1):
                    yield {
                        "split": split,
                        "probe_key": samples[row].path,
                        "probe_subject_id": names[labels[row]],
                        "rank": rank,
                        "bio_ref_subject_id": names[label],
                        "genuine": int(label == labels[row]),
                        "score": score,
                    }
