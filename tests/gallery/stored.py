"""What the stored galleries format-1.sql and format-2.sql hold."""

import numpy as np


def images_of(person, count):
    """Blocky patterns from RandomState, whose stream NumPy has frozen."""
    random = np.random.RandomState(person)
    blocks = random.randint(0, 200, (6, 6)) + random.randint(0, 30, (count, 6, 6))
    return blocks.repeat(2, axis=1).repeat(2, axis=2).astype(np.uint8)


PROBES = np.array([images_of(person, 3)[2] for person in range(14)])
EXPECTED = ["Zoë 李", *(f"{person:03d}" for person in range(1, 10)), None, "011", None, None]
