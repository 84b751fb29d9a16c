"""City-block distance."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Floats


@dataclass
class L1:
    """Minus the sum of absolute differences."""

    pairwise: ClassVar[bool] = True

    def score(self, members: Floats, probes: Floats) -> Floats:
        from scipy.spatial.distance import cdist

        pairs = zip(probes, members, strict=True)
        return np.array([-cdist(first, second, "cityblock") for first, second in pairs], np.float32)


@hookimpl
def hsg_matchers() -> Iterator[Plugin]:
    yield Plugin("l1", L1, api=1)
