"""All that is known of each probe and the person ranked first for it, as Fisher's z."""

from typing import Any, NamedTuple

import numpy as np

from hsgcore.arrays import median, spaced
from hsgcore.contracts import Ints
from hsgcore.contracts.acceptor import Enrolled, Faces
from hsgplugins.acceptors._closeness import Views, closeness_to, consistency_of
from hsgplugins.acceptors._cohort import Cohort
from hsgplugins.acceptors._distinction import Distinction

_IMAGES_THAT_SHOW_A_PERSON = 32


class Cues(NamedTuple):
    closeness: Any
    """To the person's images."""
    by_regions: Any
    """The part of that which compares the least alike regions; NaN if the recipe cannot."""
    as_a_whole: Any
    """The part which compares whole faces, as do all that follow."""
    distinction: Any
    """What the probe shares with this person alone; 0 unless it was asked for."""
    images: Any
    """How many images the person has."""
    consistency: Any
    """The closeness of one of the person's images to the rest; -inf if they have one."""
    neighbours: Any
    rival: Any
    """With `neighbours`, the person's `Surroundings`."""
    probe_neighbours: Any


def cues_for(gallery: Enrolled, probes: Views, people: Ints, with_distinction: bool) -> Cues:
    """For each probe and its entry of `people`."""
    cohort, cues = Cohort.of(gallery), Cues(*np.zeros((len(Cues._fields), len(people))))
    distinction = Distinction(gallery, probes.whole) if with_distinction else None
    for person in sorted(set(people.tolist())):
        asked, members = np.flatnonzero(people == person), Views.of_person(gallery, person)
        asking = probes[asked]
        similarities = asking.whole.similarity(members.whole)
        closeness = closeness_to(gallery, asking, members, similarities)
        cues.closeness[asked], cues.by_regions[asked], cues.as_a_whole[asked] = closeness
        traits = _traits_of(gallery, person, members.whole)
        cues.consistency[asked], cues.neighbours[asked], cues.rival[asked] = traits
        if distinction:
            cues.distinction[asked] = distinction.of(asked, person, members.whole, similarities)
    around = cohort.surroundings(probes.whole.similarity(cohort.faces), people)
    return cues._replace(images=gallery.counts[people], probe_neighbours=around.neighbours)


def _traits_of(gallery: Enrolled, person: int, members: Faces) -> tuple[float, float, float]:
    """The person's consistency, neighbours and rival."""

    def measured() -> tuple[float, float, float]:
        cohort = Cohort.of(gallery)
        some = members[spaced(np.arange(len(members)), _IMAGES_THAT_SHOW_A_PERSON)]
        around = cohort.surroundings(some.similarity(cohort.faces), np.full(len(some), person))
        return consistency_of(gallery, some), median(around.neighbours), median(around.rival)

    return gallery.once((Cues, person), measured)
