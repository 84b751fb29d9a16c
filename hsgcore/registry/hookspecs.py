"""The hooks through which every plugin, built in or not, makes itself known."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, get_args

import pluggy

PROJECT = "hsgcore"
"""The name of the pluggy project and of the entry-point group."""
API_VERSION = 1

Kind = Literal[
    "detector", "extractor", "selector", "grouper", "matcher", "decision", "acceptor", "preset"
]
KINDS: tuple[Kind, ...] = get_args(Kind)

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@dataclass(frozen=True)
class Plugin:
    """A named way to make an object that meets one of `hsgcore.contracts`.

    The annotated parameters of `create`, usually a dataclass, are the plugin's options, and the
    first line of its docstring is the summary. `api` is the version that it was written for.
    """

    name: str
    create: Callable[..., Any]
    _: KW_ONLY
    api: int


@dataclass(frozen=True)
class Preset:
    """A named recipe, with the keys of a recipe file."""

    name: str
    summary: str
    recipe: Mapping[str, Any]
    _: KW_ONLY
    api: int


@hookspec
def hsg_detectors() -> Iterable[Plugin]:
    """Yield plugins that make a `Detector`."""
    return ()


@hookspec
def hsg_extractors() -> Iterable[Plugin]:
    """Yield plugins that make an `Extractor`."""
    return ()


@hookspec
def hsg_selectors() -> Iterable[Plugin]:
    """Yield plugins that make a `Selector`."""
    return ()


@hookspec
def hsg_groupers() -> Iterable[Plugin]:
    """Yield plugins that make a `Grouper`."""
    return ()


@hookspec
def hsg_matchers() -> Iterable[Plugin]:
    """Yield plugins that make a `Matcher`."""
    return ()


@hookspec
def hsg_decisions() -> Iterable[Plugin]:
    """Yield plugins that make a `Decision`."""
    return ()


@hookspec
def hsg_acceptors() -> Iterable[Plugin]:
    """Yield plugins that make an `Acceptor`."""
    return ()


@hookspec
def hsg_presets() -> Iterable[Preset]:
    """Yield presets."""
    return ()


@hookspec
def hsg_modules() -> Iterable[str]:
    """Yield the names of further modules with hooks. One that fails leaves the others working."""
    return ()
