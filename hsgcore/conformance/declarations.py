"""Checks of what a plugin declares: its optional members and its options."""

from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import partial
from typing import Any

from hsgcore.conformance.suite import Breach, Check
from hsgcore.options import Spec, checked_options, options_of, spelt_out
from hsgcore.registry.hookspecs import Kind

_FITTED = ("fit", "state", "restore", "uses_identities")
_OPTIONAL_MEMBERS: dict[Kind, tuple[str, ...]] = {
    "detector": ("is_sure", "locate_landmarks", "box_in_tight_crop", "fingerprint"),
    "extractor": (
        *_FITTED,
        "input_size",
        "template",
        "colour",
        "keeps_colour",
        "only_flattens",
        "fingerprint",
        "transform_products",
        "impostor_prior",
    ),
    "selector": ("uses_identities",),
    "grouper": ("uses_features",),
    "matcher": (*_FITTED, "takes", "pairwise", "score_products", "score_regions", "fingerprint"),
}
_MISSPELT_FROM = 0.85


def declaration_checks(
    kind: Kind, plugin: Any, create: Callable[..., Any], given: dict[str, str]
) -> Iterator[Check]:
    """`create` and the options `given` as text are what made the `plugin`."""
    yield Check(
        "spelling",
        partial(_members_are_spelt_right, kind, plugin, create),
        "Rename it; if it is not meant for hsgcore, begin its name with an underscore.",
    )
    yield Check(
        "options survive storing",
        partial(_options_survive, create, given),
        "A gallery stores every option as text. Annotate it as one of the types in docs/hooks.md, "
        "with a default of that type.",
    )


def _members_are_spelt_right(kind: Kind, plugin: Any, create: Callable[..., Any]) -> None:
    """A misspelt optional member is silently ignored, and the plugin gets the wrong input."""
    missing = [name for name in _OPTIONAL_MEMBERS.get(kind, ()) if not hasattr(plugin, name)]
    known = {*_OPTIONAL_MEMBERS.get(kind, ()), *options_of(create), "stateless"}
    for name in dir(plugin):
        if name.startswith("_") or name in known:
            continue
        if meant := get_close_matches(name.lower(), missing, 1, _MISSPELT_FROM):
            raise Breach(f"hsgcore ignores its member {name!r}, which looks like {meant[0]!r}")


def _options_survive(create: Callable[..., Any], given: dict[str, str]) -> None:
    values = checked_options("it", create, given)
    written = spelt_out(options_of(create), values, given)
    read_back = checked_options("it", create, Spec.parse(str(Spec("it", written))).options)
    for key, value in values.items():
        if not isinstance(value, int | float | str | tuple | None):
            continue  # Such a default is not stored, and a path is stored as an absolute one.
        if key not in written:
            raise Breach(f"the default of {key}, {value!r}, is not of its annotated type")
        if value != read_back[key]:
            raise Breach(f"{key}={value!r} comes back as {read_back[key]!r}")
