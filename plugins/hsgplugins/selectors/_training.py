"""Learning `ivfpq`'s codebook, and measuring on held-out people how widely it must search."""

from dataclasses import replace

import faiss
import numpy as np

from hsgcore.contracts import Floats, Ints
from hsgplugins._pca import principal_axes
from hsgplugins.selectors._codebook import (
    MOST_CLUSTERS,
    WORDS,
    Codebook,
    bounded,
    one_faiss_thread,
)

_SCATTER_KEPT = 0.99
_MOST_SEGMENTS = 128
_IMAGES_IN_A_CLUSTER = 24
# The axes of longer vectors come from this many images, which bounds the eigenproblem.
_LARGEST_EIGENPROBLEM = 2000
_MOST_HELD_OUT = 1500
# The shares of matches that must be found. A probe has one more match than a held-out image has,
# often in another cluster, and scanning costs more than rescoring.
_FOUND_IN_CLUSTERS = 0.99
_FOUND_BY_CODE = 0.997
_LEAST_MATCHES = 200


def trained(vectors: Floats, labels: Ints | None, dimensions: int, seed: int) -> Codebook:
    random = np.random.default_rng(seed)
    people = (
        np.arange(len(vectors)) if labels is None else np.unique(labels, return_inverse=True)[1]
    )
    # A cluster forms around the people whom it is fitted to, so others must test it.
    by_person = np.argsort(random.permutation(people.max() + 1)[people], kind="stable")
    held_out, others = np.split(by_person, [min(_MOST_HELD_OUT, len(vectors) // 10)])
    others = random.permutation(others)

    is_long = vectors.shape[1] > _LARGEST_EIGENPROBLEM
    examples = others[:_LARGEST_EIGENPROBLEM] if is_long else others
    mean, axes, segments = _shortening(vectors[examples], dimensions, random)
    short = bounded(vectors @ axes - mean @ axes)[others]
    clusters = np.clip(len(short) // _IMAGES_IN_A_CLUSTER, 1, MOST_CLUSTERS)
    words = [_centres(piece, WORDS, seed) for piece in np.split(short, segments, axis=1)]
    codebook = Codebook(mean, axes, _centres(short, int(clusters), seed), np.stack(words))
    return _measured(codebook, vectors, people, held_out) if len(held_out) else codebook


def _shortening(
    vectors: Floats, dimensions: int, random: np.random.Generator
) -> tuple[Floats, Floats, int]:
    """The mean, the (d, k) axes of short vectors, and the number of segments that they fill."""
    mean, axes, scatter, total = principal_axes(vectors, dimensions)
    axes = axes[: np.searchsorted(np.cumsum(scatter), _SCATTER_KEPT * total) + 1]
    length = max(2, -(-len(axes) // _MOST_SEGMENTS))
    segments = 2 * max(1, -(-len(axes) // (2 * length)))  # Two fill a byte.
    # A random rotation gives every segment an equal share of the scatter.
    rotation = np.linalg.qr(random.standard_normal((segments * length,) * 2))[0][: len(axes)]
    scale = np.sqrt(len(vectors) / total) if len(axes) else 1
    return mean, (axes.T @ rotation * scale).astype(np.float32), segments


def _centres(vectors: Floats, count: int, seed: int) -> Floats:
    """By k-means. Where there are fewer vectors than centres, they repeat."""
    vectors = np.resize(vectors, (max(count, len(vectors)), vectors.shape[1]))
    kmeans = faiss.Kmeans(
        vectors.shape[1], count, niter=10, seed=seed % 2**31, min_points_per_centroid=1
    )
    with one_faiss_thread():
        kmeans.train(vectors)
    return np.asarray(kmeans.centroids)


def _measured(codebook: Codebook, vectors: Floats, people: Ints, probes: Ints) -> Codebook:
    """With the effort that finds nearly all of these images' nearest neighbours."""
    nearest = _closeness(vectors[probes], vectors, probes).argmax(axis=1)
    # Only a neighbour who is the same person decides an answer. Others are harder to find.
    is_match = people[nearest] == people[probes]
    if is_match.sum() >= _LEAST_MATCHES:
        probes, nearest = probes[is_match], nearest[is_match]

    short, quantizer = codebook.shortened(vectors), codebook.quantizer()
    homes = codebook.closeness_to_centres(short[nearest]).argmax(axis=1)
    clusters = _rivals(codebook.closeness_to_centres(short[probes]), homes, _FOUND_IN_CLUSTERS) + 1
    with one_faiss_thread():
        decoded = quantizer.decode(quantizer.compute_codes(short))
    codes = _rivals(_closeness(short[probes], decoded, probes), nearest, _FOUND_BY_CODE)
    scan, rivals = clusters / len(codebook.centres), codes / np.sqrt(len(vectors))
    # Rounded as they are stored, so that a restored codebook searches alike.
    return replace(codebook, scan=float(np.float32(scan)), rivals=float(np.float32(rivals)))


def _closeness(probes: Floats, vectors: Floats, probes_rows: Ints) -> Floats:
    """(p, n), in the order of minus the distance, with each probe's own row last."""
    closeness = probes @ vectors.T
    closeness -= np.vecdot(vectors, vectors) / 2
    closeness[np.arange(len(probes)), probes_rows] = -np.inf
    return closeness


def _rivals(closeness: Floats, wanted: Ints, share: float) -> int:
    """How many columns beat a row's wanted one, at most, in this share of the rows."""
    ahead = (closeness > np.take_along_axis(closeness, wanted[:, None], axis=1)).sum(axis=1)
    return int(np.quantile(ahead, share, method="higher"))
