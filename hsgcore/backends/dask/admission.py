"""Checking that a worker would compute what this process would."""

import hashlib
import inspect
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module, metadata
from typing import Any, NamedTuple

from distributed import Client

from hsgcore.backends.dask.calls import Parcel
from hsgcore.errors import ClusterError, HsgError, PluginError
from hsgcore.recipe import Recipe
from hsgcore.registry import Registry, default_registry
from hsgcore.registry.hookspecs import Kind


class Requirement(NamedTuple):
    """A plugin as the client has it."""

    kind: Kind
    name: str
    spec: str | None
    """Its pinned text, unless it was given as an object."""
    copy: Parcel
    version: str | None
    code: str | None
    fingerprint: str | None


def requirements_of(recipes: Iterable[Recipe], registry: Registry) -> list[Requirement]:
    found: dict[object, Requirement] = {}

    def note(kind: Kind, choice: Any) -> Any:
        key = kind, choice if isinstance(choice, str) else id(choice)
        if key not in found:
            found[key] = _requirement(kind, choice, registry)
        return choice

    for recipe in recipes:
        recipe.with_plugins(note)
    return list(found.values())


def _requirement(kind: Kind, choice: Any, registry: Registry) -> Requirement:
    spec = registry.pin(kind, choice) if isinstance(choice, str) else None
    plugin = registry.create(kind, spec) if spec else choice
    name = spec.partition(":")[0] if spec else type(plugin).__name__
    try:
        copy = Parcel.of(plugin)
    except HsgError:
        raise
    except Exception as error:
        raise PluginError(f"the {kind} {name} cannot be sent to workers: {error}") from error
    fingerprint = getattr(plugin, "fingerprint", None)
    return Requirement(kind, name, spec, copy, _version(spec), _code(plugin), fingerprint)


def check_scheduler(client: Client) -> None:
    try:
        client.run_on_scheduler(metadata.version, "hsgcore")
    except ImportError:
        raise ClusterError("the scheduler lacks hsgcore: install it there too") from None


def admitted(client: Client, requirements: list[Requirement], workers: list[str]) -> list[str]:
    """Those of these workers that answer. One that differs from the client is an error."""
    ours = metadata.version("hsgcore")
    versions = client.run(metadata.version, "hsgcore", workers=workers, on_error="return")
    for worker, theirs in versions.items():
        if isinstance(theirs, ImportError):
            raise ClusterError(f"the worker {worker} lacks hsgcore: install it there")
        if isinstance(theirs, str) and theirs != ours:
            raise ClusterError(f"the worker {worker} has hsgcore {theirs}, and this is {ours}")
    faults = client.run(_prepare, requirements, workers=workers, on_error="return")
    for worker, fault in faults.items():
        if fault and not isinstance(fault, OSError):  # That is a worker which has just left.
            raise ClusterError(f"the worker {worker} {fault}")
    return [worker for worker, fault in faults.items() if fault is None]


def _prepare(requirements: list[Requirement]) -> str | None:
    """On a worker: what it lacks, if anything."""
    # OpenCV's own pool would multiply with the worker's threads.
    import_module("cv2").setNumThreads(1)
    return next(filter(None, map(_fault, requirements)), None)


def _fault(wanted: Requirement) -> str | None:
    what = f"the {wanted.kind} {wanted.name}"
    try:
        plugin = wanted.copy.value
    except Exception as error:
        return f"cannot load {what} ({type(error).__name__}: {error}): install it there"
    version, code = _version(wanted.spec), _code(plugin)
    if version and wanted.version and version != wanted.version:
        return f"has version {version} of {what}, and this machine has {wanted.version}"
    if code and wanted.code and code != wanted.code:
        return f"has other code for {what} than this machine has"
    if wanted.fingerprint and wanted.spec:
        # A plugin that cannot be made here may still have brought its model along.
        with suppress(HsgError):
            plugin = default_registry().create(wanted.kind, wanted.spec)
    if getattr(plugin, "fingerprint", None) != wanted.fingerprint:
        return f"has another model for {what} than this machine has"
    return None


def _version(spec: str | None) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return spec and metadata.version(spec.partition("/")[0])
    return None


def _code(plugin: Any) -> str | None:
    """A hash of its module, since a plugin under development changes without a new version."""
    module = type(plugin).__module__
    if module != "__main__":  # A script's classes travel whole.
        with suppress(KeyError, OSError, TypeError):
            return hashlib.sha256(inspect.getsource(sys.modules[module]).encode()).hexdigest()
    return None
