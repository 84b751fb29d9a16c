"""What every comparison of recipes offers, whether on galleries or on pairs."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, Generic, Protocol, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from hsgcore._util.files import written_whole
from hsgcore._util.text import counted, csv_text
from hsgcore.contracts import Ints
from hsgcore.errors import suggestion
from hsgcore.evaluation import wording
from hsgcore.evaluation.curves import Curve
from hsgcore.evaluation.data import Data
from hsgcore.evaluation.experiment import Contender, Experiment
from hsgcore.evaluation.fingerprints import packages_of, versions
from hsgcore.evaluation.statistics import Difference, Estimate, Measures, holm, paired_difference
from hsgcore.evaluation.tables import Cell, ResultTable

SIGNIFICANCE = 0.05
_NAMES_IN_A_REPR = 4
_SCORES_AT_ONCE = 20_000

Record = dict[str, Any]


class Measured(Protocol):
    """One recipe's results."""

    contender: Contender

    @property
    def name(self) -> str: ...
    @property
    def labels(self) -> Ints: ...
    @property
    def verification(self) -> Curve | None: ...
    @property
    def failures(self) -> list[tuple[str, str]]: ...


EvaluationT = TypeVar("EvaluationT", bound=Measured)


@dataclass(repr=False)
class Compared(ABC, Generic[EvaluationT]):
    experiment: Experiment
    data: Data
    evaluations: list[EvaluationT]
    baseline: str

    @property
    @abstractmethod
    def main_measures(self) -> list[str]:
        """The keys of the measures in the main table. The first is the one that is tested."""

    @property
    def headline_measures(self) -> list[str]:
        """Those for a table that stands alone."""
        return self.main_measures

    @abstractmethod
    def measures(self, evaluation: EvaluationT) -> Measures:
        """Each measure by its key; None where the protocol cannot give it."""

    @abstractmethod
    def hits(self, evaluation: EvaluationT) -> NDArray[np.bool_]:
        """Each success or failure that the tested measure counts."""

    @abstractmethod
    def costs(self, evaluation: EvaluationT) -> dict[str, str]:
        """Time, memory and the like, by a table's headings."""

    @property
    @abstractmethod
    def setting(self) -> dict[str, str]:
        """What was measured, as labelled lines."""

    @abstractmethod
    def _described_data(self) -> Record: ...

    @abstractmethod
    def _records_of(self, evaluation: EvaluationT, test: Record) -> Iterator[Record]: ...

    @abstractmethod
    def _score_rows(self, evaluation: EvaluationT) -> Iterator[Record]: ...

    def __getitem__(self, name: str) -> EvaluationT:
        by_name = {evaluation.name: evaluation for evaluation in self.evaluations}
        if name not in by_name:
            raise KeyError(f"no recipe is called {name!r}. {suggestion(name, by_name)}")
        return by_name[name]

    def __repr__(self) -> str:
        shown = self.evaluations[:_NAMES_IN_A_REPR]
        rates = [f"{each.name!r} {self.hits(each).mean():.1%}" for each in shown]
        if len(self.evaluations) > len(shown):
            rates.append("...")
        recipes = counted(len(self.evaluations), "recipe")
        return (
            f"<{type(self).__name__} of {recipes}, {self.tested_name.lower()}: {', '.join(rates)}>"
        )

    def _repr_html_(self) -> str:
        return "\n".join(table.to_html() for table in self._published_tables())

    @property
    def tested_name(self) -> str:
        return wording.measure_name(self.main_measures[0])

    def tested(self, evaluation: EvaluationT) -> Estimate:
        """The measure on which recipes are compared."""
        return cast(Estimate, self.measures(evaluation)[self.main_measures[0]])

    def difference(self, name: str, other: str) -> Difference:
        """The paired test of any two recipes."""
        ours, theirs = self[name], self[other]
        return paired_difference(self.hits(ours), ours.labels, self.hits(theirs), theirs.labels)

    @cached_property
    def against_baseline(self) -> dict[str, Difference]:
        """Every other recipe's test, with p adjusted for the number of tests."""
        names = [each.name for each in self.evaluations if each.name != self.baseline]
        tests = [self.difference(name, self.baseline) for name in names]
        adjusted = holm([test.p for test in tests])
        return {n: t._replace(p=p) for n, t, p in zip(names, tests, adjusted, strict=True)}

    def verdict(self, name: str) -> str:
        if name == self.baseline:
            return "baseline"
        test = self.against_baseline[name]
        if test.p >= SIGNIFICANCE:
            return "not shown to differ"
        return "better" if test.value > 0 else "worse"

    @property
    def failures(self) -> list[tuple[str, str]]:
        """Each image that some recipe could not use, and why."""
        return list(dict.fromkeys(pair for each in self.evaluations for pair in each.failures))

    @cached_property
    def provenance(self) -> Record:
        """What it takes to repeat the run, and to tell that the data and code are the same."""
        packages = {name for e in self.evaluations for name in packages_of(e.contender.pinned)}
        return {
            "data": self._described_data(),
            "experiment": self.experiment.to_dict(),
            "versions": versions(packages),
        }

    def records(self) -> list[Record]:
        """The results as rows of plain values, which `pandas.DataFrame` takes."""
        records = []
        for each in self.evaluations:
            test = self.against_baseline.get(each.name)
            tested = with_intervals({"difference": test and Estimate(*test[:3])})
            tested = {"baseline": self.baseline, **tested, "p": test and test.p}
            recipe = {"name": each.name, **each.contender.point}
            records += [recipe | record for record in self._records_of(each, tested)]
        return records

    def measures_table(self, keys: list[str], title: str = "") -> ResultTable:
        """A row for each recipe."""
        measures = ((each.name, self.measures(each)) for each in self.evaluations)
        return ResultTable.of_measures(title, ["Recipe"], keys, (([n], m) for n, m in measures))

    def main_table(self) -> ResultTable:
        """Each recipe's chief measures, and what it cost."""
        table = self.measures_table(self.main_measures)
        table.header += map(Cell, self.costs(self.evaluations[0]))
        for row, each in zip(table.rows, self.evaluations, strict=True):
            row += map(Cell, self.costs(each).values())
        return table

    def further_tables(self) -> list[ResultTable]:
        return []

    def to_latex(self) -> str:
        """The headline measures as a table for the booktabs package."""
        return "\n".join(table.to_latex() for table in self._published_tables())

    def save_scores(self, destination: str | os.PathLike[str]) -> None:
        """Write each score as a row of a CSV file, under the column names that Bob reads."""
        rows = ({"name": e.name, **row} for e in self.evaluations for row in self._score_rows(e))
        with (
            written_whole(destination) as partial,
            partial.open("w", encoding="utf-8", newline="") as file,
        ):
            while some := list(islice(rows, _SCORES_AT_ONCE)):
                text = csv_text(some)
                file.write(text.partition("\n")[2] if file.tell() else text)

    def _published_tables(self) -> list[ResultTable]:
        table = self.measures_table(self.headline_measures)
        if self.against_baseline:
            table.header += [Cell("Difference"), Cell("p (Holm)")]
            for row, each in zip(table.rows, self.evaluations, strict=True):
                if test := self.against_baseline.get(each.name):
                    row += [Cell(wording.points(test)), Cell(wording.p_value(test))]
                else:
                    row += [Cell("baseline"), Cell("")]
        return [table]


def with_intervals(measures: Measures) -> Record:
    """Three columns for each measure: KEY, KEY_low and KEY_high."""
    return {
        f"{key}{suffix}": value
        for key, estimate in measures.items()
        for suffix, value in zip(("", "_low", "_high"), estimate or (None,) * 3, strict=True)
    }
