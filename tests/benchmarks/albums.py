"""Sorting: lfw-album's pairwise F, and up to 100,000 embeddings beside SciPy's average linkage.

The embeddings are drawn from the between-person and within-person covariances of the album's.
"""

import argparse
import os

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from hsgcore import embed_faces, sort_faces
from hsgcore.arrays import unit_rows
from hsgcore.sources import read_source
from tests.albums.test_sorting import pairwise_f
from tests.benchmarks.measuring import in_new_process, print_header, print_row, timed
from tests.conftest import SHARED

FACES_EACH = 10
PEER_DISTANCE, MOST_FOR_THE_PEER = 0.06, 10_000
"""SciPy holds every distance, which would be 40 GB at 100,000 faces."""


def drawn_like(embeddings, count):
    vectors = unit_rows(embeddings.vectors)
    _, people, counts = np.unique(embeddings.identities, return_inverse=True, return_counts=True)
    means = np.stack([vectors[people == person].mean(axis=0) for person in range(len(counts))])
    scatter = vectors - means[people]
    within = scatter.T @ scatter / (len(vectors) - len(counts))
    variances, axes = np.linalg.eigh(np.cov(vectors.T) - within)
    between = axes * variances.clip(0) @ axes.T
    random, truth = np.random.default_rng(0), np.arange(count) // FACES_EACH
    centres = random.multivariate_normal(vectors.mean(axis=0), between, truth[-1] + 1)
    noise = random.multivariate_normal(np.zeros(len(within)), within, count)
    return (centres[truth] + noise).astype(np.float32), truth


def ours(vectors):
    return [face.person for face in sort_faces(vectors, preset="photo")]


def peer(vectors):
    return fcluster(linkage(vectors, "average", "cosine"), PEER_DISTANCE, "distance")


def measure(method, vectors, truth):
    method(vectors[:100])
    seconds, found = timed(lambda: method(vectors))
    return seconds, pairwise_f(truth, found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faces", type=int, nargs="*", default=[10_000, 100_000])
    chosen = parser.parse_args()
    os.environ.setdefault("HSG_MODELS", str(SHARED / "models"))
    source = read_source(SHARED / "protocols" / "lfw-album" / "photos.csv")
    seconds, album = timed(lambda: sort_faces(source, preset="photo"))
    main_faces = {face.path: face.person for face in reversed(album)}
    score = pairwise_f(source.identities, [main_faces[sample.path] for sample in source.samples])
    print_header("Faces", "Pairwise F", "Seconds", "Peak GB", "SciPy's F", "SciPy's time / ours")
    print_row(f"lfw-album, {len(main_faces):,} photos", f"{score:.1f}", f"{seconds:.2f}", *"---")
    embeddings = embed_faces(source, preset="photo") if chosen.faces else None
    for count in chosen.faces:
        vectors, truth = drawn_like(embeddings, count)
        (seconds, score), peak = in_new_process(measure, ours, vectors, truth)
        beside = ["-", "-"]
        if count <= MOST_FOR_THE_PEER:
            peer_seconds, peer_score = measure(peer, vectors, truth)
            beside = [f"{peer_score:.1f}", f"{peer_seconds / seconds:.1f}"]
        print_row(f"{count:,} embeddings", f"{score:.1f}", f"{seconds:.2f}", f"{peak:.2f}", *beside)


if __name__ == "__main__":
    main()
