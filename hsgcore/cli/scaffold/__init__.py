"""Writing a new plugin package."""

import keyword
import re
import shutil
import sys
from importlib import resources
from importlib.util import find_spec
from pathlib import Path
from string import Template

from hsgcore.errors import InputError, RecipeError, suggestion
from hsgcore.registry import default_registry
from hsgcore.registry.hookspecs import API_VERSION, KINDS


def write_package(folder: Path, kind: str = "extractor") -> Path:
    """Make `folder`, whose name is the package's and the plugin's. Returns the plugin's file."""
    name, module = folder.name, folder.name.lower().replace("-", "_")
    if kind not in KINDS:
        raise RecipeError(f"unknown kind {kind!r}. {suggestion(kind, KINDS)}")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise RecipeError(
            f"{name!r} cannot name a package: start with a letter, and use only letters and digits "
            "with single '-' or '_' between them"
        )
    if folder.is_symlink() or folder.exists():
        raise InputError(f"{folder} already exists, and is left as it is. Choose another name.")
    if _is_taken(name, module):
        raise RecipeError(f"a plugin or module is already called {name!r}. Try my-{name}.")

    source = folder / "src" / module / "__init__.py"
    files = {
        folder / "pyproject.toml": "pyproject",
        folder / "tests" / f"test_{module}.py": "test",
        source: kind,
    }
    folder.mkdir(parents=True)
    try:
        for path, template in files.items():
            text = (
                resources.files(__name__).joinpath(f"templates/{template}.txt").read_text("utf-8")
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            filled = Template(text).substitute(name=name, module=module, api=API_VERSION)
            path.write_text(filled, "utf-8")
    except OSError:
        shutil.rmtree(folder)  # It was made above, so it holds nothing of the user's.
        raise
    return source


def _is_taken(name: str, module: str) -> bool:
    """Whether installing the package would hide a module or make a plugin's name ambiguous."""
    if keyword.iskeyword(module) or module in sys.stdlib_module_names or module == "none":
        return True
    entries = default_registry().entries
    return bool(find_spec(module)) or any(name in (e.name, e.package) for e in entries)
