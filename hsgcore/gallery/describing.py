"""Saying what a gallery holds."""

import copy

import numpy as np

from hsgcore.gallery.contents import Contents
from hsgcore.gallery.header import Header
from hsgcore.gallery.reports import Info

_NOT_STORED = "measured when the gallery is searched; its next change stores it"


def describe(contents: Contents, header: Header, check: bool, with_paths: bool) -> Info:
    """`header` is the stored one under the caller's choices."""
    if check:
        contents.check()
    counts = dict(sorted(zip(contents.names, np.bincount(contents.labels).tolist(), strict=True)))
    paths: dict[str, list[str]] | None = None
    if with_paths:
        paths = {name: [] for name in counts}
        for name, path in zip(contents.image_identities, contents.paths, strict=True):
            paths[name].append(path)
    calibration = header.fit.calibration if header.fit else None
    return Info(
        format=contents.format,
        images=header.images,
        identities=counts,
        holds=header.holds,
        false_accept_rate=header.false_accept_rate,
        calibration=(calibration or _NOT_STORED) if header.images else None,
        has_fitted_state=header.fit is not None and header.fit.has_learnt,
        changes_since_fit=header.changes,
        recipe=copy.deepcopy(header.recipe),
        preset=header.preset,
        paths=paths,
    )
