"""Nearest class mean, by cosine."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.arrays import inverse_lengths
from hsgcore.contracts import Floats
from hsgcore.products import Members, Products

_IMAGE_SHARE = 0.01
"""The part of a score that is the image's own cosine. It orders the images of one person."""


class _Geometry(NamedTuple):
    """g groups of m members, as unit vectors. Each array is (g, m) unless stated."""

    same_person: Floats
    """(g, m, m): 1 for two images of one person, else 0."""
    centre_weights: Floats
    """The centre is the members' sum with these weights."""
    centre_products: Floats
    centre_norm: Floats
    """(g, 1): the centre's product with itself."""
    member_scales: Floats
    """What brings each centred member to unit length."""
    person_scales: Floats
    """What brings the sum of each member's person's centred images to unit length."""


@dataclass
class Centroid:
    """The cosine to the mean of each person's images in the group, seen from the group's centre."""

    centring: Annotated[
        float, Field(ge=0, le=0.95, description="share of the group's mean that is subtracted")
    ] = 0.7

    def score_products(self, products: Products) -> Floats:
        members = products.members
        group = members.once(("centroid", self.centring), lambda: self._geometry(members))
        cosines = products.cross * inverse_lengths(members.norms)[:, None]
        cosines *= inverse_lengths(products.probe_norms)[..., None]
        probe_products = cosines @ group.centre_weights[..., None]
        probe_scales = inverse_lengths(1 - 2 * probe_products + group.centre_norm[:, None])
        centred = cosines - probe_products - (group.centre_products - group.centre_norm)[:, None]
        to_images = centred * probe_scales * group.member_scales[:, None]
        to_people = to_images @ group.same_person * group.person_scales[:, None]
        return to_people + _IMAGE_SHARE * (to_images - to_people)

    def _geometry(self, members: Members) -> _Geometry:
        scales = inverse_lengths(members.norms)
        gram = members.gram() * scales[:, None] * scales[..., None]
        labels = np.indices(scales.shape)[1] if members.labels is None else members.labels
        same_person = (labels[:, None] == labels[..., None]).astype(np.float32)
        # Each person counts once, however many images they have.
        weights = 1 / same_person.sum(axis=2)
        weights *= self.centring / weights.sum(axis=1, keepdims=True)
        centre_products = np.vecdot(gram, weights[:, None])
        centre_norm = np.vecdot(centre_products, weights)[:, None]
        gram -= centre_products[..., None]
        gram -= (centre_products - centre_norm)[:, None]
        member_scales = inverse_lengths(gram.diagonal(axis1=1, axis2=2))
        with_person = np.vecdot(gram * same_person, member_scales[:, None]) * member_scales
        person_scales = inverse_lengths(np.vecdot(same_person, with_person[:, None]))
        return _Geometry(
            same_person, weights, centre_products, centre_norm, member_scales, person_scales
        )


@hookimpl
def hsg_matchers() -> Iterator[Plugin]:
    yield Plugin("centroid", Centroid, api=1)
