"""Checks that a plugin keeps its contract, for `hsg plugins check` and for pytest."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from multiprocessing import get_context
from traceback import extract_tb
from typing import Any, Literal, NamedTuple

from hsgcore.conformance.acceptors import AcceptorSuite
from hsgcore.conformance.declarations import declaration_checks
from hsgcore.conformance.detectors import DetectorSuite
from hsgcore.conformance.extractors import extractor_suites
from hsgcore.conformance.groups import DecisionSuite, GrouperSuite, matcher_suites
from hsgcore.conformance.presets import PresetSuite
from hsgcore.conformance.selectors import EncodeSuite, SelectSuite
from hsgcore.conformance.suite import Breach, Check, Suite
from hsgcore.engine import Engine
from hsgcore.errors import PluginError, RecipeError, suggestion
from hsgcore.options import Spec
from hsgcore.recipe.compose import check_contract as check_contract
from hsgcore.registry import Entry, Registry, default_registry
from hsgcore.registry.hookspecs import KINDS, Kind, Plugin

__all__ = ["CheckResult", "assert_conforms", "check", "spawned_worker"]

_SUITES: dict[Kind, Callable[[Any], list[type[Suite]]]] = {
    "detector": lambda _: [DetectorSuite],
    "extractor": extractor_suites,
    "grouper": lambda _: [GrouperSuite],
    "matcher": matcher_suites,
    "decision": lambda _: [DecisionSuite],
    "acceptor": lambda _: [AcceptorSuite],
    "selector": lambda _: [EncodeSuite, SelectSuite],
    "preset": lambda _: [PresetSuite],
}


class CheckResult(NamedTuple):
    """One check of one plugin. Unless it passed, `message` says what to do."""

    plugin: str
    check: str
    status: Literal["passed", "failed", "skipped"]
    message: str = ""

    def __str__(self) -> str:
        return f"{self.plugin}, {self.check}: {self.message or self.status}"


def spawned_worker() -> Executor:
    """A fresh process, which several calls of `check` may share to save its start-up."""
    return ProcessPoolExecutor(1, get_context("spawn"))


def check(
    plugin: str | Callable[[], Any],
    kind: Kind | None = None,
    *,
    registry: Registry | None = None,
    worker: Executor | None = None,
) -> Iterator[CheckResult]:
    """Run every check on `NAME:key=value`, on a whole package, or on a class of the given kind."""
    if kind not in KINDS and (kind is not None or not isinstance(plugin, str)):
        raise RecipeError(f"say which kind of plugin this is. {suggestion(str(kind), KINDS)}")
    with nullcontext(worker) if worker else spawned_worker() as process:
        if isinstance(plugin, str):
            yield from _installed(Spec.parse(plugin), kind, registry or default_registry(), process)
        elif kind:
            label = getattr(plugin, "__name__", repr(plugin))
            yield from _results(f"{kind} {label}", kind, plugin, process, plugin, {})


def assert_conforms(
    plugin: str | Callable[[], Any], kind: Kind | None = None, **settings: Any
) -> None:
    """`check` as an assertion that lists every fault. A skipped plugin fails it too."""
    __tracebackhide__ = True
    if faults := [str(o) for o in check(plugin, kind, **settings) if o.status != "passed"]:
        raise AssertionError("\n".join(faults))


def _installed(
    spec: Spec, kind: Kind | None, registry: Registry, worker: Executor
) -> Iterator[CheckResult]:
    problems = [
        problem
        for problem in registry.problems
        if spec.name in (problem.package, problem.name, f"{problem.package}/{problem.name}")
    ]
    for problem in problems:
        yield CheckResult(problem.package, "loads", "failed", problem.message)
    entries = _entries(spec, kind, registry)
    if not entries and not problems:
        known = [name for entry in registry.entries for name in (entry.name, entry.package)]
        raise RecipeError(
            f"no {kind or 'plugin'} or package {spec.name!r} is installed. "
            f"{suggestion(spec.name, known)}"
        )
    for entry in entries:
        label, text = (
            f"{entry.kind} {entry.qualified_name}",
            Spec(entry.qualified_name, spec.options),
        )
        required = [key for key, option in entry.options.items() if option.required]
        if required and spec.name == entry.package != entry.name:
            example = Spec(entry.name, dict.fromkeys(required, "..."))
            yield CheckResult(label, "all checks", "skipped", f"Check it alone, as {example}")
        elif isinstance(entry.record, Plugin):
            make = partial(registry.create, entry.kind, str(text))
            yield from _results(label, entry.kind, make, worker, entry.record.create, spec.options)
        else:
            engine = partial(Engine, entry.qualified_name, registry=registry)
            yield from _results(label, "preset", engine, worker, None, {})


def _entries(spec: Spec, kind: Kind | None, registry: Registry) -> list[Entry]:
    """Where several kinds share a name, options narrow it to those that have them."""
    named = [
        entry
        for entry in registry.entries
        if spec.name in (entry.name, entry.qualified_name, entry.package)
        and kind in (None, entry.kind)
        and not (spec.options and entry.kind == "preset")
    ]
    return [entry for entry in named if spec.options.keys() <= entry.options.keys()] or named


def _results(
    label: str,
    kind: Kind,
    make: Callable[[], Any],
    worker: Executor,
    create: Callable[..., Any] | None,
    options: dict[str, str],
) -> Iterator[CheckResult]:
    """`make` calls `create` with these `options`. A preset has no `create`."""
    try:
        plugin = make()
        if kind != "preset":
            check_contract(kind, plugin, type(plugin).__name__)
    except (PluginError, RecipeError) as error:
        if isinstance(error, RecipeError) and kind != "preset":
            raise  # The options are the caller's, and no fault of the plugin.
        yield CheckResult(label, "contract", "failed", str(error))
        return
    yield CheckResult(label, "contract", "passed")
    for each in declaration_checks(kind, plugin, create, options) if create else ():
        yield _result(label, each.name, each)
    for suite in _SUITES[kind](plugin):
        for each in suite(make, worker).checks():
            yield (result := _result(label, f"{suite.method}: {each.name}", each))
            if result.status == "failed" and each.name == "valid output":
                break  # Every later check would fail for the same reason.


def _result(label: str, title: str, check: Check) -> CheckResult:
    if (fault := _fault(check.run)) is None:
        return CheckResult(label, title, "passed")
    return CheckResult(label, title, "failed", f"{fault}. {check.advice}")


def _fault(run: Callable[[], None]) -> str | None:
    try:
        run()
    except Exception as error:
        context = "".join(f"{note}, " for note in getattr(error, "__notes__", ()))
        if isinstance(error, Breach):
            return f"{context}{error}"
        frame = extract_tb(error.__traceback__)[-1]
        place = f"{frame.filename}:{frame.lineno}"
        return f"{context}{type(error).__name__} was raised at {place} ({error})"
    return None
