"""Finding installed plugins and making them by name."""

import inspect
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module, metadata
from typing import Any, NamedTuple, cast

import pluggy

from hsgcore.errors import HsgError, PluginError, RecipeError, suggestion
from hsgcore.options import Option, Spec, checked_options, options_of, spelt_out
from hsgcore.registry import hookspecs
from hsgcore.registry.hookspecs import API_VERSION, KINDS, PROJECT, Kind, Plugin, Preset

_SHIPPED_APART = {"dlib": "hsg-dlib", "dlib-fused": "hsg-dlib", "example": "hsg-example"}
"""Names that the manual uses, and the packages in this repository that supply them."""
_loading = threading.RLock()


@dataclass(frozen=True)
class Entry:
    """A plugin or preset, with the distribution that supplies it."""

    kind: Kind
    package: str
    record: Plugin | Preset

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def qualified_name(self) -> str:
        return f"{self.package}/{self.name}"

    @property
    def summary(self) -> str:
        if isinstance(self.record, Preset):
            return self.record.summary
        return (inspect.getdoc(self.record.create) or "").partition("\n")[0]

    @property
    def options(self) -> dict[str, Option]:
        return {} if isinstance(self.record, Preset) else options_of(self.record.create)


class Problem(NamedTuple):
    """Something that a package offers and that cannot be used."""

    package: str
    message: str
    name: str | None = None

    def __str__(self) -> str:
        return f"{self.package}: {self.message}"


class Registry:
    """Modules that `hsg_modules` lists are imported only when a search for a plugin needs them."""

    def __init__(self) -> None:
        self._entries: list[Entry] = []
        self._problems: list[Problem] = []
        self._unloaded: list[tuple[str, str]] = []
        """(package, module) pairs."""

    @property
    def entries(self) -> list[Entry]:
        self._load_modules(lambda package, module: True)
        return self._entries

    @property
    def problems(self) -> list[Problem]:
        self._load_modules(lambda package, module: True)
        return self._problems

    @classmethod
    def discover(cls) -> "Registry":
        """Everything under the `hsgcore` entry-point group."""
        registry = cls()
        for point in metadata.entry_points(group=PROJECT):
            registry._load(point.load, point.value, point.dist.name if point.dist else point.name)
        return registry

    def register(self, hooks: object, package: str) -> None:
        """Add a module or object with hook implementations, as an entry point would."""
        self._load(lambda: hooks, getattr(hooks, "__name__", type(hooks).__name__), package)

    def _load(self, load: Callable[[], object], label: str, package: str) -> None:
        try:
            modules, offered = _hook_results(load())
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            self._problems.append(Problem(package, f"{label} failed to load ({cause})"))
            return
        for kind, record in offered:
            if fault := _fault(kind, record):
                self._problems.append(Problem(package, fault, getattr(record, "name", None)))
            else:
                self._entries.append(Entry(kind, package, record))
        self._unloaded += [(package, module) for module in modules]

    def _load_modules(self, is_wanted: Callable[[str, str], bool]) -> None:
        with _loading:
            while wanted := next((pair for pair in self._unloaded if is_wanted(*pair)), None):
                self._unloaded.remove(wanted)
                package, module = wanted
                self._load(partial(import_module, module), module, package)

    def _called(self, kind: Kind, name: str) -> list[Entry]:
        """Every package's entry. A module called `KINDs.NAME` spares loading its siblings."""

        def found() -> list[Entry]:
            return [entry for entry in self._entries if (entry.kind, entry.name) == (kind, name)]

        ending = f".{kind}s.{name.replace('-', '_')}"
        self._load_modules(lambda package, module: module.endswith(ending))
        answered = {entry.package for entry in found()}
        self._load_modules(lambda package, module: package not in answered)
        return found()

    def find(self, kind: Kind, name: str) -> Entry:
        """The entry called `name`, or `package/name`."""
        package, _, bare = name.rpartition("/")
        found = [
            entry
            for entry in self._called(kind, bare)
            if _canonical(package) in ("", _canonical(entry.package))
        ]
        if len(found) == 1:
            return found[0]
        if found:
            names = " or ".join(entry.qualified_name for entry in found)
            raise RecipeError(f"more than one {kind} is called {bare!r}. Write {names}.")
        for problem in self.problems:
            if problem.name == bare or _canonical(problem.package) == _canonical(package):
                raise PluginError(f"the {kind} {name!r} cannot be used. {problem}")
        if (home := package or _SHIPPED_APART.get(bare)) and all(
            _canonical(home) != _canonical(e.package) for e in self.entries
        ):
            advice = "install it"
            if home in _SHIPPED_APART.values():
                advice = f"in a clone of hsgcore, run `pip install ./plugins/{home}`"
            raise PluginError(f"the {kind} {bare!r} needs the package {home}: {advice}.")
        if others := sorted({entry.kind for entry in self.entries if entry.name == name}):
            raise RecipeError(f"{name!r} is no {kind}: its kind is {' and '.join(others)}.")
        of_kind = [entry for entry in self.entries if entry.kind == kind]
        known = (entry.qualified_name if package else entry.name for entry in of_kind)
        broken = "".join(f"\nNot loaded: {problem}" for problem in self.problems)
        raise RecipeError(f"unknown {kind} {name!r}. {suggestion(name, known)}{broken}")

    def preset(self, name: str) -> Preset:
        return cast(Preset, self.find("preset", name).record)

    def create(self, kind: Kind, text: str) -> Any:
        """A new object from `NAME:key=value,...`."""
        entry, plugin, options = self.resolve(kind, text)
        try:
            return plugin.create(**options)
        except HsgError:
            raise
        except ValueError as error:
            raise RecipeError(f"{text}: {error}") from error
        except Exception as error:
            raise PluginError(
                f"the {kind} {entry.qualified_name} failed: {type(error).__name__}: {error}"
            ) from error

    def pin(self, kind: Kind, text: str) -> str:
        """`text` with its package and every option spelt out, so that its meaning cannot drift."""
        entry, _, values = self.resolve(kind, text)
        written = spelt_out(entry.options, values, Spec.parse(text).options)
        return str(Spec(entry.qualified_name, written))

    def resolve(self, kind: Kind, text: str) -> tuple[Entry, Plugin, dict[str, Any]]:
        """The entry and plugin that `text` names, and the value of every option."""
        spec = Spec.parse(text)
        entry = self.find(kind, spec.name)
        plugin = cast(Plugin, entry.record)
        return entry, plugin, checked_options(entry.name, plugin.create, spec.options)


