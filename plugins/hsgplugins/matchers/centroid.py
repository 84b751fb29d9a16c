"""Nearest class mean, by cosine."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.arrays import inverse_lengths
from hsgcore.contracts import Floats, Ints
from hsgcore.products import Members, Products

_IMAGE_SHARE = 0.01
"""The part of a score that is the image's own cosine. It orders the images of one person."""


class _Geometry(NamedTuple):
    """g groups of m members, as unit vectors. Each array is (g, m) unless stated."""

    people: Ints
    """The position of the first image of each member's person."""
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
        to_people = _person_totals(to_images, group.people[:, None]) * group.person_scales[:, None]
        return to_people + _IMAGE_SHARE * (to_images - to_people)

    def _geometry(self, members: Members) -> _Geometry:
        scales, gram = inverse_lengths(members.norms), members.gram()
        labels = np.indices(scales.shape)[1] if members.labels is None else members.labels
        is_same_person = labels[:, None] == labels[..., None]
        people = is_same_person.argmax(axis=2)
        # Each person counts once, however many images they have.
        weights = np.reciprocal(_person_totals(np.ones_like(scales), people))
        weights *= self.centring / weights.sum(axis=1, keepdims=True)
        centre_products = (gram @ (weights * scales)[..., None])[..., 0] * scales
        centre_norm = np.vecdot(centre_products, weights)[:, None]
        member_scales = inverse_lengths((scales > 0) - 2 * centre_products + centre_norm)
        # A centroid's length needs only the pairs of images of one person, which are few.
        pairs = np.flatnonzero(is_same_person)
        size = scales.shape[1]
        first, columns = np.divmod(pairs, size)
        second = first - first % size + columns
        centred = gram.take(pairs) * scales.take(first) * scales.take(second)
        centred += (centre_norm - centre_products).take(first) - centre_products.take(second)
        centred *= member_scales.take(first) * member_scales.take(second)
        with_person = np.bincount(first, centred).reshape(scales.shape)
        person_scales = inverse_lengths(_person_totals(with_person, people))
        return _Geometry(
            people, weights, centre_products, centre_norm, member_scales, person_scales
        )


def _person_totals(values: NDArray[Any], people: Ints) -> Floats:
    """Each entry of the last axis replaced by the total of its person's entries."""
    row_starts = np.arange(0, values.size, values.shape[-1]).reshape(*values.shape[:-1], 1)
    bins = people + row_starts
    return np.bincount(bins.ravel(), values.ravel())[bins].astype(np.float32)


@hookimpl
def hsg_matchers() -> Iterator[Plugin]:
    yield Plugin("centroid", Centroid, api=1)
