"""An inverted file of product-quantized codes: Jégou, Douze and Schmid, IEEE TPAMI 33(1), 2011.

faiss scans the codes in the processor's registers (André, Kermarrec and Le Scouarnec 2015).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.arrays import unit_rows
from hsgcore.contracts import Floats, Ints, State

if TYPE_CHECKING:
    from hsgcore.contracts.selector import Codes, Lookup

# Rescoring more than this share of a gallery is no quicker than searching all of it.
_MOST_SHARE_RESCORED = 1 / 16
# Later levels may prefer another image to the nearest neighbour, so it is not enough to find that.
_MARGIN = 2


@dataclass
class IvfPq:
    """Scans short codes of the nearest clusters. It measures how many it must scan and keep."""

    min_images: Annotated[
        int, Field(ge=1, description="a smaller gallery is searched exhaustively")
    ] = 20_000
    keep: Annotated[int, Field(ge=1, description="the fewest candidates for a probe")] = 128
    scan: Annotated[
        float, Field(gt=0, le=1, description="the least share of the clusters to scan")
    ] = 0.06
    dimensions: Annotated[
        int, Field(ge=1, le=2048, description="the most principal axes that a code covers")
    ] = 512
    metric: Annotated[
        Literal["cosine", "l2"], Field(description="the nearer to the first level's matcher")
    ] = "cosine"

    uses_identities: ClassVar[bool] = True

    def fit(self, batch: Floats, labels: Ints | None, seed: int) -> None:
        from hsgplugins.selectors._training import trained

        self._codebook = trained(self._scaled(batch), labels, self.dimensions, seed)

    def state(self) -> State:
        return self._codebook.state()

    def restore(self, state: State) -> None:
        from hsgplugins.selectors._codebook import Codebook

        self._codebook = Codebook.restore(state)

    def candidates(self, images: int) -> int:
        # A match must be closer to stand out in a larger gallery, so its rivals grow more slowly.
        needed = math.ceil(_MARGIN * self._codebook.rivals * math.sqrt(images))
        if needed <= self.keep:
            return self.keep
        return needed if needed <= _MOST_SHARE_RESCORED * images else images

    def encode(self, batch: Floats) -> "Codes":
        return self._codebook.encode(self._scaled(batch))

    def lookup(self, codes: "Codes") -> "Lookup":
        from hsgplugins.selectors._inverted_file import InvertedFile

        return InvertedFile(self._codebook, codes, self._scaled, self.scan)

    def _scaled(self, vectors: Floats) -> Floats:
        return unit_rows(vectors) if self.metric == "cosine" else vectors


@hookimpl
def hsg_selectors() -> Iterator[Plugin]:
    yield Plugin("ivfpq", IvfPq, api=1)
