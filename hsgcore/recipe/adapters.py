"""Plain functions and scikit-learn transformers as extractors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from hsgcore.contracts import Floats, Form, Ints


@dataclass
class FunctionStage:
    """A function on a batch. Its forms are its neighbours', and None where they leave it open."""

    function: Callable[[Floats], Any]
    takes: Form | None = None
    gives: Form | None = None

    stateless: ClassVar[bool] = True

    def transform(self, batch: Floats) -> Any:
        return self.function(batch)


@dataclass(eq=False, repr=False)
class TransformerStage:
    """An object with scikit-learn's `fit(X, y)` and `transform(X)`."""

    transformer: Any

    takes: ClassVar[Form] = "vector"
    gives: ClassVar[Form] = "vector"
    stateless: ClassVar[bool] = False
    uses_identities: ClassVar[bool] = True

    def fit(self, batch: Floats, labels: Ints | None, seed: int) -> None:
        if getattr(self.transformer, "random_state", seed) is None:
            self.transformer.random_state = seed
        # A transformer may work in place, as with `copy=False`.
        self.transformer.fit(batch.copy(), labels)

    def transform(self, batch: Floats) -> Any:
        return self.transformer.transform(batch.copy())


def as_extractor(choice: Any) -> Any:
    """The object itself, unless it is a function or a transformer."""
    if any(hasattr(choice, member) for member in ("takes", "gives", "stateless")):
        return choice
    if hasattr(choice, "fit") and hasattr(choice, "transform"):
        return TransformerStage(choice)
    return FunctionStage(choice) if callable(choice) else choice


def name_of(plugin: Any) -> str:
    """What to call a plugin object in a message."""
    if isinstance(plugin, FunctionStage):
        return getattr(plugin.function, "__name__", "function")
    return type(plugin.transformer if isinstance(plugin, TransformerStage) else plugin).__name__
