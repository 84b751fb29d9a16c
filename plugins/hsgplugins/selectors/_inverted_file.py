"""`ivfpq`'s lookup: a list of codes for each cluster, which faiss scans."""

import math
from collections.abc import Callable
from typing import Any

import faiss
import numpy as np

from hsgcore.contracts import Floats, Ints
from hsgcore.contracts.selector import Codes
from hsgplugins.selectors._codebook import BITS, Codebook, one_faiss_thread

# So many codes are scanned in less time than the rest of a search takes.
_LEAST_CODES_SCANNED = 50_000
_CODES_SCANNED_FOR_A_CANDIDATE = 8


class InvertedFile:
    def __init__(
        self, codebook: Codebook, codes: Codes, scaled: Callable[[Floats], Floats], scan: float
    ) -> None:
        if codes.dtype != np.uint8 or codes.shape[1:] != (codebook.code_bytes,):
            raise ValueError(f"each must be {codebook.code_bytes} bytes")
        clusters = np.ascontiguousarray(codes[:, :2]).view("<u2")[:, 0]
        if clusters.max() >= len(codebook.centres):
            raise ValueError("one names a cluster that does not exist")
        self._codebook, self._scaled, self._scan = codebook, scaled, max(scan, codebook.scan)

        count, dimensions = codebook.centres.shape
        self._centres = faiss.IndexFlatL2(dimensions)
        self._centres.add(codebook.centres)
        plain: Any = faiss.IndexIVFPQ(self._centres, dimensions, count, len(codebook.words), BITS)
        # Codes of the vectors themselves let one table of distances serve every cluster.
        plain.pq, plain.by_residual, plain.is_trained = codebook.quantizer(), False, True
        by_cluster = np.argsort(clusters, kind="stable")
        ends = np.cumsum(np.bincount(clusters, minlength=count))
        for cluster, rows in enumerate(np.split(by_cluster, ends[:-1])):
            words = np.ascontiguousarray(codes.take(rows, axis=0)[:, 2:])
            plain.invlists.add_entries(
                cluster, len(rows), faiss.swig_ptr(rows), faiss.swig_ptr(words)
            )
        plain.ntotal = len(codes)
        with one_faiss_thread():
            self._index = faiss.IndexIVFPQFastScan(plain)
        self._index.orig_invlists = None  # They are freed with `plain`.

    def select(self, probes: Floats, count: int) -> tuple[Ints, Floats]:
        short = self._codebook.shortened(self._scaled(probes))
        least = max(_LEAST_CODES_SCANNED, _CODES_SCANNED_FOR_A_CANDIDATE * count)
        distances, rows = self._search(short, count, max(self._scan, least / self._index.ntotal))
        lacking = rows[:, -1] < 0  # The nearest clusters held too few codes.
        if lacking.any():
            distances[lacking], rows[lacking] = self._search(short[lacking], count, 1)
        return rows, -distances

    def _search(self, short: Floats, count: int, share: float) -> tuple[Floats, Ints]:
        settings = faiss.SearchParametersIVF()
        settings.nprobe = math.ceil(min(share, 1) * self._index.nlist)
        with one_faiss_thread():
            return self._index.search(short, count, params=settings)
