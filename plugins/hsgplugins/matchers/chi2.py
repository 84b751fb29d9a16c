"""The chi-squared distance, for histograms."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Floats


@dataclass
class Chi2:
    """Minus the chi-squared distance between histograms: the sum of (a - b)² / (|a| + |b|)."""

    pairwise: ClassVar[bool] = True

    def score(self, members: Floats, probes: Floats) -> Floats:
        from hsgplugins.matchers._chi2 import subtract_distances

        scores = np.zeros((len(members), probes.shape[1], members.shape[1]), np.float32)
        # Group by group, since the probes may be one array broadcast to every group.
        for group, group_probes, out in zip(members, probes, scores, strict=True):
            subtract_distances(_read_only(group), _read_only(group_probes), out)
        return scores


def _read_only(vectors: Floats) -> Floats:
    """The one array type that the kernel is compiled for."""
    view = np.ascontiguousarray(vectors, np.float32).view()
    view.flags.writeable = False
    return view


@hookimpl
def hsg_matchers() -> Iterator[Plugin]:
    yield Plugin("chi2", Chi2, api=1)