@cache
def default_registry() -> Registry:
    """The installed plugins, looked up once a process."""
    return Registry.discover()


def _hook_results(hooks: object) -> tuple[list[str], list[tuple[Kind, Any]]]:
    """The further modules that a module or object lists, and the records that it offers."""
    # A manager each, since one hook that raises would end a shared call for all of them.
    manager = pluggy.PluginManager(PROJECT)
    manager.add_hookspecs(hookspecs)
    manager.register(hooks)
    manager.check_pending()
    modules = [name for names in manager.hook.hsg_modules() for name in names]
    offered = [
        (kind, record)
        for kind in KINDS
        for records in getattr(manager.hook, f"hsg_{kind}s")()
        for record in records
    ]
    return modules, offered


def _canonical(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()


def _fault(kind: Kind, record: Any) -> str | None:
    expected = Preset if kind == "preset" else Plugin
    if not isinstance(record, expected):
        return f"hsg_{kind}s must yield hsgcore.{expected.__name__}, not {record!r}"
    if record.api != API_VERSION:
        return (
            f"the {kind} {record.name!r} was written for plugin API {record.api}, and this "
            f"hsgcore has API {API_VERSION}. Upgrade whichever is older."
        )
    if not re.fullmatch(r"\w[\w.-]*", str(record.name)):
        return f"the {kind} name {record.name!r} may hold only letters, digits, '_', '.' and '-'"
    if isinstance(record, Plugin):
        try:
            options_of(record.create)
        except Exception as error:
            return f"the options of the {kind} {record.name!r} cannot be read ({error})"
    return None
