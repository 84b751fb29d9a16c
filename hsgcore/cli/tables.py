"""Evaluations as tables in the terminal. Commands import this late."""

from hsgcore.cli.console import inert, print_table
from hsgcore.evaluation import Comparison, Evaluation, wording
from hsgcore.evaluation.export import measures, open_set_column, peak_memory
from hsgcore.evaluation.wording import interval, levels, megabytes, percent

_HARDEST = 5


def print_evaluation(comparison: Comparison, details: bool, command: str) -> None:
    evaluation = comparison.evaluations[0]
    groups = f"groups by level {levels(evaluation)}" if len(evaluation.levels) > 1 else "flat"
    _print_lines({"Recipe": f"{evaluation.name}; {groups}"} | wording.setting(comparison))
    print()
    print_table(
        ["Measure", "Value", "95% interval"],
        [
            [wording.measure_name(key), percent(estimate, 2), interval(estimate, 2)]
            for key, estimate in measures(evaluation).items()
            if estimate
        ],
    )
    _print_sizes(comparison)
    _print_identities(evaluation, None if details else _HARDEST)
    peak = peak_memory()
    costs = {
        "Time": f"{evaluation.enroll_seconds:.2f} s to enroll, "
        f"{evaluation.probe_milliseconds:.2f} ms a probe, reading included",
        "Memory": f"{megabytes(evaluation.memory)} MB in the engine"
        + (f", {megabytes(peak)} MB at the peak" if peak else ""),
    }
    print()
    _print_lines(costs | _repeating(comparison, command))


def print_comparison(comparison: Comparison, details: bool, command: str) -> None:
    rank, title = comparison.experiment.rank, comparison.experiment.title
    _print_lines(({"Experiment": title} if title else {}) | wording.setting(comparison))
    others = [other for other in (1, 5, 10) if other != rank]
    open_set = open_set_column(comparison)
    answers = ["named", "false_accepts"] if comparison.evaluations[0].false_accepts else ["named"]
    open_set |= {key: wording.measure_name(key) for key in answers}
    rows = []
    for each in comparison.evaluations:
        main, found = each.rank(rank), measures(each)
        row = [each.name, levels(each), percent(main), interval(main)]
        row += [percent(found[f"rank{other}"]) for other in others]
        row += [percent(found["eer"], 2), *(percent(found[key]) for key in open_set)]
        row += [f"{each.enroll_seconds:.2f}", f"{each.probe_milliseconds:.2f}"]
        rows.append([*row, megabytes(each.memory)])
    header = ["Recipe", "Groups", f"Rank {rank}", "95% interval", *(f"Rank {r}" for r in others)]
    print()
    print_table([*header, "EER", *open_set.values(), "Enroll s", "Probe ms", "MB"], rows)
    if tests := comparison.against_baseline:
        print(f"\nRank {rank} against {inert(comparison.baseline)}, paired by identity:")
        print_table(
            ["Recipe", "Points", "95% interval", "p (Holm)", "Verdict"],
            [
                [name, wording.points(t), interval(t), wording.p_value(t), comparison.verdict(name)]
                for name, t in tests.items()
            ],
        )
    _print_sizes(comparison)
    for each in comparison.evaluations if details else ():
        _print_identities(each, None)
    print()
    _print_lines(_repeating(comparison, command))


def _print_sizes(comparison: Comparison) -> None:
    rows = [
        [each.name, f"{each.people:,}", f"{each.gallery:,}", percent(found), interval(found)]
        for whole in comparison.evaluations
        if whole.smaller
        for each in (*whole.smaller, whole)
        for found in [each.rank(comparison.experiment.rank)]
    ]
    if rows:
        print("\nBy gallery size:")
        rank = f"Rank {comparison.experiment.rank}"
        print_table(["Recipe", "People", "Images", rank, "95% interval"], rows)


def _print_identities(evaluation: Evaluation, most: int | None) -> None:
    people = evaluation.identities
    if most:
        people = [person for person in people[:most] if person.rank1 < 1]
    if people:
        print("\nThe hardest people:" if most else f"\n{inert(evaluation.name)}, by identity:")
        print_table(
            ["Identity", "Probes", "Rank 1", "Most often taken for"],
            [[p.identity, f"{p.probes:,}", f"{p.rank1:.1%}", p.mistaken_for or ""] for p in people],
        )


def _repeating(comparison: Comparison, command: str) -> dict[str, str]:
    version, data = comparison.provenance["versions"].get("hsgcore"), comparison.provenance["data"]
    return {"Repeat": command, "": f"hsgcore {version}; data digest {data['digest']}"}


def _print_lines(lines: dict[str, str]) -> None:
    print_table(["", ""], lines.items())
