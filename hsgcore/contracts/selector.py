"""The contract of a selector, which narrows a large gallery to the images worth searching."""

from typing import Protocol, runtime_checkable

from hsgcore.contracts import Floats, Ints


@runtime_checkable
class Selector(Protocol):
    def select(self, probes: Floats) -> Ints:
        """The (p, k) rows of the candidates of (p, d) probes."""
