"""Tables of settings as users write them: reading TOML, and validating with clear messages."""

import os
import stat
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from hsgcore.errors import RecipeError, suggestion

MAX_TOML_BYTES = 2**22


def _refuse_booleans(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a number, not true or false")
    return value


Integer = Annotated[int, BeforeValidator(_refuse_booleans)]
Number = Annotated[float, BeforeValidator(_refuse_booleans), Field(allow_inf_nan=False)]
Count = Annotated[Integer, Field(ge=1, lt=2**31)]
Seed = Annotated[Integer, Field(ge=0, lt=2**32)]


class Table(BaseModel):
    """A model that never changes, and that suggests the key which was meant."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggestion(str(key), cls.model_fields)}")
        return data


@contextmanager
def validating(subject: str) -> Iterator[None]:
    """Report pydantic's first complaint as a `RecipeError` that says where it is."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(part) for part in first["loc"] if part != "[key]")
        message = first["msg"].removeprefix("Value error, ")
        raise RecipeError(": ".join(filter(None, [subject, place, message]))) from None
    except RecursionError:
        raise RecipeError(f"{subject}: its tables or lists are nested too deeply") from None


def plain(value: Any) -> Any:
    """Tables as dicts without their unset keys. Plugin objects are left as they are."""
    if isinstance(value, Table | Mapping):
        return {str(key): plain(item) for key, item in dict(value).items() if item is not None}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        with validating(os.fspath(path)):
            return tomllib.loads(_read_settings(path).decode("utf-8-sig"))
    except OSError as error:
        raise RecipeError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise RecipeError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except RecipeError:
        raise
    except ValueError as error:
        raise RecipeError(f"{path} is not valid TOML: {error}") from None


def _read_settings(path: str | os.PathLike[str]) -> bytes:
    """A file, or a pipe such as a shell's `<(...)`. A pipe with no writer is not waited for."""
    nonblocking = getattr(os, "O_NONBLOCK", 0)
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | nonblocking)) as file:
        if nonblocking:
            os.set_blocking(file.fileno(), True)
        content = file.read(MAX_TOML_BYTES + 1)
        if not content and stat.S_ISFIFO(os.fstat(file.fileno()).st_mode):
            raise RecipeError(f"{path} is a pipe that nothing writes to")
    if len(content) > MAX_TOML_BYTES:
        raise RecipeError(f"{path} is past the limit of {MAX_TOML_BYTES // 2**20} MiB for settings")
    return content
