"""The built-in plugins: a folder per kind, a file per plugin, each with its own hook."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module

from hsgcore.registry.hookspecs import KINDS, hookimpl


@hookimpl
def hsg_modules() -> Iterator[str]:
    """The modules to register. Those named with an underscore hold back ends, imported late."""
    for kind in KINDS:
        folder = import_module(f"{__name__}.{kind}s")
        for module in pkgutil.iter_modules(folder.__path__):
            if not module.name.startswith("_"):
                yield f"{folder.__name__}.{module.name}"
