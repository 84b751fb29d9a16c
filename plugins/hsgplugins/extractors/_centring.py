"""The loops that centre a group from its inner products."""

import numpy as np

from hsgcore.contracts import Floats
from hsgcore.jit import kernel, subroutine

# float32 inner products carry errors of about this fraction of the members' squared length.
_ROUNDING = 2e-6
_TINY = 1e-30


@subroutine
def _mean(values: Floats) -> np.float32:
    total = np.float32(0)
    for i in range(len(values)):
        total += values[i]
    return total / np.float32(len(values))


@kernel
def centre_groups(
    gram: Floats,
    ridge: float,
    lifted: bool,
    offsets: Floats,
    noises: Floats,
    ridges: Floats,
    lifted_shares: Floats,
) -> None:
    """Fill in the offsets o that centre `K - o - o'`, and the three arrays after them.

    Centring leaves K singular along (1, ..., 1), which no centred probe has any of. Lifting that
    eigenvalue to the mean changes no coefficient and keeps float32 accurate.
    """
    size = gram.shape[1]
    for group in range(len(gram)):
        offset, typical_norm = offsets[group], 0.0
        for i in range(size):
            offset[i] = _mean(gram[group, i])
            typical_norm += gram[group, i, i] / size
        centre_norm = _mean(offset)
        mean_eigenvalue = max(typical_norm - centre_norm, 0)
        lift = mean_eigenvalue if lifted else 0
        for i in range(size):
            offset[i] -= (centre_norm + lift / size) / 2
        noise = _ROUNDING * size**0.5 * typical_norm + _TINY
        added = max(ridge * mean_eigenvalue, noise)
        noises[group], ridges[group] = noise, added
        lifted_shares[group] = lift / (lift + added) / size


@kernel
def centre_probes(cross: Floats, offsets: Floats, centred: Floats) -> None:
    for group in range(len(cross)):
        shift = _mean(offsets[group])
        for probe in range(cross.shape[1]):
            products = cross[group, probe]
            excess = _mean(products) - shift
            for i in range(len(products)):
                centred[group, probe, i] = products[i] - offsets[group, i] - excess
