"""Evaluations as tables in the terminal. Commands import this late."""

from typing import Any

from hsgcore._util.text import escaped
from hsgcore.cli.console import print_table
from hsgcore.evaluation import Comparison, Evaluation, wording
from hsgcore.evaluation.compared import Compared
from hsgcore.evaluation.export import peak_memory
from hsgcore.evaluation.tables import Cell, ResultTable
from hsgcore.evaluation.wording import interval, levels, megabytes, percent

_HARDEST = 5


def print_evaluation(comparison: Compared[Any], details: bool, command: str) -> None:
    evaluation = comparison.evaluations[0]
    if isinstance(comparison, Comparison):
        groups = "groups by level " if len(evaluation.levels) > 1 else ""
        rate = f"a false-accept rate of {100 * evaluation.false_accept_rate:g}%"
        recipe = f"{evaluation.name}; {groups}{levels(evaluation.levels)}; names given at {rate}"
    else:
        recipe = evaluation.name
    _print_lines({"Recipe": recipe} | comparison.setting)
    print()
    print_table(
        ["Measure", "Value", "95% interval"],
        [
            [wording.measure_name(key), percent(estimate, 2), interval(estimate, 2)]
            for key, estimate in comparison.measures(evaluation).items()
            if estimate
        ],
    )
    if isinstance(comparison, Comparison):
        _print_results(comparison.sizes_table(), comparison.by_table())
        _print_identities(evaluation, None if details else _HARDEST)
        closing = _costs(evaluation)
    else:
        closing = {"Folds": f"the accuracy's standard error is {evaluation.standard_error:.2%}"}
    print()
    _print_lines(closing | _repeating(comparison, command))


def print_comparison(comparison: Compared[Any], details: bool, command: str) -> None:
    title = comparison.experiment.title
    _print_lines(({"Experiment": title} if title else {}) | comparison.setting)
    _print_results(comparison.main_table(), _tests_table(comparison), *comparison.further_tables())
    if details and isinstance(comparison, Comparison):
        for each in comparison.evaluations:
            _print_identities(each, None)
    print()
    _print_lines(_repeating(comparison, command))


def _tests_table(comparison: Compared[Any]) -> ResultTable:
    title = f"{comparison.tested_name} against {comparison.baseline}, paired by person"
    header = [Cell("Recipe"), Cell("Points", "95% interval"), Cell("p (Holm)"), Cell("Verdict")]
    rows = [
        [
            Cell(name),
            Cell(wording.points(test), interval(test)),
            Cell(wording.p_value(test)),
            Cell(comparison.verdict(name)),
        ]
        for name, test in comparison.against_baseline.items()
    ]
    return ResultTable(title, header, rows)


def _print_results(*tables: ResultTable) -> None:
    for table in tables:
        if table.rows:
            print(f"\n{escaped(table.title)}:" if table.title else "")
            header, *rows = table.lines()
            print_table(header, rows)


def _print_identities(evaluation: Evaluation, most: int | None) -> None:
    people = evaluation.identities
    if most:
        people = [person for person in people[:most] if person.rank1 < 1]
    splits = len(evaluation.outcomes)
    probes = f"Probes in {splits} splits" if splits > 1 else "Probes"
    rows = [[p.identity, f"{p.probes:,}", f"{p.rank1:.1%}", p.mistaken_for or ""] for p in people]
    _print_results(
        ResultTable(
            "The hardest people" if most else f"{evaluation.name}, by identity",
            [Cell(heading) for heading in ("Identity", probes, "Rank 1", "Most often taken for")],
            [[Cell(text) for text in row] for row in rows],
        )
    )


def _costs(evaluation: Evaluation) -> dict[str, str]:
    seconds, peak = evaluation.seconds, peak_memory()
    return {
        "Time": f"{evaluation.enroll_seconds:.2f} s to enroll, "
        f"{evaluation.probe_milliseconds:.2f} ms a probe, reading included",
        "Acceptor": f"a further {seconds['calibrate']:.2f} s to fit, "
        f"and {seconds['accept']:.2f} s to score the probes",
        "Memory": f"{megabytes(evaluation.memory)} MB in the engine"
        + (f", {megabytes(peak)} MB at the peak" if peak else ""),
    }


def _repeating(comparison: Compared[Any], command: str) -> dict[str, str]:
    version, data = comparison.provenance["versions"].get("hsgcore"), comparison.provenance["data"]
    return {"Repeat": command, "": f"hsgcore {version}; data digest {data['digest']}"}


def _print_lines(lines: dict[str, str]) -> None:
    print_table(["", ""], [[label, escaped(line)] for label, line in lines.items()])
