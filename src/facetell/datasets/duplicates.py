"""Finds images that differ only in size, compression or tone."""

import cv2
import numpy as np

from facetell.arrays import Floats, Rgb

THUMBNAIL_PX, FREQUENCY_COUNT = 32, 16
MIN_SIMILARITY = 0.93
HASH_TABLE_COUNT, MAX_BUCKET_SIZE = 40, 8

# All faces share their coarse layout, so each DCT coefficient is weighted by its frequency.
_WEIGHTS = np.hypot(*np.indices((FREQUENCY_COUNT, FREQUENCY_COUNT))).astype(np.float32)


def compute_signature(image: Rgb) -> Floats:
    """Return a unit vector whose inner product with another image's is their similarity."""
    grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (THUMBNAIL_PX,) * 2, interpolation=cv2.INTER_AREA)
    spectrum = (cv2.dct(grey.astype(np.float32))[:FREQUENCY_COUNT, :FREQUENCY_COUNT] * _WEIGHTS).ravel()
    return spectrum / max(float(np.linalg.norm(spectrum)), 1.0)


def find_near_duplicates(queries: Floats, pool: Floats) -> dict[int, tuple[int, float]]:
    """Map the index of each query that has a near-duplicate to its index in `pool` and their similarity.

    Only signatures that share a random-projection hash are compared, which keeps the time near linear.
    """
    best_similarities, best_indices = np.zeros(len(queries)), np.zeros(len(queries), int)
    bit_count, rng = max(8, len(pool).bit_length() + 1), np.random.default_rng(0)
    for _ in range(HASH_TABLE_COUNT):
        planes = rng.standard_normal((pool.shape[1], bit_count), np.float32)
        query_keys, pool_keys = ((vectors @ planes > 0) @ 2 ** np.arange(bit_count) for vectors in (queries, pool))
        shuffled = rng.permutation(len(pool))
        order = shuffled[np.argsort(pool_keys[shuffled], kind="stable")]
        starts, ends = (np.searchsorted(pool_keys[order], query_keys, side) for side in ("left", "right"))
        for offset in range(MAX_BUCKET_SIZE):
            query_indices = np.flatnonzero(starts + offset < ends)
            candidates = order[starts[query_indices] + offset]
            similarities = np.einsum("ij,ij->i", queries[query_indices], pool[candidates])
            is_better = similarities > best_similarities[query_indices]
            best_similarities[query_indices[is_better]] = similarities[is_better]
            best_indices[query_indices[is_better]] = candidates[is_better]
    matches = np.flatnonzero(best_similarities > MIN_SIMILARITY)
    return {int(index): (int(best_indices[index]), float(best_similarities[index])) for index in matches}
