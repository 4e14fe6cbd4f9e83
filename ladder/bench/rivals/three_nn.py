"""`three_nn` as an expert would write it with each library. Each returns (distances, indices)."""

from typing import Any

import numba
import numpy as np
import torch
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from torch import Tensor

from ladder.bench.rivals import on_threads


def with_numba(queries: Tensor, points: Tensor) -> tuple[Any, Any]:
    return _brute_force(queries.contiguous().numpy(), points.transpose(1, 2).contiguous().numpy())


@numba.njit(parallel=True, fastmath={"contract"})
def _brute_force(queries: Any, columns: Any) -> tuple[Any, Any]:
    clouds, n, _ = queries.shape
    distances, indices = np.empty_like(queries), np.empty(queries.shape, np.int32)
    for row in numba.prange(clouds * n):
        cloud, i = np.int64(row) // n, np.int64(row) % n
        x, y, z = columns[cloud, 0], columns[cloud, 1], columns[cloud, 2]
        qx, qy, qz = queries[cloud, i, 0], queries[cloud, i, 1], queries[cloud, i, 2]
        d0 = d1 = d2 = queries.dtype.type(np.inf)
        j0 = j1 = j2 = 0
        for j in range(len(x)):
            d = (x[j] - qx) ** 2 + (y[j] - qy) ** 2 + (z[j] - qz) ** 2
            if d < d2:
                d2, j2 = d, j
                if d < d1:
                    d1, j1, d2, j2 = d, j, d1, j1
                if d < d0:
                    d0, j0, d1, j1 = d, j, d0, j0
        distances[cloud, i], indices[cloud, i] = (d0, d1, d2), (j0, j1, j2)
    return distances, indices


def with_scipy(queries: Tensor, points: Tensor) -> tuple[Any, Any]:
    workers = max(torch.get_num_threads() // len(points), 1) if queries.shape[1] > 1000 else 1

    def search(cloud: int) -> tuple[Any, Any]:
        tree = cKDTree(points[cloud].numpy(), balanced_tree=False, compact_nodes=False)
        return tree.query(queries[cloud].numpy(), k=3, workers=workers)

    distances, indices = zip(*on_threads(search, list(range(len(points)))), strict=True)
    return np.square(distances), np.stack(indices)


def with_pykdtree(queries: Tensor, points: Tensor) -> tuple[Any, Any]:
    """Its queries run on OpenMP's threads."""
    pairs = zip(queries.contiguous().numpy(), points.contiguous().numpy(), strict=True)
    found = [KDTree(cloud).query(some, k=3, sqr_dists=True) for some, cloud in pairs]
    return np.stack([d for d, _ in found]), np.stack([j for _, j in found])


PEERS = {"Numba": with_numba, "SciPy": with_scipy, "pykdtree": with_pykdtree}
