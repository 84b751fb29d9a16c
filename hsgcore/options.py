"""Plugin options: the `NAME:key=value,key=value` text, and its checking against a signature."""

import inspect
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin

from pydantic import BeforeValidator, Field, PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from hsgcore.errors import RecipeError, suggestion

T = TypeVar("T")

_SEPARATOR = re.compile(r"\s*(?:[,+]|(?<=\d)\s*[xX])\s*")


def _split(value: Any) -> Any:
    return _SEPARATOR.split(value) if isinstance(value, str) else value


def _width_and_height(value: Any) -> Any:
    sides = [value] if isinstance(value, int) else list(_split(value))
    return sides * 2 if len(sides) == 1 else sides


Several = Annotated[tuple[T, ...], BeforeValidator(_split), Field(min_length=1)]
"""An option that lists numbers, written `1,2,3` or `1+2+3`."""
_Side = Annotated[int, Field(ge=1, le=1024)]
Size = Annotated[tuple[_Side, _Side], BeforeValidator(_width_and_height)]
"""(width, height), written `42x48`, or `64` for a square."""


class Spec(NamedTuple):
    """A plugin's name, perhaps as `package/name`, and its options as text."""

    name: str
    options: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> "Spec":
        name, _, rest = text.partition(":")
        options: dict[str, str] = {}
        # Only a comma before `key=` separates options, so a value may hold commas.
        for item in re.split(r",(?=\s*[\w-]+\s*=)", rest.rstrip(", ")) if rest.strip() else ():
            key, equals, value = item.partition("=")
            key = key.strip().replace("-", "_")
            if not equals or key in options:
                raise RecipeError(
                    f"in {text!r}, write each option once, as NAME:key=value,key=value"
                )
            options[key] = value.strip()
        return cls(name.strip(), options)

    def __str__(self) -> str:
        options = ",".join(f"{key}={value}" for key, value in self.options.items())
        return f"{self.name}:{options}" if options else self.name


@dataclass(frozen=True)
class Option:
    annotation: Any
    default: Any
    description: str
    is_annotated: bool
    """Otherwise `annotation` follows from the default."""

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty

    def parse(self, text: str) -> Any:
        """The value that a user means by `text`. A ValueError says what is wrong with it."""
        if self._is_plain_number and text == as_text(self.default):
            return self.default  # Building a validator costs more than making most plugins.
        says_none = text.lower() == "none"
        if says_none and self.default is None:
            return None
        complaints = []
        for reading in (text, None if says_none else _split(text)):
            try:
                value = self._adapter.validate_python(reading)
            except ValidationError as error:
                complaints.append(error.errors()[0]["msg"])
                continue
            if isinstance(value, float) and not math.isfinite(value):
                raise ValueError("Input should be a finite number")
            return value
        raise ValueError(complaints[0])

    @cached_property
    def _is_plain_number(self) -> bool:
        is_constrained = get_origin(self.annotation) is Annotated
        plain = get_args(self.annotation)[0] if is_constrained else self.annotation
        return plain in (bool, int, float) and type(self.default) is plain

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        try:
            return TypeAdapter(self.annotation)
        except PydanticUserError:
            raise ValueError("an option of this type cannot be given as text") from None


def _type_like(default: Any) -> Any:
    """The annotation that an option's default implies."""
    if isinstance(default, bool | float):
        return type(default)
    if isinstance(default, int):
        return int | float
    if isinstance(default, tuple) and default:
        return Several[_type_like(default[0])]  # type: ignore[misc]
    return Path if isinstance(default, Path) else Any


@cache
def options_of(create: Callable[..., Any]) -> dict[str, Option]:
    """The options that a plugin's signature declares."""
    found = {}
    for name, parameter in inspect.signature(create, eval_str=True).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        is_annotated = parameter.annotation is not parameter.empty
        annotation = parameter.annotation if is_annotated else _type_like(parameter.default)
        description = FieldInfo.from_annotation(annotation).description or ""
        found[name] = Option(annotation, parameter.default, description, is_annotated)
    return found


def checked_options(
    plugin: str, create: Callable[..., Any], given: Mapping[str, str]
) -> dict[str, Any]:
    """Every option's typed value, defaults included."""
    declared = options_of(create)
    for key in given:
        if key not in declared:
            raise RecipeError(f"{plugin} has no option {key!r}. {suggestion(key, declared)}")
    values = {}
    for key, option in declared.items():
        if key in given:
            try:
                values[key] = option.parse(given[key])
            except ValueError as error:
                raise RecipeError(f"{plugin}: {key}={given[key]}: {error}") from None
        elif option.required:
            raise RecipeError(f"{plugin} needs the option {key}=... {option.description}".strip())
        else:
            values[key] = option.default
    return values


def spelt_out(
    declared: Mapping[str, Option], values: Mapping[str, Any], given: Mapping[str, str]
) -> dict[str, str]:
    """Options as text that reads back as these `values`. A default with none is left out."""
    written = {}
    for key, value in values.items():
        if isinstance(value, Path):
            written[key] = str(value.expanduser().absolute())
        elif _reads_back(declared[key], value):
            written[key] = as_text(value)
        elif key in given:
            written[key] = given[key]
    return written


def _reads_back(option: Option, value: Any) -> bool:
    try:
        text = Spec.parse(f"plugin:option={as_text(value)}").options["option"]
        return bool(option.parse(text) == value)
    except ValueError:
        return False


def as_text(value: Any) -> str:
    """A value as a user would write it."""
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple | list):
        return "+".join(map(as_text, value))
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return str(value.value if isinstance(value, Enum) else value)
