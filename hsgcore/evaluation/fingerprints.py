"""Everything that a result depends on, as hashes, so that a cached one is never stale."""

import hashlib
import json
import os
import platform
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from hsgcore.engine import Engine
from hsgcore.evaluation.data import file_key
from hsgcore.features.faces import template_stage
from hsgcore.features.pipeline import chains_of, detector_of
from hsgcore.options import Spec
from hsgcore.recipe import Recipe, branches_of
from hsgcore.recipe.compose import wants_colour
from hsgcore.registry.hookspecs import PROJECT


def digest(*parts: Any) -> bytes:
    """A hash of plain data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=bytes.hex).encode()).digest()


def packages_of(pinned: Recipe) -> set[str]:
    names = (Spec.parse(choice).name for choice in pinned.plugins() if isinstance(choice, str))
    return {PROJECT, *(name.rpartition("/")[0] for name in names)}


def versions(packages: Iterable[str]) -> dict[str, str]:
    """Of Python, these packages, and whatever they need."""
    found = {"python": platform.python_version()}
    for package in sorted(packages):
        found |= _versions_around(package)
    return found


@cache
def _versions_around(package: str) -> dict[str, str]:
    found = {}
    with suppress(metadata.PackageNotFoundError):
        needs = [need for need in metadata.requires(package) or () if "extra" not in need]
        for name in [package, *(re.split(r"[^\w.-]", need)[0] for need in needs)]:
            with suppress(metadata.PackageNotFoundError):
                found[name] = metadata.version(name)
    return found


@cache
def _code(module: str) -> bytes:
    """The source of a whole top-level package: an edit need not come with a new version."""
    top = sys.modules[module.partition(".")[0]]
    folders = getattr(top, "__path__", ())
    files = [file for folder in folders for file in sorted(Path(folder).rglob("*.py"))]
    return digest(
        [file_key(file) for file in files or [Path(getattr(top, "__file__", None) or "")]]
    )


class Fingerprints:
    """Hashes of an engine's recipe. With `lasting`, they also cover its code and model files.

    A plugin given as an object could hold anything, so its hashes hold within this run only.
    """

    def __init__(self, engine: Engine, pinned: Recipe, vectors: bool, lasting: bool) -> None:
        self._texts: dict[int, Any] = {}
        self._unnamed: set[int] = set()
        composed = engine.composed
        for choice, plugin in zip(pinned.plugins(), composed.plugins(), strict=True):
            if not isinstance(choice, str):
                self._unnamed.add(id(plugin))
                self._texts[id(plugin)] = id(choice)
            else:
                self._texts[id(plugin)] = _described(choice, plugin) if lasting else choice
        shared = _code(__name__) if lasting else None
        chains = chains_of(composed, vectors)
        stages = [[detector_of(composed)]]
        stages += [[detector_of(composed, chain.branch), *chain.stateless] for chain in chains]
        stages += [[template_stage(chain.branch)] for chain in chains]
        # The first stage sets the crops' size and colour even where it is a fitted one.
        stages += [chain.fitted[:1] for chain in chains if not chain.stateless]

        colours = [wants_colour(chain.branch) for chain in chains]
        self.features = digest(shared, [self._of(chain) for chain in stages], colours)
        """Equal where the stateless features are."""
        self.features_last = lasting and not self._unnamed & {id(s) for c in stages for s in c}
        self.grouping = digest(
            self.features,
            [self._of([*b.extractors, b.per_group, b.matcher]) for b in branches_of(composed)],
            [(branch.weight, branch.levels) for branch in branches_of(composed)],
            self._of([composed.grouper, composed.selector]),
            composed.seed,
        )
        """Equal where level 1 groups alike, if it is cut alike."""
        self.whole = digest(shared, pinned.to_dict(), self._of(composed.plugins()))
        self.whole_lasts = lasting and not self._unnamed

    def _of(self, plugins: Iterable[Any]) -> list[Any]:
        return [self._texts.get(id(plugin)) for plugin in plugins]


def _described(pinned: str, plugin: Any) -> list[Any]:
    spec = Spec.parse(pinned)
    return [
        pinned,
        str(getattr(plugin, "fingerprint", "")),
        [file_key(value) for value in spec.options.values() if os.path.isabs(value)],
        _code(type(plugin).__module__),
        versions({PROJECT, spec.name.rpartition("/")[0]}),
    ]
